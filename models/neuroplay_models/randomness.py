"""Random numbers that depend on (seed, stream, block) alone.

Nothing here depends on torch's global generator or remembers how far it has got, so a run draws the same
numbers wherever it is interrupted, and a change to one stream (dropout) leaves the others (data) alone.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

import torch
from torch import Tensor

BLOCK = 16_384  # about how many numbers are drawn at a time; a draw per step would cost more than the step


def key(seed: int, stream: str, block: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{seed}/{stream}/{block}".encode(), digest_size=7).digest(), "little")


def generator(seed: int, stream: str, block: int = 0) -> torch.Generator:
    return torch.Generator().manual_seed(key(seed, stream, block))


@contextmanager
def seeded(seed: int, stream: str, block: int = 0, device: str = "cpu") -> Iterator[None]:
    """Lend the global generator, which torch.nn's initialisers and dropout use, and put it back afterwards."""
    before = torch.get_rng_state()
    torch.default_generator.manual_seed(key(seed, stream, block))
    if device in ("cuda", "mps"):
        getattr(torch, device).manual_seed(key(seed, stream, block))
    try:
        yield
    finally:
        torch.set_rng_state(before)


class Blocks:
    """An endless sequence that is drawn a block at a time, and can be read from anywhere."""

    def __init__(self, length: int, draw: Callable[[int], Tensor]) -> None:
        self.length, self.draw = length, lru_cache(maxsize=1)(draw)

    def read(self, start: int, count: int) -> Tensor:
        first, offset = divmod(start, self.length)
        blocks = [self.draw(block) for block in range(first, (start + count - 1) // self.length + 1)]
        return (torch.cat(blocks) if len(blocks) > 1 else blocks[0])[offset : offset + count]


def shuffles(seed: int, count: int, epochs: int, block: int) -> Tensor:
    g = generator(seed, "order", block)
    return torch.cat([torch.randperm(count, generator=g) for _ in range(epochs)])


remembered_shuffles = lru_cache(maxsize=128)(shuffles)  # runs with one seed share their order


class Batches:
    """The examples 0..count-1, shuffled anew for each epoch, as one endless sequence.

    A batch runs on into the next epoch, so every batch is full and every example is used equally often.
    """

    def __init__(self, seed: int, count: int) -> None:
        epochs = max(1, min(64, BLOCK // max(1, count)))
        draw = remembered_shuffles if count <= BLOCK else shuffles
        self.count, self.order = count, Blocks(epochs * count, partial(draw, seed, count, epochs))

    def take(self, start: int, size: int, batches: int = 1) -> Tensor:
        """The indices at `start` and after, (batches × size,). A `size` that covers all examples gives each once."""
        return (
            torch.arange(self.count).repeat(batches) if size >= self.count else self.order.read(start, size * batches)
        )


class Noise:
    """Uniform noise in [0, 1): `width` numbers for each step."""

    def __init__(self, seed: int, stream: str, width: int) -> None:
        steps = max(1, BLOCK // max(1, width))
        self.rows = Blocks(steps, lambda block: torch.rand(steps, width, generator=generator(seed, stream, block)))

    def at(self, steps: range) -> Tensor:
        return self.rows.read(steps.start, len(steps))

    def normal(self, steps: range) -> Tensor:
        """The same noise, turned into a standard normal."""
        values: Tensor = torch.special.ndtri(self.at(steps).clamp(min=1e-7))
        return values
