// Patches of colour with words on them. A click on one sets the inputs in its `pick`.

import { channels } from "../inputs/colour.js";
import { html } from "../ui.js";

/** @typedef {{colour: string, name: string, note: string, pick: import("../types.js").Values | null}} Swatch */

/**
 * Black or white, whichever has more contrast by WCAG's formula; one of them always has 4.5 to 1.
 * @param {string} colour
 */
function inkOn(colour) {
  const [r, g, b] = channels(colour).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b > 0.179 ? "#000000" : "#ffffff";
}

/** @param {import("../types.js").ViewProps<import("./images.js").View>} props */
export function Swatches({ view: { swatches = [], across, description }, experiment }) {
  return html`<div class="swatches ${across === 1 ? "large" : ""}" role="group" aria-label=${description} style=${{ "--across": across }}>
    ${swatches.map(({ colour, name, note, pick }) => {
      const style = { background: colour, color: inkOn(colour) };
      const words = html`<span>${name}</span>${note && html`<small>${note}</small>`}`;
      if (!pick || !experiment) return html`<div style=${style}>${words}</div>`;
      return html`<button type="button" style=${style} title="${name} ${colour}" onClick=${() => experiment.ask(pick)}>${words}</button>`;
    })}
  </div>`;
}
