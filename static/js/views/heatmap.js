// A matrix of numbers. Controls: `row` and `column` name the inputs that a click on a cell sets.

import { number } from "../format.js";
import { html, useCell } from "../ui.js";
import { unpack } from "./arrays.js";
import { Mosaic } from "./mosaic.js";
import { palette, signedColour } from "./palette.js";

/** @import {Packed, ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "heatmap", description: string, rows: string[], columns: string[], axes: string[],
 *   values: Packed, shades: Packed, numbers: boolean | null, ends: string[] | null, signed: boolean}} View
 */

const NUMBERED = 12; // the most rows or columns in which numbers can be read

/** @param {ViewProps<View>} props */
export function Heatmap(props) {
  const { numbers, rows, columns } = props.view;
  return html`<${(numbers ?? Math.max(rows.length, columns.length) <= NUMBERED) ? Numbered : Mosaic} ...${props} />`;
}

/** @param {ViewProps<View>} props */
function Numbered({ view: { rows, columns, axes, values, shades, description }, feature, experiment }) {
  const colours = useCell(palette);
  const { row: rowInput = "", column: columnInput = "" } = feature?.controls ?? {};
  const inputs = experiment?.inputs.value ?? {};
  /** @type {(r: number, c: number) => unknown} */
  const cell = (r, c) => {
    const i = r * columns.length + c;
    const value = unpack(values)[i];
    const style = { background: signedColour(colours, 0.45 * unpack(shades)[i] * shades.scale) };
    const chosen = inputs[rowInput] === r && inputs[columnInput] === c;
    const choose = () => experiment?.ask({ [rowInput]: chosen ? null : r, [columnInput]: chosen ? null : c });
    const words = `${axes[0]} ${rows[r]}, ${axes[1]} ${columns[c]}: ${number(value)}`;
    if (!rowInput || !(value || chosen)) return html`<span style=${style}>${value ? number(value) : ""}</span>`;
    return html`<button type="button" style=${style} title=${words} aria-label=${words} aria-pressed=${chosen}
      onClick=${choose}>${number(value)}</button>`;
  };
  const long = columns.some((name) => name.length > 3);
  return html`<div class="heatmap ${long ? "long" : ""} ${columns.length < 5 ? "few" : ""}" role="group" aria-label=${description}
    style=${{ gridTemplate: `auto repeat(${rows.length}, minmax(0, 1fr)) / auto repeat(${columns.length}, minmax(0, 1fr))` }}>
    <i>${axes[0]} ↓<br />${axes[1]} →</i>
    ${columns.map((name) => html`<b class="column">${name}</b>`)}
    ${rows.map((name, r) => html`<b>${name}</b>${columns.map((_, c) => cell(r, c))}`)}
  </div>`;
}
