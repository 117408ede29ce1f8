// The colours of the present theme, read from the style sheet, in the forms that a canvas needs.

import { Cell } from "../ui.js";

/** @typedef {ReturnType<typeof read>} Palette */

/** @param {string} hex */
const channels = (hex) => [1, 3, 5].map((i) => Number.parseInt(hex.slice(i, i + 2), 16));

/**
 * From `from` to `to` in 128 shades, as pixels of an ImageData.
 * @param {string} from
 * @param {string} to
 * @param {number} strength how much of the way to go
 */
function ramp(from, to, strength) {
  const [a, b] = [channels(from), channels(to)];
  const bytes = new Uint8ClampedArray(4 * 128).fill(255);
  for (let i = 0; i < 128; i++) {
    for (let c = 0; c < 3; c++) bytes[4 * i + c] = a[c] + ((b[c] - a[c]) * strength * i) / 127;
  }
  return new Uint32Array(bytes.buffer);
}

function read() {
  const style = getComputedStyle(document.documentElement);
  const get = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  const classes = Array.from({ length: 10 }, (_, i) => get(`class-${i}`));
  const zero = get("zero");
  /** Index with a level from -127 to 127, plus 127. Negative is the first class's colour, positive the second's. */
  const diverging = (/** @type {number} */ strength) =>
    Uint32Array.from([...ramp(zero, classes[0], strength).reverse(), ...ramp(zero, classes[1], strength).slice(1)]);
  return {
    classes,
    zero,
    signed: diverging(1),
    // Backgrounds are paler, so that points of the same colour stand out on them.
    signedWash: diverging(0.6),
    classWashes: classes.map((colour) => ramp(zero, colour, 0.6)),
    curves: [get("curve-0"), get("curve-1"), classes[2], classes[3], classes[4], classes[5]],
    ink: get("ink"),
    muted: get("muted"),
    ghost: get("ghost"),
    line: get("line"),
    edge: get("edge"),
    surface: get("surface"),
    accent: get("accent"),
    font: style.fontFamily,
  };
}

export const palette = new Cell(read());
addEventListener("theme", () => palette.set(read()));
document.fonts.ready.then(() => palette.set(read())); // text drawn before the font came is drawn again

/**
 * @param {Palette} colours
 * @param {number} value from -1 to 1
 */
export function signedColour({ signed }, value) {
  const level = Math.round(127 * Math.max(-1, Math.min(1, value))) + 127;
  const [r, g, b] = new Uint8Array(signed.buffer, 4 * level, 3);
  return `rgb(${r} ${g} ${b})`;
}
