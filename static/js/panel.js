// One view or probe on the stage: its title, its caption, its inputs and its picture.

import { useEffect, useRef, useState } from "preact/hooks";
import { Control } from "./form/control.js";
import { html, useCell } from "./ui.js";
import { Picture } from "./views/picture.js";

/** @param {{feature: import("./types.js").Feature, experiment: import("./experiment.js").Experiment}} props */
export function Panel({ feature, experiment }) {
  const { id, title, caption, place } = feature;
  const { view, error, step, edits } = useCell(experiment.feed.frame(id));
  const input = useCell(experiment.inputs)[id];
  const signedOut = useCell(experiment.problem)?.status === 401;
  const root = useRef(/** @type {HTMLElement | null} */ (null));
  const [visible, setVisible] = useState(true);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setVisible(seen[seen.length - 1].isIntersecting), {
      rootMargin: "100px",
    });
    if (root.current) observer.observe(root.current);
    return () => observer.disconnect();
  }, []);
  const wanted = visible || !view;
  useEffect(() => experiment.feed.want(id, wanted ? input : null), [input, wanted]);

  const fields = Object.entries(feature.input.properties).filter(([, field]) => field["x-widget"] !== "stage");
  return html`<section ref=${root} class="card panel ${place}" data-view=${id} data-kind=${view?.kind} data-step=${step}
    data-edits=${edits} aria-labelledby="title-${id}">
    <header><h2 id="title-${id}">${title}</h2> <p>${caption}</p></header>
    <div class="body">
      ${
        fields.length > 0 &&
        html`<div class="options">
          ${fields.map(
            ([name, field]) => html`<${Control} id="${id}-${name}" field=${field} value=${input[name]} eager
              onChange=${(/** @type {unknown} */ value) => experiment.ask(id, { [name]: value })} />`,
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
