// Canvases that fill their box and are sharp on dense screens.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** @typedef {{width: number, height: number}} Size */

/** @returns {[import("preact").RefObject<HTMLDivElement | null>, Size]} */
export function useSize() {
  const box = useRef(/** @type {HTMLDivElement | null} */ (null));
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setSize({ width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) }),
    );
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return [box, size];
}

/**
 * A ref for a canvas, which is cleared and drawn, in CSS pixels, whenever an input changes.
 * @param {Size} size
 * @param {(context: CanvasRenderingContext2D) => void} draw
 * @param {unknown[]} inputs
 */
export function useCanvas({ width, height }, draw, inputs) {
  const ref = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  useLayoutEffect(() => {
    const canvas = ref.current;
    const context = canvas?.getContext("2d");
    if (!canvas || !context || width <= 0 || height <= 0) return;
    const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    context.reset();
    context.scale(across / width, down / height);
    draw(context);
  }, [width, height, devicePixelRatio, ...inputs]);
  return ref;
}

/**
 * A picture of single pixels, for `drawImage` to enlarge. It lasts until the next call with the same slot.
 * @param {string} slot
 * @param {number} width
 * @param {number} height
 * @param {(pixels: Uint32Array) => void} fill
 */
export function bitmap(slot, width, height, fill) {
  let canvas = scratch.get(slot);
  if (canvas?.width !== width || canvas.height !== height) {
    canvas = new OffscreenCanvas(width, height);
    scratch.set(slot, canvas);
  }
  const image = new ImageData(width, height);
  fill(new Uint32Array(image.data.buffer));
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas;
}

/** @type {Map<string, OffscreenCanvas>} */
const scratch = new Map();

/** @type {WeakMap<HTMLCanvasElement, {key: unknown[], layer: HTMLCanvasElement}>} */
const kept = new WeakMap();

/**
 * Draw a layer of a canvas, from a copy for as long as `inputs` stay the same.
 * @param {CanvasRenderingContext2D} context
 * @param {unknown[]} inputs
 * @param {(layer: CanvasRenderingContext2D) => void} draw
 */
export function drawKept(context, inputs, draw) {
  const { width, height } = context.canvas;
  const key = [width, height, ...inputs];
  let copy = kept.get(context.canvas);
  if (copy?.key.length !== key.length || copy.key.some((part, i) => part !== key[i])) {
    copy = { key, layer: Object.assign(copy?.layer ?? document.createElement("canvas"), { width, height }) };
    const layer = /** @type {CanvasRenderingContext2D} */ (copy.layer.getContext("2d"));
    layer.setTransform(context.getTransform());
    draw(layer);
    kept.set(context.canvas, copy);
  }
  context.save();
  context.resetTransform();
  context.drawImage(copy.layer, 0, 0);
  context.restore();
}

/**
 * Where a pointer is, from the top left corner of the element that listens.
 * @param {MouseEvent} event
 */
export function pointerAt(event) {
  const { left, top } = /** @type {HTMLElement} */ (event.currentTarget).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @type {Record<string, [number, number] | undefined>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
