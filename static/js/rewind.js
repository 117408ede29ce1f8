// The timeline: while it stands before the run's present, the pictures are those of that earlier step.

import { call } from "./api.js";
import { Latest } from "./latest.js";
import { Cell } from "./ui.js";

/** @import {Feed} from "./feed.js" */
/** @import {Moment} from "./types.js" */

export class Rewind {
  /** The step that is asked for; null is the present. */
  step = new Cell(/** @type {number | null} */ (null));
  #moments = new Latest(/** @type {Moment | null} */ (null));
  shown = this.#moments.answer;

  /** @param {Feed} feed */
  constructor(feed) {
    this.feed = feed;
    feed.wants.listeners.add(() => this.step.value !== null && this.to(this.step.value, true));
  }

  /**
   * @param {number} step
   * @param {boolean} exact false, while dragging, takes a nearby step if that is quicker
   */
  to(step, exact) {
    if (step >= this.feed.position.value.step) return this.clear();
    const path = `/runs/${this.feed.run.value?.id}/rewind`;
    this.step.set(step);
    this.#moments.ask(() => call("POST", path, { step, exact, views: this.feed.wants.value }));
  }

  clear() {
    this.step.set(null);
    this.#moments.clear();
  }
}
