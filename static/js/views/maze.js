// A grid world. Control: `paint` names a param that lists [row, column, kind] for each cell that was changed by hand.

import { useEffect, useState } from "preact/hooks";
import { number, percent } from "../format.js";
import { html, useCell } from "../ui.js";
import { unpack } from "./arrays.js";
import { ARROWS, pointerAt, useSize } from "./canvas.js";
import { SignedScale, Tip } from "./legend.js";
import { palette, signedColour } from "./palette.js";

/** @import {Packed, ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "maze", description: string, cells: number[][], prizes: number[], values: Packed, policy: Packed,
 *   path: number[][], note: string}} View
 */

const KINDS = ["Floor", "Wall", "Pit", "Coin", "Goal", "Start"];
const [FLOOR, WALL, START] = [0, 1, 5];
const HEADINGS = ["up", "right", "down", "left"];
const UNIT = 40; // a cell's side in the drawing
const NUMBERED = 36; // cells of fewer pixels leave their numbers to the pointer
const FAINT = 0.2; // a move with less than this share of the likeliest's chance has no arrow
const MOVE_MS = 240;

const isFree = (/** @type {number} */ kind) => kind === FLOOR || kind === START;

/** An arrow from the middle of a cell, the longer the likelier. @param {{heading: number, chance: number}} props */
function Arrow({ heading, chance }) {
  const [tip, head] = [4 + 7 * chance, 1.2 + 3 * chance];
  return html`<path class="arrow" transform="rotate(${90 * heading})" opacity=${0.3 + 0.7 * chance}
    d="M0 ${6 * chance ** 3}V${-tip}m${-head} ${head}L0 ${-tip}l${head} ${head}" />`;
}

/** It walks its path over and over. @param {{path: number[][]}} props */
function Walker({ path }) {
  const [moves, setMoves] = useState(0);
  useEffect(() => {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const timer = setInterval(() => setMoves((made) => made + 1), MOVE_MS);
    return () => clearInterval(timer);
  }, []);
  useEffect(() => setMoves((made) => (made > path.length + 2 ? 0 : made)), [moves]);
  const [row, column] = path[Math.min(moves, path.length - 1)];
  return html`<circle class="walker ${moves ? "walking" : ""}" r="8"
    style=${{ translate: `${UNIT * (column + 0.5)}px ${UNIT * (row + 0.5)}px` }} />`;
}

/** @param {ViewProps<View>} props */
export function Maze({ view: { cells, prizes, values, policy, path, note, description }, feature, experiment }) {
  const colours = useCell(palette);
  const [box, size] = useSize();
  const [brush, setBrush] = useState(WALL);
  const [ink, setInk] = useState(WALL); // what the present stroke paints
  const [cursor, setCursor] = useState(/** @type {number[] | null} */ (null));
  const param = feature?.controls.paint ?? "";
  const paints = param && experiment && !experiment.hidden.value.includes(param);
  const [rows, columns] = values.shape;
  const side = Math.min(size.width / columns, size.height / rows);
  const numbered = side >= NUMBERED;
  const value = (/** @type {number} */ row, /** @type {number} */ column) => unpack(values)[row * columns + column];
  const chances = (/** @type {number} */ row, /** @type {number} */ column) =>
    HEADINGS.map((_, heading) => unpack(policy)[4 * (row * columns + column) + heading] * policy.scale);

  /** @type {(at: number[], kind: number) => void} */
  const paint = ([row, column], kind) => {
    /** @type {number[][]} */
    const painted = experiment?.params.value[param] ?? [];
    const replaced = (/** @type {number[]} */ [r, c, k]) =>
      kind === START ? k === START : k !== START && r === row && c === column;
    const done = painted.some(([r, c, k]) => r === row && c === column && k === kind);
    if (paints && !done && cells[row][column] !== START)
      experiment.set({ [param]: [...painted.filter((cell) => !replaced(cell)), [row, column, kind]] });
  };
  /** A cell that is already of the brush's kind is cleared. @param {number[]} at */
  const press = (at) => {
    const kind = cells[at[0]][at[1]] === brush ? FLOOR : brush;
    setInk(kind);
    paint(at, kind);
  };
  /** @type {(row: number, column: number) => number[]} */
  const within = (row, column) => [Math.max(0, Math.min(rows - 1, row)), Math.max(0, Math.min(columns - 1, column))];
  const under = (/** @type {PointerEvent} */ event) => {
    const { x, y } = pointerAt(event);
    return within(Math.floor(y / side), Math.floor(x / side));
  };
  const handlers = feature && {
    onPointerDown: (/** @type {PointerEvent} */ event) => event.button === 0 && press(under(event)),
    onPointerMove: (/** @type {PointerEvent} */ event) => {
      const at = under(event);
      if (`${at}` === `${cursor}`) return;
      setCursor(at);
      if (event.buttons === 1 && cursor) paint(at, ink);
    },
    onPointerLeave: () => setCursor(null),
    onBlur: () => setCursor(null),
    onKeyDown: (/** @type {KeyboardEvent} */ event) => {
      const [row, column] = cursor ?? [rows >> 1, columns >> 1];
      const arrow = ARROWS[event.key];
      if (event.key === "Enter") press([row, column]);
      if (!arrow) return;
      event.preventDefault();
      setCursor(within(row + arrow[1], column + arrow[0]));
    },
  };

  /** @type {(kind: number, row: number, column: number) => unknown} */
  const cell = (kind, row, column) => html`<g class=${KINDS[kind].toLowerCase()}
    transform="translate(${UNIT * (column + 0.5)} ${UNIT * (row + 0.5)})">
    <rect x="-19.4" y="-19.4" width="38.8" height="38.8" rx="3"
      fill=${isFree(kind) ? signedColour(colours, 0.62 * value(row, column)) : undefined} />
    ${prizes[kind] !== 0 && html`<circle r="15" /><text class="prize">${prizes[kind] > 0 ? "+" : ""}${number(prizes[kind])}</text>`}
    ${
      isFree(kind) &&
      html`<g transform=${numbered ? "translate(0 -4)" : "scale(1.3)"}>
          ${chances(row, column).map((chance, heading, all) => chance > FAINT * Math.max(...all) && html`<${Arrow} heading=${heading} chance=${chance} />`)}
        </g>
        ${numbered && html`<text y="13">${value(row, column).toFixed(2).replace("-0.00", "0.00").replace("-", "−")}</text>`}`
    }
  </g>`;
  /** @param {number[]} at */
  const reading = ([row, column]) => {
    const kind = cells[row][column];
    if (!isFree(kind)) return html`<div>${KINDS[kind]}${prizes[kind] ? `: ${number(prizes[kind])}` : ""}</div>`;
    return html`<b>Value ${number(value(row, column), 2)}</b>
      ${chances(row, column).map((chance, i) => chance > 0.01 && html`<div>${HEADINGS[i]} ${percent(chance).replace(/\.\d/, "")}</div>`)}`;
  };
  const whole = { width: side * columns, height: side * rows };
  return html`<div class="maze ${paints ? "paints" : ""}">
    ${
      paints &&
      html`<div class="kinds" role="group" aria-label="What a click paints">
        ${KINDS.map(
          (
            name,
            kind,
          ) => html`<button type="button" class="small" aria-pressed=${brush === kind} onClick=${() => setBrush(kind)}>
            <i class=${name.toLowerCase()} />${name}</button>`,
        )}
      </div>`
    }
    <div class="fit" ref=${box}><div class="square">
      <svg ...${whole} viewBox="0 0 ${UNIT * columns} ${UNIT * rows}" role="img" tabindex=${feature && 0} ...${handlers}
        aria-label="${description}${paints ? " Arrow keys move a cursor; Enter paints there." : ""}">
        ${cells.map((kinds, row) => kinds.map((kind, column) => cell(kind, row, column)))}
        <polyline class="trail" points=${path.map(([row, column]) => [UNIT * (column + 0.5), UNIT * (row + 0.5)]).join(" ")} />
        ${feature && path.length > 0 && html`<${Walker} path=${path} />`}
        ${cursor && html`<rect class="cursor" x=${UNIT * cursor[1] + 1} y=${UNIT * cursor[0] + 1} width="38" height="38" rx="3" />`}
      </svg>
      ${cursor && html`<${Tip} x=${side * (cursor[1] + 0.5)} y=${side * (cursor[0] + 0.5)} size=${whole} reach=${side / 2}>${reading(cursor)}<//>`}
    </div></div>
    ${feature && html`<div class="tools"><span>${note}</span><${SignedScale} low="value −1" high="1" /></div>`}
  </div>`;
}
