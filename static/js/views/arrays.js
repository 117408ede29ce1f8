/** @import {Packed} from "../types.js" */

/** @type {WeakMap<Packed, Int8Array | Float32Array>} */
const unpacked = new WeakMap();

/**
 * The numbers of a packed array, not yet multiplied by its scale.
 * @param {Packed} packed
 */
export function unpack(packed) {
  let values = unpacked.get(packed);
  if (!values) {
    const text = atob(packed.data);
    const bytes = new Int8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    values = packed.dtype === "int8" ? bytes : new Float32Array(bytes.buffer);
    unpacked.set(packed, values);
  }
  return values;
}
