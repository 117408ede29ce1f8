// Where the boxes of a computation stand: in columns by their distance from the result, with wires led around them.

/** @import {Box} from "./computation.js" */
/**
 * A box, or a gap that a wire passes through. `row` is in heights of a box with its margin.
 * @typedef {{column: number, row: number, size: number, next: {slot: Slot, lean: number}[]}} Slot
 */

const GAP = 0.3;

/**
 * Move a column's slots, kept in order, as little as will stop them overlapping (pool adjacent violators).
 * @param {Slot[]} slots
 * @param {number} rows the room there is, centred on 0
 */
function spread(slots, rows) {
  slots.sort((a, b) => a.row - b.row);
  /** @type {{sum: number, slots: Slot[]}[]} */
  const pools = [];
  const mean = (/** @type {number} */ i) => pools[i].sum / pools[i].slots.length;
  let used = 0;
  for (const slot of slots) {
    pools.push({ sum: slot.row - used - slot.size / 2, slots: [slot] });
    slot.row = used + slot.size / 2;
    used += slot.size;
    for (let i = pools.length - 1; i > 0 && mean(i - 1) > mean(i); i--) {
      const [last] = pools.splice(i);
      pools[i - 1] = { sum: pools[i - 1].sum + last.sum, slots: [...pools[i - 1].slots, ...last.slots] };
    }
  }
  for (const [i, pool] of pools.entries()) {
    for (const slot of pool.slots) slot.row += Math.max(-rows / 2, Math.min(rows / 2 - used, mean(i)));
  }
}

/**
 * @param {Box[]} boxes
 * @returns {{places: Slot[], routes: Slot[][][], columns: number, rows: number}} a route for each wire of each box
 */
export function layOut(boxes) {
  const behind = boxes.map(() => 0);
  for (let i = boxes.length - 1; i >= 0; i--) {
    for (const { source } of boxes[i].wires) behind[source] = Math.max(behind[source], behind[i] + 1);
  }
  const columns = Math.max(...behind) + 1;
  /** @type {Slot[]} */
  const places = behind.map((count) => ({ column: columns - 1 - count, row: 0, size: 1, next: [] }));
  const slots = [...places];
  /** The wires from one box share their gaps. @type {Map<string, Slot>} */
  const gaps = new Map();
  const routes = boxes.map(({ wires }, i) =>
    wires.map(({ source }, port) => {
      const route = [places[source]];
      for (let column = places[source].column + 1; column < places[i].column; column++) {
        const gap = gaps.get(`${source}/${column}`) ?? { column, row: 0, size: GAP, next: [] };
        if (!gap.next.length) slots.push(gap);
        gaps.set(`${source}/${column}`, gap);
        route[route.length - 1].next.push({ slot: gap, lean: 0 });
        route.push(gap);
      }
      route[route.length - 1].next.push({ slot: places[i], lean: port - (wires.length - 1) / 2 });
      return [...route, places[i]];
    }),
  );
  const stacks = Array.from({ length: columns }, (_, i) => slots.filter(({ column }) => column === i));
  const room = Math.max(...stacks.map((stack) => stack.reduce((sum, { size }) => sum + size, 0))) + 0.5;
  for (const stack of stacks.reverse()) {
    for (const slot of stack) {
      slot.row = slot.next.reduce((sum, to) => sum + to.slot.row + to.lean, 0) / (slot.next.length || 1);
    }
    spread(stack, room);
  }
  const top = Math.min(...slots.map(({ row, size }) => row - size / 2));
  for (const slot of slots) slot.row -= top;
  return { places, routes, columns, rows: Math.max(...slots.map(({ row, size }) => row + size / 2)) };
}
