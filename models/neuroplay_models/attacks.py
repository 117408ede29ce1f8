"""Adversarial attacks and defences. Images are (batch, channel, height, width), in [0, 1]."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Model = Callable[[Tensor], Tensor]
Objective = Callable[[Tensor], Tensor]  # from images to the number that the attack raises


def mistaken(model: Model, y: Tensor) -> Objective:
    """Any wrong answer will do."""
    return lambda x: F.cross_entropy(model(x), y, reduction="sum")


def targeted(model: Model, wanted: Tensor) -> Objective:
    return lambda x: -F.cross_entropy(model(x), wanted, reduction="sum")


def lengths(delta: Tensor) -> Tensor:
    return delta.square().sum(dim=(1, 2, 3), keepdim=True).sqrt().clamp(min=1e-12)


def steepest(gradient: Tensor, norm: str) -> Tensor:
    """The step of size 1 in this norm that gains the most."""
    return gradient.sign() if norm == "linf" else gradient / lengths(gradient)


def project(x: Tensor, delta: Tensor, epsilon: float, norm: str) -> Tensor:
    """x + δ, pulled back to within ε of x and to valid pixels."""
    delta = delta.clamp(-epsilon, epsilon) if norm == "linf" else delta * (epsilon / lengths(delta)).clamp(max=1)
    return (x + delta).clamp(0, 1)


def gradient_of(objective: Objective, x: Tensor) -> Tensor:
    x = x.detach().requires_grad_()
    return torch.autograd.grad(objective(x), x)[0]


def fgsm(objective: Objective, x: Tensor, epsilon: float, norm: str = "linf") -> Tensor:
    """Spend the whole budget on one step along the gradient."""
    return (x + epsilon * steepest(gradient_of(objective, x), norm)).clamp(0, 1)


def pgd(
    objective: Objective, x: Tensor, epsilon: float, steps: int, size: float, norm: str = "linf", random: bool = True
) -> Tensor:
    """Take `steps` steps of `size` times ε, projecting back after each."""
    start = 2 * torch.rand_like(x) - 1 if norm == "linf" else steepest(torch.randn_like(x), norm)
    attacked = project(x, epsilon * start, epsilon, norm) if random else x
    for _ in range(steps):
        moved = attacked + size * epsilon * steepest(gradient_of(objective, attacked), norm)
        attacked = project(x, moved - x, epsilon, norm)
    return attacked


def noise(x: Tensor, epsilon: float, norm: str = "linf") -> Tensor:
    """The control: a change as large as an attack's, in a random direction."""
    return (x + epsilon * steepest(torch.randn_like(x), norm)).clamp(0, 1)


def drift(clean_logits: Tensor, attacked_logits: Tensor) -> Tensor:
    """KL(p(clean) ‖ p(attacked)), averaged over the batch. TRADES attacks this, and then penalises it."""
    p, q = clean_logits.log_softmax(dim=1), attacked_logits.log_softmax(dim=1)
    return F.kl_div(q, p, reduction="batchmean", log_target=True)
