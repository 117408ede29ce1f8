// A heatmap that is too large for numbers. It has the same controls; the arrow keys move the chosen cell.

import { useState } from "preact/hooks";
import { number } from "../format.js";
import { html, useCell } from "../ui.js";
import { unpack } from "./arrays.js";
import { ARROWS, bitmap, pointerAt, useCanvas, useSize } from "./canvas.js";
import { Tip } from "./legend.js";
import { palette } from "./palette.js";

const LETTER = 6.2; // about the width of a letter of a label, in pixels
const LINE = 13;
const LONGEST = 14; // letters of a label

/** @param {string[]} labels */
const breadth = (labels) => LETTER * Math.min(LONGEST, Math.max(1, ...labels.map((label) => label.length))) + 5;

/**
 * The labels that there is room for, with their indices. Empty labels take none, so a lab can choose its own ticks.
 * @param {string[]} labels
 * @param {number} pitch pixels from one cell to the next
 * @param {number} room pixels that a label needs
 */
function thinned(labels, pitch, room) {
  let last = -Infinity;
  return [...labels.entries()].filter(([i, label]) => {
    if (!label || (i - last) * pitch < room) return false;
    last = i;
    return true;
  });
}

/** @param {import("../types.js").ViewProps<import("./heatmap.js").View>} props */
export function Mosaic({ view, feature, experiment }) {
  const { rows, columns, axes, values, shades, ends, signed, description } = view;
  const colours = useCell(palette);
  const [box, size] = useSize();
  const [pointer, setPointer] = useState(/** @type {{x: number, y: number} | null} */ (null));
  const { row: rowInput = "", column: columnInput = "" } = feature?.controls ?? {};
  const { [rowInput]: chosenRow, [columnInput]: chosenColumn } = experiment?.inputs.value ?? {};
  const choosing = Boolean(rowInput || columnInput);

  const left = LINE + breadth(rows);
  const across = (size.width - left - 2) / columns.length;
  // Words, unlike numbers, cannot be guessed from their neighbours, so they are turned to make room for more.
  const turned = breadth(columns) > across && columns.some((label) => /\p{L}{2}/u.test(label));
  const bottom = size.height - LINE - (turned ? breadth(columns) : LINE + 2);
  const down = (bottom - 2) / rows.length;

  /** @param {CanvasRenderingContext2D} context */
  function draw(context) {
    const levels = unpack(shades);
    const cells = bitmap("mosaic", columns.length, rows.length, (pixels) => {
      for (let i = 0; i < pixels.length; i++) {
        pixels[i] = colours.signed[127 + Math.round(127 * Math.max(-1, Math.min(1, levels[i] * shades.scale)))];
      }
    });
    const [width, height] = [across * columns.length, down * rows.length];
    Object.assign(context, { imageSmoothingEnabled: false, strokeStyle: colours.line, fillStyle: colours.muted });
    context.drawImage(cells, left, 2, width, height);
    context.strokeRect(left, 2, width, height);
    Object.assign(context, { font: `10.5px ${colours.font}`, textBaseline: "middle" });
    /** @type {(text: string, x: number, y: number, align: CanvasTextAlign, upright?: boolean) => void} */
    const write = (text, x, y, align, upright = false) => {
      context.save();
      context.translate(x, y);
      if (upright) context.rotate(-Math.PI / 2);
      context.textAlign = align;
      context.fillText(text, 0, 0);
      context.restore();
    };
    for (const [r, label] of thinned(rows, down, LINE - 2)) {
      write(label.slice(0, LONGEST), left - 4, Math.max(6, 2 + (r + 0.5) * down), "right");
    }
    for (const [c, label] of thinned(columns, across, turned ? LINE - 2 : breadth(columns) - 2)) {
      const x = left + (c + 0.5) * across;
      if (turned) write(label.slice(0, LONGEST), x, bottom + 4, "right", true);
      else write(label, Math.min(x, size.width - (LETTER * label.length) / 2), bottom + 9, "center");
    }
    write(axes[0], 6, bottom / 2, "center", true);
    write(axes[1], left + width / 2, size.height - 6, "center");
    if (chosenRow == null && chosenColumn == null) return;
    const [x, w] = chosenColumn == null ? [0, width] : [chosenColumn * across, across];
    const [y, h] = chosenRow == null ? [0, height] : [chosenRow * down, down];
    Object.assign(context, { strokeStyle: colours.ink, lineWidth: 1.5 });
    context.strokeRect(left + x, 2 + y, w, h);
  }
  const canvas = useCanvas(size, draw, [view, colours, chosenRow, chosenColumn]);

  /** @param {{x: number, y: number}} at */
  function cellAt({ x, y }) {
    const [r, c] = [Math.floor((y - 2) / down), Math.floor((x - left) / across)];
    return r >= 0 && r < rows.length && c >= 0 && c < columns.length ? [r, c] : null;
  }
  /** @param {number[] | null} cell */
  function choose(cell) {
    if (!cell || !choosing) return;
    experiment?.ask({ ...(rowInput && { [rowInput]: cell[0] }), ...(columnInput && { [columnInput]: cell[1] }) });
  }
  /** @param {KeyboardEvent} event */
  function move(event) {
    const step = ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    const within = (/** @type {number} */ i, /** @type {string[]} */ all) => Math.max(0, Math.min(all.length - 1, i));
    choose([within((chosenRow ?? 0) + step[1], rows), within((chosenColumn ?? 0) + step[0], columns)]);
  }
  const [r, c] = (pointer && cellAt(pointer)) ?? [];
  const place = (/** @type {string} */ axis, /** @type {string} */ label) => (label ? [`${axis} ${label}`] : []);
  return html`<div class="mosaic">
    <div ref=${box} class="fit">
      <canvas ref=${canvas} role="img" aria-label=${description} class=${choosing ? "pointing" : ""}
        tabindex=${choosing ? 0 : undefined} onKeyDown=${move} onPointerLeave=${() => setPointer(null)}
        onPointerMove=${(/** @type {PointerEvent} */ event) => setPointer(pointerAt(event))}
        onClick=${(/** @type {MouseEvent} */ event) => choose(cellAt(pointerAt(event)))} />
      ${
        r !== undefined &&
        html`<${Tip} ...${pointer} size=${size}>
          ${[...place(axes[0], rows[r]), ...place(axes[1], columns[c])].join(", ")}
          <b>${number(unpack(values)[r * columns.length + c] * values.scale)}</b><//>`
      }
    </div>
    ${ends && html`<span class="legend">${ends[0]}<i class="scale ${signed ? "" : "rising"}" />${ends[1]}</span>`}
  </div>`;
}
