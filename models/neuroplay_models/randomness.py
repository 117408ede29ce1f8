"""Random numbers that depend on (seed, stream, block) alone.

Nothing here depends on torch's global generator or remembers how far it has got, so a run draws the same
numbers wherever it is interrupted, and a change to one stream (dropout) leaves the others (data) alone.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

BLOCK = 16_384  # about how many numbers are drawn at a time; a draw per step would cost more than the step


def key(seed: int, stream: str, block: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{seed}/{stream}/{block}".encode(), digest_size=7).digest(), "little")


def generator(seed: int, stream: str, block: int = 0) -> torch.Generator:
    return torch.Generator().manual_seed(key(seed, stream, block))


@contextmanager
def seeded(seed: int, stream: str, block: int = 0) -> Iterator[None]:
    """Lend the global generator, which torch.nn's initialisers and dropout use, and put it back afterwards."""
    before = torch.get_rng_state()
    torch.default_generator.manual_seed(key(seed, stream, block))
    try:
        yield
    finally:
        torch.set_rng_state(before)


class Batches:
    """The examples 0..count-1, shuffled anew for each epoch, as one endless sequence.

    A batch runs on into the next epoch, so every batch is full and every example is used equally often.
    """

    def __init__(self, seed: int, count: int) -> None:
        self.seed, self.count = seed, count
        self.block = -1
        self.order = torch.empty(0)

    def take(self, start: int, size: int) -> Tensor:
        """The indices at `start` and after; all examples, once each, if `size` covers them."""
        if size >= self.count:
            return torch.arange(self.count)
        epochs = max(1, BLOCK // self.count)
        block, offset = divmod(start, epochs * self.count)
        if block != self.block:
            keys = torch.rand(epochs, self.count, generator=generator(self.seed, "order", block))
            self.block, self.order = block, keys.argsort(dim=1, stable=True).flatten()
        batch = self.order[offset : offset + size]
        missing = size - batch.shape[0]
        return torch.cat([batch, self.take(start + size - missing, missing)]) if missing else batch


class Noise:
    """Uniform noise in [0, 1) for each step."""

    def __init__(self, seed: int, stream: str) -> None:
        self.seed, self.stream = seed, stream
        self.key: tuple[int, ...] = ()
        self.values = torch.empty(0)

    def at(self, step: int, *shape: int) -> Tensor:
        steps = max(1, BLOCK // max(1, math.prod(shape)))
        block, offset = divmod(step, steps)
        if (block, *shape) != self.key:
            self.key = (block, *shape)
            self.values = torch.rand(steps, *shape, generator=generator(self.seed, self.stream, block))
        return self.values[offset]
