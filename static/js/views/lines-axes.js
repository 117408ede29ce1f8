// The axes of a plot: their ends, their round ticks, and where a value falls.

import { number } from "../format.js";

/**
 * @typedef {{low: number, high: number, log: boolean, ticks: number[]}} Axis
 */

/**
 * @param {number | null | undefined} value
 * @param {boolean} log
 * @returns {value is number}
 */
export const drawable = (value, log) => value != null && (!log || value > 0);

/**
 * The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least * 0.999) ?? 10);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-6);
  const length = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

/**
 * About `most` ticks, and enough of them to give the scale.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 * @returns {number[]}
 */
function evenTicks(low, high, most) {
  const ticks = multiples(low, high, roundStep((high - low) / most));
  return ticks.length < 2 && most < 10 ? evenTicks(low, high, most + 1) : ticks;
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
function logTicks(low, high, most) {
  const [from, to] = [Math.log10(low), Math.log10(high)];
  if (to - from < 0.7) return evenTicks(low, high, most);
  for (const factors of [[1, 2, 5], [1, 3], [1]]) {
    const ticks = multiples(Math.floor(from), to, 1)
      .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
      .filter((tick) => tick >= low * 0.999 && tick <= high * 1.001);
    if (ticks.length <= most + 1) return ticks;
  }
  return multiples(from, to, Math.ceil((to - from) / most)).map((power) => Number(`1e${power}`));
}

/**
 * @param {(number | null)[]} values
 * @param {(number | null)[]} ends a null end follows the values
 * @param {{log: boolean, most: number, margin: number}} options about how many ticks fit, and the share of
 *   the span that is left free at an end that follows the values
 * @returns {Axis}
 */
export function axis(values, ends, { log, most, margin }) {
  const [there, back] = log ? [Math.log10, (/** @type {number} */ v) => 10 ** v] : [Number, Number];
  const given = ends.map((end) => (drawable(end, log) ? there(end) : null));
  let [least, greatest] = [Infinity, -Infinity];
  for (const value of values) {
    if (drawable(value, log)) [least, greatest] = [Math.min(least, there(value)), Math.max(greatest, there(value))];
  }
  if (least > greatest) [least, greatest] = [0, 1];
  const free = margin * Math.abs((given[1] ?? greatest) - (given[0] ?? least));
  let low = given[0] ?? (log || least < 0 ? least - free : Math.max(0, least - free));
  let high = given[1] ?? greatest + free;
  if (high - low <= 1e-6 * Math.abs(high)) {
    const room = log ? 0.5 : Math.abs(high) / 2 || 1;
    if (given[0] == null) low = Math.min(low, high) - room;
    if (given[1] == null || given[0] != null) high = Math.max(low, high) + room;
  }
  [low, high] = [back(low), back(high)];
  const ticks = (log ? logTicks : evenTicks)(low, high, most);
  return { low, high, log, ticks };
}

/**
 * How far along an axis a value lies: 0 at its low end, 1 at its high end.
 * @param {Axis} axis
 * @param {number} value
 */
export const along = ({ low, high, log }, value) =>
  log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);

/**
 * The inverse of `along`.
 * @param {Axis} axis
 * @param {number} share
 */
export const valueAt = ({ low, high, log }, share) => (log ? low * (high / low) ** share : low + share * (high - low));

/** @param {number} value */
export const tickLabel = (value) => number(value, 6).replace(".0e", "e");
