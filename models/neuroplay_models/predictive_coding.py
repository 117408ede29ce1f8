"""Predictive coding (Whittington and Bogacz, 2017): activities settle, and then each weight learns from its two ends.

Nothing here uses autograd. Every quantity that a unit needs is held by a unit next to it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from neuroplay_models import mlp

# The slope of each activation, given its own output.
SLOPES: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": lambda h: 1 - h * h,
    "relu": torch.sign,
    "sigmoid": lambda h: h * (1 - h),
}


class Rule(NamedTuple):
    activation: str
    iterations: int
    rate: float  # γ, the size of a step of the activities
    clamp: float  # β, the weight of the output's error in the energy
    fixed: bool  # predictions and slopes keep the values of the forward pass


class Moment(NamedTuple):
    """For each layer of weights, all (batch, width)."""

    inputs: list[Tensor]  # what it is given: the picture, then φ(x) of the hidden layer below
    predictions: list[Tensor]  # μ
    errors: list[Tensor]  # ε = x - μ; at the output, β(y - μ)


def settle(layers: list[mlp.Layer], picture: Tensor, y: Tensor, rule: Rule) -> Iterator[Moment]:
    """Every moment, from the forward pass on. With the ends held, all hidden activities x descend the energy."""
    phi, slope = mlp.ACTIVATIONS[rule.activation], SLOPES[rule.activation]
    h, mu = [picture], [F.linear(picture, *layers[0])]
    for layer in layers[1:]:
        h.append(phi(mu[-1]))
        mu.append(F.linear(h[-1], *layer))
    x = mu[:-1]  # every hidden activity starts as predicted, so at first only the output is in error
    for _ in range(rule.iterations + 1):
        errors = [*(x[i] - mu[i] for i in range(len(x))), rule.clamp * (y - mu[-1])]
        yield Moment(h, mu, errors)
        pulls = [slope(h[i + 1]) * (errors[i + 1] @ layers[i + 1].weight) for i in range(len(x))]
        x = [x[i].add(pulls[i] - errors[i], alpha=rule.rate) for i in range(len(x))]
        if not rule.fixed:
            h = [picture, *map(phi, x)]
            mu = [mu[0], *(F.linear(h[i], *layers[i]) for i in range(1, len(layers)))]


def local_gradient(moment: Moment, clamp: float) -> Tensor:
    """∂F/∂θ / β, averaged over the batch: for each weight, the error above it times the activity below it."""
    pairs = zip(moment.errors, moment.inputs, strict=True)
    parts = [part for error, below in pairs for part in ((error.T @ below).flatten(), error.sum(dim=0))]
    return torch.cat(parts) / (-clamp * len(moment.errors[0]))


def energies(moment: Moment, clamp: float) -> Tensor:
    """Each layer's part of F = ½ Σ ‖ε‖² + ½ β ‖y - μ‖², averaged over the batch."""
    halves = [error.square().sum(dim=1).mean() / 2 for error in moment.errors]
    return torch.stack([*halves[:-1], halves[-1] / clamp])
