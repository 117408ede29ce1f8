// Drawing a function on a plot. Its param holds heights at evenly spaced knots, with null where nothing is drawn.

import { html, useCell } from "../ui.js";
import { along } from "../views/lines-axes.js";

/** @import {Experiment} from "../experiment.js" */
/** @import {Axis} from "../views/lines-axes.js" */
/** @typedef {{x: number, y: number}} Point */

/**
 * Write a stroke over the knots that it passed. Where it doubles back, the later pass counts.
 * @param {Experiment} experiment
 * @param {string} param
 * @param {Axis} axis
 * @param {Point[]} stroke in the units of the axes
 */
export function draw(experiment, param, axis, stroke) {
  const { maxItems = 2, items } = experiment.lab.params.properties[param];
  const { minimum = -Infinity, maximum = Infinity } = items?.anyOf?.[0] ?? {};
  /** @type {(number | null)[]} */
  const before = experiment.params.value[param];
  const heights = before.length > 1 ? [...before] : Array(maxItems).fill(null);
  const knots = stroke.map(({ x }) => Math.round(along(axis, x) * (heights.length - 1)));
  stroke.forEach(({ y }, i) => {
    const last = Math.max(0, i - 1);
    const [from, to] = [knots[last], knots[i]];
    for (let knot = Math.min(from, to); knot <= Math.max(from, to); knot++) {
      const height = from === to ? y : y + ((stroke[last].y - y) * (knot - to)) / (from - to);
      heights[knot] = Number(Math.max(minimum, Math.min(maximum, height)).toFixed(2));
    }
  });
  experiment.set({ [param]: heights });
}

/** @param {{experiment: Experiment, param: string}} props */
export function Eraser({ experiment, param }) {
  const drawn = useCell(experiment.params)[param].length > 0;
  return html`<button type="button" class="small" disabled=${!drawn} onClick=${() => experiment.set({ [param]: [] })}>Erase drawing</button>`;
}
