// A number that can be slid, on a linear or a log scale, or typed.

import { useState } from "preact/hooks";
import { html, inputOf } from "../ui.js";

/** @import {Field} from "../types.js" */

const MANTISSAS = [1, 1.5, 2, 3, 4, 5, 6, 8];

/**
 * The round values that a slider stops at.
 * @param {Field} field
 */
function notches({ minimum = 0, maximum = 1, type, "x-log-from": from }) {
  const values = [minimum, maximum];
  if (from) {
    for (let power = Math.floor(Math.log10(from)); 10 ** power <= maximum; power++) {
      values.push(...MANTISSAS.map((mantissa) => Number(`${mantissa}e${power}`)).filter((value) => value >= from));
    }
  } else {
    const grain = 10 ** Math.floor(Math.log10((maximum - minimum) / 20));
    for (let i = Math.ceil(minimum / grain); i * grain < maximum; i++) values.push(Number((i * grain).toPrecision(6)));
  }
  const allowed = values.filter((value) => value <= maximum && (type !== "integer" || Number.isInteger(value)));
  return [...new Set(allowed)].sort((a, b) => a - b);
}

/**
 * Text that is reported on Enter or on leaving, and that new frames do not overwrite while it is being typed.
 * @param {{id: string, text: string, onText: (text: string) => void, label?: string}} props
 */
export function Typed({ id, text, onText, label }) {
  const [draft, setDraft] = useState(/** @type {string | null} */ (null));
  const report = (/** @type {Event} */ event) => {
    onText(inputOf(event).value);
    setDraft(null);
  };
  return html`<input id="field-${id}" class="typed" value=${draft ?? text} autocomplete="off" spellcheck=${false}
    aria-label=${label} aria-describedby=${label ? undefined : `about-${id}`} onChange=${report}
    onInput=${(/** @type {Event} */ event) => setDraft(inputOf(event).value)} onBlur=${() => setDraft(null)} />`;
}

/**
 * A number as people type it. What is no number stays text, for the server to refuse by name.
 * @param {string} text
 * @param {boolean} [whole] commas then group thousands; otherwise one may be a decimal comma
 */
export function readNumber(text, whole) {
  const plain = text.replace("−", "-").replace(/[\s_]/g, "");
  const value = Number(whole ? plain.replace(/,(?=\d{3}\b)/g, "") : plain.replace(",", "."));
  return plain && Number.isFinite(value) ? value : text;
}

/** @param {import("./control.js").ControlProps} props */
export function NumberControl({ id, field, value, onChange, eager, onDrag }) {
  const [dragged, setDragged] = useState(/** @type {number | null} */ (null));
  const shown = dragged ?? value;
  const typed = html`<${Typed} id=${id} text=${`${shown}`}
    onText=${(/** @type {string} */ text) => onChange(readNumber(text, field.type === "integer"))} />`;
  if (field["x-widget"] === "number") return typed;
  const values = notches(field);
  const nearest = values.reduce((best, v, i) => (Math.abs(v - shown) < Math.abs(values[best] - shown) ? i : best), 0);
  const slide = (/** @type {Event} */ event) => {
    const notch = values[inputOf(event).valueAsNumber];
    (eager ? onChange : setDragged)(notch);
    if (onDrag) onDrag(notch);
  };
  const release = (/** @type {Event} */ event) => {
    if (!eager) onChange(values[inputOf(event).valueAsNumber]);
    setDragged(null);
  };
  return html`${typed}<input type="range" min="0" max=${values.length - 1} value=${nearest}
    aria-label="${field.title} slider" aria-valuetext=${shown} onInput=${slide} onChange=${release} onPointerUp=${(/** @type {Event} */ event) => dragged === value && release(event)} />`;
}
