"""Gradient descent on one vector θ under any loss, on the tape if it is small."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from neuroplay.kit import training
from neuroplay.kit.params import Params
from neuroplay.kit.tape import program
from neuroplay.kit.tape.program import Feed, Program
from neuroplay_models import optimizers


class FitParams(Params):
    # fmt: off
    learning_rate: float = training.learning_rate(0.01)
    batch_size: int = training.batch_size(128, most=512, drawn=True)
    optimizer: training.Optimizer = training.optimizer("adam")
    schedule: training.Schedule = training.schedule("cosine")
    clip: float = training.clip(1.0)
    engine: program.Engine = program.engine()
    # fmt: on


class Fit:
    def __init__(self, theta: Tensor) -> None:
        self.theta, self.m, self.v = theta, torch.zeros_like(theta), torch.zeros_like(theta)

    def bind(
        self,
        p: FitParams,
        loss: Callable[..., Tensor],
        key: Hashable,
        tables: Callable[[range], Tensor],
        *fixed: Tensor,
    ) -> None:
        """Descend `loss(θ, table, *fixed)`, where `key` names whatever else the loss reads.

        `tables` gives the tables of some steps, one under another; each has a line for each example of the batch.
        """

        def rows(steps: range) -> Tensor:
            rates = p.learning_rate * optimizers.factors(p.schedule, steps, p.steps)
            numbers = torch.arange(steps.start, steps.stop) + 1
            return torch.cat([rates[:, None], numbers[:, None], tables(steps).reshape(len(steps), -1)], dim=1)

        def update(row: Tensor, theta: Tensor, m: Tensor, v: Tensor, limit: Tensor, *others: Tensor) -> list[Tensor]:
            free = theta.detach().requires_grad_()
            (g,) = torch.autograd.grad(loss(free, row[2:].view(p.batch_size, -1), *others), free)
            g = optimizers.clip(g, limit) if p.clip else g
            rates = optimizers.Rates(row[0], row[1])
            theta, memory = optimizers.RULES[p.optimizer](theta, g, optimizers.Memory(m, v), rates)
            return [theta, *memory]

        whole = (loss.__qualname__, key, p.batch_size, p.optimizer, bool(p.clip)) if p.engine == "tape" else None
        self.step = Program(update, whole, [self.theta, self.m, self.v], [torch.tensor(float(p.clip)), *fixed])
        self.feed = Feed(rows, p.steps)

    def advance(self, steps: range) -> None:
        for rows in self.feed.pieces(steps):
            self.step.run(rows)

    def state(self, name: str) -> dict[str, Tensor]:
        return {f"{name}.theta": self.theta, f"{name}-memory.m": self.m, f"{name}-memory.v": self.v}
