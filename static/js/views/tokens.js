// Text, plain or with each character coloured by a value.

import { number } from "../format.js";
import { html, useCell } from "../ui.js";
import { SignedScale } from "./legend.js";
import { palette, signedColour } from "./palette.js";

/** @import {ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "tokens", description: string, range: number[] | null, unit: string, aligned: boolean, note: string,
 *   passages: {label: string, given: string, text: string, values: (number | null)[] | null}[]}} View
 */

/** @param {ViewProps<View>} props */
export function Tokens({ view: { passages, range, unit, aligned, note, description }, feature }) {
  const colours = useCell(palette);
  const [low, high] = range ?? [0, 1];
  /** @param {View["passages"][0]} passage */
  const letters = ({ text, values }) =>
    values
      ? [...text].map((letter, i) => {
          const value = values[i] ?? 0;
          // A size, which has no sign, takes the orange half of the scale.
          const background = signedColour(colours, 0.48 * Math.max(-1, Math.min(1, (low < 0 ? value : -value) / high)));
          return html`<span style=${{ background }} title="${number(value)} ${unit}">${letter === "\n" ? "↵" : letter}</span>`;
        })
      : text;
  return html`<div class="tokens">
    <div class="passages ${aligned ? "aligned" : ""}" role="group" aria-label=${description} tabindex=${feature && 0}>
      ${passages.map(
        (passage) =>
          html`<p>${aligned && html`<i>${passage.label}</i>`}${passage.given && html`<b>${passage.given}</b>`}${letters(passage)}</p>`,
      )}
    </div>
    ${
      feature &&
      (note || range) &&
      html`<div class="tools"><p>${note}</p>
        ${range && html`<${SignedScale} low=${number(low)} high="${number(high)} ${unit}" half=${low >= 0} />`}</div>`
    }
  </div>`;
}
