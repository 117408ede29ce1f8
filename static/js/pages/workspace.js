// The caller's workspace: its use of disk, its key and its links. The owner sees the whole server too.

import { render } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api.js";
import { Copyable, Drastic } from "../attempt.js";
import { number } from "../format.js";
import { element, html } from "../ui.js";
import { Links } from "./links.js";
import { useAnswer } from "./listing.js";
import { Load, Members } from "./load.js";

function Workspace() {
  const { answer: own, change, notice } = useAnswer("/workspace");
  const [key, setKey] = useState("");
  if (!own) return notice || html`<p class="notice plain">Loading…</p>`;
  if (!own.quotas) return html`<${Load} /><${Links} mayInvite /><${Members} />`;
  const rekey = () => change(async () => setKey((await call("POST", "/workspace/key")).token));
  return html`<p class="lead">${own.name && `${own.name}: `}${number(own.megabytes)} of ${own.quotas.megabytes} MB used.
      Up to ${own.quotas.runs} runs can train at once.</p>
    <div class="heading"><h2>Key</h2><${Drastic} onSure=${rekey}>Make a new key<//></div>
    <p class="caption">A key signs another browser in, and lets scripts in. It is shown only once, and a new one replaces the old.</p>
    ${notice}${key && html`<${Copyable} text=${key} label="Key" />`}
    <${Links} />`;
}

render(html`<${Workspace} />`, element("content"));
