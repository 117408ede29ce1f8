// The user's own datasets: those there are, and the file that is being brought in.

import { call, Problem } from "./api.js";
import { Cell } from "./ui.js";

/** @import {Dataset, Values} from "./types.js" */
/** @typedef {{file: File, options: Values, dataset?: Dataset, problem?: Problem}} Draft neither: it is being read */

/** @param {unknown} value */
export const isUpload = (value) => typeof value === "string" && value.startsWith("upload-");

export class Datasets {
  open = new Cell(false);
  all = new Cell(/** @type {Dataset[]} */ ([]));
  draft = new Cell(/** @type {Draft | null} */ (null));
  /** The run's table, for the controls that choose among its columns. */
  table = new Cell(/** @type {Dataset | null} */ (null));
  #wanted = "";

  async refresh() {
    this.all.set((await call("GET", "/datasets").catch(() => ({ items: [] }))).items);
  }

  /** @param {string} id */
  async describe(id) {
    if (id === this.#wanted) return;
    this.#wanted = id;
    const table = await call("GET", `/datasets/${id}`).catch(() => null);
    if (id === this.#wanted) this.table.set(table);
  }

  /**
   * Read a file, or read it again in another way. The earlier reading is then of no use.
   * @param {File} file
   * @param {Values} options
   */
  async read(file, options) {
    const old = this.draft.value;
    const draft = { file, options };
    this.draft.set(draft);
    this.open.set(true);
    if (old?.dataset && old.file === file) this.remove(old.dataset.id);
    try {
      const dataset = await call("POST", "/datasets", asForm(file, options));
      if (this.draft.value === draft) this.draft.set({ ...draft, dataset });
      else if (this.draft.value?.file === file) await this.remove(dataset.id);
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      if (this.draft.value === draft) this.draft.set({ ...draft, problem });
    }
    await this.refresh();
  }

  /** @param {string} id */
  async remove(id) {
    await call("DELETE", `/datasets/${id}`);
    if (this.draft.value?.dataset?.id === id) this.draft.set(null);
    await this.refresh();
  }

  /**
   * @param {string} id
   * @param {string} name
   */
  async rename(id, name) {
    if (name.trim()) await call("PATCH", `/datasets/${id}`, { name });
    await this.refresh();
  }
}

/**
 * @param {File} file
 * @param {Values} [options]
 */
export function asForm(file, options = {}) {
  const form = new FormData();
  form.set("options", JSON.stringify(options));
  form.set("file", file);
  return form;
}
