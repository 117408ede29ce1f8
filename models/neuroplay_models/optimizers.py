"""Update rules, written out. Each maps (weights, gradient, memory) to new weights and new memory."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Memory(NamedTuple):
    """What a rule carries from step to step. Both parts start at zero."""

    m: Tensor  # a running sum or mean of gradients
    v: Tensor  # a running sum or mean of squared gradients


class Rates(NamedTuple):
    """Numbers, or tensors of one number each, so that a recorded step serves any value."""

    learning_rate: Tensor | float
    t: Tensor = torch.ones(())  # the number of this update, from 1
    momentum: Tensor | float = 0.9
    weight_decay: Tensor | float = 0.0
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
    # Both means start at zero. Dividing by 1 - βᵗ undoes that bias; expm1 keeps its digits when βᵗ is near 1.
    m_hat = m / -(rates.t * math.log(beta1)).expm1()
    v_hat = v / -(rates.t * math.log(beta2)).expm1()
    return w - rates.learning_rate * m_hat / (v_hat.sqrt() + 1e-8), Memory(m, v)


def adamw(w: Tensor, g: Tensor, memory: Memory, rates: Rates) -> tuple[Tensor, Memory]:
    """Adam that shrinks the weights directly, out of reach of its own rescaling."""
    return adam(w * (1 - rates.learning_rate * rates.weight_decay), g, memory, rates)


RULES: dict[str, Rule] = {
    "sgd": sgd,
    "momentum": momentum,
    "nesterov": nesterov,
    "adagrad": adagrad,
    "rmsprop": rmsprop,
    "adam": adam,
    "adamw": adamw,
}


def clip(g: Tensor, limit: Tensor | float) -> Tensor:
    """Shorten the gradient to a length of at most `limit`, and keep its direction."""
    return g * (limit / (g.square().sum().sqrt() + 1e-6)).clamp(max=1)


def cosine(progress: Tensor) -> Tensor:
    return (1 + (math.pi * progress).cos()) / 2


def one_cycle(progress: Tensor) -> Tensor:
    """Rise from a 25th of the rate over the first 30% of the run, then fall to zero."""
    return torch.where(progress < 0.3, 1 - 0.96 * cosine(progress / 0.3), cosine((progress - 0.3) / 0.7))


SCHEDULES: dict[str, Callable[[Tensor], Tensor]] = {
    "constant": torch.ones_like,
    "step": lambda progress: 0.1 ** (3 * progress).floor(),
    "linear": lambda progress: 1 - progress,
    "cosine": cosine,
    "one-cycle": one_cycle,
}


def factors(schedule: str, steps: range, total: int) -> Tensor:
    """What the learning rate is multiplied by at each of these steps."""
    return SCHEDULES[schedule](torch.arange(steps.start, steps.stop, dtype=torch.float64) / total).float()


def factor(schedule: str, step: int, total: int) -> float:
    return float(factors(schedule, range(step, step + 1), total))
