// A few lines whose values run from 0 to 1.

import { useState } from "preact/hooks";
import { number, percent } from "../format.js";
import { html, useCell } from "../ui.js";
import { pointerAt, useSize } from "./canvas.js";
import { Tip } from "./legend.js";
import { palette } from "./palette.js";

/** @import {ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "lines", description: string, axes: string[], marks: Record<string, number>,
 *   lines: {label: string, x: number[], y: number[]}[]}} View
 */

const EDGE = { left: 36, right: 10, top: 14, bottom: 18 };

/** @param {ViewProps<View>} props */
export function Lines({ view: { lines, axes, marks, description } }) {
  const { curves } = useCell(palette);
  const [box, size] = useSize();
  const [pointer, setPointer] = useState(/** @type {{x: number, y: number} | null} */ (null));
  const last = Math.max(...lines.flatMap(({ x }) => x)) || 1;
  const across = (/** @type {number} */ x) => EDGE.left + Math.min(1, x / last) * (size.width - EDGE.left - EDGE.right);
  const down = (/** @type {number} */ y) => EDGE.top + (1 - Math.max(0, y)) * (size.height - EDGE.top - EDGE.bottom);
  const xs = lines[0].x;
  const distances = xs.map((x) => Math.abs(across(x) - (pointer?.x ?? 0)));
  const at = distances.indexOf(Math.min(...distances));
  const levels = size.height > 160 ? [0, 0.25, 0.5, 0.75, 1] : [0, 0.5, 1];
  return html`<div class="lines">
    <div class="fit" ref=${box}>
      <svg width=${size.width} height=${size.height} role="img" aria-label=${description}
        onPointerMove=${(/** @type {PointerEvent} */ event) => setPointer(pointerAt(event))} onPointerLeave=${() => setPointer(null)}>
        ${levels.map(
          (y) => html`<path class="rule" d="M${across(0)} ${down(y)}H${across(last)}" />
            <text x=${EDGE.left - 5} y=${down(y) + 3} text-anchor="end">${100 * y}%</text>`,
        )}
        ${[0, 0.25, 0.5, 0.75, 1].map(
          (share) =>
            html`<text x=${across(share * last)} y=${size.height - 3} text-anchor="middle">${number(share * last)}</text>`,
        )}
        ${Object.entries(marks).map(
          ([label, x], i) => html`<path class="mark" d="M${across(x)} ${down(0)}V${down(1)}" />
            <text x=${across(x) + (i ? 4 : 0)} y=${i ? down(0) - 4 : 9} text-anchor=${!i ? "middle" : x > 0.8 * last ? "end" : "start"}>${label}</text>`,
        )}
        ${lines.map(({ x, y }, i) => html`<polyline stroke=${curves[i]} points=${x.map((v, j) => `${across(v)},${down(y[j])}`).join(" ")} />`)}
      </svg>
      ${
        pointer &&
        html`<${Tip} x=${across(xs[at])} y=${pointer.y} size=${size}><b>${axes[0]} ${number(xs[at])}</b>
          ${lines.map(({ label, y }) => html`<div>${label} ${percent(y[at])}</div>`)}<//>`
      }
    </div>
    <div class="tools">
      <span class="legend">${lines.map(({ label }, i) => html`<span><i class="dot" style=${{ background: curves[i] }} />${label}</span>`)}</span>
      <span class="legend">${axes[1]} against ${axes[0]}</span>
    </div>
  </div>`;
}
