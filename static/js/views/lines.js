// Plots of y against x. Controls: `pick` names a param or an input that a click sets to its x; `draw` a param of
// heights that the pointer draws.

import { useMemo } from "preact/hooks";
import { number, percent } from "../format.js";
import { Eraser } from "../inputs/pen.js";
import { html } from "../ui.js";
import { useSize } from "./canvas.js";
import { Tip } from "./legend.js";
import { along, axis, drawable, tickLabel } from "./lines-axes.js";
import { useGestures } from "./lines-gestures.js";

/** @import {ViewProps} from "../types.js" */
/**
 * @typedef {(number | null)[]} Numbers
 * @typedef {{label: string, x: number[], y: Numbers, style: string, colour: number | null, band: Numbers[] | null}} Line
 * @typedef {{kind: "lines", description: string, axes: string[], lines: Line[], marks: Record<string, number>,
 *   levels: Record<string, number>, x_range: Numbers, y_range: Numbers, log_x: boolean, log_y: boolean,
 *   share: boolean}} View
 * @typedef {ReturnType<typeof layOut>} Plot
 */

const COLOURS = ["curve-0", "curve-1", ...[2, 3, 0, 1, 7, 4, 6, 9].map((i) => `class-${i}`)];
const LETTER = 6; // about the width of a character of a label, in pixels

/**
 * @param {{colour: number | null}} line
 * @param {number} place
 */
export const colourOf = ({ colour }, place) => `var(--${colour === -1 ? "ghost" : COLOURS[(colour ?? place) % 10]})`;

/**
 * @param {View} view
 * @param {import("./canvas.js").Size} size
 */
function layOut({ lines, levels, share, ...view }, size) {
  const titled = size.height > 190; // a low plot names its x axis in the legend, and its y axis too if that is long
  const top = 8;
  const height = Math.max(1, size.height - top - (titled ? 32 : 16));
  const ys = [...lines.flatMap(({ y, band }) => [y, ...(band ?? [])].flat()), ...Object.values(levels)];
  const ends = view.y_range.map((end, i) => end ?? (share && !view.log_y ? i : null));
  const y = axis(ys, ends, { log: view.log_y, most: Math.max(3, Math.min(8, height / 30)), margin: 0.05 });
  const labels = y.ticks.map((tick) => (share ? `${tickLabel(100 * tick)}%` : tickLabel(tick)));
  const upright = titled || LETTER * view.axes[1].length < height;
  const left = (upright ? 24 : 9) + LETTER * Math.max(3, ...labels.map(({ length }) => length));
  const width = Math.max(1, size.width - left - 12);
  const margin = lines.some(({ style }) => style === "dots" || style === "marked") ? 0.02 : 0;
  const xs = lines.flatMap((line) => line.x);
  const x = axis(xs, view.x_range, { log: view.log_x, most: Math.max(3, Math.min(10, width / 48)), margin });
  // Browsers drop a path whose coordinates are huge.
  const near = (/** @type {number} */ part) => Math.max(-100, Math.min(100, part));
  const across = (/** @type {number} */ value) => Math.round(10 * width * near(along(x, value))) / 10;
  const down = (/** @type {number} */ value) => Math.round(10 * height * (1 - near(along(y, value)))) / 10;
  return { x, y, labels, left, top, width, height, titled, upright, across, down };
}

/**
 * The unbroken stretches of a line, as points of a path.
 * @param {Plot} plot
 * @param {number[]} xs
 * @param {Numbers} ys
 */
function stretches({ x, y, across, down }, xs, ys) {
  /** @type {string[][]} */
  const found = [[]];
  ys.forEach((value, i) => {
    if (drawable(xs[i], x.log) && drawable(value, y.log)) found.at(-1)?.push(`${across(xs[i])} ${down(value)}`);
    else found.push([]);
  });
  return found.filter(({ length }) => length);
}

/** @param {{plot: Plot, line: Line, colour: string}} props */
function Curve({ plot, line: { x, y, style, band }, colour }) {
  const parts = stretches(plot, x, y);
  const dots = style === "dots" || style === "marked" ? parts.flat() : parts.filter(({ length }) => length === 1);
  const floored = (/** @type {Numbers} */ edge) => edge.map((v) => (v == null ? v : Math.max(v, plot.y.low)));
  const [under, over] = (band ?? []).map((edge) => stretches(plot, x, floored(edge)).flat());
  return html`<g class="curve ${style}" style=${{ color: colour }}>
    ${under?.length > 0 && html`<path class="band" d="M${[...under, ...over.reverse()].join("L")}Z" />`}
    ${style !== "dots" && html`<path class="stroke" d=${parts.map((part) => `M${part.join("L")}`).join("")} />`}
    ${dots.length > 0 && html`<path class="points ${dots.length > 80 ? "many" : ""}" d=${dots.map((dot) => `M${dot}h0`).join("")} />`}
  </g>`;
}

/** @param {{plot: Plot, view: View}} props */
function Drawing({ plot, view: { lines, axes, marks, levels } }) {
  const { x, y, labels, left, width, height, across, down } = plot;
  const standing = Object.entries(marks).filter(([, value]) => drawable(value, x.log));
  const level = Object.entries(levels).filter(([, at]) => drawable(at, y.log) && at >= y.low && at <= y.high);
  return html`
    ${y.ticks.map(
      (tick, i) => html`<path class="rule ${tick ? "" : "zero"}" d="M0 ${down(tick)}H${width}" />
        <text x="-5" y=${down(tick) + 3.5} text-anchor="end">${labels[i]}</text>`,
    )}
    ${x.ticks.map(
      (tick) => html`<path class="rule zero" d="M${across(tick)} ${height}v3" />
        <text x=${across(tick)} y=${height + 14} text-anchor="middle">${tickLabel(tick)}</text>`,
    )}
    <path class="rule zero" d="M0 ${height}H${width}" />
    ${plot.titled && html`<text class="title" x=${width / 2} y=${height + 29} text-anchor="middle">${axes[0]}</text>`}
    ${plot.upright && html`<text class="title" transform="translate(${11 - left} ${height / 2}) rotate(-90)" text-anchor="middle">${axes[1]}</text>`}
    <svg x="-4" y="-4" width=${width + 8} height=${height + 8} viewBox="-4 -4 ${width + 8} ${height + 8}">
      ${lines.map((line, i) => html`<${Curve} plot=${plot} line=${line} colour=${colourOf(line, i)} />`)}
    </svg>
    ${standing.map(([label, value], i) => {
      const at = Math.max(0, Math.min(width, across(value)));
      const fits = at + LETTER * label.length < width;
      return html`<path class="mark" d="M${at} 0V${height}" />
        <text class="note" x=${at + (fits ? 4 : -4)} y=${i % 2 ? height - 5 - 6 * (i - 1) : 9 + 6 * i} text-anchor=${fits ? "start" : "end"}>${label}</text>`;
    })}
    ${level.map(([label, value], i) => {
      const at = down(value);
      const crowded = level.slice(0, i).some(([, other]) => Math.abs(down(other) - at) < 24);
      const under = at < 12 || (at > 0.85 * height && at < height - 14);
      return html`<path class="mark" d="M0 ${at}H${width}" />
        <text class="note" x=${crowded ? 4 : width - 2} y=${at + (under ? 12 : -4)} text-anchor=${crowded ? "start" : "end"}>${label}</text>`;
    })}`;
}

/**
 * The point of each named line that is nearest to the pointer, if it has one close by.
 * @param {Plot} plot
 * @param {Line[]} lines
 * @param {{x: number, y: number}} pointer
 */
function readings({ across, down, ...plot }, lines, pointer) {
  return lines.flatMap((line, place) => {
    if (!line.label || line.style === "faint" || !line.x.length) return [];
    const scattered = line.style === "dots";
    const distances = line.x.map((x, i) => {
      const y = line.y[i];
      if (!drawable(x, plot.x.log) || !drawable(y, plot.y.log)) return Infinity;
      return Math.hypot(across(x) - pointer.x, scattered ? down(y) - pointer.y : 0);
    });
    const i = distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0);
    if (distances[i] > (scattered ? 10 : Math.max(20, plot.width / line.x.length))) return [];
    const [x, y] = [line.x[i], Number(line.y[i])];
    return [{ label: line.label, colour: colourOf(line, place), x, y, distance: distances[i] }];
  });
}

/** @param {ViewProps<View>} props */
export function Lines({ view, feature, experiment }) {
  const { lines, axes, share, description } = view;
  const [box, size] = useSize();
  const plot = useMemo(() => layOut(view, size), [view, size]);
  const picture = useMemo(() => html`<${Drawing} plot=${plot} view=${view} />`, [plot]);
  const { pointer, stroke, drawing, picked, handlers } = useGestures(plot, feature, experiment);
  const read = pointer && !stroke.length ? readings(plot, lines, pointer) : [];
  const nearest = [...read].sort((a, b) => a.distance - b.distance)[0];
  const named = lines.filter(({ label }, i) => label && lines.findIndex((line) => line.label === label) === i);
  const keys = ` Arrow keys move a cursor; Enter clicks there${drawing ? "; with Shift they draw" : ""}.`;
  return html`<div class="lines" data-gesture=${drawing ? "draw" : picked && "pick"}>
    <div class="fit" ref=${box}>
      <svg width=${size.width} height=${size.height} role="img" ...${handlers}
        aria-label="${description}${drawing || picked ? keys : ""}">
        <g transform="translate(${plot.left} ${plot.top})">
          ${size.width > 0 && picture}
          ${read.map(({ x, y, colour }) => html`<circle cx=${plot.across(x)} cy=${plot.down(y)} r="3.5" fill=${colour} />`)}
          ${stroke.length > 0 && html`<path class="pen" d="M${stroke.map(({ x, y }) => `${x} ${y}`).join("L")}" />`}
          ${pointer?.keys && html`<path class="pen" d="M${pointer.x - 7} ${pointer.y}h14m-7 -7v14" />`}
        </g>
      </svg>
      ${
        pointer &&
        nearest &&
        html`<${Tip} x=${plot.left + pointer.x} y=${plot.top + pointer.y} size=${size}><b>${axes[0]} ${number(nearest.x, 4)}</b>
          ${read.map(({ label, y }) => html`<div>${label} ${share ? percent(y) : number(y)}</div>`)}<//>`
      }
    </div>
    <div class="tools">
      <span class="legend keys">
        ${named.map((line) => html`<span><i class="key ${line.style}" style=${{ color: colourOf(line, lines.indexOf(line)) }} />${line.label}</span>`)}
      </span>
      ${drawing && html`<${Eraser} experiment=${experiment} param=${drawing} />`}
      ${!plot.titled && html`<span class="legend across">${plot.upright ? axes[0] : `${axes[1]} against ${axes[0]}`}</span>`}
    </div>
  </div>`;
}
