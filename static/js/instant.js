// Instant mode: while a slider is dragged, the page shows how training with each value would end.

import { call, Problem } from "./api.js";
import { Cell } from "./ui.js";

/** @import {Curves, Lab, Run, Values, View} from "./types.js" */

export class Instant {
  on = new Cell(false);
  /** What stands in for the run's own curves and pictures. */
  shown = new Cell(/** @type {{run: Run, metrics: Curves, views: Record<string, View>} | null} */ (null));
  /** @type {object | null} */
  #next = null;
  #busy = false;
  #round = 0;

  /**
   * One request is under way at a time, and of the values that pass meanwhile only the last is asked for.
   * @param {Lab} lab
   * @param {Values} params
   * @param {Record<string, Values>} views
   */
  async show(lab, params, views) {
    this.#next = { lab: lab.id, params, views };
    if (this.#busy) return;
    this.#busy = true;
    while (this.#next) {
      const [body, round] = [this.#next, this.#round];
      this.#next = null;
      // A value that is refused shows nothing now; letting go of the slider there will say why.
      const answer = await call("POST", "/previews", body).catch(
        (error) => error instanceof Problem || reportError(error),
      );
      if (answer?.run && round === this.#round) this.shown.set(answer);
    }
    this.#busy = false;
  }

  clear() {
    this.#round++;
    this.#next = null;
    this.shown.set(null);
  }
}
