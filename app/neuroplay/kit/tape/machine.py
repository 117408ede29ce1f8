"""The loop that replays a tape. Importing this module compiles it, or loads it from Numba's cache.

Indices are unsigned, or Numba would check each for being negative and no loop would vectorise. Only sums may be
reordered; no kernel assumes that numbers are finite, so NaN and infinity come through as they do in torch.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import uint64 as u64
from numpy.typing import NDArray

from neuroplay.kit.tape import opcodes as op

Memory = NDArray[f32]
Index = Any  # a uint64; NumPy's own types would have it turn into a float
Kernel = Callable[..., None]
Number = Any  # a float32

inlined = njit(inline="always")
compiled: Callable[[Kernel], Kernel] = njit(cache=True, error_model="numpy", fastmath={"contract"})
reordered: Callable[[Kernel], Kernel] = njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
SIGNATURE = "void(float32[::1], uint64[:, ::1], uint32[::1], float32[:, ::1])"
ROUNDER = 12582912.0  # adding 1.5 × 2²³ to a float32 leaves the nearest integer in its last bits
E1, E2, E3, E4, E5, E6, E7 = (f32(1 / math.factorial(n)) for n in range(1, 8))
S3, S5, S7, S9, S11, S13 = (f32((-1) ** (n // 2) / math.factorial(n)) for n in range(3, 14, 2))
ONE, TWO, THREE, FOUR = map(u64, range(1, 5))


@inlined
def exp_parts(x: Number) -> tuple[Number, Number]:
    """(s, p) with exp(x) = s (1 + p): s is a power of two, and p a Taylor series in what is left."""
    x = f32(-87) if x < f32(-87) else f32(88) if x > f32(88) else x
    shifted = f32(x * f32(1 / math.log(2)) + f32(ROUNDER))
    k = shifted - f32(ROUNDER)
    r = x - k * f32(0.693359375) - k * f32(math.log(2) - 0.693359375)  # log 2 in two parts, the first exact
    power = np.int32((shifted.view(np.int32) + np.int32(127)) << np.int32(23)).view(f32)
    return power, r * (E1 + r * (E2 + r * (E3 + r * (E4 + r * (E5 + r * (E6 + r * E7))))))


@inlined
def exp(x: Number) -> Number:
    s, p = exp_parts(x)
    return f32(0) if x < f32(-87) else f32(np.inf) if x > f32(88) else s * p + s


@inlined
def tanh(x: Number) -> Number:
    s, p = exp_parts(x + x)
    less_one = s * p + (s - f32(1))  # exp(2x) - 1, without losing digits near zero
    return less_one / (less_one + f32(2))


@inlined
def wave(x: Number, phase: float) -> Number:
    """sin(x + phase π)."""
    turns = np.float64(x) * (1 / math.pi) + phase
    k = np.rint(turns)
    r = f32((turns - k) * math.pi * (1 - 4 * (0.5 * k - np.floor(0.5 * k))))  # odd half turns change the sign
    q = r * r
    return r + r * q * (S3 + q * (S5 + q * (S7 + q * (S9 + q * (S11 + q * S13)))))


@inlined
def erf(x: Number) -> Number:
    """Formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7."""
    t = f32(1) / (f32(1) + f32(0.3275911) * abs(x))
    series = f32(1.421413741) + t * (f32(-1.453152027) + t * f32(1.061405429))
    size = f32(1) - t * (f32(0.254829592) + t * (f32(-0.284496736) + t * series)) * exp(-x * x)
    return -size if x < f32(0) else size


@inlined
def each(f: Callable[..., Number], m: Memory, out: Index, rows: Index, length: Index, a: Index, a_row: Index) -> None:
    for r in range(rows):
        o, x = out + r * length, a + r * a_row
        for i in range(length):
            m[o + i] = f(m[x + i])


@inlined
def pairs(
    f: Callable[..., Number],
    m: Memory,
    out: Index,
    rows: Index,
    length: Index,
    a: Index,
    a_row: Index,
    b: Index,
    b_row: Index,
    b_step: Index,
) -> None:
    for r in range(rows):
        o, x, y = out + r * length, a + r * a_row, b + r * b_row
        if b_step:
            for i in range(length):
                m[o + i] = f(m[x + i], m[y + i])
        else:
            repeated = m[y]
            for i in range(length):
                m[o + i] = f(m[x + i], repeated)


add, subtract = inlined(lambda x, y: x + y), inlined(lambda x, y: x - y)
multiply, divide = inlined(lambda x, y: x * y), inlined(lambda x, y: x / y)
maximum = inlined(lambda x, y: x if (x > y) | (x != x) else y)
greater = inlined(lambda x, y: f32(1) if x > y else f32(0))
gate = inlined(lambda x, y: f32(0) if y <= f32(0) else x)
tanh_slope = inlined(lambda g, y: g * (f32(1) - y * y))
same, root = inlined(lambda x: x), inlined(lambda x: np.sqrt(x))
sin, cos = inlined(lambda x: wave(x, 0.0)), inlined(lambda x: wave(x, 0.5))
log, log1p = inlined(lambda x: np.log(x)), inlined(lambda x: np.log1p(x))


@reordered
def sums(m: Memory, out: Index, rows: Index, length: Index, a: Index, a_row: Index) -> None:
    for r in range(rows):
        total, x = f32(0), a + r * a_row
        for i in range(length):
            total += m[x + i]
        m[out + r] = total


@reordered
def dots(
    m: Memory, out: Index, rows: Index, length: Index, a: Index, a_row: Index, b: Index, b_row: Index, terms: Index
) -> None:
    """Four products at a time share each load of a."""
    blocks = length - length % FOUR
    for r in range(rows):
        o, x = out + r * length, a + r * a_row
        for block in range(blocks // FOUR):
            y0 = b + FOUR * block * b_row
            y1, y2, y3 = y0 + b_row, y0 + TWO * b_row, y0 + THREE * b_row
            s0 = s1 = s2 = s3 = f32(0)
            for k in range(terms):
                v = m[x + k]
                s0, s1, s2, s3 = s0 + v * m[y0 + k], s1 + v * m[y1 + k], s2 + v * m[y2 + k], s3 + v * m[y3 + k]
            at = o + FOUR * block
            m[at], m[at + ONE], m[at + TWO], m[at + THREE] = s0, s1, s2, s3
        for i in range(blocks, length):
            total, y = f32(0), b + i * b_row
            for k in range(terms):
                total += m[x + k] * m[y + k]
            m[o + i] = total


@compiled
def combine(
    m: Memory,
    out: Index,
    rows: Index,
    length: Index,
    a: Index,
    a_row: Index,
    b: Index,
    b_row: Index,
    b_step: Index,
    terms: Index,
) -> None:
    """Four terms at a time share each load and store of the result."""
    blocks = terms - terms % FOUR
    for i in range(rows * length):
        m[out + i] = 0
    for r in range(rows):
        o = out + r * length
        for block in range(blocks // FOUR):
            x0, y = a + FOUR * block * a_row, b + r * b_row + FOUR * block * b_step
            x1, x2, x3 = x0 + a_row, x0 + TWO * a_row, x0 + THREE * a_row
            w0, w1, w2, w3 = m[y], m[y + b_step], m[y + TWO * b_step], m[y + THREE * b_step]
            for i in range(length):
                m[o + i] = m[o + i] + w0 * m[x0 + i] + w1 * m[x1 + i] + w2 * m[x2 + i] + w3 * m[x3 + i]
        for k in range(blocks, terms):
            x, w = a + k * a_row, m[b + r * b_row + k * b_step]
            for i in range(length):
                m[o + i] += w * m[x + i]


@njit(SIGNATURE, nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def replay(m: Memory, instructions: NDArray[u64], indices: NDArray[np.uint32], feed: Memory) -> None:
    """Run the instructions once for each row of `feed`, which is first copied to the start of the memory."""
    for step in range(u64(feed.shape[0])):
        for i in range(u64(feed.shape[1])):
            m[i] = feed[step, i]
        for n in range(u64(instructions.shape[0])):
            code, out, rows, length = (
                np.int64(instructions[n, 0]),
                instructions[n, 1],
                instructions[n, 2],
                instructions[n, 3],
            )
            a, a_row, b, b_row = instructions[n, 4], instructions[n, 5], instructions[n, 6], instructions[n, 7]
            b_step = instructions[n, 8]
            if code == op.ADD:
                pairs(add, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.SUBTRACT:
                pairs(subtract, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.MULTIPLY:
                pairs(multiply, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.DIVIDE:
                pairs(divide, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.MAXIMUM:
                pairs(maximum, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.GREATER:
                pairs(greater, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.GATE:
                pairs(gate, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.TANH_SLOPE:
                pairs(tanh_slope, m, out, rows, length, a, a_row, b, b_row, b_step)
            elif code == op.COPY:
                each(same, m, out, rows, length, a, a_row)
            elif code == op.SQRT:
                each(root, m, out, rows, length, a, a_row)
            elif code == op.EXP:
                each(exp, m, out, rows, length, a, a_row)
            elif code == op.TANH:
                each(tanh, m, out, rows, length, a, a_row)
            elif code == op.SIN:
                each(sin, m, out, rows, length, a, a_row)
            elif code == op.COS:
                each(cos, m, out, rows, length, a, a_row)
            elif code == op.ERF:
                each(erf, m, out, rows, length, a, a_row)
            elif code == op.LOG:
                each(log, m, out, rows, length, a, a_row)
            elif code == op.LOG1P:
                each(log1p, m, out, rows, length, a, a_row)
            elif code == op.SUM:
                sums(m, out, rows, length, a, a_row)
            elif code == op.LARGEST:
                for r in range(rows):
                    best = m[a + r * a_row]
                    for i in range(length):
                        best = maximum(best, m[a + r * a_row + i])
                    m[out + r] = best
            elif code == op.GATHER:
                for i in range(length):
                    m[out + i] = m[indices[a + i]]
            elif code == op.COMBINE:
                combine(m, out, rows, length, a, a_row, b, b_row, b_step, instructions[n, 9])
            elif code == op.DOTS:
                dots(m, out, rows, length, a, a_row, b, b_row, instructions[n, 9])
