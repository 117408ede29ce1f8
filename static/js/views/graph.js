// The graph view. Controls: `layers` names a param of widths, `inputs` one of chosen inputs, `weights` an action.

import { useMemo, useState } from "preact/hooks";
import { toggled } from "../form/control.js";
import { count, number } from "../format.js";
import { LayerButtons, Stepper } from "../inputs/layers.js";
import { WeightEditor } from "../inputs/weights.js";
import { html, useCell } from "../ui.js";
import { unpack } from "./arrays.js";
import { ARROWS, pointerAt, useCanvas, useSize } from "./canvas.js";
import { atlas, drawGraph, drawMap } from "./graph-drawing.js";
import { edgesOf, hit, layOut } from "./graph-layout.js";
import { SignedScale, Tip } from "./legend.js";
import { palette } from "./palette.js";

/** @import {Packed, ViewProps} from "../types.js" */
/**
 * @typedef {{label: string, nodes: {id: string, label: string, on: boolean}[], maps: Packed, peaks: number[],
 *   weights: Packed | null, biases: Packed | null}} GraphLayer
 * @typedef {{kind: "graph", description: string, layers: GraphLayer[], parameters: number}} View
 */

/** @import {Target} from "./graph-drawing.js" */

const ENLARGED = 150;

/** @param {{view: View, target: Target}} props */
function Enlarged({ view, target: { column, node } }) {
  const colours = useCell(palette);
  const { label, nodes, maps, peaks, biases } = view.layers[column];
  const canvas = useCanvas(
    { width: ENLARGED, height: ENLARGED },
    (context) => drawMap(context, atlas(maps, colours, "enlarged"), node, { x: 0, y: 0, size: ENLARGED }),
    [maps, node, colours],
  );
  return html`
    <b>${label}: ${nodes[node].label}</b>
    <canvas ref=${canvas} />
    <${SignedScale} low=${number(-peaks[node], 2)} high=${number(peaks[node], 2)} />
    <div>${biases ? `bias ${number(unpack(biases)[node])}` : `Click to switch it ${nodes[node].on ? "off" : "on"}`}</div>`;
}

/** @param {ViewProps<View>} props */
export function Graph({ view, feature, experiment }) {
  const colours = useCell(palette);
  const [box, size] = useSize();
  const [pointed, setPointed] = useState(/** @type {(Target & {x?: number, y?: number}) | null} */ (null));
  const [opened, setOpened] = useState(/** @type {Target | null} */ (null));
  const columns = useMemo(() => layOut(view, size), [view, size]);
  const edges = useMemo(() => edgesOf(view, columns), [view, columns]);
  const exists = (/** @type {Target | null} */ target) => target && columns[target.column]?.boxes[target.node];
  const editing = exists(opened) ? opened : null;
  const hovered = exists(pointed) ? pointed : null;
  const canvas = useCanvas(size, (context) => drawGraph(context, view, columns, edges, colours, editing ?? hovered), [
    edges,
    colours,
    editing,
    hovered,
  ]);
  /** @param {string} gesture */
  const control = (gesture) => {
    const name = feature?.controls[gesture];
    return name && !experiment?.hidden.value.includes(name) ? name : undefined;
  };
  const [layers, inputs, weights] = ["layers", "inputs", "weights"].map(control);

  /** @param {Target | null} target */
  const press = (target) => {
    setOpened(target?.column && weights ? target : null);
    if (!experiment || !inputs || target?.column !== 0) return;
    const field = experiment.lab.params.properties[inputs];
    const chosen = toggled(field, experiment.params.value[inputs], view.layers[0].nodes[target.node].id);
    if (chosen?.length) experiment.set({ [inputs]: chosen });
  };
  const handlers = feature && {
    onClick: (/** @type {MouseEvent} */ event) => press(hit(columns, edges, pointerAt(event))),
    onPointerMove: (/** @type {PointerEvent} */ event) => {
      const target = hit(columns, edges, pointerAt(event));
      setPointed(target && target.source !== undefined ? { ...target, ...pointerAt(event) } : target);
    },
    onPointerLeave: () => setPointed(null),
    onBlur: () => setPointed(null),
    onKeyDown: (/** @type {KeyboardEvent} */ event) => {
      const arrow = ARROWS[event.key];
      if (event.key === "Enter") press(hovered);
      if (!arrow) return;
      event.preventDefault();
      const within = (/** @type {number} */ i, /** @type {number} */ length) => Math.max(0, Math.min(length - 1, i));
      const column = hovered ? within(hovered.column + arrow[0], columns.length) : 0;
      setPointed({ column, node: hovered ? within(hovered.node + arrow[1], columns[column].boxes.length) : 0 });
    },
  };

  const tip = () => {
    if (!hovered || editing) return null;
    const { x, y, size: side } = columns[hovered.column].boxes[hovered.node];
    const edge = edges.find(
      (e) => e.layer + 1 === hovered.column && e.neuron === hovered.node && e.source === hovered.source,
    );
    if (edge) return html`<${Tip} x=${hovered.x} y=${hovered.y} size=${size}>weight <b>${number(edge.weight)}</b><//>`;
    return html`<${Tip} x=${x < size.width / 2 ? x + side - 6 : x + 6} y=${y + side / 2} size=${size}>
      <${Enlarged} view=${view} target=${hovered} /><//>`;
  };
  const close = () => {
    setOpened(null);
    canvas.current?.focus();
  };
  const total = view.layers.reduce((sum, { weights }) => sum + (weights ? weights.shape[0] * weights.shape[1] : 0), 0);
  return html`<div class="graph">
    <div class="fit" ref=${box}>
      <canvas ref=${canvas} role="img" tabindex=${feature && 0} class=${hovered && "pointing"} ...${handlers}
        aria-label="${view.description} Arrow keys choose a neuron; Enter opens its weights." />
      ${feature && size.width > 0 && html`<${LayerButtons} view=${view} columns=${columns} experiment=${experiment} param=${layers} />`}
      ${tip()}
      ${
        editing &&
        html`<${WeightEditor} key="${editing.column}/${editing.node}/${editing.source}" view=${view} target=${editing} onClose=${close}
          side=${columns[editing.column].centre < size.width / 2 ? "right" : "left"}
          onSet=${(/** @type {object} */ change) => weights && experiment?.act(weights, change)} />`
      }
    </div>
    ${
      feature &&
      html`<div class="tools">
        ${layers && html`<${Stepper} experiment=${experiment} param=${layers} />`}
        <span class="legend">${count(view.parameters)} parameters${edges.length < total && `, strongest ${edges.length} drawn`}</span>
        <${SignedScale} low="−" high="+" />
      </div>`
    }
  </div>`;
}
