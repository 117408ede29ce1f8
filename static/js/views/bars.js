import { number, percent } from "../format.js";
import { html } from "../ui.js";

const DECADES = { low: -8, high: 1 }; // a fixed scale, so that bars can be compared across time

/** @param {import("../types.js").ViewProps<import("../types.js").Bars>} props */
export function Bars({ view: { labels, values, scale, description } }) {
  /**
   * @param {number} value
   * @param {number} i
   * @returns {[number, number, string]} where the bar starts and ends, and its colour
   */
  const extent = (value, i) => {
    if (scale === "probability") return [0, value, `var(--class-${i})`];
    if (scale === "log") return [0, (Math.log10(value) - DECADES.low) / (DECADES.high - DECADES.low), "var(--ghost)"];
    return value < 0 ? [0.5 + value / 2, 0.5, "var(--class-0)"] : [0.5, 0.5 + value / 2, "var(--class-1)"];
  };
  const ends = { probability: ["0", "100%"], signed: ["−1", "1"], log: ["1e-8", "10, log scale"] }[scale];
  const clamp = (/** @type {number} */ share) => Math.max(0, Math.min(1, share));
  return html`<div class="bars" role="img" aria-label=${description}>
    ${labels.map((label, i) => {
      const [from, to, background] = extent(values[i] ?? 0, i);
      const style = { left: `${100 * clamp(from)}%`, right: `${100 - 100 * clamp(to)}%`, background };
      return html`<span>${label}</span><span class="track"><i style=${style} /></span>
        <b>${scale === "probability" ? percent(values[i]) : number(values[i], 2)}</b>`;
    })}
    <span class="ends">${ends.map((end) => html`<span>${end}</span>`)}</span>
  </div>`;
}
