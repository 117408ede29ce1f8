"""Update rules, written out. Each maps (weights, gradient, memory) to new weights and new memory."""

import math
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class Memory(NamedTuple):
    """What a rule carries from step to step. Both parts start at zero."""

    m: Tensor  # a running sum or mean of gradients
    v: Tensor  # a running sum or mean of squared gradients


class Rates(NamedTuple):
    learning_rate: float
    t: int = 1  # the number of this update, from 1
    momentum: float = 0.9
    weight_decay: float = 0.0
    beta1: float = 0.9  # Adam's own momentum


Rule = Callable[[Tensor, Tensor, Memory, Rates], tuple[Tensor, Memory]]


def sgd(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Step against the gradient."""
    return w - rates.learning_rate * g, memory


def momentum(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Step along a decaying sum of gradients; a steady gradient gains a factor of 1 / (1 - β)."""
    m = rates.momentum * memory.m + g
    return w - rates.learning_rate * m, Memory(m, memory.v)


def nesterov(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Momentum that looks one step ahead."""
    m = rates.momentum * memory.m + g
    return w - rates.learning_rate * (g + rates.momentum * m), Memory(m, memory.v)


def adagrad(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Divide each weight's step by the root of all its squared gradients so far."""
    v = memory.v + g * g
    return w - rates.learning_rate * g / (v.sqrt() + 1e-10), Memory(memory.m, v)


def rmsprop(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Adagrad that forgets, so that its steps do not shrink for ever."""
    v = memory.v.lerp(g * g, 1 - 0.99)
    return w - rates.learning_rate * g / (v.sqrt() + 1e-8), Memory(memory.m, v)


def adam(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """A running mean of gradients over their running root mean square."""
    beta1, beta2 = rates.beta1, 0.999
    m = memory.m.lerp(g, 1 - beta1)
    v = memory.v.lerp(g * g, 1 - beta2)
    m_hat = m / (1 - beta1**rates.t)  # both means start at zero; this undoes that bias
    v_hat = v / (1 - beta2**rates.t)
    return w - rates.learning_rate * m_hat / (v_hat.sqrt() + 1e-8), Memory(m, v)


def adamw(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Adam that shrinks the weights directly, out of reach of its own rescaling."""
    return adam(w * (1 - rates.learning_rate * rates.weight_decay), g, memory, rates)


RULES: dict[str, Rule] = {rule.__name__: rule for rule in (sgd, momentum, nesterov, adagrad, rmsprop, adam, adamw)}


def clip(g: Tensor, limit: float) -> Tensor:
    """Shorten the gradient to a length of at most `limit`, and keep its direction."""
    return g * (limit / (g.square().sum().sqrt() + 1e-6)).clamp(max=1)


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def one_cycle(progress: float) -> float:
    """Rise from a 25th of the rate over the first 30% of the run, then fall to zero."""
    if progress < 0.3:
        return 1 - 0.96 * cosine(progress / 0.3)
    return cosine((progress - 0.3) / 0.7)


# The factor on the learning rate, given the share of the run that is done.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1.0,
    "step": lambda progress: 0.1 ** int(3 * progress),
    "linear": lambda progress: 1 - progress,
    "cosine": cosine,
    "one-cycle": one_cycle,
}
