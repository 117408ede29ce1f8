// One neuron's bias and incoming weights, to be typed over.

import { useLayoutEffect, useRef } from "preact/hooks";
import { readNumber, Typed } from "../form/number.js";
import { html } from "../ui.js";
import { unpack } from "../views/arrays.js";

/**
 * @param {{view: import("../views/graph.js").View, target: import("../views/graph-drawing.js").Target, side: string,
 *   onSet: (change: object) => void, onClose: () => void}} props
 */
export function WeightEditor({ view, target, side, onSet, onClose }) {
  const root = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const input = root.current?.querySelectorAll("input")[(target.source ?? -1) + 1];
    input?.focus();
    input?.select();
  }, []);
  const { label, nodes, weights, biases } = view.layers[target.column];
  if (!weights || !biases) return null;
  const sources = view.layers[target.column - 1].nodes.filter(({ on }) => on);
  /** @type {(name: string, source: number | null, value: number) => unknown} */
  const row = (name, source, value) => {
    const set = (/** @type {string} */ text) =>
      onSet({ layer: target.column - 1, neuron: target.node, source, value: readNumber(text) });
    return html`<label>${name}<${Typed} id="weight-${source}" label=${name} text=${`${Number(value.toPrecision(3))}`} onText=${set} /></label>`;
  };
  return html`<div ref=${root} class="card weights ${side}" role="group" aria-label="Weights"
    onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && onClose()}>
    <header><b>${label}: ${nodes[target.node].label}</b>
      <button type="button" class="quiet small" aria-label="Close" onClick=${onClose}>×</button></header>
    <div>
      ${row("bias", null, unpack(biases)[target.node])}
      ${sources.map((source, i) => row(`from ${source.label}`, i, unpack(weights)[target.node * sources.length + i]))}
    </div>
  </div>`;
}
