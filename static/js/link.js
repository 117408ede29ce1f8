// The link through which this page was opened, if it was: what it allows, and the key that the page then acts with.

/** @import {Lab, Link} from "./types.js" */

/** @type {Link | null} */
export const link = JSON.parse(document.getElementById("link")?.textContent ?? "null");

export const readOnly = Boolean(link?.run);

/** The settings that cannot be changed here. @param {Lab} lab */
export const lockedSettings = (lab) =>
  readOnly ? Object.keys(lab.params.properties) : [...(link?.locked ?? []), ...(link?.hidden ?? [])];

/** All that has no control here: locked settings, and with a goal or no right to write, presets and actions too. @param {Lab} lab */
export const withheld = (lab) => [
  ...lockedSettings(lab),
  ...(readOnly || link?.goal ? ["presets", ...lab.actions.map(({ id }) => id)] : []),
];

/**
 * A visitor's key and name outlast a reload, unless the browser denies a framed page its storage.
 * @param {string} name
 * @param {string} [value] stores it
 */
export function remembered(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`neuroplay-${link?.id}-${name}`, value);
    return localStorage.getItem(`neuroplay-${link?.id}-${name}`);
  } catch {
    return null;
  }
}
