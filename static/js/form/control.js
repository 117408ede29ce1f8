// The control for one field, chosen from its schema.

import { choiceLabel } from "../format.js";
import { html, inputOf } from "../ui.js";
import { Picture } from "../views/picture.js";
import { NumberControl, Typed } from "./number.js";

/** @import {Field, View} from "../types.js" */
/**
 * `eager` reports a slider while it moves, not only when it is let go.
 * @typedef {{id: string, field: Field, value: any, onChange: (value: any) => void, eager?: boolean,
 *   error?: string, thumbnails?: Record<string, View>}} ControlProps
 */

/** @param {ControlProps} props */
function Thumbnails({ id, field, value, onChange, thumbnails = {} }) {
  return html`
    <span class="value">${choiceLabel(field, value)}</span>
    <div class="thumbnails" role="radiogroup" aria-labelledby="label-${id}">
      ${Object.entries(thumbnails).map(
        ([choice, view]) => html`<label key=${choice} title=${choiceLabel(field, choice)}>
          <input type="radio" name=${id} value=${choice} checked=${choice === value} aria-label=${choiceLabel(field, choice)}
            onChange=${() => onChange(choice)} />
          <span aria-hidden="true"><${Picture} view=${view} /></span>
        </label>`,
      )}
    </div>`;
}

/** @param {ControlProps} props */
function Choice({ id, field, value, onChange }) {
  return html`<select id="field-${id}" value=${value} aria-describedby="about-${id}"
    onChange=${(/** @type {Event} */ event) => onChange(inputOf(event).value)}>
    ${field.enum?.map((choice) => html`<option value=${choice}>${choiceLabel(field, choice)}</option>`)}
  </select>`;
}

/**
 * The chosen items, in the schema's order, with one of them switched on or off.
 * @param {Field} field
 * @param {string[]} chosen
 * @param {string} item
 */
export const toggled = (field, chosen, item) =>
  field.items?.enum?.filter((choice) => chosen.includes(choice) !== (choice === item));

/** @param {ControlProps} props */
function Choices({ id, field, value, onChange }) {
  return html`<div class="choices" role="group" aria-labelledby="label-${id}">
    ${field.items?.enum?.map(
      (choice) => html`<button type="button" class="toggle" aria-pressed=${value.includes(choice)}
        onClick=${() => onChange(toggled(field, value, choice))}>${choiceLabel(field, choice)}</button>`,
    )}
  </div>`;
}

/** @param {ControlProps} props */
function Numbers({ id, value, onChange }) {
  const read = (/** @type {string} */ text) =>
    text
      .split(/[\s,;[\]]+/)
      .filter(Boolean)
      .map(Number);
  return html`<${Typed} id=${id} text=${value.join(", ")} onText=${(/** @type {string} */ text) => onChange(read(text))} />`;
}

/** @param {ControlProps} props */
function kindOf({ field, thumbnails }) {
  if (thumbnails) return Thumbnails;
  if (field.enum) return Choice;
  if (field.type === "array") return field.items?.enum ? Choices : Numbers;
  return NumberControl;
}

/** @param {ControlProps} props */
export function Control(props) {
  const { id, field, error } = props;
  return html`<div class="control" data-field=${id}>
    <label id="label-${id}" for="field-${id}" title=${field.description}>${field.title}${field["x-live"] && html`<i class="live" />`}</label>
    <${kindOf(props)} ...${props} />
    <span id="about-${id}" hidden>${field.description}</span>
    ${error && html`<p class="error" role="alert">${error}</p>`}
  </div>`;
}
