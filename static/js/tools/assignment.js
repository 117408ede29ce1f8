// What a student is asked to do, and handing a run in.

import { useState } from "preact/hooks";
import { call } from "../api.js";
import { useAttempt } from "../attempt.js";
import { goalInWords } from "../format.js";
import { remembered } from "../link.js";
import { html, useCell } from "../ui.js";

/** @param {{experiment: import("../experiment.js").Experiment, link: import("../types.js").Link}} props */
export function Assignment({ experiment, link }) {
  const run = useCell(experiment.feed.run);
  const [verdict, setVerdict] = useState(
    /** @type {{run: string, passed: boolean, reasons: string[]} | null} */ (null),
  );
  const { attempt, busy, notice } = useAttempt();
  const handIn = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const name = `${new FormData(/** @type {HTMLFormElement} */ (event.currentTarget)).get("name")}`;
    remembered("name", name);
    attempt(async () => setVerdict({ ...(await call("POST", "/submissions", { run: run?.id, name })), run: run?.id }));
  };
  const finished = run?.status === "finished";
  return html`<form class="card assignment" aria-label="Assignment" onSubmit=${handIn}>
    <h2>${link.title ?? "Assignment"}</h2>
    ${link.instructions && html`<p class="instructions" tabindex="0">${link.instructions}</p>`}
    <p><b>Goal:</b> ${link.goal && goalInWords(link.goal)}.</p>
    <div class="copyable">
      <input name="name" required maxlength="200" placeholder="Your name" aria-label="Your name" defaultValue=${remembered("name") ?? ""} />
      <button type="submit" class="primary" disabled=${busy || !finished} title=${finished ? undefined : "Let the run finish first"}>Hand in</button>
    </div>
    <div aria-live="polite">${
      notice ||
      (verdict &&
        verdict.run === run?.id &&
        html`<p class="notice ${verdict.passed ? "good" : "warning"}"><b>${verdict.passed ? "Passed." : "Not yet."}</b> ${verdict.reasons.join(" ")}</p>`)
    }</div>
  </form>`;
}
