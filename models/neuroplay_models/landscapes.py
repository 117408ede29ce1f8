"""Losses of two weights, for optimisers to race on.

Each maps weights (..., 2) to the loss of every example, (..., examples). A formula counts as one example.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from neuroplay_models import mlp, optimizers, plane_data
from neuroplay_models.randomness import generator

Landscape = Callable[[Tensor], Tensor]

EXTENT = 3.0
BOTTOM = (1.6, -0.6)  # away from the origin, towards which weight decay pulls
WALL = 10.0  # the curvature across the ravine
EXAMPLES, HIDDEN = 128, 6


def ravine(w: Tensor, condition: float, angle: float) -> Tensor:
    """A quadratic that curves `condition` times more across its floor than along it. The floor falls at `angle`°."""
    x, y = (w - w.new_tensor(BOTTOM)).chunk(2, dim=-1)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    along, across = cos * x - sin * y, sin * x + cos * y
    return WALL / 2 * (along**2 / condition + across**2)


def banana(w: Tensor) -> Tensor:
    """Rosenbrock's curved valley, with gentler walls. Its minimum is at (2, 1)."""
    x, y = w.chunk(2, dim=-1)
    return 0.05 * (x - 2) ** 2 + 0.5 * (y + 2 - 0.75 * x**2) ** 2


def saddle(w: Tensor) -> Tensor:
    """A pass at the origin, between minima at (0, ±2)."""
    x, y = w.chunk(2, dim=-1)
    return 0.15 * x**2 + (y**2 - 4) ** 2 / 32


def basins(w: Tensor) -> Tensor:
    """A bowl with dents, each a local minimum."""
    d = w - w.new_tensor(BOTTOM)
    return (0.1 * d**2 + 0.3 * (1 - (3 * d).cos())).sum(dim=-1, keepdim=True)


class Slice(NamedTuple):
    """A plane through the weights of a trained network with one hidden layer, and its training set."""

    origin: Tensor  # (parameters,): the trained weights
    directions: Tensor  # (2, parameters)
    x: Tensor  # (examples, 2)
    sign: Tensor  # (examples,): the class, as ±1

    def losses(self, w: Tensor) -> Tensor:
        return cross_entropies(self.origin + w @ self.directions, self.x, self.sign)


def cross_entropies(theta: Tensor, x: Tensor, sign: Tensor) -> Tensor:
    """Many networks at once: θ is (..., parameters), each laid out as `mlp.unpack` reads it."""
    w1, b1, w2, b2 = theta.split([2 * HIDDEN, HIDDEN, HIDDEN, 1], dim=-1)
    h = (w1.unflatten(-1, (HIDDEN, 2)) @ x.T + b1[..., None]).tanh()  # (..., hidden, examples)
    return F.softplus(-sign * ((w2[..., None] * h).sum(dim=-2) + b2))


def gradient(landscape: Landscape, w: Tensor, shares: Tensor) -> Tensor:
    """At each w, the gradient of the mean loss over a batch, in which each example has the given share."""
    w = w.detach().requires_grad_()
    return torch.autograd.grad((landscape(w) * shares).sum(), w)[0]


def batch_shares(noise: Tensor, sizes: Tensor) -> Tensor:
    """Batches without repeats: the examples with the least noise (..., examples) have a share of 1 / size each."""
    return (noise.argsort(dim=-1).argsort(dim=-1) < sizes) / sizes


def network_slice(seed: int) -> Slice:
    """Train on two noisy moons. One direction is the way that training went, the other random and at right angles."""
    points, labels = plane_data.draw(plane_data.moons, EXAMPLES, 2, 0.3, generator(seed, "data"))
    x, sign = plane_data.features(points, ["x", "y"]), 2.0 * labels - 1
    first = theta = mlp.initialize([2, HIDDEN, 1], "xavier", generator(seed, "weights"))
    memory = optimizers.Memory(torch.zeros_like(theta), torch.zeros_like(theta))
    for t in torch.arange(1.0, 81):
        g = gradient(lambda theta: cross_entropies(theta, x, sign), theta, torch.tensor(1 / EXAMPLES))
        theta, memory = optimizers.adam(theta, g, memory, optimizers.Rates(0.08, t))
    along, across = theta - first, torch.randn(len(theta), generator=generator(seed, "direction"))
    across -= along * (across @ along) / (along @ along)
    directions = torch.stack([along, across * along.norm() / across.norm()]) / 1.5  # the first weights are at x = -1.5
    return Slice(theta, directions, x, sign)
