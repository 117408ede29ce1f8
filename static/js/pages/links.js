// A workspace's links, and the results of its assignments.

import { call } from "../api.js";
import { Copyable, Drastic } from "../attempt.js";
import { count, date, goalInWords, number } from "../format.js";
import { saveAnswer } from "../saving.js";
import { html } from "../ui.js";
import { Listing, useAnswer } from "./listing.js";

/** @import {Link, Values} from "../types.js" */

/** @param {{link: Link}} props */
function Results({ link }) {
  const path = `/links/${link.id}/results`;
  const { answer, change, notice } = useAnswer(path, link.valid ? 10 : 0);
  /** @type {Values[]} */
  const items = answer?.items ?? [];
  const rows = items.map((item, i) => [
    i,
    item.name,
    html`<span class="status" data-status=${item.passed ? "finished" : "failed"}>${item.passed ? "passed" : "not yet"}</span> ${item.reasons.join(" ")}`,
    number(item.value, 4),
    count(item.weights),
    item.attempts,
    date(item.submitted),
  ]);
  return html`<section data-results=${link.id}>
    <div class="heading"><h3>${link.title ?? "Assignment"}</h3>
      <span>${link.goal && goalInWords(link.goal)}: ${items.filter(({ passed }) => passed).length} of ${items.length} passed</span>
      <button type="button" onClick=${() => change(() => saveAnswer(`${path}?format=csv`))}>CSV</button></div>
    ${notice}
    <${Listing} title="Results of ${link.title}" head=${["Name", "Result", "Value", "Weights", "Attempts", "Handed in"]} rows=${rows} empty="Nobody has handed in yet." />
  </section>`;
}

/** @param {{mayInvite: boolean}} props */
export function Links({ mayInvite }) {
  const { answer, change, notice } = useAnswer("/links");
  /** @type {Link[]} */
  const links = answer?.items ?? [];
  const invite = () => call("POST", "/links", { kind: "invitation", expires: new Date(Date.now() + 14 * 864e5) });
  const rows = links.map(({ id, kind, title, url, valid, expires }) => [
    id,
    title ? `${title} (${kind})` : kind,
    valid ? html`<${Copyable} text=${url} label="Link" />` : "It has ended.",
    expires && `until ${date(expires)}`,
    valid
      ? html`<${Drastic} key="revoke" onSure=${() => change(() => call("POST", `/links/${id}/revoke`))}>Revoke<//>`
      : html`<${Drastic} key="delete" onSure=${() => change(() => call("DELETE", `/links/${id}`))}>${kind === "assignment" ? "Delete with results" : "Delete"}<//>`,
  ]);
  const assignments = links.filter(({ goal }) => goal);
  return html`
    ${assignments.length > 0 && html`<div class="heading"><h2>Assignments</h2></div>`}
    ${assignments.map((link) => html`<${Results} key=${link.id} link=${link} />`)}
    <div class="heading"><h2>Links</h2>
      ${mayInvite && html`<button type="button" onClick=${() => change(invite)}>Invite a class</button>`}</div>
    ${notice}
    <${Listing} title="Links" head=${["What", "Link", "", ""]} rows=${rows} empty="None yet. Share, on a lab's page, makes links and assignments." />`;
}
