"""A normalising flow of coupling layers in the plane (Dinh, Sohl-Dickstein and Bengio, 2017)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from neuroplay_models import mlp


class Coupling(NamedTuple):
    """Moves one coordinate, by amounts that depend on the other alone. So it can be undone, whatever the network is."""

    layers: list[mlp.Layer]  # from one number to two
    moved: int  # 0 for x, 1 for y
    limit: float  # of the log scale; at 0 the layer only shifts, and keeps every area as it is

    def amounts(self, kept: Tensor) -> tuple[Tensor, Tensor]:
        log_scale, shift = mlp.forward(self.layers, kept, torch.tanh)[-1].chunk(2, dim=1)
        return self.limit * log_scale.tanh(), shift

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Towards the noise. The Jacobian is triangular, so its log determinant is just the log scale."""
        columns = list(x.chunk(2, dim=1))
        log_scale, shift = self.amounts(columns[1 - self.moved])
        columns[self.moved] = (columns[self.moved] + shift) * log_scale.exp()
        return torch.cat(columns, dim=1), log_scale

    def inverse(self, z: Tensor) -> Tensor:
        columns = list(z.chunk(2, dim=1))
        log_scale, shift = self.amounts(columns[1 - self.moved])
        columns[self.moved] = columns[self.moved] / log_scale.exp() - shift
        return torch.cat(columns, dim=1)


def normal_log_density(z: Tensor) -> Tensor:
    return -0.5 * z.square().sum(dim=1, keepdim=True) - math.log(math.tau)


def normalise(couplings: list[Coupling], x: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """The points before and after each layer, (batch, 2), and each layer's log determinant, (batch, 1)."""
    states, log_determinants = [x], []
    for coupling in couplings:
        x, log_determinant = coupling.forward(x)
        states.append(x)
        log_determinants.append(log_determinant)
    return states, log_determinants


def log_density(couplings: list[Coupling], x: Tensor) -> Tensor:
    """The change of variables: exact, and not a bound."""
    states, log_determinants = normalise(couplings, x)
    return sum(log_determinants, normal_log_density(states[-1]))


def generate(couplings: list[Coupling], z: Tensor) -> list[Tensor]:
    """The points on their way from noise to samples."""
    states = [z]
    for coupling in reversed(couplings):
        states.append(coupling.inverse(states[-1]))
    return states
