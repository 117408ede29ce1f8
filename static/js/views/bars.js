import { number, percent } from "../format.js";
import { html } from "../ui.js";
import { useSize } from "./canvas.js";

/** @import {ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "bars", description: string, labels: string[], values: (number | null)[],
 *   scale: "probability" | "share" | "signed" | "size" | "log", range: number[] | null,
 *   marked: number[] | null}} View
 * @typedef {{label: string, text: string, from: string, to: string, background: string}} Bar
 * @typedef {{bars: Bar[], ends: string[], description: string}} Layout
 */

const LOG_RANGE = [1e-8, 10]; // fixed, so that bars can be compared across time
const ROOMY = 12; // this many bars fit with a label and a number each
const ROW_HEIGHT = 13;
const LABEL_WIDTH = 24;
const NUMBERED_WIDTH = 170; // a narrower column leaves its numbers to the pointer

/** @param {ViewProps<View>} props */
export function Bars({ view: { labels, values, scale, range, marked, description } }) {
  const most = Math.max(0, ...values.map((value) => value ?? 0));
  const shares = scale === "probability" || scale === "share";
  const [low, high] = range ?? (shares ? [0, 1] : { signed: [-1, 1], size: [0, most], log: LOG_RANGE }[scale]);
  const warp = scale === "log" ? Math.log10 : Number;
  const along = (/** @type {number} */ value) =>
    Math.max(0, Math.min(1, (warp(value) - warp(low)) / (warp(high) - warp(low)) || 0));
  /** @type {(value: number, i: number) => string} */
  const colour = (value, i) => {
    if (marked) return marked.includes(i) ? "curve-1" : "ghost";
    if (scale === "probability") return `class-${i % 10}`;
    if (scale === "signed") return value < 0 ? "class-0" : "class-1";
    return scale === "size" || (scale === "share" && value === most) ? "curve-1" : "ghost";
  };
  const bars = labels.map((label, i) => {
    const value = values[i] ?? 0;
    return {
      label,
      text: shares ? percent(values[i]) : number(values[i], scale === "size" ? 3 : 2),
      from: `${100 * along(Math.min(0, value))}%`,
      to: `${100 - 100 * along(Math.max(0, value))}%`,
      background: `var(--${colour(value, i)})`,
    };
  });
  const top = shares ? `${number(100 * high)}%` : number(high);
  const bottom = shares && low ? percent(low) : number(low).replace(".0e", "e");
  const ends = [bottom, scale === "log" ? `${top}, log scale` : top];
  if (scale === "size" && labels.length === 1) {
    return html`<div class="bars single" role="img" aria-label=${description}><b>${number(values[0], 4)}</b>${labels[0]}</div>`;
  }
  const upright = labels.length > (scale === "size" ? 4 : ROOMY) && labels.every((label) => label.length < 4);
  return html`<${upright ? Upright : Lying} bars=${bars} ends=${ends} description=${description} />`;
}

/** @param {Layout} props */
function Upright({ bars, ends, description }) {
  const [box, { width }] = useSize();
  const many = bars.length > ROOMY;
  const every = many ? Math.ceil((LABEL_WIDTH * bars.length) / (width || 1)) : 1;
  return html`<div ref=${box} class="upright ${many ? "many" : ""}" role="img" aria-label=${description}>
    ${many && html`<p class="ends">${ends.map((end) => html`<span>${end}</span>`)}</p>`}
    ${bars.map(
      ({ label, text, from, to, background }, i) => html`<div title="${label}: ${text}">
        <span class="track"><i style=${{ bottom: from, top: to, background }} /></span>
        <span class="label">${i % every === 0 ? label : ""}</span>${!many && html`<b>${text}</b>`}</div>`,
    )}
  </div>`;
}

/** @param {Layout} props */
function Lying({ bars, ends, description }) {
  const [box, { width, height }] = useSize();
  const fit = Math.max(4, Math.floor(height / ROW_HEIGHT) - 1);
  const columns = bars.length > ROOMY ? Math.ceil(bars.length / fit) : 1;
  const narrow = columns > 1 && width / columns < NUMBERED_WIDTH;
  const each = Math.ceil(bars.length / columns);
  const column = (
    /** @type {number} */ c,
  ) => html`<div class="bars" role="img" aria-label=${description} aria-hidden=${c > 0}>
    ${bars.slice(c * each, (c + 1) * each).map(
      ({ label, text, from, to, background }) => html`<span title=${label}>${label}</span>
        <span class="track" title="${label}: ${text}"><i style=${{ left: from, right: to, background }} /></span><b>${text}</b>`,
    )}
    <span class="ends" style=${{ gridRow: each + 1 }}>${ends.map((end) => html`<span>${end}</span>`)}</span>
  </div>`;
  return html`<div ref=${box} class="bar-columns ${narrow ? "narrow" : ""}">${Array.from({ length: columns }, (_, c) => column(c))}</div>`;
}
