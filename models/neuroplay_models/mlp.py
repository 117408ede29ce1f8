"""A multilayer perceptron. All its parameters live in one vector θ, so an update rule is a few ops."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]

ACTIVATIONS: dict[str, Function] = {
    "tanh": torch.tanh,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "linear": lambda z: z,
    "leaky-relu": lambda z: F.leaky_relu(z, 0.1),
    "gelu": F.gelu,
    "sine": torch.sin,
}

# The standard deviation of a layer's first weights, given its numbers of inputs and outputs.
INITIAL_SPREADS: dict[str, Callable[[int, int], float]] = {
    "zero": lambda fan_in, fan_out: 0.0,
    "small": lambda fan_in, fan_out: 0.01,
    "xavier": lambda fan_in, fan_out: math.sqrt(2 / (fan_in + fan_out)),
    "he": lambda fan_in, fan_out: math.sqrt(2 / fan_in),
}


class Layer(NamedTuple):
    weight: Tensor  # (outputs, inputs)
    bias: Tensor  # (outputs,)


def count_parameters(widths: Sequence[int]) -> int:
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(widths))


def unpack(theta: Tensor, widths: Sequence[int]) -> list[Layer]:
    """The layers, as views into θ. `widths` runs from the inputs to the outputs."""
    shapes = [(fan_out, fan_in) for fan_in, fan_out in pairwise(widths)]
    parts = theta.split_with_sizes([size for rows, columns in shapes for size in (rows * columns, rows)])
    return [Layer(parts[2 * i].view(shape), parts[2 * i + 1]) for i, shape in enumerate(shapes)]


def named(theta: Tensor, widths: Sequence[int], prefix: str = "layers") -> dict[str, Tensor]:
    """The same views, under the names that a ModuleList of nn.Linear would give them."""
    layers = enumerate(unpack(theta, widths))
    return {f"{prefix}.{i}.{name}": tensor for i, layer in layers for name, tensor in layer._asdict().items()}


def initialize(widths: Sequence[int], scheme: str, generator: torch.Generator) -> Tensor:
    """Normal weights and zero biases."""
    theta = torch.zeros(count_parameters(widths))
    for weight, _ in unpack(theta, widths):
        fan_out, fan_in = weight.shape
        weight += INITIAL_SPREADS[scheme](fan_in, fan_out) * torch.randn(weight.shape, generator=generator)
    return theta


def forward(layers: list[Layer], x: Tensor, activation: Function, masks: Sequence[Tensor] = ()) -> list[Tensor]:
    """The values of every layer, inputs first. The last is linear: logits, or a predicted number."""
    values = [x]  # each (batch, width)
    for i, (weight, bias) in enumerate(layers[:-1]):
        h = activation(F.linear(values[-1], weight, bias))
        values.append(h * masks[i] if masks else h)
    return [*values, F.linear(values[-1], *layers[-1])]


def dropout_masks(noise: Tensor, rate: Tensor | float, hidden: Sequence[int]) -> Sequence[Tensor]:
    """Silence each neuron with probability `rate`; scale the rest so that the mean stays the same."""
    return ((noise >= rate) * (1 / (1 - rate))).split_with_sizes(hidden, dim=1)  # noise: (batch, sum(hidden))


def penalty(layers: list[Layer], l1: Tensor | float, l2: Tensor | float) -> Tensor:
    """λ₁‖w‖₁ + ½λ₂‖w‖², over the weights but not the biases."""
    w = torch.cat([weight.flatten() for weight, _ in layers])
    return l1 * w.abs().sum() + l2 / 2 * w.square().sum()


def cross_entropy(z: Tensor, y: Tensor) -> Tensor:
    """The mean of -log p(true class). Two classes share one logit; more have one each."""
    if z.shape[1] == 1:
        return F.binary_cross_entropy_with_logits(z, y)
    return F.cross_entropy(z, y)  # y: (batch, classes), one-hot


def squared_error(z: Tensor, y: Tensor) -> Tensor:
    """Half the squared distance to the target, averaged over the batch."""
    return F.mse_loss(z, y, reduction="sum") / (2 * z.shape[0])


def class_squared_error(z: Tensor, y: Tensor) -> Tensor:
    """Squared error as a classifier's loss: tanh outputs against targets of ±1."""
    return squared_error(z.tanh(), 2 * y - 1)


def probabilities(z: Tensor, loss: str) -> Tensor:
    """One column for each class, summing to 1."""
    if loss == "mse":  # each output estimates its own class: p = (1 + tanh z) / 2 = sigmoid(2z)
        z = 2 * z if z.shape[1] == 1 else F.logsigmoid(2 * z)
    return torch.cat([-z, z], dim=1).sigmoid() if z.shape[1] == 1 else z.softmax(dim=1)


def correct(z: Tensor, y: Tensor) -> Tensor:
    """How many examples score their own class above every other."""
    if z.shape[1] == 1:
        return ((z > 0).float() * (2 * y - 1) + (1 - y)).sum()
    return ((z * y).sum(dim=1) > (z - 1e38 * y).amax(dim=1)).float().sum()
