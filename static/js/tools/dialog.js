import { useLayoutEffect, useRef } from "preact/hooks";
import { html } from "../ui.js";

/** @typedef {{experiment: import("../experiment.js").Experiment, onClose: () => void}} ToolProps */

/** It is open for as long as it is rendered. @param {{title: string, onClose: () => void, children: import("../types.js").Children}} props */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return html`<dialog ref=${dialog} class="card tool" aria-labelledby="tool-title" closedby="any" onClose=${onClose}>
    <form method="dialog"><h2 id="tool-title">${title}</h2><button type="submit" class="small">Close</button></form>
    ${children}
  </dialog>`;
}
