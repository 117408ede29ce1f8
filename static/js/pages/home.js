// Each lab's picture on the home page. One that is still training is asked for again.

import { render } from "preact";
import { call } from "../api.js";
import { html } from "../ui.js";
import { Picture } from "../views/picture.js";

/** @param {HTMLElement} cover */
async function show(cover) {
  const answer = await call("GET", `/labs/${cover.dataset.lab}/cover`).catch(() => null);
  if (answer) render(html`<${Picture} view=${answer.view} />`, cover);
  cover.dataset.training = `${answer?.training ?? true}`;
  if (!answer || answer.training) setTimeout(() => requestAnimationFrame(() => show(cover)), answer ? 500 : 5000);
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting || !(target instanceof HTMLElement)) continue;
    observer.unobserve(target);
    show(target);
  }
});
for (const cover of document.querySelectorAll(".cover")) observer.observe(cover);
