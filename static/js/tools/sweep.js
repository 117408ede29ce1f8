// Choosing the grid of a sweep.

import { useState } from "preact/hooks";
import { base, call } from "../api.js";
import { useAttempt } from "../attempt.js";
import { readNumber, Typed } from "../form/number.js";
import { ordered } from "../form/settings.js";
import { applies, count, valueLabel } from "../format.js";
import { html, inputOf } from "../ui.js";
import { Dialog } from "./dialog.js";

/** @import {Field} from "../types.js" */
/** @typedef {{name: string, from: number, to: number, count: number}} Axis */

const MAX_COUNT = 32;

/** @param {Field} field */
const choicesOf = (field) => (field.type === "boolean" ? [false, true] : (field.enum ?? field.anyOf?.[0].enum));

/** The field of one number, or of each width in a list of layers. @param {Field} field */
const numberOf = (field) => [field, field.items].find((part) => part?.type === "number" || part?.type === "integer");

/**
 * A range around the present value.
 * @param {string} name
 * @param {Field} field
 * @param {any} value
 * @returns {Axis}
 */
function proposed(name, field, value) {
  const { minimum = 0, maximum = 1 } = numberOf(field) ?? {};
  const lowest = field["x-log-from"];
  if (name === "seed") return { name, from: 0, to: 7, count: 8 };
  if (Array.isArray(value)) return { name, from: minimum, to: Math.min(maximum, Math.max(8, ...value)), count: 8 };
  if (!lowest) return { name, from: minimum, to: maximum, count: 8 };
  const reach = field.type === "integer" ? 4 : 100;
  const around = (/** @type {number} */ factor) => Number(((value || lowest * reach) * factor).toPrecision(2));
  return { name, from: Math.max(lowest, around(1 / reach)), to: Math.min(maximum, around(reach)), count: 9 };
}

/**
 * @param {Axis} axis
 * @param {Field} field
 * @param {any} present
 * @returns {any[]}
 */
function valuesOf({ from, to, count }, field, present) {
  const chosen = choicesOf(field);
  if (chosen) return chosen;
  const length = Math.max(1, Math.min(MAX_COUNT, count));
  const numbers = Array.from({ length }, (_, i) => {
    const share = i / Math.max(1, length - 1);
    const value = field["x-log-from"] && from > 0 && to > 0 ? from * (to / from) ** share : from + (to - from) * share;
    return numberOf(field)?.type === "integer" ? Math.round(value) : Number(value.toPrecision(3));
  });
  return [...new Set(numbers)].map((n) => (Array.isArray(present) ? Array(present.length || 1).fill(n) : n));
}

/** @param {import("./dialog.js").ToolProps} props */
export function Sweep({ experiment, onClose }) {
  const { lab } = experiment;
  const params = experiment.params.value;
  const { properties } = lab.params;
  const names = ordered(lab)
    .filter(([name, field]) => (choicesOf(field) || numberOf(field)) && applies(field, params) && name !== "source")
    .filter(([, field]) => field["x-group"] !== "Hardware")
    .map(([name]) => name);
  const axis = (/** @type {string} */ name) => proposed(name, properties[name], params[name]);
  const first = names.includes("learning_rate") ? "learning_rate" : names[0];
  const [axes, setAxes] = useState([axis(first), names.includes("hidden") ? axis("hidden") : null]);
  const { attempt, busy, notice } = useAttempt();
  const grid = Object.fromEntries(
    axes.flatMap((item) => (item ? [[item.name, valuesOf(item, properties[item.name], params[item.name])]] : [])),
  );
  const cells = Object.values(grid).reduce((product, { length }) => product * length, 1);
  const start = async () => {
    const { id } = await call("POST", "/sweeps", { lab: lab.id, params, grid });
    location.assign(`${base}/sweeps/${id}`);
  };

  /** @param {Axis | null} item @param {number} i */
  const row = (item, i) => {
    const change = (/** @type {Axis | null} */ changed) => setAxes(axes.with(i, changed));
    const title = i ? "Up" : "Across";
    /** @param {"from" | "to" | "count"} part */
    const typed = (part) =>
      item &&
      html`<label>${part === "count" ? "values" : part} <${Typed} id="sweep-${i}-${part}" label="${title}: ${part}" text=${`${item[part]}`}
        onText=${(/** @type {string} */ text) => typeof readNumber(text) === "number" && change({ ...item, [part]: readNumber(text) })} /></label>`;
    return html`<div class="axis">
      <label>${title} <select value=${item?.name ?? ""} aria-label=${title}
        onChange=${(/** @type {Event} */ event) => change(inputOf(event).value ? axis(inputOf(event).value) : null)}>
        ${i > 0 && html`<option value="">Nothing: draw a line</option>`}
        ${names.filter((name) => name !== axes[1 - i]?.name).map((name) => html`<option value=${name}>${properties[name].title}</option>`)}
      </select></label>
      ${item && !choicesOf(properties[item.name]) && [typed("from"), typed("to"), typed("count")]}
      <p>${item && grid[item.name].map((value) => valueLabel(properties[item.name], value)).join(" · ")}</p>
    </div>`;
  };
  return html`<${Dialog} title="Sweep over a grid" onClose=${onClose}>
    <p>Each cell is a run with the present settings but for these. A sweep gives way to runs, and goes on when you leave.</p>
    ${axes.map(row)}
    ${notice}
    <button type="button" class="primary" disabled=${busy} onClick=${() => attempt(start)}>Train ${count(cells)} cells</button>
  <//>`;
}
