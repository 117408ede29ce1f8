// A pole on a cart, played in real time. Control: `push` names two inputs, for the side to which the pole is
// pushed and for the state in which that happens. The server answers with the episode that follows.

import { useEffect, useRef, useState } from "preact/hooks";
import { html, Icon, inputOf } from "../ui.js";
import { unpack } from "./arrays.js";
import { ARROWS, useSize } from "./canvas.js";

/** @import {Packed, ViewProps} from "../types.js" */
/**
 * @typedef {{kind: "pole", description: string, states: Packed, actions: number[], limits: number[], rate: number,
 *   ending: string, push: number, origin: number[]}} View
 */

const REST = 0.9; // seconds for which the end of an episode stays up
const PATIENCE = 2; // seconds after which an episode gives way to that of a newer policy
const WAIT = 3; // seconds for which the answer to a push is awaited

const stateOf = (/** @type {View} */ view, /** @type {number} */ move) => [
  ...unpack(view.states).subarray(4 * move, 4 * move + 4),
];
const degrees = (/** @type {number} */ radians) => (180 * radians) / Math.PI;
const beginning = (/** @type {{push: number, origin: number[]}} */ { push, origin }) => `${push} ${origin}`;

/**
 * The episode on screen and the time within it. Views keep coming while a run trains, so they wait their turn.
 * @param {View} view
 * @param {((push: number, origin: number[]) => void) | undefined} ask
 */
function usePlayer(view, ask) {
  const [playing, setPlaying] = useState(Boolean(ask) && !matchMedia("(prefers-reduced-motion: reduce)").matches);
  const [, redraw] = useState({});
  const player = useRef({ shown: view, newest: view, time: 0, awaited: "", waited: 0 }).current;
  const begin = () => Object.assign(player, { shown: player.newest, time: 0, awaited: "" });
  /** @type {(push: number, origin: number[]) => void} */
  const request = (push, origin) => {
    Object.assign(player, { awaited: beginning({ push, origin }), waited: 0 });
    ask?.(push, origin);
    if (player.awaited === beginning(player.newest)) begin(); // the same question would get no new answer
  };
  if (view !== player.newest) {
    player.newest = view;
    if (player.awaited ? player.awaited === beginning(view) : !playing) begin();
  }
  useEffect(() => {
    if (!playing) return;
    let last = performance.now();
    let frame = requestAnimationFrame(function tick(now) {
      const [{ shown, newest }, passed] = [player, Math.max(0, Math.min(0.1, (now - last) / 1000))];
      last = now;
      player[player.awaited ? "waited" : "time"] += passed;
      const over = player.time > shown.actions.length / shown.rate + REST;
      const outdated = !shown.push && player.time > PATIENCE && newest.states.data !== shown.states.data;
      if (player.awaited) {
        if (player.waited > WAIT) begin();
      } else if (over && newest.push) request(0, []);
      else if (over || outdated) begin();
      redraw({});
      frame = requestAnimationFrame(tick);
    });
    return () => cancelAnimationFrame(frame);
  }, [playing]);
  const { shown } = player;
  const move = Math.min(shown.actions.length, Math.floor(player.time * shown.rate + 1e-6));
  return {
    shown,
    move,
    playing,
    toggle: () => setPlaying(!playing),
    seek(/** @type {number} */ to) {
      player.time = to / shown.rate;
      setPlaying(false);
      redraw({});
    },
    push(/** @type {number} */ side) {
      const now = stateOf(shown, move).map((value) => Number(value.toFixed(5)));
      request(side, move < shown.actions.length ? now : []); // a fallen pole is stood up first
      setPlaying(true);
    },
  };
}

/** @param {{view: View, move: number, size: import("./canvas.js").Size, bare: boolean}} props */
function Scene({ view, move, size: { width, height }, bare }) {
  const [edge, tilt] = view.limits;
  const cart = Math.min(74, width / 5);
  const [ground, metre] = [height - (bare ? 0.16 * height : 24), (width - cart - 16) / (2 * edge)];
  const hinge = ground - 0.5 * cart;
  const length = Math.max(0, hinge - (bare ? 0.12 * height : 34)); // longer than to scale, so that small angles show
  const across = (/** @type {number} */ x) => width / 2 + x * metre;
  const [x, , angle] = stateOf(view, move);
  const over = move === view.actions.length;
  const lost = Math.abs(angle) > tilt || Math.abs(x) > edge;
  const [reach, rise] = [length * Math.sin(tilt), length * Math.cos(tilt)];
  /** An arrow that ends at (x, y). @type {(name: string, x: number, y: number, side: number, size: number) => unknown} */
  const arrow = (name, x, y, side, size) =>
    html`<path class=${name} transform="translate(${x} ${y}) scale(${side * size})" d="M0 0l-9-7v4h-12v6h12v4z" />`;
  const drive = view.actions[move] ? 1 : -1;
  const earlier = [16, 12, 8, 4].filter((ago) => ago <= move).map((ago) => stateOf(view, move - ago));
  return html`
    <path class="track" d="M${across(-edge) - cart / 2} ${ground - 16}V${ground}H${across(edge) + cart / 2}v-16" />
    ${!bare && [-2, -1, 0, 1, 2].map((at) => html`<path class="tick" d="M${across(at)} ${ground}v5" /><text x=${across(at)} y=${ground + 17}>${`${at} m`.replace("-", "−")}</text>`)}
    <path class="safe" d="M${across(x)} ${hinge}l${-reach} ${-rise}a${length} ${length} 0 0 1 ${2 * reach} 0z" />
    ${earlier.map(([x, , angle]) => html`<path class="rod earlier" transform="translate(${across(x)} ${hinge}) rotate(${degrees(angle)})" d="M0 0V${-length}" />`)}
    <g transform="translate(${across(x)} ${hinge})">
      ${!bare && [-1, 1].map((side) => html`<text x=${side * (reach + 24)} y=${-rise}>${Math.round(degrees(tilt))}°</text>`)}
      <rect class="cart" x=${-cart / 2} width=${cart} height=${0.36 * cart} rx="5" />
      ${[-0.28, 0.28].map((at) => html`<circle class="wheel" cx=${at * cart} cy=${0.38 * cart} r=${0.11 * cart} />`)}
      ${!over && arrow(drive > 0 ? "drive right" : "drive", drive * (cart / 2 + 24), 0.18 * cart, drive, 1)}
      <g transform="rotate(${degrees(angle)})">
        <path class="rod ${lost ? "lost" : ""}" d="M0 0V${-length}" />
        ${view.push !== 0 && move < 25 && arrow("shove", -8 * view.push, -0.85 * length, view.push, 2.2)}
      </g>
      <circle class="wheel" r="4" />
    </g>
    ${over && !bare && html`<text class="ending" x=${width / 2} y="18">${view.ending}</text>`}`;
}

/** @param {ViewProps<View>} props */
export function Pole({ view, feature, experiment }) {
  const [box, size] = useSize();
  const [side, origin] = feature?.controls.push?.split(" ") ?? [];
  const player = usePlayer(view, experiment && ((push, state) => experiment.ask({ [side]: push, [origin]: state })));
  const { shown, playing, push } = player;
  const moves = shown.actions.length;
  const move = feature ? player.move : Math.min(moves, 40);
  const handlers = experiment && {
    onPointerDown: (/** @type {PointerEvent} */ event) => {
      const { left, width } = box.current?.querySelector(".cart")?.getBoundingClientRect() ?? new DOMRect();
      if (event.button === 0) push(event.clientX < left + width / 2 ? 1 : -1);
    },
    onKeyDown: (/** @type {KeyboardEvent} */ event) => {
      const [across] = ARROWS[event.key] ?? [0];
      if (!across) return;
      event.preventDefault();
      push(across);
    },
  };
  return html`<div class="pole" data-push=${shown.push}>
    <div class="fit" ref=${box}>
      <svg ...${size} role="img" tabindex=${experiment && 0} ...${handlers}
        aria-label="${view.description}${experiment ? " The left and right arrow keys push the pole." : ""}">
        ${size.width > 0 && html`<${Scene} view=${shown} move=${move} size=${size} bare=${!feature} />`}
      </svg>
    </div>
    ${
      experiment &&
      html`<div class="tools">
          <button type="button" class="small" onClick=${() => push(1)}>Push →</button>
          <span class="legend">or click beside the pole</span>
          <button type="button" class="small" onClick=${() => push(-1)}>← Push</button>
        </div>
        <div class="player">
          <button type="button" class="quiet icon" aria-label=${playing ? "Hold the episode" : "Run the episode"} onClick=${player.toggle}>
            <${Icon} name=${playing ? "pause" : "play"} /></button>
          <input type="range" aria-label="Move of the episode" min="0" max=${moves} value=${move}
            onInput=${(/** @type {Event} */ event) => player.seek(Number(inputOf(event).value))} />
          <span>move ${move} of ${moves}</span>
        </div>`
    }
  </div>`;
}
