// The + and − on a graph: neurons above their layer, and layers below the picture.

import { html, useCell } from "../ui.js";

/** @import {Experiment} from "../experiment.js" */
/** @import {Column} from "../views/graph-layout.js" */

/** @param {{what: string, less?: () => void, more?: () => void, children: import("../types.js").Children}} props */
const Buttons = ({ what, less, more, children }) => html`
  <button type="button" aria-label="Remove ${what}" title="Remove ${what}" disabled=${!less} onClick=${less}>−</button>
  <span>${children}</span>
  <button type="button" aria-label="Add ${what}" title="Add ${what}" disabled=${!more} onClick=${more}>+</button>`;

/** @param {{view: import("../views/graph.js").View, columns: Column[], experiment: Experiment, param?: string}} props */
export function LayerButtons({ view, columns, experiment, param }) {
  /** @type {number[] | undefined} */
  const widths = useCell(experiment.params)[param ?? ""];
  const { minimum = 1, maximum = 1 } = experiment.lab.params.properties[param ?? ""]?.items ?? {};
  const crowded = columns[1].centre - columns[0].centre < 66;
  return columns.map(({ centre }, i) => {
    const style = { left: `${centre}px` };
    const width = i < columns.length - 1 ? widths?.[i - 1] : undefined;
    if (!param || !width) return html`<div class="layer-head" style=${style}>${view.layers[i].label}</div>`;
    const change = (/** @type {number} */ by) => () => {
      const now = experiment.params.value[param];
      experiment.set({ [param]: now.with(i - 1, Math.max(minimum, Math.min(maximum, now[i - 1] + by))) });
    };
    return html`<div class="layer-head stepper ${crowded ? "crowded" : ""}" style=${style}>
      <${Buttons} what="a neuron in layer ${i}" less=${width > minimum && change(-1)} more=${width < maximum && change(1)}>${width}<//>
    </div>`;
  });
}

/** @param {{experiment: Experiment, param: string}} props */
export function Stepper({ experiment, param }) {
  const { length } = useCell(experiment.params)[param];
  const { minItems = 0, maxItems = 0 } = experiment.lab.params.properties[param];
  /** @param {(widths: number[]) => number[]} change */
  const apply = (change) => () => experiment.set({ [param]: change(experiment.params.value[param]) });
  return html`<div class="stepper">
    <${Buttons} what="a layer" less=${length > minItems && apply((widths) => widths.slice(0, -1))}
      more=${length < maxItems && apply((widths) => [...widths, widths.at(-1) ?? 4].slice(0, maxItems))}>
      ${length} hidden ${length === 1 ? "layer" : "layers"}<//>
  </div>`;
}
