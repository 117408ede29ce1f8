// Painting points onto a plane.

import { html, Icon, useCell } from "../ui.js";

/** @import {Experiment} from "../experiment.js" */
/** @typedef {number | "probe" | "erase"} Tool a number paints that class */

/**
 * @param {Experiment} experiment
 * @param {string} param
 * @param {number | "erase"} tool
 * @param {{x: number, y: number}} at
 * @param {number} extent
 * @param {boolean} dragging
 */
export function stroke(experiment, param, tool, { x, y }, extent, dragging) {
  /** @type {number[][]} */
  const points = experiment.params.value[param];
  const within = (/** @type {number[]} */ point, /** @type {number} */ reach) =>
    Math.hypot(point[0] - x, point[1] - y) < reach * extent;
  const last = points.at(-1);
  if (tool === "erase") {
    const kept = points.filter((point) => !within(point, 0.09));
    if (kept.length < points.length) experiment.set({ [param]: kept });
  } else if (!(dragging && last && within(last, 0.06))) {
    const { length } = experiment.lab.params.properties[param].items?.prefixItems ?? [];
    experiment.set({ [param]: [...points, [x, y, tool].slice(0, length)] });
  }
}

/** @param {{labels: string[], first: number, tool: Tool, onTool: (tool: Tool) => void, experiment: Experiment, param: string}} props */
export function Brushes({ labels, first, tool, onTool, experiment, param }) {
  const painted = useCell(experiment.params)[param].length > 0;
  /** @type {(value: Tool, label: string, content: unknown) => unknown} */
  const button = (value, label, content) =>
    html`<button type="button" aria-label=${label} title=${label} aria-pressed=${tool === value} onClick=${() => onTool(value)}>${content}</button>`;
  return html`<div class="brushes" role="group" aria-label="What a click does">
    ${button("probe", "Try a point", html`<${Icon} name="target" />`)}
    <span>Paint</span>
    ${labels.map((label, i) => button(i, `Paint ${label}`, html`<i class="dot" style=${{ background: `var(--class-${first + i})` }} />`))}
    ${painted && button("erase", "Erase painted points", html`<${Icon} name="erase" />`)}
  </div>`;
}
