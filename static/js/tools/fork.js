// A new run from this one's start, or from the step on the timeline, with changed settings.

import { useState } from "preact/hooks";
import { useAttempt } from "../attempt.js";
import { Control } from "../form/control.js";
import { ordered } from "../form/settings.js";
import { applies, count, differing } from "../format.js";
import { html } from "../ui.js";
import { Dialog } from "./dialog.js";

/** @param {import("./dialog.js").ToolProps} props */
export function Fork({ experiment, onClose }) {
  const { lab, rewind, feed } = experiment;
  const [{ step, params: then }] = useState(
    rewind.shown.value ?? { ...feed.position.value, params: experiment.params.value },
  );
  const [fromStart, setFromStart] = useState(!rewind.shown.value?.step);
  const [changes, setChanges] = useState(/** @type {import("../types.js").Values} */ ({}));
  const { attempt, busy, problem, notice } = useAttempt();
  const before = fromStart ? experiment.params.value : { ...then, steps: step < then.steps ? then.steps : 2 * step };
  const fields = ordered(lab).filter(
    ([name, field]) =>
      (fromStart || field["x-live"]) &&
      !["stage", "picture", "run", "column"].includes(field["x-widget"] ?? "") &&
      name !== "dataset" &&
      !experiment.hidden.value.includes(name) &&
      applies(field, { ...before, ...changes }),
  );
  const params = { ...before, ...Object.fromEntries(fields.map(([name]) => [name, changes[name] ?? before[name]])) };
  const fork = () => attempt(() => experiment.fork(fromStart ? 0 : step, params).then(onClose));
  return html`<${Dialog} title="Fork this run" onClose=${onClose}>
    <div class="chips" role="group" aria-label="From">
      <button type="button" class="chip" aria-pressed=${fromStart} onClick=${() => setFromStart(true)}>From the start</button>
      <button type="button" class="chip" aria-pressed=${!fromStart} disabled=${!step} onClick=${() => setFromStart(false)}>
        From step ${count(step)}</button>
    </div>
    <p>${
      fromStart
        ? "The same data and the same initial weights, unless you change what decides them."
        : "The same past. Only live settings can change from there. Drag the timeline to choose another step."
    } This run stays on the charts.</p>
    <div class="fields">
      ${fields.map(
        ([name, field]) => html`<div key=${name} class=${name in differing(params, before) ? "changed" : ""}>
          <${Control} id="fork-${name}" field=${field} value=${params[name]} error=${problem?.fields[name]} experiment=${experiment} eager
            onChange=${(/** @type {unknown} */ value) => setChanges((old) => ({ ...old, [name]: value }))} /></div>`,
      )}
    </div>
    ${!fields.some(([name]) => problem?.fields[name]) && notice}
    <button type="button" class="primary" disabled=${busy} onClick=${fork}>Fork and train</button>
  <//>`;
}
