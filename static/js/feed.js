// A run's websocket: it reconnects from its cursor, and asks for pictures only while they can be seen.

import { base, call, key, Problem } from "./api.js";
import { Cell } from "./ui.js";

/** @import {Curves, Edit, Frame, Run, Values} from "./types.js" */

export class Feed {
  run = new Cell(/** @type {Run | null} */ (null));
  position = new Cell({ step: 0, epoch: /** @type {number | null} */ (null) });
  curves = new Cell(/** @type {Curves} */ ({}));
  edits = new Cell(/** @type {Edit[]} */ ([]));
  trouble = new Cell(/** @type {"reconnecting" | "deleted" | "signed-out" | null} */ (null));
  /** @type {Map<string, Cell<Frame>>} */
  #frames = new Map();
  /** The pictures that are on screen, with their inputs. */
  wants = new Cell(/** @type {Record<string, Values>} */ ({}));
  /** @type {WebSocket | null} */
  #socket = null;
  #cursor = 0;

  constructor() {
    document.addEventListener("visibilitychange", () => this.#subscribe());
  }

  /** @param {string} id */
  frame(id) {
    const cell = this.#frames.get(id) ?? new Cell(/** @type {Frame} */ ({}));
    this.#frames.set(id, cell);
    return cell;
  }

  /**
   * Switch to another run. The old pictures stay until the new ones come, so nothing flickers.
   * @param {Run} run
   */
  follow(run) {
    this.#cursor = 0;
    this.run.set(run);
    this.position.set(run);
    this.curves.set({});
    this.edits.set([]);
    this.trouble.set(null);
    this.#connect(run.id, 0);
  }

  /**
   * @param {string} id
   * @param {Values | null} input null ends the subscription
   */
  want(id, input) {
    const { [id]: _, ...others } = this.wants.value;
    this.wants.set(input ? { ...others, [id]: input } : others);
    this.#subscribe();
  }

  #subscribe() {
    this.#send({ type: "subscribe", views: document.hidden ? {} : this.wants.value });
  }

  /** @param {object} message */
  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /**
   * @param {string} id
   * @param {number} failures
   */
  #connect(id, failures) {
    const old = this.#socket;
    if (old?.readyState === WebSocket.CONNECTING) old.onopen = () => old.close();
    else old?.close();
    const path = `${base}/api/runs/${id}/stream?cursor=${this.#cursor}`;
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path, key ? ["bearer", key] : []);
    this.#socket = socket;
    let attempts = failures;
    socket.onopen = () => {
      attempts = 0;
      this.trouble.set(null);
      this.#subscribe();
    };
    socket.onmessage = ({ data }) => socket === this.#socket && this.#receive(JSON.parse(data));
    socket.onclose = async ({ code }) => {
      if (socket !== this.#socket) return;
      if (code === 4404) return this.trouble.set("deleted");
      if (code === 4401) return this.trouble.set("signed-out");
      this.trouble.set("reconnecting");
      await new Promise((wake) => setTimeout(wake, Math.min(3000, 200 * 2 ** attempts)));
      // A browser does not tell why a socket was refused, so ask by HTTP.
      const answer = await call("GET", `/runs/${id}`).catch((error) => error);
      if (socket !== this.#socket) return;
      if (answer instanceof Problem && answer.status === 404) return this.trouble.set("deleted");
      if (answer instanceof Problem && answer.status === 401) return this.trouble.set("signed-out");
      if (answer.step < this.position.value.step) return this.follow(answer); // its store was restored from a backup
      this.#connect(id, attempts + 1);
    };
  }

  /** @param {any} message */
  #receive(message) {
    if (message.type === "status") {
      this.run.set(message.run);
      this.position.set(message.run);
    } else if (message.type === "metrics") {
      const curves = { ...this.curves.value };
      for (const [name, { step, value }] of Object.entries(/** @type {Curves} */ (message.metrics))) {
        const old = curves[name] ?? { step: [], value: [] };
        curves[name] = { step: old.step.concat(step), value: old.value.concat(value) };
      }
      this.#cursor = message.cursor;
      this.curves.set(curves);
    } else if (message.type === "edits") {
      this.edits.set([...this.edits.value.slice(0, message.first), ...message.edits]);
    } else if (message.id) {
      const cell = this.frame(message.id);
      cell.set(message.type === "view" ? message : { ...cell.value, error: message.problem.detail });
      if (message.step > this.position.value.step) this.position.set(message);
      requestAnimationFrame(() => this.#send({ type: "ack", view: message.id }));
    }
  }
}
