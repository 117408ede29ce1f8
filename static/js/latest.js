import { Problem } from "./api.js";
import { Cell } from "./ui.js";

/**
 * Answers that follow a slider. One request is under way at a time, and of those that come meanwhile only the last is sent.
 * @template T
 */
export class Latest {
  /** @type {(() => Promise<T>) | null} */
  #next = null;
  #busy = false;
  #round = 0;

  /** @param {T} nothing */
  constructor(nothing) {
    this.nothing = nothing;
    this.answer = new Cell(nothing);
  }

  /** @param {() => Promise<T>} request one that is refused leaves the last answer standing */
  async ask(request) {
    this.#next = request;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#next) {
      const [send, round] = [this.#next, this.#round];
      this.#next = null;
      await send().then(
        (answer) => round === this.#round && this.answer.set(answer),
        (error) => error instanceof Problem || reportError(error),
      );
    }
    this.#busy = false;
  }

  clear() {
    this.#round++;
    this.#next = null;
    this.answer.set(this.nothing);
  }
}
