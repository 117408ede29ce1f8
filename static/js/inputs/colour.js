// A colour as #rrggbb: a square of saturation and brightness, a slider of hues, and the code to type.

import { useState } from "preact/hooks";
import { Typed } from "../form/number.js";
import { html, inputOf } from "../ui.js";
import { ARROWS, pointerAt } from "../views/canvas.js";

const CODE = /^#[0-9a-f]{6}$/i;
const NUDGE = 0.04;

/** Red, green and blue, from 0 to 1. @param {string} code */
export const channels = (code) => [1, 3, 5].map((i) => Number.parseInt(code.slice(i, i + 2), 16) / 255);

/** @param {number[]} hsv hue in degrees; saturation and brightness from 0 to 1 */
function codeOf([h, s, v]) {
  const bytes = [5, 3, 1].map((n) => {
    const k = (n + h / 60) % 6;
    return Math.round(255 * v * (1 - s * Math.max(0, Math.min(k, 4 - k, 1))));
  });
  return `#${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** @param {string} code */
function hsvOf(code) {
  const [r, g, b] = channels(code);
  const v = Math.max(r, g, b);
  const range = v - Math.min(r, g, b);
  const sixth = range && (v === r ? (g - b) / range : v === g ? 2 + (b - r) / range : 4 + (r - g) / range);
  return [(60 * sixth + 360) % 360, v && range / v, v];
}

/** @param {import("../form/control.js").ControlProps} props */
export function ColourPicker({ id, field, value, onChange }) {
  // A grey's code has no hue, so the last position is kept for as long as it gives the present code.
  const [held, setHeld] = useState([0, 0, 0]);
  const [wrong, setWrong] = useState(false);
  const [h, s, v] = codeOf(held) === value ? held : hsvOf(value);
  /** @type {(hue: number, ...shares: number[]) => void} */
  const choose = (hue, ...shares) => {
    const next = [hue, ...shares.map((share) => Math.max(0, Math.min(1, share)))];
    setHeld(next);
    setWrong(false);
    onChange(codeOf(next));
  };
  /** @param {PointerEvent} event */
  const drag = (event) => {
    if (event.buttons !== 1) return;
    const square = /** @type {HTMLElement} */ (event.currentTarget);
    const { x, y } = pointerAt(event);
    square.setPointerCapture(event.pointerId);
    choose(h, x / square.clientWidth, 1 - y / square.clientHeight);
  };
  /** @param {KeyboardEvent} event */
  const nudge = (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    choose(h, s + NUDGE * arrow[0], v - NUDGE * arrow[1]);
  };
  /** @param {string} text */
  const type = (text) => {
    const code = `#${text.trim().replace("#", "").toLowerCase()}`.replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");
    setWrong(!CODE.test(code));
    if (CODE.test(code)) onChange(code);
  };
  return html`<${Typed} id=${id} text=${value} onText=${type} />
    <div class="picker wide" style=${{ "--hue": codeOf([h, 1, 1]) }}>
      <div role="slider" tabindex="0" aria-label="${field.title}: saturation and brightness" aria-valuenow=${Math.round(100 * s)}
        aria-valuetext=${value} onPointerDown=${drag} onPointerMove=${drag} onKeyDown=${nudge}>
        <i style=${{ left: `${100 * s}%`, top: `${100 - 100 * v}%`, background: value }} />
      </div>
      <input type="range" min="0" max="359" value=${Math.round(h)} aria-label="${field.title}: hue"
        onInput=${(/** @type {Event} */ event) => choose(inputOf(event).valueAsNumber, s, v)} />
    </div>
    ${wrong && html`<p class="error" role="alert">Type a code such as #ff8800.</p>`}`;
}
