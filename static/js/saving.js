// Files for the user to keep.

import { request } from "./api.js";
import { html, Icon } from "./ui.js";

/**
 * @param {Blob} content
 * @param {string} name
 */
function save(content, name) {
  const anchor = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

/** Save what the API answers, under the name that it gives. @param {string} path */
export async function saveAnswer(path) {
  const response = await request("GET", path);
  save(await response.blob(), response.headers.get("content-disposition")?.match(/"(.*)"/)?.[1] ?? "export");
}

/** Saves the card that it stands in, as it looks now, at twice its size. @param {{name: string}} props */
export function SavePicture({ name }) {
  const snap = async (/** @type {Event} */ event) => {
    const card = /** @type {HTMLElement} */ (/** @type {HTMLElement} */ (event.currentTarget).closest(".card"));
    const { domToBlob } = await import("modern-screenshot");
    const filter = (/** @type {Node} */ node) => !(node instanceof Element && node.matches(".save, .tip"));
    save(await domToBlob(card, { scale: 2, filter }), `${name.toLowerCase().replaceAll(/\W+/g, "-")}.png`);
  };
  return html`<button type="button" class="quiet save" aria-label="Save ${name} as PNG" title="Save as PNG" onClick=${snap}>
    <${Icon} name="save" /></button>`;
}
