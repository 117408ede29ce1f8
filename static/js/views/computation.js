// A graph of arithmetic. Controls: `formula` names a param of text, `values` one of numbers by a variable's name.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { readNumber, Typed } from "../form/number.js";
import { number } from "../format.js";
import { html, inputOf, useCell } from "../ui.js";
import { useSize } from "./canvas.js";
import { layOut } from "./computation-layout.js";
import { SignedScale } from "./legend.js";

/** @import {ViewProps} from "../types.js" */
/** @import {Slot} from "./computation-layout.js" */
/**
 * @typedef {{source: number, slope: number | null, flow: number | null}} Wire
 * @typedef {{name: string, role: string, formula: string, wires: Wire[], value: number | null,
 *   derivative: number | null, stale: boolean[]}} Box
 * @typedef {{kind: "computation", description: string, boxes: Box[], active: number[], backward: boolean,
 *   derivative: string, phase: string, note: string}} View
 */

const [WIDTH, HEIGHT] = [76, 50];
const LEAST_SCALE = 0.68; // below this the numbers cannot be read, and the picture scrolls instead

/**
 * The graph runs from left to right, or downwards if it is then larger, as on a phone.
 * @param {ReturnType<typeof layOut>} layout
 * @param {import("./canvas.js").Size} size
 * @param {number} least
 */
function fit({ columns, rows }, size, least) {
  const [across, down] = [
    { upright: false, pitch: [WIDTH + 26, HEIGHT + 12], cells: [columns, rows] },
    { upright: true, pitch: [WIDTH + 8, HEIGHT + 17], cells: [rows, columns] },
  ].map((way) => {
    const scales = [size.width, size.height].map((room, i) => room / (way.pitch[i] * way.cells[i]));
    return { ...way, scale: Math.min(...scales) };
  });
  const { upright, pitch, cells, scale: whole } = down.scale > across.scale ? down : across;
  const scale = Math.max(least, Math.min(1.45, whole));
  const [dx, dy] = [size.width, size.height].map((room, i) =>
    Math.max(pitch[i], Math.min(1.5 * pitch[i], room / scale / cells[i])),
  );
  const centre = (/** @type {Slot} */ { column, row }) =>
    upright ? [row * dx, (column + 0.5) * dy] : [(column + 0.5) * dx, row * dy];
  return { upright, scale, centre, width: dx * cells[0], height: dy * cells[1] };
}

/**
 * A wire as a path, and the middle of its last bend.
 * @param {ReturnType<typeof fit>} frame
 * @param {Slot[]} route
 * @param {number} lean which way from the middle of its box it arrives
 */
function trace({ upright, centre }, route, lean) {
  const half = (upright ? HEIGHT : WIDTH) / 2;
  const stops = route.map((slot) => (upright ? centre(slot).reverse() : centre(slot)));
  stops[stops.length - 1][1] += 22 * lean;
  const at = (/** @type {number} */ along, /** @type {number} */ aside) => (upright ? [aside, along] : [along, aside]);
  let [path, middle] = [`M${at(stops[0][0] + half, stops[0][1])}`, [0, 0]];
  for (let i = 1; i < stops.length; i++) {
    const [[a, from], [b, to]] = [stops[i - 1], stops[i]];
    path += `L${at(a + half, from)}C${at((a + b) / 2, from)} ${at((a + b) / 2, to)} ${at(b - half, to)}`;
    middle = at((a + b) / 2, (from + to) / 2);
  }
  return { path, middle };
}

/** @param {number} value */
const signed = (value) => `var(--class-${value < 0 ? 0 : 1})`;

/** A refused formula stays in the box, to be mended. @param {{experiment: import("../experiment.js").Experiment, param: string}} props */
function Formula({ experiment, param }) {
  const text = useCell(experiment.params)[param];
  const refused = Boolean(useCell(experiment.problem)?.fields[param]);
  const [draft, setDraft] = useState({ text, over: text });
  const { title, description, maxLength } = experiment.lab.params.properties[param];
  const agreed = JSON.stringify(experiment.feed.run.value?.params[param]) + experiment.feed.run.value?.id;
  const onInput = (/** @type {Event} */ event) => setDraft({ text: inputOf(event).value, over: agreed });
  return html`<input id="field-${param}" class="formula" value=${draft.over === agreed ? draft.text : text} aria-label=${title}
    title=${description} aria-invalid=${refused} maxlength=${maxLength} autocomplete="off" autocapitalize="off" spellcheck=${false}
    onInput=${onInput} onChange=${(/** @type {Event} */ event) => experiment.set({ [param]: inputOf(event).value })} />`;
}

/** @param {ViewProps<View>} props */
export function Computation({ view, feature, experiment }) {
  const { boxes, active } = view;
  const [room, size] = useSize();
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const [pointed, setPointed] = useState(-1);
  const [opened, setOpened] = useState("");
  const shape = boxes.map(({ wires }) => wires.map(({ source }) => source)).join(";");
  const layout = useMemo(() => layOut(boxes), [shape]);
  const frame = fit(layout, size, feature ? LEAST_SCALE : 0);
  const [formula, values] = ["formula", "values"]
    .map((gesture) => feature?.controls[gesture])
    .map((name) => (name && !experiment?.hidden.value.includes(name) ? name : undefined));
  useLayoutEffect(() => {
    if (active.length !== 1) return;
    const [x, y] = frame.centre(layout.places[active[0]]);
    scroller.current?.scrollTo(frame.scale * x - size.width / 2, frame.scale * y - size.height / 2);
  }, [active.join(), frame.scale]);
  useLayoutEffect(() => scroller.current?.querySelector("input")?.select(), [opened]);

  const peak = Math.max(1e-300, ...boxes.map(({ derivative }) => Math.abs(derivative ?? 0)));
  const strength = (/** @type {number} */ derivative) => Math.min(1, Math.sqrt(Math.abs(derivative) / peak));
  const wires = boxes.flatMap((box, i) =>
    box.wires.map((wire, port) => ({
      ...wire,
      ...trace(frame, layout.routes[i][port], port - (box.wires.length - 1) / 2),
      lit: active.includes(i),
      told: feature && wire.slope !== null && (pointed < 0 ? active.includes(i) && wire.flow !== null : pointed === i),
    })),
  );
  /** @type {(box: Box, i: number) => unknown} */
  const drawBox = ({ name, role, formula: made, value, derivative, stale }, i) => {
    const title = made ? `${name} = ${made}` : name;
    const editable = role === "variable" && values;
    const gestures = feature && {
      onPointerEnter: () => setPointed(i),
      onPointerLeave: () => setPointed(-1),
      ...(editable && {
        role: "button",
        tabindex: 0,
        onClick: () => setOpened(name),
        onKeyUp: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && setOpened(name),
      }),
    };
    const tint = derivative && !stale[1] ? 28 * strength(derivative) : 0;
    return html`<g class="box ${role} ${active.includes(i) ? "active" : ""} ${stale[0] ? "waiting" : ""}" data-box=${name}
      transform="translate(${frame.centre(layout.places[i])})" ...${gestures}>
      <rect x=${-WIDTH / 2} y=${-HEIGHT / 2} width=${WIDTH} height=${HEIGHT} rx=${made ? 6 : 20}
        style=${tint ? { fill: `color-mix(in srgb, ${signed(derivative ?? 0)} ${tint}%, var(--surface))` } : {}} />
      <text class="name" y=${role === "constant" ? -4 : -11} textLength=${title.length > 13 ? WIDTH - 6 : undefined} lengthAdjust="spacingAndGlyphs">${/^[-\d]/.test(name) ? "constant" : title}</text>
      <text class="value ${stale[0] ? "stale" : ""}" y=${role === "constant" ? 11 : 4}>${value === null && stale[0] ? "?" : number(value)}</text>
      <text class="derivative ${stale[1] ? "stale" : ""}" y="18">${derivative === null && stale[1] ? "" : number(derivative)}</text>
    </g>`;
  };
  const editor = () => {
    const i = boxes.findIndex(({ name, role }) => name === opened && role === "variable");
    if (i < 0 || !values || !experiment) return null;
    const [x, y] = frame.centre(layout.places[i]);
    const set = (/** @type {string} */ text) => {
      experiment.set({ [values]: { ...experiment.params.value[values], [opened]: readNumber(text) } });
      setOpened("");
    };
    return html`<div class="editor" style=${{ left: `${frame.scale * x}px`, top: `${frame.scale * y}px` }}
      onFocusOut=${() => setOpened("")} onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && setOpened("")}>
      <${Typed} key=${opened} id="variable" label="Start ${opened} at" text=${number(boxes[i].value)} onText=${set} /></div>`;
  };
  return html`<div class="computation">
    ${formula && experiment && html`<${Formula} experiment=${experiment} param=${formula} />`}
    <div class="fit" ref=${room}><div class="scroller" ref=${scroller}><div>
      ${
        size.width > 0 &&
        html`<svg viewBox="0 0 ${frame.width} ${frame.height}" role=${values ? "group" : "img"} aria-label=${view.description}
          width=${Math.floor(frame.scale * frame.width)} height=${Math.floor(frame.scale * frame.height)}>
          ${wires.map(
            ({ path, flow, lit }) =>
              html`<path d=${path} class="wire ${lit ? "active" : ""} ${view.backward ? "backward" : ""}"
                style=${flow ? { stroke: signed(flow), strokeWidth: `${1 + 3.5 * strength(flow)}px` } : {}} />`,
          )}
          ${boxes.map(drawBox)}
          ${wires.map(({ told, middle: [x, y], slope }) => told && html`<text class="slope" x=${x} y=${y + 3}>×${number(slope, 2)}</text>`)}
        </svg>`
      }
      ${editor()}
    </div></div></div>
    ${
      feature &&
      html`<div class="tools">
        <p class="narration"><b>${view.phase}</b> ${view.note}</p>
        <span class="legend"><b>value</b> over <b class="derivative">${view.derivative}</b><${SignedScale} low="−" high="+" /></span>
      </div>`
    }
  </div>`;
}
