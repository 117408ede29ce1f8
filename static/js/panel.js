// One view or probe: its title, its caption, its inputs and its picture.

import { useEffect, useRef, useState } from "preact/hooks";
import { Control } from "./form/control.js";
import { applies } from "./format.js";
import { SavePicture } from "./saving.js";
import { html, useCell } from "./ui.js";
import { Picture } from "./views/picture.js";

/** @param {{feature: import("./types.js").Feature, experiment: import("./experiment.js").Experiment}} props */
export function Panel({ feature, experiment }) {
  const { id, title, caption, place, size, controls } = feature;
  const { lab, feed } = experiment;
  const frame = useCell(feed.frame(id));
  const preview = useCell(experiment.instant.shown);
  const past = useCell(experiment.rewind.shown);
  const other = preview ? { views: preview.views, step: preview.run.step } : past;
  const { view, error, step, edits } = other?.views[id] ? { ...frame, view: other.views[id], step: other.step } : frame;
  const hidden = useCell(experiment.hidden);
  const inputs = useCell(experiment.inputs);
  const params = useCell(experiment.params);
  const signedOut = useCell(experiment.problem)?.status === 401;
  const root = useRef(/** @type {HTMLElement | null} */ (null));
  const [visible, setVisible] = useState(true);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setVisible(seen[seen.length - 1].isIntersecting), {
      rootMargin: "-12px",
    });
    if (root.current) observer.observe(root.current);
    if (place === "over") root.current?.focus();
    return () => {
      observer.disconnect();
      feed.want(id, null);
    };
  }, []);
  const input = Object.fromEntries(Object.keys(feature.input.properties).map((name) => [name, inputs[name]]));
  const wanted = visible || !view ? input : null;
  useEffect(() => feed.want(id, wanted), [JSON.stringify(wanted)]);

  // An input that several pictures share has its control at the first of them, probes before views.
  const owner = (/** @type {string} */ name) =>
    [...lab.probes, ...lab.views].find((other) => name in other.input.properties);
  const fields = Object.entries(feature.input.properties).filter(
    ([name, field]) => field["x-widget"] !== "stage" && owner(name) === feature && applies(field, params),
  );
  const buttons = lab.actions.filter(
    (action) => controls.buttons?.split(" ").includes(action.id) && !hidden.includes(action.id),
  );
  const aside = fields.length > 3 || fields.some(([, field]) => ["picture", "row"].includes(field["x-widget"] ?? ""));
  const close = () => place === "over" && experiment.opened.set(null);
  return html`<section ref=${root} class="card panel ${place} ${aside ? "aside" : ""}" style=${{ "--size": size }} data-view=${id}
    data-kind=${view?.kind} data-step=${step} data-edits=${edits} data-preview=${preview?.run.id} aria-labelledby="title-${id}" tabindex=${place === "over" ? -1 : undefined}
    onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && close()}>
    <header>
      <h2 id="title-${id}">${title}</h2>
      ${buttons.map(
        (action) =>
          html`<button type="button" class="small" title=${action.caption} onClick=${() => experiment.act(action.id, {})}>${action.title}</button>`,
      )}
      ${place === "over" && html`<button type="button" class="small" onClick=${close}>Close</button>`}
      <${SavePicture} name=${title} />
      <p>${caption}</p>
    </header>
    <div class="body">
      ${
        fields.length > 0 &&
        html`<div class="options">
          ${fields.map(
            ([
              name,
              field,
            ]) => html`<${Control} key=${name} id="${id}-${name}" field=${field} value=${input[name]} experiment=${experiment} eager
              onChange=${(/** @type {unknown} */ value) => experiment.ask({ [name]: value })} />`,
          )}
        </div>`
      }
      ${
        view
          ? html`<${Picture} view=${view} feature=${feature} experiment=${experiment} />`
          : html`<div class="placeholder">${signedOut ? "Sign in to see this." : !error && "Loading…"}</div>`
      }
    </div>
    ${error && html`<p class="notice bad" role="alert">${error}</p>`}
  </section>`;
}
