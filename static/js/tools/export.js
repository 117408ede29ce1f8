// The files that a run can be taken away as.

import { useState } from "preact/hooks";
import { useAttempt } from "../attempt.js";
import { saveAnswer } from "../saving.js";
import { html } from "../ui.js";
import { Dialog } from "./dialog.js";

const FORMATS = [
  [
    "script",
    "Script",
    "Plain PyTorch that repeats this run, live edits included. Your own data comes with it in a zip.",
  ],
  ["notebook", "Notebook", "The same for Jupyter."],
  ["csv", "CSV", "Every measurement of every metric."],
  ["safetensors", "Weights", "As they are now, in safetensors."],
  ["onnx", "ONNX", "The network, for use elsewhere. It takes some seconds."],
];

/** @param {import("./dialog.js").ToolProps} props */
export function Export({ experiment, onClose }) {
  const { attempt, busy, notice } = useAttempt();
  const [chosen, setChosen] = useState("");
  const get = (/** @type {string} */ format) => {
    setChosen(format);
    attempt(() => saveAnswer(`/runs/${experiment.feed.run.value?.id}/export/${format}`));
  };
  return html`<${Dialog} title="Export this run" onClose=${onClose}>
    <ul class="formats">
      ${FORMATS.filter(([format]) => experiment.lab.exports.includes(format)).map(
        ([format, title, about]) => html`<li>
          <button type="button" disabled=${busy} onClick=${() => get(format)}>${busy && chosen === format ? "Working…" : title}</button>
          <span>${about}</span></li>`,
      )}
    </ul>
    ${notice}
    <p>For a picture, use the arrow in the corner of its card.</p>
  <//>`;
}
