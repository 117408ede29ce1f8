// One chart of metrics against the step, with ghosts of earlier runs and a mark at each live edit.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { count, number, percent, settings } from "./format.js";
import { GHOST_DASHES } from "./ghosts.js";
import { html, useCell } from "./ui.js";
import { useSize } from "./views/canvas.js";
import { palette } from "./views/palette.js";

/** @import {Experiment} from "./experiment.js" */
/** @import {Edit, Metric} from "./types.js" */

const REDRAW_MS = 60; // the eye follows a growing curve at this rate, and the stage gets the time

/** @param {ArrayLike<number | null | undefined>} values */
const largest = (values) => Math.max(...Array.from(values, (value) => value ?? -Infinity));

/**
 * An exponential moving average.
 * @param {(number | null)[]} values
 */
function smoothed(values) {
  let mean = NaN;
  return values.map((value) => {
    if (value === null) return null;
    mean = Number.isNaN(mean) ? value : 0.88 * mean + 0.12 * value;
    return mean;
  });
}

/**
 * @param {uPlot} plot
 * @param {Edit[]} edits
 * @param {string} colour
 */
function drawMarks(plot, edits, colour) {
  const { ctx, bbox } = plot;
  const size = 4 * devicePixelRatio;
  ctx.save();
  ctx.fillStyle = colour;
  for (const x of new Set(edits.map(({ step }) => Math.round(plot.valToPos(step, "x", true))))) {
    ctx.globalAlpha = 0.25;
    ctx.fillRect(x, bbox.top, 1, bbox.height);
    ctx.globalAlpha = 1;
    ctx.fill(new Path2D(`M${x - size} ${bbox.top}h${2 * size}l${-size} ${1.5 * size}z`));
  }
  ctx.restore();
}

/** @param {{title: string, metrics: Metric[], experiment: Experiment, lit: number}} props */
export function Chart({ title, metrics, experiment, lit }) {
  const preview = useCell(experiment.instant.shown);
  const own = useCell(experiment.feed.curves);
  const curves = preview?.metrics ?? own;
  const edits = useCell(experiment.feed.edits).filter(({ step }) => step > 0 && !preview);
  const ghosts = useCell(experiment.ghosts);
  const colours = useCell(palette);
  const [chosenLog, setLog] = useState(/** @type {boolean | null} */ (null));
  // A run that blows up can only be read on a log scale.
  const first = curves[metrics[0].id]?.value ?? [];
  const log = chosenLog ?? (!!first[0] && first[0] > 0 && largest(first) > 1e4 * first[0]);
  const [smooth, setSmooth] = useState(false);
  const [hover, setHover] = useState(/** @type {{step: number, reach: number} | null} */ (null));
  const [box, { width, height }] = useSize();
  const state = useRef({ plot: /** @type {uPlot | null} */ (null), edits, timer: 0, drawnAt: 0 }).current;
  const share = metrics.every((metric) => metric.share);
  const ghosted = metrics[Math.min(1, metrics.length - 1)].id;
  const ids = metrics.map(({ id }) => id).join();
  state.edits = edits;

  const draw = () => {
    const lines = [...ghosts.map((ghost) => ghost.curves[ghosted]), ...metrics.map(({ id }) => curves[id])];
    const tables = lines.map((line) => {
      const values = smooth ? smoothed(line?.value ?? []) : (line?.value ?? []);
      // Logarithms are taken here, since uPlot's own log scale loses its axis beyond 1e17.
      const shown = log ? values.map((value) => (value && value > 0 ? Math.log10(value) : null)) : values;
      return /** @type {uPlot.AlignedData} */ ([line?.step ?? [], shown]);
    });
    state.plot?.setData(uPlot.join(tables));
    state.drawnAt = performance.now();
  };

  useLayoutEffect(() => {
    if (!box.current || !width) return;
    const axis = { stroke: colours.muted, font: `10px ${colours.font}`, ticks: { show: false }, gap: 3 };
    const grid = { stroke: colours.line, width: 1 };
    const line = { spanGaps: true, points: { show: (/** @type {uPlot} */ plot) => plot.data[0].length === 1 } };
    const thousands = (/** @type {number} */ step) =>
      step >= 1e6 ? `${step / 1e6}M` : step >= 1e3 ? `${step / 1e3}k` : step;
    const yLabel = (/** @type {number | null} */ y) =>
      y === null ? "" : share ? `${Math.round(100 * y)}%` : number(log ? 10 ** y : y);
    /** @type {uPlot.Range.Function} */
    const yRange = (plot, low, high) => {
      if (low === null) return [0, 1];
      if (log) return [Math.floor(low), Math.floor(high) + 1];
      if (share) return [low < 0.4 ? 0 : 0.4, 1.005];
      // An untrained loss can dwarf all the rest; the curve then enters from above.
      const later = plot.data[0].length < 8 ? high : Math.max(...plot.data.slice(1).map((ys) => largest(ys.slice(1))));
      const top = later > 0 ? Math.min(high, 1.25 * later) : high;
      const pad = 0.05 * (Math.max(top - low, Math.abs(top)) || 1);
      return [low >= 0 && low < 0.3 * top ? 0 : low - pad, top + pad];
    };
    /** @type {uPlot.Options} */
    const options = {
      width,
      height,
      padding: [6, 10, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
      scales: {
        x: { time: false, range: (_, __, last) => [0, Math.max(last ?? 0, 50)] },
        y: { range: yRange },
      },
      axes: [
        {
          ...axis,
          grid: { show: false },
          size: 20,
          gap: 7,
          space: 45,
          values: (_, steps) => steps.map((s) => (s ? thousands(s) : "step")),
        },
        {
          ...axis,
          grid,
          size: 40,
          space: 22,
          values: (_, ys) => ys.map(yLabel),
          ...(log && { incrs: [1, 2, 5, 10, 20, 50] }),
        },
      ],
      series: [
        {},
        ...ghosts.map((_, i) => ({
          ...line,
          stroke: i === lit ? colours.ink : colours.ghost,
          width: i === lit ? 2 : 1.25,
          dash: GHOST_DASHES[i].map((length) => length * devicePixelRatio),
        })),
        ...metrics.map((_, i) => ({ ...line, stroke: colours.curves[i], width: 1.75 })),
      ],
      hooks: {
        draw: [(plot) => drawMarks(plot, state.edits, colours.ink)],
        setCursor: [
          (plot) => {
            const left = plot.cursor.left ?? -1;
            setHover(left < 0 ? null : { step: plot.posToVal(left, "x"), reach: plot.posToVal(6, "x") });
          },
        ],
      },
    };
    const plot = new uPlot(options, undefined, box.current);
    state.plot = plot;
    state.drawnAt = 0;
    return () => plot.destroy();
  }, [width, height, log, ghosts, lit, colours, ids]);

  useLayoutEffect(() => {
    const wait = state.drawnAt + REDRAW_MS - performance.now();
    if (wait <= 0) return draw();
    state.timer = setTimeout(draw, wait);
    return () => clearTimeout(state.timer);
  }, [curves, edits.length, smooth, width, height, log, ghosts, lit, colours, ids]);

  /** @param {string} id */
  const reading = (id) => {
    const { step = [], value = [] } = curves[id] ?? {};
    const at = hover ? step.findLastIndex((s) => s <= hover.step) : step.length - 1;
    return { step: step[at], text: (share ? percent : number)(value[at]) };
  };
  const near = hover && edits.findLast(({ step }) => Math.abs(step - hover.step) <= hover.reach);
  const unedited = Object.fromEntries(
    Object.entries(experiment.params.value).filter(([name]) => !(name in (near?.values ?? {}))),
  );
  const edited =
    near &&
    (experiment.lab.actions.find(({ id }) => id === near.action)?.title ??
      settings(experiment.lab.params, near.values, unedited));
  const summary = metrics.map(({ id, title }) => `${title} ${reading(id).text}`).join(", ");
  return html`<section class="card chart" data-chart=${title} data-marks=${edits.length} aria-label=${title}>
    <header>
      <h2>${title}</h2>
      ${!share && html`<button type="button" class="toggle" aria-pressed=${log} disabled=${!log && largest(first) <= 0} onClick=${() => setLog(!log)}>Log</button>`}
      <button type="button" class="toggle" aria-pressed=${smooth} onClick=${() => setSmooth(!smooth)}>Smooth</button>
    </header>
    <ul class="readings">
      ${metrics.map(
        (metric, i) => html`<li title=${metric.description}><i style=${{ background: colours.curves[i] }} />
          ${metric.title} <b>${reading(metric.id).text}</b></li>`,
      )}
    </ul>
    <div class="plot" ref=${box} role="img" aria-label="${title} against the step. ${summary}." />
    ${hover && html`<div class="at">step ${count(near?.step ?? reading(metrics[0].id).step ?? 0)}${edited && ` · ${edited}`}</div>`}
  </section>`;
}
