"""Hopfield networks. Patterns are rows of ±1, (count, neurons); states are rows too, one for each trial."""

import torch
from torch import Tensor


def hebb(patterns: Tensor) -> Tensor:
    """Neurons that agree in the patterns attract each other."""
    return (patterns.T @ patterns / patterns.shape[1]).fill_diagonal_(0)


def storkey(patterns: Tensor) -> Tensor:
    """Hebb's rule, one pattern at a time, less what the weights so far already predict."""
    n = patterns.shape[1]
    w = patterns.new_zeros(n, n)
    for x in patterns:
        h = w @ x  # the rule's h_ij is h_i - w_ij x_j; multiplied out, those corrections add up to 2 w_ij
        w = w.addmm_(torch.stack([x, -h], dim=1), torch.stack([x - h, x]), beta=1 + 2 / n, alpha=1 / n)
        w.fill_diagonal_(0)
    return w


def pseudo_inverse(patterns: Tensor) -> Tensor:
    """Project onto the span of the patterns, however alike they are."""
    w: Tensor = patterns.T @ torch.linalg.pinv(patterns @ patterns.T, hermitian=True) @ patterns
    return ((w + w.T) / 2).fill_diagonal_(0)


RULES = {"hebb": hebb, "storkey": storkey, "pseudo-inverse": pseudo_inverse}


def decide(field: Tensor, old: Tensor) -> Tensor:
    """The sign of the field. A neuron with no field stays as it is."""
    return (field + 1e-9 * old).sign()


def update_in_turn(w: Tensor, s: Tensor, neurons: list[int]) -> None:
    """Asynchronous recall: each neuron sees what those before it did, so the energy cannot rise."""
    for i in neurons:
        s[:, i] = decide(s @ w[i], s[:, i])


def update_together(w: Tensor, s: Tensor) -> Tensor:
    """Synchronous recall, which may end in a cycle of two states."""
    return decide(s @ w, s)


def energy(w: Tensor, s: Tensor) -> Tensor:
    return -((s @ w) * s).sum(dim=1) / 2


def overlaps(patterns: Tensor, s: Tensor) -> Tensor:
    """(trials, patterns): 1 for a pattern itself, -1 for its negative, about 0 for anything unrelated."""
    return s @ patterns.T / patterns.shape[1]


def attention(patterns: Tensor, s: Tensor, beta: float) -> Tensor:
    return (beta * overlaps(patterns, s)).softmax(dim=1)


def modern_update(patterns: Tensor, s: Tensor, beta: float) -> Tensor:
    """The continuous network: the state becomes a mean of the patterns, weighted by attention."""
    return attention(patterns, s, beta) @ patterns


def modern_energy(patterns: Tensor, s: Tensor, beta: float) -> Tensor:
    return s.square().sum(dim=1) / 2 - patterns.shape[1] * (beta * overlaps(patterns, s)).logsumexp(dim=1) / beta


def glyphs(side: int) -> dict[str, Tensor]:
    """Simple figures with about as many pixels on as off, and little in common, as (side, side) masks."""
    y, x = torch.meshgrid(*[torch.linspace(-1, 1, side)] * 2, indexing="ij")
    r, turn = x.hypot(y), torch.atan2(y, x)
    eyes, mouth = (x.abs() - 0.33).hypot(y + 0.27) < 0.19, (r > 0.38) & (r < 0.62) & (y > 0.2)
    return {
        "face": (r < 0.92) & ~eyes & ~mouth,
        "cross": (x.abs() - y.abs()).abs() < 0.33,
        "arrow": ((y < 0.05) & (x.abs() < y + 1.05)) | ((y > 0) & (x.abs() < 0.33)),
        "chequers": ((x * 1.99).floor() + (y * 1.99).floor()) % 2 == 0,
        "waves": (7 * y + 1.6 * (5 * x).sin()).sin() > 0,
        "spiral": (turn + 11 * r).sin() > 0,
        "bars": (8 * x).cos() > 0,
        "target": (10 * r).cos() > 0,
        "star": r < 0.72 - 0.3 * (5 * turn).sin(),
        "slopes": (6 * (x + y)).sin() > 0,
        "heart": x.square() + (0.28 - y * 1.1 - 0.62 * x.abs().sqrt()).square() < 0.7,
        "fan": (4 * turn).sin() > 0,
    }
