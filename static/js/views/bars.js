import { number, percent } from "../format.js";
import { html } from "../ui.js";

/** @import {ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "bars", description: string, labels: string[], values: (number | null)[],
 *   scale: "probability" | "share" | "signed" | "size" | "log"}} View
 */

const DECADES = { low: -8, high: 1 }; // a fixed scale, so that bars can be compared across time

/** @param {ViewProps<View>} props */
export function Bars({ view: { labels, values, scale, description } }) {
  const most = Math.max(0, ...values.map((value) => value ?? 0));
  /**
   * @param {number} value
   * @param {number} i
   * @returns {[number, number, string]} where the bar starts and ends, and its colour
   */
  const extent = (value, i) => {
    if (scale === "probability") return [0, value, `var(--class-${i})`];
    if (scale === "share") return [0, value, value === most ? "var(--curve-1)" : "var(--ghost)"];
    if (scale === "size") return [0, value / (most || 1), "var(--curve-1)"];
    if (scale === "log") return [0, (Math.log10(value) - DECADES.low) / (DECADES.high - DECADES.low), "var(--ghost)"];
    return value < 0 ? [0.5 + value / 2, 0.5, "var(--class-0)"] : [0.5, 0.5 + value / 2, "var(--class-1)"];
  };
  const shares = scale === "probability" || scale === "share";
  const ends = shares
    ? ["0", "100%"]
    : { signed: ["−1", "1"], size: ["0", number(most)], log: ["1e-8", "10, log scale"] }[scale];
  const clamp = (/** @type {number} */ share) => Math.max(0, Math.min(1, share));
  const text = (/** @type {number} */ i) => (shares ? percent(values[i]) : number(values[i], scale === "size" ? 3 : 2));
  if (scale === "size" && labels.length === 1) {
    return html`<div class="bars single" role="img" aria-label=${description}><b>${number(values[0], 4)}</b>${labels[0]}</div>`;
  }
  if (scale === "size" && labels.length > 4 && labels.every((label) => label.length < 4)) {
    return html`<div class="upright" role="img" aria-label=${description}>
      ${labels.map(
        (label, i) => html`<div title="${label}: ${text(i)}">
          <span class="track"><i style=${{ height: `${100 * clamp(extent(values[i] ?? 0, i)[1])}%` }} /></span>
          ${labels.length <= 12 && html`<span>${label}</span><b>${text(i)}</b>`}</div>`,
      )}
      ${labels.length > 12 && html`<p class="legend">up to ${number(most)}</p>`}
    </div>`;
  }
  return html`<div class="bars" role="img" aria-label=${description}>
    ${labels.map((label, i) => {
      const [from, to, background] = extent(values[i] ?? 0, i);
      const style = { left: `${100 * clamp(from)}%`, right: `${100 - 100 * clamp(to)}%`, background };
      return html`<span>${label}</span><span class="track"><i style=${style} /></span><b>${text(i)}</b>`;
    })}
    <span class="ends">${ends.map((end) => html`<span>${end}</span>`)}</span>
  </div>`;
}
