// The buttons that lead from one run to an experiment: fork, compare, sweep, export and share.

import { useState } from "preact/hooks";
import { comparing } from "../address.js";
import { call } from "../api.js";
import { useAttempt } from "../attempt.js";
import { link, readOnly } from "../link.js";
import { html, useCell } from "../ui.js";
import { Export } from "./export.js";
import { Fork } from "./fork.js";
import { Share } from "./share.js";
import { Sweep } from "./sweep.js";

/** @import {Experiment} from "../experiment.js" */

const SEEDS = 5;
const DIALOGS = { Fork, Sweep, Export, Share };

/** @param {Experiment} experiment */
async function runSeeds({ feed, params: { value: params } }) {
  const ids = [];
  for (let i = 0; i < SEEDS; i++) {
    const body = { params: { ...params, seed: (params.seed + i) % 2 ** 31 }, pause_unwatched: true };
    ids.push((await call("POST", `/runs/${feed.run.value?.id}/fork`, body)).id);
  }
  location.assign(comparing(ids));
}

/** @param {{experiment: Experiment}} props */
export function Tools({ experiment }) {
  const run = useCell(experiment.feed.run);
  const ghosts = useCell(experiment.ghosts);
  const [open, setOpen] = useState(/** @type {keyof typeof DIALOGS | null} */ (null));
  const { attempt, busy, notice } = useAttempt();
  if (readOnly) return null;
  /** @param {keyof typeof DIALOGS} name */
  const opener = (name, label = `${name}`) =>
    html`<button type="button" disabled=${!run} popovertarget="study" popovertargetaction="hide" onClick=${() => setOpen(name)}>${label}</button>`;
  return html`
    ${opener("Fork")}
    ${
      !link &&
      html`<button type="button" class="opens" popovertarget="study" disabled=${!run}>Study</button>
        <div id="study" class="card" popover>
          <a href=${comparing([run, ...ghosts].flatMap((item) => item?.id ?? []))}>Compare with earlier runs</a>
          <button type="button" disabled=${busy} onClick=${() => attempt(() => runSeeds(experiment))}>Run ${SEEDS} seeds</button>
          ${opener("Sweep", "Sweep over a grid…")}
          <label><input type="checkbox" checked=${!run?.pause_unwatched} onChange=${() => experiment.keepGoing(Boolean(run?.pause_unwatched))} />
            Keep going when I leave</label>
          ${notice}
        </div>`
    }
    ${opener("Export")}
    ${!link && opener("Share")}
    ${open && html`<${DIALOGS[open]} experiment=${experiment} onClose=${() => setOpen(null)} />`}`;
}
