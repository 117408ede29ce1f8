// Text, plain or with each character or word coloured by a value. A click on a word sets the inputs of its `pick`.

import { number } from "../format.js";
import { html, useCell } from "../ui.js";
import { SignedScale } from "./legend.js";
import { palette, signedColour } from "./palette.js";

/** @import {Values, ViewProps} from "../types.js" */
/**
 * @typedef {{text: string, value: number | null, under: string, pick: Values | null, selected: boolean}} Word
 * @typedef {{kind: "tokens", description: string, range: number[] | null, unit: string, aligned: boolean, note: string,
 *   towers: boolean,
 *   passages: {label: string, given: string, text: string, values: (number | null)[] | null, words: Word[]}[]}} View
 */

/** @param {ViewProps<View>} props */
export function Tokens({ view: { passages, range, unit, aligned, towers, note, description }, feature, experiment }) {
  const colours = useCell(palette);
  const [low, high] = range ?? [0, 1];
  // A size, which has no sign, takes the orange half of the scale.
  const shade = (/** @type {number} */ value, strength = 0.48) =>
    signedColour(colours, strength * Math.max(-1, Math.min(1, (low < 0 ? value : -value) / high)));
  /** @param {Word} word */
  const tower = ({ text, value, under, pick, selected }) => {
    const style = { height: `${100 * Math.min(1, (value ?? high) / high)}%`, background: shade(value ?? high, 1) };
    const parts = html`<span class="height"><small>${value?.toFixed(1)}</small><span style=${style} /></span>
      <strong>${text}</strong><small class=${under === text ? "right" : ""}>${under}</small>`;
    if (!pick || !experiment) return html`<span class="tower">${parts}</span>`;
    return html`<button type="button" class="tower" aria-pressed=${selected} title="${number(value)} ${unit}"
      onClick=${() => experiment.ask(pick)}>${parts}</button>`;
  };
  /** @param {Word} word */
  const inline = ({ text, value }) =>
    value === null
      ? html`<span class="word plain">${text}</span><wbr />`
      : html`<span class="word" style=${{ background: shade(value) }} title="${number(value)} ${unit}">${text}</span><wbr />`;
  /** @param {View["passages"][0]} passage */
  const pieces = ({ text, values, words }) => {
    if (words.length) return words.map(towers ? tower : inline);
    if (!values) return text;
    return [...text].map((letter, i) => {
      const value = values[i] ?? 0;
      return html`<span style=${{ background: shade(value) }} title="${number(value)} ${unit}">${letter === "\n" ? "↵" : letter}</span>`;
    });
  };
  const layout = aligned ? "aligned" : towers ? "towers" : passages[0]?.words.length ? "words" : "";
  return html`<div class="tokens">
    <div class="passages ${layout}" role="group" aria-label=${description} tabindex=${feature && 0}>
      ${passages.map(
        (passage) =>
          html`<p>${aligned && html`<i>${passage.label}</i>`}${passage.given && html`<b>${passage.given}</b>`}${pieces(passage)}</p>`,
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
