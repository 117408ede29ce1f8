import { useEffect, useState } from "preact/hooks";
import { call } from "../api.js";
import { useAttempt } from "../attempt.js";
import { html } from "../ui.js";

/** @param {{title: string, head: string[], rows: unknown[][], empty: string}} props */
export function Listing({ title, head, rows, empty }) {
  if (!rows.length) return html`<p class="notice plain">${empty}</p>`;
  return html`<div class="card listing" tabindex="0" role="region" aria-label=${title}><table>
    <thead><tr>${head.map((words) => (words ? html`<th scope="col">${words}</th>` : html`<td />`))}</tr></thead>
    <tbody>${rows.map((row) => html`<tr key=${row[0]}>${row.slice(1).map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
  </table></div>`;
}

/**
 * What the API answers at a path, asked for again after each `change`, and every so many seconds while the tab shows.
 * @param {string} path
 * @param {number} [seconds]
 */
export function useAnswer(path, seconds) {
  const [answer, setAnswer] = useState(/** @type {any} */ (null));
  const [reading, changing] = [useAttempt(), useAttempt()];
  const load = () => reading.attempt(async () => setAnswer(await call("GET", path)));
  useEffect(() => {
    load();
    const timer = seconds ? setInterval(() => document.hidden || load(), 1000 * seconds) : 0;
    return () => clearInterval(timer);
  }, [path]);
  const change = (/** @type {() => Promise<unknown>} */ job) => changing.attempt(job).then(load);
  return { answer, change, notice: changing.notice || reading.notice };
}
