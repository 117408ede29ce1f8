"""A step function that runs many times over, on the tape or in eager PyTorch."""

import importlib
import logging
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroplay.kit.params import setting
from neuroplay.kit.tape.assembly import Tape, Unsupported
from neuroplay.kit.tape.recording import Function, record

Engine = Literal["auto", "tape", "eager"]
Rows = NDArray[np.float32]
MAX_MULTIPLICATIONS = 4_000_000  # parameters × batch size; above this, torch's matrix products win
MAX_KEPT_BYTES = 48 * 2**20
FEED_NUMBERS = 1 << 16
ONCE = np.zeros((1, 1), np.float32)

log = logging.getLogger(__name__)
tapes: OrderedDict[Hashable, Tape | None] = OrderedDict()  # shared by the runs of a worker, which take turns


def engine() -> Any:
    description = (
        "`tape` replays a recorded step in compiled code, and `eager` runs it in PyTorch. `auto` goes by size."
    )
    return setting("auto", "Engine", description, group="Hardware")


def choose(choice: Engine, multiplications: int) -> dict[str, Any]:
    """The engines round differently, so a run never changes between them."""
    small = multiplications <= MAX_MULTIPLICATIONS
    return {"engine": choice if choice != "auto" else "tape" if small else "eager"}


def machine() -> Any:
    return importlib.import_module("neuroplay.kit.tape.machine")


class Eager:
    """`function(row, *carried, *fixed)` gives the next `carried`, which `run` writes into the same tensors."""

    def __init__(
        self, function: Function, key: Hashable | None, carried: Sequence[Tensor], fixed: Sequence[Tensor]
    ) -> None:
        self.function, self.carried, self.fixed = function, carried, [tensor.contiguous() for tensor in fixed]

    def run(self, feed: Rows = ONCE, eagerly: bool = True) -> None:
        """One step for each row."""
        state = self.carried
        for row in torch.from_numpy(feed):
            state = self.function(row.clone(), *state, *self.fixed)  # a copy is aligned, wherever the row lay
        for tensor, new in zip(self.carried, state, strict=True):
            tensor.copy_(new)


class Program(Eager):
    """The same on the tape, or eagerly if there is no key.

    The function may read nothing else but `key`: whatever it branches on, or takes as a Python number.
    """

    def __init__(
        self, function: Function, key: Hashable | None, carried: Sequence[Tensor], fixed: Sequence[Tensor]
    ) -> None:
        super().__init__(function, key, carried, fixed)
        self.key = key and (function.__qualname__, key, *(tensor.shape for tensor in (*carried, *fixed)))
        self.arrays = [tensor.view(-1).numpy() for tensor in (*carried, *self.fixed)]

    def tape(self, row: Rows) -> Tape | None:
        key = self.key, len(row)
        if key not in tapes:
            try:
                tapes[key] = record(self.function, torch.from_numpy(row), self.carried, self.fixed)
            except Unsupported as reason:
                log.warning("%s runs eagerly, since the tape does not know %s.", self.function.__qualname__, reason)
                tapes[key] = None
            while (
                len(tapes) > 1 and sum(part.nbytes for tape in tapes.values() for part in tape or ()) > MAX_KEPT_BYTES
            ):
                tapes.popitem(last=False)
        tapes.move_to_end(key)
        return tapes[key]

    def run(self, feed: Rows = ONCE, eagerly: bool = False) -> None:
        if eagerly or not self.key or not (tape := self.tape(feed[0])):
            super().run(feed)
            return
        at = feed.shape[1]
        np.concatenate(self.arrays, out=tape.memory[at : at + sum(map(len, self.arrays))])
        machine().replay(*tape, feed)
        for array in self.arrays[: len(self.carried)]:
            array[:] = tape.memory[at : at + len(array)]
            at += len(array)


class Feed:
    """The rows of a program, made many steps at a time. `make` must give a step the same row in any range."""

    def __init__(self, make: Callable[[range], Tensor], last: int) -> None:
        self.make, self.last = make, last
        self.first, self.rows = 0, np.zeros((0, FEED_NUMBERS // 16), np.float32)

    def pieces(self, steps: range) -> Iterator[Rows]:
        step = steps.start
        while step < steps.stop:
            if not 0 <= step - self.first < len(self.rows):
                end = min(max(self.last, steps.stop), step + max(1, FEED_NUMBERS // self.rows.shape[1]))
                self.first, self.rows = step, self.make(range(step, end)).numpy()
            piece = self.rows[step - self.first : steps.stop - self.first]
            step += len(piece)
            yield piece
