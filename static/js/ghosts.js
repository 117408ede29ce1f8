// Earlier runs, whose curves stay on the charts.

import { call, unlessMissing } from "./api.js";

/** @typedef {{id: string, params: import("./types.js").Values, curves: import("./types.js").Curves}} Ghost */

/** One pattern for each ghost that is kept, the newest first. */
export const GHOST_DASHES = [[], [6, 3], [2, 2], [9, 3, 2, 3], [12, 5], [1, 5]];

/**
 * @param {string[]} ids
 * @returns {Promise<Ghost[]>}
 */
export async function loadGhosts(ids) {
  const load = async (/** @type {string} */ id) => {
    const [{ params }, curves] = await Promise.all([call("GET", `/runs/${id}`), call("GET", `/runs/${id}/metrics`)]);
    return { id, params, curves };
  };
  const ghosts = await Promise.all(ids.map((id) => load(id).catch(unlessMissing)));
  return ghosts.filter((ghost) => ghost !== null);
}
