"""Toy tasks on strings of letters, for which one can tell what attention ought to do."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

ALPHABET = "abcdefghijklmnopqrstuvwxyz→"
LETTERS = ARROW = 26


def rotated(letters: Tensor, turns: Tensor) -> Tensor:
    """Each row from another starting place, as if it were written round a ring."""
    n = letters.shape[1]
    return letters.gather(1, (torch.arange(n) + turns) % n)


class Task(NamedTuple):
    answer: Callable[[Tensor, Tensor], Tensor]  # from the letters (count, n) and a random number for each row
    hint: int = 0  # so many letters of the answer cannot be known, and are given
    distinct: bool = False  # no letter comes twice in a question

    def pose(self, letters: Tensor, turns: Tensor) -> Tensor:
        """Question, arrow and answer: (count, 2 n + 1)."""
        return torch.cat([F.pad(letters, (0, 1), value=ARROW), self.answer(letters, turns)], dim=1)

    def draw(self, count: int, n: int, generator: torch.Generator) -> Tensor:
        if self.distinct:
            letters = torch.rand(count, LETTERS, generator=generator).argsort(dim=1)[:, :n]
        else:
            letters = torch.randint(LETTERS, (count, n), generator=generator)
        return self.pose(letters, torch.randint(n, (count, 1), generator=generator))


TASKS = {
    "copy": Task(lambda letters, turns: letters),
    "reverse": Task(lambda letters, turns: letters.flip(1)),
    "sort": Task(lambda letters, turns: letters.sort(dim=1).values),
    "induction": Task(rotated, hint=1, distinct=True),  # positions are no help: it has to look its letter up
}
