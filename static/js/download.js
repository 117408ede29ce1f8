// The offer to fetch a dataset that a run needs, and the download's progress.

import { useEffect, useState } from "preact/hooks";
import { call } from "./api.js";
import { html } from "./ui.js";

/** @typedef {{title: string, megabytes: number, status: string, received: number, error: string | null}} Transfer */

/** @param {{name: string, onDone: () => void}} props */
export function Download({ name, onDone }) {
  const [transfer, setTransfer] = useState(/** @type {Transfer | null} */ (null));
  /** @param {string} method */
  const ask = (method) =>
    call(method, `/downloads/${name}`).then(setTransfer, ({ message }) =>
      setTransfer((old) => old && { ...old, status: "failed", error: message }),
    );
  useEffect(() => void ask("GET"), [name]);
  useEffect(() => {
    if (transfer?.status === "present") onDone();
    const timer = transfer?.status === "downloading" ? setTimeout(() => ask("GET"), 250) : 0;
    return () => clearTimeout(timer);
  }, [transfer]);
  if (!transfer) return null;
  const { title, megabytes, status, received, error } = transfer;
  if (status === "downloading" || status === "present") {
    return html`<div class="notice plain">Downloading ${title}: ${(received / 1e6).toFixed(1)} of about ${megabytes} MB
      <progress max=${megabytes * 1e6} value=${received} aria-label="Download" /></div>`;
  }
  return html`<div class="notice download ${error ? "bad" : "warning"}">
    <button type="button" class="primary" onClick=${() => ask("POST")}>${error ? "Try again" : `Download ${title} (${megabytes} MB)`}</button>
    <p>${error ?? "The server has to fetch it once. The run then starts by itself."}</p>
  </div>`;
}
