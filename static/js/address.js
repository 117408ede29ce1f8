// The address is the experiment: every setting that differs from its default, after the #.

import { defaults, differing } from "./format.js";

/** @import {Lab, Values} from "./types.js" */

/**
 * @param {Lab} lab
 * @param {string} text the query or the fragment, without its first character
 */
export function readAddress(lab, text) {
  const entries = new URLSearchParams(text);
  const preset = lab.presets.find(({ id }) => id === entries.get("preset"));
  /** @type {Values} */
  const params = { ...defaults(lab.params), ...preset?.params };
  for (const [name, field] of Object.entries(lab.params.properties)) {
    const value = entries.get(name);
    if (value === null) continue;
    try {
      params[name] = field.type === "string" ? value : JSON.parse(value);
    } catch {
      params[name] = value; // the server will say what is wrong with it
    }
  }
  const hidden = entries.get("hide")?.split(",").filter(Boolean) ?? [];
  return { params, hidden, run: entries.get("run"), play: entries.has("play") };
}

/**
 * @param {Lab} lab
 * @param {Values} params
 * @param {string[]} hidden
 */
export function writeAddress(lab, params, hidden) {
  const entries = new URLSearchParams();
  for (const [name, value] of Object.entries(differing(params, defaults(lab.params)))) {
    entries.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  if (hidden.length) entries.set("hide", hidden.join(","));
  // Commas stay readable. Brackets do not: chat programs cut a link that ends in one.
  const fragment = entries.toString().replaceAll("%2C", ",");
  return `${location.origin}${location.pathname}${fragment && "#"}${fragment}`;
}
