// A link to the experiment, with any controls that a teacher would rather not show left out.

import { useRef, useState } from "preact/hooks";
import { writeAddress } from "./address.js";
import { html, inputOf, useCell } from "./ui.js";

/** @param {{experiment: import("./experiment.js").Experiment}} props */
export function Share({ experiment }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [hidden, setHidden] = useState(/** @type {string[]} */ ([]));
  const [copied, setCopied] = useState("");
  const link = writeAddress(experiment.lab, useCell(experiment.params), hidden);
  const fields = Object.entries(experiment.lab.params.properties);
  const choices = [["presets", "Presets"], ...fields.map(([name, field]) => [name, field.title])];
  const open = () => {
    setHidden(experiment.hidden.value);
    dialog.current?.showModal();
  };
  const copy = async () => {
    dialog.current?.querySelector("input")?.select();
    await navigator.clipboard?.writeText(link); // absent on plain http, where the selection has to do
    if (navigator.clipboard) setCopied(link);
  };
  return html`
    <button type="button" onClick=${open}>Share</button>
    <dialog ref=${dialog} class="card share" aria-labelledby="share-title" closedby="any">
      <h2 id="share-title">Share this experiment</h2>
      <p>The link holds every setting, the seed too. Whoever opens it must be signed in to this server.</p>
      <div class="link">
        <input readonly value=${link} aria-label="Link" onFocus=${(/** @type {Event} */ event) => inputOf(event).select()} />
        <button type="button" class="primary" onClick=${copy}>${copied === link ? "Copied" : "Copy"}</button>
      </div>
      <fieldset>
        <legend>Hide controls, to keep a class on one question</legend>
        ${choices.map(
          ([name, title]) => html`<label><input type="checkbox" checked=${hidden.includes(name)}
            onChange=${() => setHidden(hidden.includes(name) ? hidden.filter((n) => n !== name) : [...hidden, name])} />
            ${title}</label>`,
        )}
      </fieldset>
      <form method="dialog"><button type="submit">Close</button></form>
    </dialog>`;
}
