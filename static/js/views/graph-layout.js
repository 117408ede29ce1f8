// Where each neuron and each weight of a graph goes.

import { unpack } from "./arrays.js";

/** @import {View as Graph} from "./graph.js" */
/** @typedef {{x: number, y: number, size: number, entry: number, exit: number}} Box entry, exit: the x of its lines */
/** @typedef {{centre: number, boxes: Box[]}} Column */
/** @typedef {{layer: number, neuron: number, source: number, weight: number, from: Box, to: Box}} Edge */

export const HEAD = 30; // room for the buttons above the layers
const LABELS = 36; // and for the names of the inputs
const MAX_EDGES = 900;

/**
 * A wide layer wraps into several files, as many as make its maps largest.
 * @param {Graph} graph
 * @param {import("./canvas.js").Size} size
 * @returns {Column[]}
 */
export function layOut({ layers }, { width, height }) {
  const tall = height - HEAD;
  const pitch = (width - LABELS - 6) / (layers.length - 0.45);
  const most = Math.min(60, 0.55 * pitch);
  return layers.map(({ nodes }, i) => {
    const cell = (/** @type {number} */ files) =>
      Math.min((1.15 * most) / files, tall / Math.ceil(nodes.length / files));
    const files = nodes.length <= 16 ? 1 : [1, 2, 3, 4].reduce((best, n) => (cell(n) > 1.1 * cell(best) ? n : best));
    const rows = Math.ceil(nodes.length / files);
    const size = Math.max(2, Math.floor(Math.min(most, cell(files) * 0.87)));
    const across = size + 1;
    const down = Math.min(tall / rows, 1.45 * size + 8);
    const centre = LABELS + 0.275 * pitch + i * pitch;
    const entry = Math.round(centre - (files * across) / 2);
    const top = HEAD + (tall - rows * down + down - size) / 2;
    const boxes = nodes.map((_, n) => ({
      x: entry + (n % files) * across,
      y: Math.round(top + Math.floor(n / files) * down),
      size,
      entry,
      exit: entry + files * across - 1,
    }));
    return { centre, boxes };
  });
}

/**
 * The weights to draw, weakest first. Of very many only the strongest are kept, since the rest would be a fog.
 * @param {Graph} graph
 * @param {Column[]} columns
 * @returns {Edge[]}
 */
export function edgesOf({ layers }, columns) {
  const allowance = MAX_EDGES / (layers.length - 1);
  return layers.slice(1).flatMap(({ weights }, layer) => {
    if (!weights) return [];
    const values = unpack(weights);
    const sources = columns[layer].boxes.filter((_, n) => layers[layer].nodes[n].on);
    const least = values.length > allowance ? values.map(Math.abs).sort()[values.length - Math.floor(allowance)] : 0;
    const edges = [];
    for (let i = 0; i < values.length && edges.length < allowance; i++) {
      if (Math.abs(values[i]) < least) continue;
      const [neuron, source] = [Math.floor(i / sources.length), i % sources.length];
      edges.push({
        layer,
        neuron,
        source,
        weight: values[i],
        from: sources[source],
        to: columns[layer + 1].boxes[neuron],
      });
    }
    return edges.sort((a, b) => Math.abs(a.weight) - Math.abs(b.weight));
  });
}

/**
 * The point at `t` along an edge: a cubic curve that leaves and arrives level.
 * @param {Edge} edge
 * @param {number} t
 * @returns {[number, number]}
 */
export function along({ from, to }, t) {
  const [y0, y1] = [from.y + from.size / 2, to.y + to.size / 2];
  return [from.exit + (to.entry - from.exit) * t * (1.2 - 0.6 * t + 0.4 * t * t), y0 + (y1 - y0) * t * t * (3 - 2 * t)];
}

/**
 * The neuron under a point, or else the nearest weight within reach.
 * @param {Column[]} columns
 * @param {Edge[]} edges
 * @param {{x: number, y: number}} at
 * @returns {{column: number, node: number, source?: number} | null}
 */
export function hit(columns, edges, { x, y }) {
  for (const [column, { boxes }] of columns.entries()) {
    const node = boxes.findIndex((box) => x >= box.x && x <= box.x + box.size && y >= box.y && y <= box.y + box.size);
    if (node >= 0) return { column, node };
  }
  let [nearest, reach] = [/** @type {Edge | null} */ (null), 5];
  for (const edge of edges.filter(({ from, to }) => x > from.exit && x < to.entry)) {
    for (let t = 0; t <= 1; t += 1 / 64) {
      const [u, v] = along(edge, t);
      const distance = Math.hypot(u - x, v - y);
      if (distance <= reach) [nearest, reach] = [edge, distance];
    }
  }
  return nearest && { column: nearest.layer + 1, node: nearest.neuron, source: nearest.source };
}
