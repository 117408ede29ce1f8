"""Pictures that several labs draw: grids, scatters and confusion matrices."""

from functools import cache

import torch
from torch import Tensor

from neuroplay.datasets.plane import Split
from neuroplay.kit.views.base import Array
from neuroplay.kit.views.grids import Heatmap
from neuroplay.kit.views.plane import Points

CLASS_NAMES = ["orange", "blue", "green", "pink", "yellow", "grey"]  # as the page's palette draws them


@cache
def pixels(side: int, extent: float) -> Tensor:
    """The centres of a square picture's pixels, (side², 2), top row first."""
    ticks = extent * ((2 * torch.arange(side) + 1) / side - 1)
    return torch.cartesian_prod(-ticks, ticks).flip(1)


@cache
def grid_lines(count: int, vertices: int, extent: float) -> Tensor:
    """`count` lines each way across the square, (2 count, vertices, 2)."""
    across, along = torch.linspace(-extent, extent, count), torch.linspace(-extent, extent, vertices)
    upright = torch.cartesian_prod(across, along).view(count, vertices, 2)
    return torch.cat([upright, upright.flip(2)])


def scatter(label: str, split: Split, held_out: bool = False) -> Points:
    return Points(label=label, xy=Array.exact(split.points), values=Array.exact(split.target), held_out=held_out)


def flatten(values: Tensor, like: Tensor) -> Tensor:
    """Values (count, width) on their two principal axes, turned to lie as nearly as they can like `like`.

    Principal axes flip and swap from frame to frame; the turn (orthogonal Procrustes) holds them still.
    """
    values = values.nan_to_num().double()
    values = torch.nn.functional.pad(values - values.mean(dim=0), (0, max(0, 2 - values.shape[1])))
    flat = values @ torch.linalg.eigh(values.T @ values).eigenvectors[:, -2:]
    u, _, vh = torch.linalg.svd(flat.T @ like.double())
    turned: Tensor = flat @ u @ vh
    return turned


def confusion(classes: list[str], actual: Tensor, answers: Tensor) -> Heatmap:
    n = len(classes)
    counts = (n * actual + answers).bincount(minlength=n * n).view(n, n).float()
    return Heatmap(
        description=f"{counts.trace():.0f} of {len(actual)} validation examples are on the diagonal, and so right.",
        rows=classes,
        columns=classes,
        axes=("actual", "predicted"),
        values=Array.exact(counts),
        shades=Array.shades((2 * torch.eye(n) - 1) * (counts / counts.sum(dim=1, keepdim=True)).sqrt()),
    )
