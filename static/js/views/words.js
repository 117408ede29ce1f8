// Lists of words. Controls: `choose` makes it a ballot, and names a param that lists pairs of words, the better
// first; `skip` names an input that counts the pairs passed over.

import { number } from "../format.js";
import { html, useCell } from "../ui.js";
import { SignedScale } from "./legend.js";
import { colourOf } from "./lines.js";
import { palette, signedColour } from "./palette.js";

/** @import {Experiment} from "../experiment.js" */
/** @import {ViewProps} from "../types.js" */
/**
 * @typedef {{text: string, values: number[], figure: string, struck: boolean}} Word
 * @typedef {{kind: "words", description: string, lists: {label: string, words: Word[], colour: number}[],
 *   peak: number, note: string}} View
 */

/** @param {{view: View, controls: Record<string, string>, experiment: Experiment}} props */
function Ballot({ view: { lists, note, description }, controls: { choose, skip }, experiment }) {
  /** @type {string[][]} */
  const made = useCell(experiment.params)[choose];
  const pair = lists.map(({ words }) => words[0]);
  // Until the next pair has come, a second click would count the same one again.
  const answered = pair.every(({ text }) => made.at(-1)?.includes(text));
  const full = made.length >= (experiment.lab.params.properties[choose].maxItems ?? Infinity);
  const closed = full || experiment.hidden.value.includes(choose);
  const pick = (/** @type {number} */ i) =>
    answered || experiment.set({ [choose]: [...made, [pair[i].text, pair[1 - i].text]] });
  return html`<div class="ballot" role="group" aria-label=${description}>
    ${pair.map(
      ({ text, figure }, i) => html`<button type="button" class="candidate" disabled=${closed} onClick=${() => pick(i)}>
        <strong>${text}</strong><small>${figure}</small></button>`,
    )}
    <div class="tools">
      <button type="button" class="small" onClick=${() => experiment.ask({ [skip]: experiment.inputs.value[skip] + 1 })}>Neither</button>
      <button type="button" class="small" disabled=${!made.length} onClick=${() => experiment.set({ [choose]: made.slice(0, -1) })}>Undo</button>
    </div>
    <p>${full ? "There is no room for more choices." : note}</p>
  </div>`;
}

/** @param {ViewProps<View>} props */
export function Words({ view, feature, experiment }) {
  const colours = useCell(palette);
  if (experiment && feature?.controls.choose)
    return html`<${Ballot} view=${view} controls=${feature.controls} experiment=${experiment} />`;
  const { lists, peak, note, description } = view;
  const shade = (/** @type {number} */ value) => signedColour(colours, 0.48 * Math.max(-1, Math.min(1, value / peak)));
  /** @param {Word} word */
  const row = ({ text, values, figure, struck }) => html`<li>
    <span class="letters ${struck ? "struck" : ""}">${[...text].map((letter, i) => html`<span style=${{ background: shade(values[i] ?? 0) }} title=${number(values[i])}>${letter}</span>`)}</span>
    ${feature && html`<small>${figure}</small>`}
  </li>`;
  return html`<div class="word-lists">
    <div class="lists" role="img" aria-label=${description}>
      ${lists.map(
        (list, place) => html`<ul>
          <li class="name" style=${{ borderColor: colourOf(list, place) }}>${list.label}</li>
          ${list.words.map(row)}
        </ul>`,
      )}
    </div>
    ${feature && html`<div class="tools"><span class="legend">${note}</span><${SignedScale} low=${number(-peak)} high=${number(peak)} /></div>`}
  </div>`;
}
