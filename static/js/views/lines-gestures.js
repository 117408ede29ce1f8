// What the pointer and the keys do on a plot.

import { useRef, useState } from "preact/hooks";
import { draw } from "../inputs/pen.js";
import { ARROWS, pointerAt } from "./canvas.js";
import { valueAt } from "./lines-axes.js";

/** @import {Experiment} from "../experiment.js" */
/** @import {Feature} from "../types.js" */
/** @import {Plot} from "./lines.js" */
/** @typedef {{x: number, y: number, keys?: boolean}} Pixel from the top left corner of the plotted area */

const KEY_STEPS = 32; // presses of an arrow key from one side to the other

/**
 * @param {Plot} plot
 * @param {Feature} [feature]
 * @param {Experiment} [experiment]
 */
export function useGestures(plot, feature, experiment) {
  const [pointer, setPointer] = useState(/** @type {Pixel | null} */ (null));
  const stroke = useRef(/** @type {Pixel[]} */ ([])); // several events may come between two frames
  const bound = (/** @type {string} */ gesture) => {
    const name = feature?.controls[gesture];
    return name && experiment && !experiment.hidden.value.includes(name) ? name : undefined;
  };
  const [drawing, picked] = [bound("draw"), bound("pick")];

  /** @type {(x: number, y: number) => Pixel} */
  const inside = (x, y) => ({ x: Math.max(0, Math.min(plot.width, x)), y: Math.max(0, Math.min(plot.height, y)) });
  const pixel = (/** @type {PointerEvent} */ event) => {
    const { x, y } = pointerAt(event);
    return inside(x - plot.left, y - plot.top);
  };
  const value = (/** @type {Pixel} */ { x, y }) => ({
    x: valueAt(plot.x, x / plot.width),
    y: valueAt(plot.y, 1 - y / plot.height),
  });

  /** @param {Pixel[]} path */
  const use = (path) => {
    if (!experiment || !path.length) return;
    if (drawing) draw(experiment, drawing, plot.x, path.map(value));
    if (!picked) return;
    const field = feature?.input.properties[picked] ?? experiment.lab.params.properties[picked];
    const { x } = value(path[path.length - 1]);
    const rounded = field.type === "integer" ? Math.round(x) : Number(x.toPrecision(plot.x.log ? 2 : 3));
    experiment.ask({ [picked]: Math.max(field.minimum ?? -Infinity, Math.min(field.maximum ?? Infinity, rounded)) });
  };
  /** @param {Pixel} at */
  const extend = (at) => {
    stroke.current.push(at);
    // An input follows the drag. A param waits for the release, since each change to it is logged or starts a run.
    if (picked && feature?.input.properties[picked]) use([at]);
  };
  const leave = () => setPointer(null);

  const hovering = {
    onPointerMove: (/** @type {PointerEvent} */ event) => {
      if (stroke.current.length) extend(pixel(event));
      setPointer(pixel(event));
    },
    onPointerLeave: leave,
  };
  const handling = {
    tabindex: 0,
    onBlur: leave,
    onPointerDown: (/** @type {PointerEvent} */ event) => {
      if (event.button !== 0) return;
      /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
      extend(pixel(event));
    },
    onPointerUp: (/** @type {PointerEvent} */ event) => {
      use(stroke.current.splice(0));
      setPointer(pixel(event));
    },
    onPointerCancel: () => stroke.current.splice(0),
    onKeyDown: (/** @type {KeyboardEvent} */ event) => {
      const from = pointer ?? { x: plot.width / 2, y: plot.height / 2 };
      const arrow = ARROWS[event.key];
      if (event.key === "Enter") use([from]);
      if (!arrow) return;
      event.preventDefault();
      const to = inside(from.x + (arrow[0] * plot.width) / KEY_STEPS, from.y + (arrow[1] * plot.height) / KEY_STEPS);
      if (event.shiftKey) use([from, to]);
      setPointer({ ...to, keys: true });
    },
  };
  const handlers = drawing || picked ? { ...hovering, ...handling } : hovering;
  return { pointer, stroke: drawing ? stroke.current : [], drawing, picked, handlers };
}
