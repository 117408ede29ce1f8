"""Two models of a spiking neuron. Time is in ms, voltage in mV, current in µA/cm², conductance in mS/cm².

A state has one row for each variable, the voltage first, and one column for each neuron.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

DT = 0.025
REST = -65.0
SPIKE = -20.0  # a spike is counted when the voltage rises through this
E_SODIUM, E_POTASSIUM, E_LEAK, G_LEAK = 50.0, -77.0, -54.387, 0.3
THRESHOLD, PEAK, RESISTANCE = -50.0, 30.0, 3.0  # of the integrate-and-fire neuron; the resistance is in kΩ cm²


class Membrane(NamedTuple):
    sodium: Tensor  # the greatest conductances, for Hodgkin-Huxley
    potassium: Tensor
    time_constant: Tensor  # for integrate-and-fire
    refractory: Tensor


def relax(x: Tensor, target: Tensor, rate: Tensor) -> Tensor:
    """One step of dx/dt = rate (target - x). It is exact while both stay fixed, and so never overshoots."""
    return x + (x - target) * (-rate * DT).expm1()


def soft_ramp(x: Tensor) -> Tensor:
    """x / (1 - exp(-x)), kept clear of the 0/0 at x = 0."""
    size = x.abs().clamp(min=1e-6)
    return x.relu() + size * (-size).exp() / -(-size).expm1()


def gate_rates(v: Tensor) -> tuple[Tensor, Tensor]:
    """How fast the gates m, h and n open (α) and close (β) at a voltage (Hodgkin and Huxley, 1952)."""
    alpha = [soft_ramp((v + 40) / 10), 0.07 * (-(v + 65) / 20).exp(), 0.1 * soft_ramp((v + 55) / 10)]
    beta = [4 * (-(v + 65) / 18).exp(), ((v + 35) / 10).sigmoid(), 0.125 * (-(v + 65) / 80).exp()]
    return torch.stack(alpha), torch.stack(beta)  # each (3, neurons)


def conductances(gates: Tensor, membrane: Membrane) -> tuple[Tensor, Tensor]:
    m, h, n = gates
    return membrane.sodium * m * m * m * h, membrane.potassium * n * n * n * n


def hodgkin_huxley(state: Tensor, current: Tensor, membrane: Membrane) -> Tensor:
    """The gates and the voltage take turns, like a leapfrog, which makes the error of order DT²."""
    v, gates = state[0], state[1:]
    alpha, beta = gate_rates(v)
    gates = relax(gates, alpha / (alpha + beta), alpha + beta)
    sodium, potassium = conductances(gates, membrane)
    total = sodium + potassium + G_LEAK
    balance = (current + sodium * E_SODIUM + potassium * E_POTASSIUM + G_LEAK * E_LEAK) / total
    return torch.cat([relax(v, balance, total)[None], gates])  # the capacitance is 1 µF/cm²


def integrate_and_fire(state: Tensor, current: Tensor, membrane: Membrane) -> Tensor:
    """A leaky capacitor. At the threshold a spike is pasted in, and the voltage is held at rest for a while."""
    v, wait = state
    held = (wait > DT / 2).float()
    v = held * REST + (1 - held) * relax(v, REST + RESISTANCE * current, 1 / membrane.time_constant)
    fired = (v > THRESHOLD).float()
    return torch.stack([v + fired * (PEAK - v), (wait - DT).relu() + fired * membrane.refractory])


def with_settled_gates(v: Tensor) -> Tensor:
    alpha, beta = gate_rates(v)
    return torch.cat([v[None], alpha / (alpha + beta)])


def ready_to_fire(v: Tensor) -> Tensor:
    return torch.stack([v, torch.zeros_like(v)])


class Model(NamedTuple):
    start: Callable[[Tensor], Tensor]  # the state at these voltages
    step: Callable[[Tensor, Tensor, Membrane], Tensor]


MODELS = {
    "hodgkin-huxley": Model(with_settled_gates, hodgkin_huxley),
    "integrate-and-fire": Model(ready_to_fire, integrate_and_fire),
}


def spiked(before: Tensor, after: Tensor) -> Tensor:
    """1 where the voltage has just risen through the mark, else 0."""
    return (after > SPIKE).float() * (1 - (before > SPIKE).float())


def firing_rate(count: Tensor, span: Tensor, window: float) -> Tensor:
    """In Hz, from `count` spikes within `window` ms, of which the first and the last lie `span` ms apart.

    The mean interval is exact for a regular train. The cap keeps a short burst from passing for one.
    """
    return 1000 * torch.minimum((count - 1).relu() / span.clamp(min=DT), (count + 1) / window)


def closest_unit(activation: Callable[[Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """The values of the artificial neuron a φ(w (x - c)) that is nearest to y, among a grid of w and c."""
    slopes = torch.logspace(0, 2, 24)[:, None, None] / (x[-1] - x[0])
    centres = torch.linspace(float(x[0]), float(x[-1]), 80)[:, None]
    shapes = activation(slopes * (x - centres)).flatten(0, 1)  # (candidates, points)
    scaled = shapes * ((shapes @ y).relu() / shapes.square().sum(dim=1).clamp(min=1e-12))[:, None]
    return scaled[(scaled - y).square().sum(dim=1).argmin()]
