// The address is the experiment: every setting that differs from its default, after the #.

import { base } from "./api.js";
import { defaults, differing } from "./format.js";
import { link } from "./link.js";

/** @import {Lab, Values} from "./types.js" */

/** What an address leaves unsaid: the link's settings, or else the defaults. @param {Lab} lab */
const baseline = (lab) => ({ ...defaults(lab.params), ...link?.params });

/** @param {string[]} ids */
export const comparing = (ids) => `${base}/compare#${new URLSearchParams(ids.map((id) => ["run", id]))}`;

/**
 * @param {Lab} lab
 * @param {string} text the query or the fragment, without its first character
 */
export function readAddress(lab, text, unsaid = baseline(lab)) {
  const entries = new URLSearchParams(text);
  const preset = lab.presets.find(({ id }) => id === entries.get("preset"));
  /** @type {Values} */
  const params = preset ? { ...defaults(lab.params), ...preset.params } : { ...unsaid };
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
export function writeAddress(lab, params, hidden, more = {}) {
  const entries = new URLSearchParams(more);
  for (const [name, value] of Object.entries(differing(params, baseline(lab)))) {
    entries.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  if (hidden.length && !link) entries.set("hide", hidden.join(","));
  // Commas stay readable. Brackets do not: chat programs cut a link that ends in one.
  const fragment = entries.toString().replaceAll("%2C", ",");
  return `${location.origin}${link ? location.pathname : `${base}/labs/${lab.id}`}${fragment && "#"}${fragment}`;
}
