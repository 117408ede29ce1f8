"""Functions of one number on [-1, 1], and how a network builds them from parts."""

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from neuroplay_models.mlp import Layer

Target = Callable[[Tensor, int], Tensor]  # of x and a number of repeats


def sawtooth(x: Tensor, teeth: int) -> Tensor:
    """Between -1 and 1, in 2 × `teeth` straight pieces."""
    return 1 - 4 * (teeth * (x + 1) / 2 % 1 - 0.5).abs()


TARGETS: dict[str, Target] = {
    "hills": lambda x, _: 0.6 * torch.sin(4 * x + 0.4) + 0.4 * torch.cos(8 * x),
    "wave": lambda x, repeats: torch.sin(math.pi * repeats * x),
    "step": lambda x, _: 0.8 * x.sign(),
    "sawtooth": sawtooth,
    "blank": lambda x, _: torch.zeros_like(x),
}


def overdrawn(function: Callable[[Tensor], Tensor], heights: Sequence[float | None], x: Tensor) -> Tensor:
    """A function with a drawing over it. `heights` stand at evenly spaced knots; None leaves the function as it is."""
    if len(heights) < 2:
        return function(x)
    drawn = torch.tensor([math.nan if height is None else height for height in heights])
    knots = torch.where(drawn.isnan(), function(torch.linspace(-1, 1, len(drawn))), drawn)
    place = (x + 1) / 2 * (len(drawn) - 1)
    left = place.long().clamp(0, len(drawn) - 2)
    untouched = drawn[left].isnan() & drawn[left + 1].isnan()
    return torch.where(untouched, function(x), knots[left].lerp(knots[left + 1], place - left))


def absolute_error(z: Tensor, y: Tensor) -> Tensor:
    """Its best constant is the median, where that of the squared error is the mean."""
    return (z - y).abs().mean()


def spread(first: Layer, slope: float) -> None:
    """Give each unit of the first layer its own stretch of the axis. With zero biases, all would bend at x = 0."""
    count = len(first.bias)
    first.weight.fill_(slope)
    first.bias.copy_(-slope * (2 * torch.arange(count) / count - 1))


def fold(layers: list[Layer]) -> None:
    """Wire ReLU layers by hand so that each doubles the teeth of a sawtooth (Telgarsky, 2015).

    Two units make the tent t(x) = 2 relu(x + 1) - 4 relu(x) - 1, which lays [-1, 1] over itself twice.
    """
    for i, (weight, bias) in enumerate(layers):
        weight[:2] = 0
        if i == 0:
            weight[:2], bias[:2] = 1, torch.tensor([1.0, 0.0])
        else:  # the tent of the layer before, plus 1 and plus 0; the output takes it as it is
            weight[:2, :2] = torch.tensor([2.0, -4.0])
            bias[:2] = torch.tensor([0.0, -1.0] if i < len(layers) - 1 else [-1.0])


def most_pieces(hidden: Sequence[int]) -> int:
    """A ReLU can bend each straight piece of its input once, so a layer of w multiplies the pieces by w + 1 at most."""
    return math.prod(width + 1 for width in hidden)


def parts(h: Tensor, output: Layer) -> tuple[Tensor, Tensor]:
    """The output as its value at the left end, plus what each last hidden unit has added since: (points, units).

    The units are put in the order in which they bend, from left to right.
    """
    bends = h.diff(n=2, dim=0).abs()
    where = torch.arange(len(bends)).to(h) @ bends / bends.sum(dim=0).clamp(min=1e-3)
    return F.linear(h[0], *output), ((h - h[0]) * output.weight)[:, where.argsort(stable=True)]
