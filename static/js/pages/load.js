// For the owner: the workers, what every workspace is training, and who has one.

import { useMemo, useRef } from "preact/hooks";
import { call } from "../api.js";
import { Drastic } from "../attempt.js";
import { count, date, number } from "../format.js";
import { html } from "../ui.js";
import { Listing, useAnswer } from "./listing.js";

/** @import {Values} from "../types.js" */

export function Load() {
  const { answer: load, change, notice } = useAnswer("/server", 2);
  const last = useRef({ at: 0, busy: Number.NaN });
  const share = useMemo(() => {
    const [before, now] = [last.current, { at: performance.now() / 1000, busy: load?.busy_seconds ?? Number.NaN }];
    last.current = now;
    return Math.min(1, (now.busy - before.busy) / (now.at - before.at) / load?.workers.length);
  }, [load]);
  if (!load) return notice;
  const figures = {
    Load: Number.isNaN(share) ? "–" : `${Math.round(100 * share)}%`,
    Workers: load.workers.length,
    Training: load.runs.length,
    Waiting: load.waiting,
    Watching: load.watchers,
    "Free disk": `${number(load.free_megabytes / 1000)} GB`,
  };
  /** @param {"runs" | "sweeps"} kind */
  const jobs = (kind) =>
    load[kind].map((/** @type {Values} */ job) => [
      job.id,
      job.name ?? job.workspace,
      `${job.lab}${kind === "sweeps" ? " sweep" : ""}`,
      `${count(job.done)} of ${count(job.total)} ${kind === "runs" ? "steps" : "cells"}`,
      html`<${Drastic} onSure=${() => change(() => call("POST", `/server/${kind}/${job.id}/stop`))}>Stop<//>`,
    ]);
  return html`<div class="heading"><h2>The server</h2></div>
    ${notice}
    <ul class="gauges">${Object.entries(figures).map(([title, value]) => html`<li class="card">${title}<b>${value}</b></li>`)}</ul>
    <p class="caption">${load.workers.map((/** @type {Values} */ { name, busy }) => `${name}: ${busy ? "busy" : "idle"}`).join(" · ") || "No worker is ready."}</p>
    <${Listing} title="Training" head=${["Workspace", "Lab", "Progress", ""]} rows=${[...jobs("runs"), ...jobs("sweeps")]} empty="Nothing is training." />`;
}

export function Members() {
  const { answer, change, notice } = useAnswer("/workspaces", 10);
  const rows = (answer?.items ?? []).map((/** @type {Values} */ { id, name, created }) => [
    id,
    name ?? id,
    date(created),
    html`<${Drastic} onSure=${() => change(() => call("DELETE", `/workspaces/${id}`))}>Remove with all its runs<//>`,
  ]);
  return html`<div class="heading"><h2>Workspaces</h2></div>${notice}
    <${Listing} title="Workspaces" head=${["Name", "Joined", ""]} rows=${rows} empty="Nobody has joined yet." />`;
}
