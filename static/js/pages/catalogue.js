import { call } from "../api.js";

/** The descriptions of the labs that a page has needed so far. @type {Record<string, import("../types.js").Lab>} */
export const labs = {};

/** @param {{lab: string}[]} things runs, sweeps or links */
export async function describeLabs(things) {
  const unknown = [...new Set(things.map(({ lab }) => lab))].filter((id) => !labs[id]);
  for (const lab of await Promise.all(unknown.map((id) => call("GET", `/labs/${id}`)))) labs[lab.id] = lab;
}
