"""Datasets in the plane: generated points, painted points, and their splits."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from neuroplay_models import plane_data
from neuroplay_models.randomness import generator

TEST_COUNT = 2000
REGRESSION = 0  # the number of classes of a set whose target is a number


class Kind(NamedTuple):
    source: plane_data.Source | None  # None: only what the user paints
    classes: int | None  # None: the user chooses


KINDS = {
    "circle": Kind(plane_data.circle, 2),
    "xor": Kind(plane_data.xor, 2),
    "gauss": Kind(plane_data.blobs, 2),
    "spiral": Kind(plane_data.spiral, 2),
    "moons": Kind(plane_data.moons, 2),
    "checkerboard": Kind(plane_data.checkerboard, 2),
    "plane": Kind(plane_data.plane, REGRESSION),
    "bumps": Kind(plane_data.bumps, REGRESSION),
    "blobs": Kind(plane_data.blobs, None),
    "rings": Kind(plane_data.rings, None),
    "pinwheel": Kind(plane_data.spiral, None),
    "painted": Kind(None, None),
}


class Split(NamedTuple):
    points: Tensor  # (count, 2)
    target: Tensor  # (count,): labels, or numbers in [-1, 1]

    def take(self, index: Tensor | slice) -> "Split":
        return Split(self.points[index], self.target[index])


def generate(dataset: str, count: int, classes: int, noise: float, seed: int, stream: str) -> Split:
    source = KINDS[dataset].source
    if source is None:
        return painted([], classes)
    return Split(*plane_data.draw(source, count, classes, noise, generator(seed, stream)))


def painted(points: Sequence[tuple[float, float, int]], classes: int) -> Split:
    """On a surface, the labels 0 and 1 stand for the heights -1 and 1."""
    table = torch.tensor(points, dtype=torch.float32).view(-1, 3)
    label = table[:, 2]
    return Split(table[:, :2], 2 * label - 1 if classes == REGRESSION else label.long())


def divide(generated: Split, own: Split, train_share: float) -> tuple[Split, Split]:
    """The training and validation splits.

    Points painted onto a generated set all train. Where there are no others, every fifth is held out.
    """
    if not len(generated.target):
        held_out = torch.arange(len(own.target)) % 5 == 4
        return own.take(~held_out), own.take(held_out)
    cut = round(train_share * len(generated.target))
    train = Split(*(torch.cat(parts) for parts in zip(generated.take(slice(cut)), own, strict=True)))
    return train, generated.take(slice(cut, None))
