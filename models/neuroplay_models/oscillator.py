"""A mass on a spring with friction, u'' + 2ζω u' + ω² u = 0, let go from rest at u = 1."""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def exact(t: Tensor, omega: float, zeta: float) -> Tensor:
    """The solution, whether it swings (ζ < 1) or creeps back."""
    t, decay, rate = t.double(), zeta * omega, omega * math.sqrt(abs(1 - zeta**2))
    if zeta == 1:
        u = (1 + decay * t) * (-decay * t).exp()
    elif zeta < 1:
        u = ((rate * t).cos() + decay / rate * (rate * t).sin()) * (-decay * t).exp()
    else:
        u = ((rate * t).cosh() + decay / rate * (rate * t).sinh()) * (-decay * t).exp()
    return u.float()


def derivatives(network: Callable[[Tensor], Tensor], t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """u, u' and u'' at the times t, (batch, 1). Backpropagation to the input gives them exactly."""
    t = t.detach().requires_grad_()
    u = network(t)
    (speed,) = torch.autograd.grad(u.sum(), t, create_graph=True)
    (acceleration,) = torch.autograd.grad(speed.sum(), t, create_graph=True)
    return u, speed, acceleration


def residual(u: Tensor, speed: Tensor, acceleration: Tensor, omega: Tensor, zeta: Tensor) -> Tensor:
    """What is left of the equation, over ω² so that it has the size of u."""
    return acceleration / (omega * omega) + 2 * zeta * speed / omega + u
