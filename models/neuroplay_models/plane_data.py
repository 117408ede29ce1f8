"""Toy problems in the square [-6, 6]², and the input features made from a point's coordinates.

A generator takes a count, the number of classes and a random generator, and returns clean points
(count, 2) with their labels, or with the heights of a surface in [-1, 1]. `draw` adds the noise.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Generator, Tensor

EXTENT = 6.0

UNIT = 3.0  # about the spread of a coordinate; inputs much larger than 1 would saturate the first layer

FEATURES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "x": lambda x, y: x / UNIT,
    "y": lambda x, y: y / UNIT,
    "x2": lambda x, y: x * x / UNIT**2,
    "y2": lambda x, y: y * y / UNIT**2,
    "xy": lambda x, y: x * y / UNIT**2,
    "sin-x": lambda x, y: x.sin(),
    "sin-y": lambda x, y: y.sin(),
}


def features(points: Tensor, names: Sequence[str]) -> Tensor:
    return torch.stack([FEATURES[name](*points.T) for name in names], dim=1)


def uniform(count: int, low: float, high: float, g: Generator) -> Tensor:
    return low + (high - low) * torch.rand(count, generator=g)


def square(count: int, half: float, g: Generator) -> Tensor:
    return uniform(2 * count, -half, half, g).view(count, 2)


def polar(radius: Tensor | float, angle: Tensor) -> Tensor:
    return torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1)


def circle(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """A disc inside a ring."""
    label = torch.arange(count) % 2
    share = uniform(count, 0, 1, g)
    radius = torch.where(label == 1, 2.5 * share.sqrt(), 3.5 + 1.5 * share)
    return polar(radius, uniform(count, 0, math.tau, g)), label


def xor(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """Opposite quadrants agree."""
    points = square(count, 5, g)
    return points + 0.3 * points.sign(), (points.prod(dim=1) > 0).long()


def blobs(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """One Gaussian cloud for each class."""
    label = torch.arange(count) % classes
    centres = polar(3.4, math.tau * (label / classes + 5 / 8))
    return centres + min(1.0, 3.2 / classes) * torch.randn(count, 2, generator=g), label


def spiral(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """One arm for each class. Two arms make 1.75 turns; more make fewer, and so stay as far apart."""
    label = torch.arange(count) % classes
    along = ((torch.arange(count) + uniform(count, 1, 2, g)) / (count + 1)) ** 0.6  # about evenly along the arm
    return polar(5.3 * along, math.tau * (3.5 * along + label) / classes), label


def moons(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """Two half circles that reach into each other."""
    label = torch.arange(count) % 2
    arc = polar(uniform(count, 2.9, 3.7, g), uniform(count, 0, math.pi, g)) - torch.tensor([1.65, 0.8])
    return arc * (1 - 2 * label[:, None]), label


def checkerboard(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """Four cells by four, with a gap between them."""
    cell = torch.randint(4, (count, 2), generator=g)
    return 2.8 * (cell - 1.5) + square(count, 1.1, g), cell.sum(dim=1) % 2


def rings(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """One ring for each class, around one centre."""
    label = torch.arange(count) % classes
    radius = 5.5 * (label + uniform(count, 0.45, 1, g)) / classes
    return polar(radius, uniform(count, 0, math.tau, g)), label


def plane(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """A slope."""
    points = square(count, 5.7, g)
    return points, points.mean(dim=1) / 5.7


def bumps(count: int, classes: int, g: Generator) -> tuple[Tensor, Tensor]:
    """Three hills and three hollows."""
    points = square(count, 5.7, g)
    centres = torch.cartesian_prod(torch.tensor([-3.8, 0, 3.8]), torch.tensor([-2.6, 2.6]))
    signs = torch.tensor([-1.0, 1, 1, -1, -1, 1])
    return points, torch.exp(-(points[:, None] - centres).square().sum(dim=2) / 3) @ signs


MODE_SPREAD = 0.15  # the standard deviation of each cloud of a mixture
MIXTURES = {
    "ring": polar(4.2, math.tau * torch.arange(8) / 8),
    "grid": torch.cartesian_prod(*[torch.linspace(-4.4, 4.4, 5)] * 2),
    "pair": torch.tensor([[-2.5, 1.5], [2.5, -1.5]]),
}


def mixture(centres: Tensor, count: int, g: Generator) -> Tensor:
    """Equally many points around each centre."""
    return centres[torch.arange(count) % len(centres)] + MODE_SPREAD * torch.randn(count, 2, generator=g)


Source = Callable[[int, int, Generator], tuple[Tensor, Tensor]]


def draw(source: Source, count: int, classes: int, noise: float, g: Generator) -> tuple[Tensor, Tensor]:
    """Points in random order, each moved after it was labelled: by a deviation of 1.5 at noise 0.5."""
    points, target = source(count, classes, g)
    order = torch.randperm(count, generator=g)
    moved = points[order] + 3 * noise * torch.randn(count, 2, generator=g)
    return moved.clamp(-EXTENT, EXTENT), target[order]
