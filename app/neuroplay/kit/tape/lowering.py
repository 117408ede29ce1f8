"""Each ATen op that the tape knows, as arithmetic on values. The arguments are those of the op's schema."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from neuroplay.kit.tape import opcodes as op
from neuroplay.kit.tape.assembly import Unsupported, Value

NONE, MEAN = 0, 1  # ATen's codes for a loss's reduction; 2 is the sum


def total(x: Value, dim: Sequence[int] | None = None, keepdim: bool = False) -> Value:
    return x.assembly.fold(op.SUM, x, dim or (), keepdim) if x.at.ndim else x


def largest(x: Value, dim: Sequence[int] = (), keepdim: bool = False) -> Value:
    return x.assembly.fold(op.LARGEST, x, dim, keepdim)


def mean(x: Value, dim: Sequence[int] | None = None, keepdim: bool = False) -> Value:
    summed = total(x, dim, keepdim)
    return summed / (x.at.size / summed.at.size)


def reduced(x: Value, reduction: int) -> Value:
    return x if reduction == NONE else mean(x) if reduction == MEAN else total(x)


def filled(x: Value, number: Value | float, shape: Sequence[int] | None = None) -> Value:
    return x.like(np.broadcast_to(x.assembly.constant(number).at, x.at.shape if shape is None else shape))


def absolute(x: Value) -> Value:
    return x.apply(op.MAXIMUM, -x)


def less(x: Value, y: Value | float) -> Value:
    return x.assembly.constant(y) > x


def sigmoid(x: Value) -> Value:
    return filled(x, 1) / ((-x).apply(op.EXP) + 1)


def softplus(x: Value) -> Value:
    return x.apply(op.MAXIMUM, 0) + (-absolute(x)).apply(op.EXP).apply(op.LOG1P)


def normal_cdf(x: Value) -> Value:
    return (x * math.sqrt(0.5)).apply(op.ERF) * 0.5 + 0.5


def power(x: Value, exponent: float) -> Value:
    if exponent not in (1, 2):
        raise Unsupported(f"a power of {exponent}")
    return x * x if exponent == 2 else x


def clamp(x: Value, min: float | None = None, max: float | None = None) -> Value:
    x = x if min is None else x.apply(op.MAXIMUM, min)
    return x if max is None else -(-x).apply(op.MAXIMUM, -max)


def log_softmax(x: Value, dim: int, half_to_float: bool) -> Value:
    shifted = x - largest(x, [dim], True)
    return shifted - total(shifted.apply(op.EXP), [dim], True).apply(op.LOG)


def leaky_slope(g: Value, x: Value, slope: float, is_result: bool = False) -> Value:
    return g.apply(op.GATE, x) * (1 - slope) + g * slope


def logistic_loss(z: Value, y: Value, weight: None = None, pos_weight: None = None, reduction: int = MEAN) -> Value:
    if weight is not None or pos_weight is not None:
        raise Unsupported("weights in a loss")
    return reduced(softplus(z) - z * y, reduction)


def plain(rule: Callable[..., Value], count: int, *defaults: float) -> Callable[..., Value]:
    """A rule that holds only while the op's arguments after the first `count` have these values."""

    def checked(*arguments: Any) -> Value:
        if any(given != default for given, default in zip(arguments[count:], defaults, strict=False)):
            raise Unsupported(f"the arguments {arguments[count:]}")
        return rule(*arguments[:count])

    return checked


RULES: dict[str, Callable[..., Value]] = {
    "add.Tensor": lambda x, y, alpha=1: x + y * alpha,
    "add.Scalar": lambda x, y, alpha=1: x + y * alpha,
    "sub.Tensor": lambda x, y, alpha=1: x - y * alpha,
    "rsub.Scalar": lambda x, y, alpha=1: y - x * alpha,
    "mul.Tensor": lambda x, y: x * y,
    "mul.Scalar": lambda x, y: x * y,
    "div.Tensor": lambda x, y: x / y,
    "div.Scalar": lambda x, y: x / y,
    "reciprocal": lambda x: 1 / x,
    "neg": lambda x: -x,
    "lerp.Scalar": lambda x, y, weight: x + (y - x) * weight,
    "pow.Tensor_Scalar": power,
    "sqrt": lambda x: x.apply(op.SQRT),
    "exp": lambda x: x.apply(op.EXP),
    "expm1": lambda x: (t := (x * 0.5).apply(op.TANH)) * 2 / (1 - t),
    "sin": lambda x: x.apply(op.SIN),
    "cos": lambda x: x.apply(op.COS),
    "abs": absolute,
    "sgn": lambda x: (x > 0) - less(x, 0),
    "clamp": clamp,
    "gt.Scalar": lambda x, y: x > y,
    "gt.Tensor": lambda x, y: x > y,
    "ge.Tensor": lambda x, y: 1 - less(x, y),
    # Activations, and their gradients
    "tanh": lambda x: x.apply(op.TANH),
    "tanh_backward": lambda g, y: g.apply(op.TANH_SLOPE, y),
    "sigmoid": sigmoid,
    "sigmoid_backward": lambda g, y: g * (y - y * y),
    "relu": lambda x: x.apply(op.MAXIMUM, 0),
    "threshold_backward": plain(lambda g, x: g.apply(op.GATE, x), 2, 0),
    "leaky_relu": lambda x, slope=0.01: x.apply(op.MAXIMUM, x * slope) if 0 <= slope <= 1 else leaky_slope(x, x, slope),
    "leaky_relu_backward": leaky_slope,
    "gelu": lambda x: x * normal_cdf(x),
    "gelu_backward": lambda g, x: g * (normal_cdf(x) + x * (x * x * -0.5).apply(op.EXP) * (1 / math.sqrt(math.tau))),
    "softplus": plain(softplus, 1, 1, 20),
    "softplus_backward": plain(lambda g, x: g * sigmoid(x), 2, 1, 20),
    # Losses
    "mse_loss": lambda z, y, reduction=MEAN: reduced(power(z - y, 2), reduction),
    "mse_loss_backward": lambda g, z, y, reduction: (z - y) * (g * (2 / z.at.size if reduction == MEAN else 2)),
    "binary_cross_entropy_with_logits": logistic_loss,
    "_log_softmax": log_softmax,
    "_log_softmax_backward_data": lambda g, y, dim, dtype: g - y.apply(op.EXP) * total(g, [dim], True),
    # Reductions and products
    "sum": total,
    "sum.dim_IntList": total,
    "mean": mean,
    "amax": largest,
    "amin": lambda x, dim=(), keepdim=False: -largest(-x, dim, keepdim),
    "mm": lambda x, y: x.assembly.product(x, y),
    "addmm": lambda bias, x, y: x.assembly.product(x, y) + bias,
    "mv": lambda x, v: x.like(x.assembly.product(x, v.like(v.at[:, None])).at[:, 0]),
    # These only move addresses about.
    "clone": lambda x: x,
    "_to_copy": lambda x: x,
    "cat": lambda xs, dim=0: xs[0].like(np.concatenate([x.at for x in xs], dim)),
    "stack": lambda xs, dim=0: xs[0].like(np.stack([x.at for x in xs], dim)),
    "ones_like": lambda x: filled(x, 1),
    "zeros_like": lambda x: filled(x, 0),
    "select_backward": lambda g, sizes, dim, index: placed(g, sizes, dim, index),
}


def placed(x: Value, sizes: Sequence[int], dim: int, index: int) -> Value:
    at = filled(x, 0, sizes).at.copy()
    np.moveaxis(at, dim, 0)[index] = x.at
    return x.like(at)
