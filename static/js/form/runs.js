// A choice among the finished runs of another lab.

import { useEffect, useState } from "preact/hooks";
import { call } from "../api.js";
import { percent } from "../format.js";
import { html, inputOf } from "../ui.js";

/** @import {Run} from "../types.js" */

/** @param {import("./control.js").ControlProps} props */
export function RunChoice({ id, value, onChange, experiment }) {
  const [runs, setRuns] = useState(/** @type {Run[]} */ ([]));
  const refresh = async () => {
    const page = await call("GET", `/runs?lab=${experiment?.lab.source_lab}&trained=true&limit=100`).catch(() => ({
      items: [],
    }));
    setRuns(page.items.filter((/** @type {Run} */ run) => run.status === "finished"));
  };
  useEffect(() => void refresh(), []);
  /** @param {Run} run */
  const label = ({ name, params, metrics, created }) =>
    `${name ?? new Date(created).toLocaleString()} · ${params.dataset} · ${percent(metrics.val_accuracy)}`;
  return html`<select id="field-${id}" class="wide" value=${value} aria-describedby="about-${id}" onFocus=${refresh}
    onChange=${(/** @type {Event} */ event) => onChange(inputOf(event).value)}>
    <option value="">None: train one here</option>
    ${value && !runs.some((run) => run.id === value) && html`<option value=${value}>${value}</option>`}
    ${runs.map((run) => html`<option value=${run.id}>${label(run)}</option>`)}
  </select>`;
}
