// Drawing a graph: the weights, then each neuron's map.

import { unpack } from "./arrays.js";
import { bitmap } from "./canvas.js";

/** @import {Packed} from "../types.js" */
/** @import {View as Graph} from "./graph.js" */
/** @import {Column, Edge} from "./graph-layout.js" */
/** @import {Palette} from "./palette.js" */
/** @typedef {{column: number, node: number, source?: number}} Target a neuron, or with `source` a weight into it */

/**
 * All of a layer's maps, one below the other.
 * @param {Packed} maps
 * @param {Palette} colours
 * @param {string} slot
 */
export function atlas(maps, colours, slot) {
  const levels = unpack(maps);
  const [count, side] = maps.shape;
  return bitmap(slot, side, count * side, (pixels) => {
    for (let i = 0; i < levels.length; i++) pixels[i] = colours.signed[levels[i] + 127];
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {OffscreenCanvas} maps
 * @param {number} node
 * @param {{x: number, y: number, size: number}} box
 */
export function drawMap(context, maps, node, { x, y, size }) {
  const side = maps.width; // half a pixel is left out all round, or smoothing would reach into the next map
  context.drawImage(maps, 0.5, node * side + 0.5, side - 1, side - 1, x, y, size, size);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Graph} graph
 * @param {Column[]} columns
 * @param {Edge[]} edges
 * @param {Palette} colours
 * @param {Target | null} target
 */
export function drawGraph(context, graph, columns, edges, colours, target) {
  const focus = target && columns[target.column].boxes[target.node];
  const thickest = edges.length > 500 ? 1 : edges.length > 250 ? 2.4 : 3.6;
  for (const { from, to, weight, source } of edges) {
    const strength = Math.tanh(Math.abs(weight) / 2);
    const lit =
      target?.source === undefined ? from === focus || to === focus : to === focus && source === target.source;
    context.strokeStyle = weight ? colours.classes[weight > 0 ? 1 : 0] : colours.ghost;
    context.globalAlpha = lit ? 1 : (0.22 + 0.68 * strength) * (focus ? 0.25 : 1);
    context.lineWidth = Math.max(lit ? 1.5 : 0.6, thickest * strength);
    const [y0, y1, bend] = [from.y + from.size / 2, to.y + to.size / 2, 0.4 * (to.entry - from.exit)];
    context.beginPath();
    context.moveTo(from.exit, y0);
    context.bezierCurveTo(from.exit + bend, y0, to.entry - bend, y1, to.entry, y1);
    context.stroke();
  }
  Object.assign(context, { font: `12px ${colours.font}`, textAlign: "right", textBaseline: "middle" });
  for (const [i, { maps, nodes }] of graph.layers.entries()) {
    const image = atlas(maps, colours, `layer-${i}`);
    for (const [n, box] of columns[i].boxes.entries()) {
      context.globalAlpha = nodes[n].on ? 1 : 0.25;
      drawMap(context, image, n, box);
      if (box.size > 14 || box === focus) {
        context.strokeStyle = box === focus ? colours.accent : colours.ink;
        context.lineWidth = box === focus ? 2.5 : 1;
        context.globalAlpha = box === focus ? 1 : 0.55 * context.globalAlpha;
        context.strokeRect(box.x - 0.5, box.y - 0.5, box.size + 1, box.size + 1);
      }
      context.globalAlpha = 1;
      if (i === graph.layers.length - 1 && nodes.length > 1) {
        context.fillStyle = colours.classes[n]; // which class an output stands for
        context.fillRect(box.x + box.size + 1, box.y - 1, 5, box.size + 2);
      }
      if (i > 0) continue;
      context.fillStyle = nodes[n].on ? colours.ink : colours.muted;
      context.fillText(nodes[n].label, box.x - 6, box.y + box.size / 2);
    }
  }
}
