// The form of a lab's params. The main ones show; the rest fold away.

import { useState } from "preact/hooks";
import { applies } from "../format.js";
import { link, lockedSettings } from "../link.js";
import { html, useCell } from "../ui.js";
import { Control } from "./control.js";

/** @import {Experiment} from "../experiment.js" */

/**
 * @param {Experiment} experiment
 * @param {string} name
 */
export function hasControl({ lab, params, hidden }, name) {
  const field = lab.params.properties[name];
  const greyed = lockedSettings(lab).includes(name) && !link?.hidden.includes(name);
  return (
    Boolean(field) &&
    field["x-widget"] !== "stage" &&
    (greyed || !hidden.value.includes(name)) &&
    applies(field, params.value)
  );
}

/** `steps` and `seed` are inherited, and so come first in the schema, but they matter least. @param {import("../types.js").Lab} lab */
export function ordered(lab) {
  const { steps, seed, ...own } = lab.params.properties;
  return Object.entries({ ...own, steps, seed });
}

/** Groups keep the order of their fields, but for these. @param {string | undefined} group */
const rank = (group) => ({ Data: -1, Training: 1, Regularisation: 2, Hardware: 3 })[group ?? ""] ?? 0;

/** @param {{experiment: Experiment}} props */
export function Settings({ experiment }) {
  const { lab } = experiment;
  const params = useCell(experiment.params);
  const problem = useCell(experiment.problem);
  const errors = (!problem?.download && problem?.fields) || {};
  const [unfolded, setUnfolded] = useState(false);
  const instant = useCell(experiment.instant.on);
  useCell(experiment.hidden);
  const fields = ordered(lab).filter(([name]) => hasControl(experiment, name));
  const locked = lockedSettings(lab);
  const shown = fields.filter(([name, field]) => unfolded || field["x-main"] || name in errors);
  const folded = fields.filter(([, field]) => !field["x-main"]);
  const titles = new Set(shown.map(([, field]) => field["x-group"]));
  const groups = [...titles].sort((a, b) => rank(a) - rank(b));
  return html`<div class="card settings" role="group" aria-label="Settings">
    <div class="groups">
      ${groups.map(
        (group) => html`<fieldset key=${group}>
          <legend>${group}</legend>
          ${shown
            .filter(([, field]) => field["x-group"] === group)
            .map(
              ([
                name,
                field,
              ]) => html`<fieldset key=${name} class="lock" disabled=${locked.includes(name)} title=${locked.includes(name) ? "Locked" : undefined}><${Control} id=${name} field=${field} value=${params[name]}
                error=${errors[name]} thumbnails=${lab.thumbnails[name]} experiment=${experiment} eager=${field["x-live"] && name !== "steps" && !instant}
                onDrag=${instant && ((/** @type {unknown} */ value) => experiment.preview({ [name]: value }))}
                onChange=${(/** @type {unknown} */ value) => experiment.set({ [name]: value })} /></fieldset>`,
            )}
        </fieldset>`,
      )}
    </div>
    <footer>
      ${
        folded.length > 0 &&
        html`<button type="button" class="small" aria-expanded=${unfolded} onClick=${() => setUnfolded(!unfolded)}>
          ${unfolded ? "Fewer settings" : `${folded.length} more settings`}</button>`
      }
      <span title="A live setting acts on the run as it goes. Any other starts a new run."><i class="live" /> live</span>
    </footer>
  </div>`;
}
