"""Many models at once: one for each training set and each size. Their spread shows what one model cannot."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


def curve(x: Tensor) -> Tensor:
    """The truth behind the noisy points, on [-1, 1]."""
    return torch.sin(5 * x)


def noisy_curve(x: Tensor, noise: float, generator: torch.Generator) -> Tensor:
    return curve(x) + noise * torch.randn(x.shape, generator=generator)


def ladder(top: int, rungs: int) -> list[int]:
    """Whole numbers from 1 to `top`, about evenly spaced on a log scale."""
    return sorted({round(top ** (i / (rungs - 1))) for i in range(rungs)})


class Parts(NamedTuple):
    bias: Tensor  # squared
    variance: Tensor


def decompose(predictions: Tensor, truth: Tensor) -> Parts:
    """The two add up to the mean squared distance from the truth (Geman et al., 1992).

    predictions: (fits, points, sizes, outputs). truth: (points, outputs). Each part: (sizes,).
    """
    mean = predictions.mean(dim=0)
    bias = (mean - truth[:, None]).square().sum(dim=-1).mean(dim=0)
    variance = (predictions - mean).square().sum(dim=-1).mean(dim=(0, 1))
    return Parts(bias, variance)


def squared_errors(predictions: Tensor, y: Tensor) -> Tensor:
    """(fits, points, sizes), from predictions (fits, points, sizes, outputs) and y ([fits,] points, outputs)."""
    return (predictions - y.unsqueeze(-2)).square().sum(dim=-1)


def cross_entropies(logits: Tensor, y: Tensor) -> Tensor:
    return -(logits.log_softmax(dim=-1) * y.unsqueeze(-2)).sum(dim=-1)


def folds(points: int, k: int) -> Tensor:
    """(k, points): 1 where a fold holds a point out. Every point is held out exactly once."""
    return F.one_hot(torch.arange(points) % k, k).T.float()


def average(errors: Tensor, chosen: Tensor) -> Tensor:
    """Each fit's mean over its chosen points: (fits, sizes), from (fits, points, sizes) and (fits, points)."""
    return (errors * chosen[:, :, None]).sum(dim=1) / chosen.sum(dim=1, keepdim=True)


def nudge(x: Tensor, share: Tensor) -> Tensor:
    """Move each point along [-1, 1] and keep its y. This teaches that nearby points are alike."""
    return x + 2 * share


def rotate(x: Tensor, share: Tensor) -> Tensor:
    """Shift each signal round in a circle, which leaves its digit as it was."""
    length = x.shape[-1]
    return x.gather(-1, (torch.arange(length) + (length * share).round().long()) % length)


class Networks:
    """Networks with one hidden layer, one of each width for each fit. They share no weight, only a tensor.

    θ is (fits, units, inputs + 1 + outputs): for each unit its weights in, its bias and its weights out.
    Each network also owns one unit that is always 1, whose weights out are the biases of its outputs.
    """

    def __init__(
        self, widths: Sequence[int], inputs: int, outputs: int, activation: Callable[[Tensor], Tensor]
    ) -> None:
        self.inputs, self.outputs, self.activation = inputs, outputs, activation
        self.rows = [width + 1 for width in widths]
        self.owner = torch.arange(len(widths)).repeat_interleave(torch.tensor(self.rows))  # (units,)
        self.hidden = torch.cat([torch.arange(rows) > 0 for rows in self.rows]).float()  # 0 for the constant units
        self.constant = (self.hidden == 0).nonzero()[:, 0]
        self.belongs = F.one_hot(self.owner).float()[:, :, None]  # (units, widths, 1)
        self.width = torch.tensor(widths)[self.owner]

    def initialize(self, fits: int, slope: float, generator: torch.Generator) -> Tensor:
        theta = torch.randn(fits, len(self.owner), self.inputs + 1 + self.outputs, generator=generator)
        weight = theta[..., : self.inputs].mul_(slope / math.sqrt(self.inputs))
        centres = 2 * torch.rand(weight.shape, generator=generator) - 1
        theta[..., self.inputs] = -(weight * centres).sum(dim=2)  # each unit bends somewhere among the data
        theta[..., self.inputs + 1 :] *= 0.5 / self.width[:, None].sqrt()
        return theta * self.hidden[:, None]

    def forward(self, theta: Tensor, x: Tensor, masks: Tensor | float = 1.0) -> Tensor:
        """(fits, points, widths, outputs), from x (fits, points, inputs). `masks` (fits, units) is for dropout."""
        weight, bias, out = theta.split_with_sizes([self.inputs, 1, self.outputs], dim=2)
        h = self.activation(torch.baddbmm(bias.mT, x, weight.mT))  # (fits, points, units)
        z = h @ ((out * (masks * self.hidden)[..., None])[:, :, None] * self.belongs).flatten(2)
        return torch.unflatten(z, 2, (-1, self.outputs)) + out.index_select(1, self.constant)[:, None]


def random_waves(count: int, generator: torch.Generator) -> Tensor:
    """A frequency and a phase for each feature: (2, count).

    They come in pairs, a quarter turn apart, and each pair draws its frequency from the next band up.
    """
    pair, second = torch.arange(count) // 2, torch.arange(count) % 2
    within, phase = torch.rand(count, 2, generator=generator).double()[pair].T
    return torch.stack([2.6 * (pair + 0.25 + within / 2), math.tau * (phase + second / 4)])


def wave_features(x: Tensor, waves: Tensor) -> Tensor:
    """(..., points, features), from x (..., points, 1). Fast waves are faint, so short weights mean a tame fit."""
    frequency, phase = waves
    return torch.cos(x * frequency + phase).div(1 + frequency / math.pi)


def least_squares(features: Tensor, y: Tensor, ridge: float) -> Tensor:
    """The w that minimises ‖Φw - y‖² + λ‖w‖². As λ → 0 it is the shortest of the best fits."""
    gram = features @ features.mT + ridge * torch.eye(features.shape[-2], dtype=features.dtype)
    return torch.matmul(features.mT, torch.linalg.solve(gram, y))
