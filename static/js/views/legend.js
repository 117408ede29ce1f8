import { html } from "../ui.js";

/** @param {{low: string, high: string}} props */
export const SignedScale = ({ low, high }) => html`<span class="legend">${low}<i class="scale" />${high}</span>`;

/** @param {{classes: string[]}} props */
export const ClassKey = ({ classes }) =>
  html`<span class="legend">
    ${classes.map((name, i) => html`<span><i class="dot" style=${{ background: `var(--class-${i})` }} />${name}</span>`)}
  </span>`;

/**
 * A note beside the pointer, on whichever side has room.
 * @param {{x: number, y: number, size: import("./canvas.js").Size, children: import("../types.js").Children}} props
 */
export function Tip({ x, y, size, children }) {
  const across = x < size.width / 2 ? { left: `${x + 14}px` } : { right: `${size.width - x + 14}px` };
  const down = y < size.height / 2 ? { top: `${y + 10}px` } : { bottom: `${size.height - y + 10}px` };
  return html`<div class="tip" style=${{ ...across, ...down }}>${children}</div>`;
}
