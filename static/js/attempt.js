// A request that a button makes, and what to show while it is under way or if it is refused.

import { useState } from "preact/hooks";
import { base, Problem } from "./api.js";
import { html } from "./ui.js";

export function useAttempt() {
  const [problem, setProblem] = useState(/** @type {Problem | null} */ (null));
  const [busy, setBusy] = useState(false);
  /** @param {() => Promise<unknown>} job */
  const attempt = async (job) => {
    setBusy(true);
    await job().then(
      () => setProblem(null),
      (error) => (error instanceof Problem ? setProblem(error) : reportError(error)),
    );
    setBusy(false);
  };
  const words = problem?.status === 401 ? html`<a href="${base}/signin">Sign in</a> to see this.` : problem?.message;
  return { attempt, busy, problem, notice: words && html`<p class="notice bad" role="alert">${words}</p>` };
}

/** A button that asks once more. @param {{onSure: () => void, children: import("./types.js").Children}} props */
export function Drastic({ onSure, children }) {
  const [sure, setSure] = useState(false);
  const press = () => {
    if (sure) onSure();
    setSure(!sure);
  };
  return html`<button type="button" class=${sure ? "danger" : "quiet"} onClick=${press} onBlur=${() => setSure(false)}>
    ${sure ? "Sure?" : children}</button>`;
}

/** @param {{text: string, label: string}} props */
export function Copyable({ text, label }) {
  const [copied, setCopied] = useState("");
  const copy = async (/** @type {Event} */ event) => {
    /** @type {HTMLElement} */ (event.currentTarget).parentElement?.querySelector("input")?.select();
    await navigator.clipboard?.writeText(text); // absent on plain http, where the selection has to do
    if (navigator.clipboard) setCopied(text);
  };
  return html`<div class="copyable">
    <input readonly value=${text} aria-label=${label} onFocus=${(/** @type {any} */ event) => event.currentTarget.select()} />
    <button type="button" onClick=${copy}>${copied === text ? "Copied" : "Copy"}</button>
  </div>`;
}
