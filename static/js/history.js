// The run history: open, name and delete.

import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { base, call, Problem } from "./api.js";
import { count, defaults, number, percent, settings } from "./format.js";
import { element, html, inputOf } from "./ui.js";

/** @import {Lab, Run} from "./types.js" */

/** @type {Record<string, Lab>} */
const labs = {};

/** @param {string | null} cursor */
async function fetchPage(cursor) {
  /** @type {{items: Run[], next: string | null}} */
  const page = await call("GET", `/runs?trained=true${cursor ? `&cursor=${cursor}` : ""}`);
  const unknown = [...new Set(page.items.map((run) => run.lab))].filter((id) => !labs[id]);
  for (const lab of await Promise.all(unknown.map((id) => call("GET", `/labs/${id}`)))) labs[lab.id] = lab;
  return page;
}

/** @param {{run: Run, rename: (name: string) => void, remove: () => void}} props */
function Row({ run, rename, remove }) {
  const lab = labs[run.lab];
  const [sure, setSure] = useState(false);
  const measured = lab.metrics.filter(({ id, chart }) => chart && id in run.metrics);
  const finals = measured.filter(({ final }) => final);
  const shown = (finals.length ? finals : measured.filter(({ id }) => !id.startsWith("train_"))).slice(0, 2);
  const when = new Date(run.created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return html`<li class="card run" data-run=${run.id}>
    <div>
      <a href="${base}/labs/${run.lab}#run=${run.id}">${lab.title}</a>
      <p>${settings(lab.params, run.params, defaults(lab.params)) || "Default settings"}</p>
    </div>
    <div><span class="status" data-status=${run.status}>${run.status}</span><p>step ${count(run.step)} · ${when}</p></div>
    <div>${shown.map(({ id, share }) => html`<p>${id.replaceAll("_", " ")} <b>${(share ? percent : number)(run.metrics[id])}</b></p>`)}</div>
    <input defaultValue=${run.name ?? ""} placeholder="Name it to keep it" aria-label="Name" maxlength="200"
      onChange=${(/** @type {Event} */ event) => rename(inputOf(event).value)} />
    <button type="button" class=${sure ? "danger" : "quiet"} onClick=${sure ? remove : () => setSure(true)}
      onBlur=${() => setSure(false)}>${sure ? "Sure?" : "Delete"}</button>
  </li>`;
}

function History() {
  const [runs, setRuns] = useState(/** @type {Run[] | null} */ (null));
  const [next, setNext] = useState(/** @type {string | null} */ (null));
  const [problem, setProblem] = useState(/** @type {Problem | null} */ (null));
  /** @param {Promise<unknown>} request */
  const reporting = (request) =>
    request.then(
      () => setProblem(null),
      (error) => (error instanceof Problem ? setProblem(error) : reportError(error)),
    );
  const more = async () => {
    setNext(null);
    const page = await fetchPage(next);
    setRuns((old) => [...(old ?? []), ...page.items]);
    setNext(page.next);
  };
  useEffect(() => void reporting(more()), []);

  /** @param {Run} run */
  const row = (run) => {
    const path = `/runs/${run.id}`;
    const forget = () => setRuns((old) => old?.filter(({ id }) => id !== run.id) ?? null);
    return html`<${Row} key=${run.id} run=${run} remove=${() => reporting(call("DELETE", path).then(forget))}
      rename=${(/** @type {string} */ name) => reporting(call("PATCH", path, { name: name.trim() || null }))} />`;
  };
  const trouble =
    problem?.status === 401 ? html`<a href="${base}/signin">Sign in</a> to see your runs.` : problem?.message;
  return html`
    ${trouble && html`<p class="notice bad" role="alert">${trouble}</p>`}
    ${!runs && !problem && html`<p class="notice plain">Loading…</p>`}
    ${runs?.length === 0 && html`<p class="notice plain">Nothing has been trained yet. <a href="${base}/">Choose a lab</a> and press Play.</p>`}
    <ul class="runs">${runs?.map(row)}</ul>
    ${next && html`<button type="button" onClick=${() => reporting(more())}>Show older runs</button>`}`;
}

render(html`<${History} />`, element("history"));
