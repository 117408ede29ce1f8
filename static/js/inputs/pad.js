// A pad to draw on, or to bring a picture into. Either way the value is a small image as a data URL.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { html, inputOf } from "../ui.js";
import { pointerAt } from "../views/canvas.js";

/** @import {ControlProps} from "../form/control.js" */

const SIDE = 224;
const SENT = 84; // large enough for any dataset here, and small enough for a websocket message

/** @param {ControlProps} props */
export function Pad({ field, value, onChange }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const last = useRef(/** @type {{x: number, y: number} | null} */ (null));
  const [error, setError] = useState("");
  const context = () => /** @type {CanvasRenderingContext2D} */ (canvas.current?.getContext("2d"));
  const clear = () => context().clearRect(0, 0, SIDE, SIDE);
  useLayoutEffect(() => void (value || clear()), [value]);

  /** @param {string} type */
  const report = (type) => {
    const small = Object.assign(document.createElement("canvas"), { width: SENT, height: SENT });
    const target = /** @type {CanvasRenderingContext2D} */ (small.getContext("2d"));
    Object.assign(target, { fillStyle: "white", imageSmoothingQuality: "high" });
    target.fillRect(0, 0, SENT, SENT);
    target.drawImage(context().canvas, 0, 0, SENT, SENT);
    setError("");
    onChange(small.toDataURL(type, 0.9));
  };
  /** @param {PointerEvent} event */
  const draw = (event) => {
    if (event.buttons !== 1) return;
    const pen = context();
    const scale = SIDE / pen.canvas.clientWidth;
    const [from, to] = [last.current ?? pointerAt(event), pointerAt(event)];
    pen.canvas.setPointerCapture(event.pointerId);
    Object.assign(pen, { lineWidth: 18, lineCap: "round" });
    pen.stroke(new Path2D(`M${from.x * scale} ${from.y * scale}L${to.x * scale} ${to.y * scale + 0.01}`));
    last.current = to;
  };
  const lift = () => {
    if (last.current) report(value.startsWith("data:image/jpeg") ? "image/jpeg" : "image/png");
    last.current = null;
  };
  /** @param {File | undefined} file */
  const bring = async (file) => {
    const image = file && (await createImageBitmap(file).catch(() => null));
    if (!image) return setError(file ? "That file is not a picture that this browser can read." : "");
    const side = Math.min(image.width, image.height);
    clear();
    context().drawImage(image, (image.width - side) / 2, (image.height - side) / 2, side, side, 0, 0, SIDE, SIDE);
    report("image/jpeg");
  };
  return html`<div class="pad">
    <canvas ref=${canvas} width=${SIDE} height=${SIDE} class=${value ? "" : "blank"} role="img" aria-label="${field.title}: a pad to draw on"
      onPointerDown=${draw} onPointerMove=${draw} onPointerUp=${lift} onPointerCancel=${lift}
      onDragOver=${(/** @type {DragEvent} */ event) => event.preventDefault()}
      onDrop=${(/** @type {DragEvent} */ event) => {
        event.preventDefault();
        bring(event.dataTransfer?.files[0]);
      }} />
    <div>
      <button type="button" class="small" disabled=${!value} onClick=${() => onChange("")}>Clear</button>
      <label class="button small">Picture…<input type="file" accept="image/*"
        onChange=${(/** @type {Event} */ event) => {
          bring(inputOf(event).files?.[0]);
          inputOf(event).value = "";
        }} /></label>
    </div>
    ${error && html`<p class="error" role="alert">${error}</p>`}
  </div>`;
}

/** A pad whose drawings are stored one after another. @param {ControlProps} props */
export function Pads({ id, field, value, onChange }) {
  const [drawing, setDrawing] = useState("");
  const store = () => {
    onChange([...value, drawing]);
    setDrawing("");
  };
  return html`<div class="pads">
    <${Pad} id=${id} field=${field} value=${drawing} onChange=${setDrawing} />
    <button type="button" class="small" disabled=${!drawing || value.length >= (field.maxItems ?? 0)} onClick=${store}>Store it</button>
    <button type="button" class="small" disabled=${!value.length} onClick=${() => onChange(value.slice(0, -1))}>Forget the last</button>
  </div>`;
}
