"""A short queue for each workspace, before work that the dispatcher does not share out."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator

from neuroplay.errors import OverQuota


class Turns:
    def __init__(self, what: str, at_once: int, most: int) -> None:
        self.what, self.at_once, self.most = what, at_once, most
        self.present: Counter[str] = Counter()
        self.gates: dict[str, asyncio.Semaphore] = {}

    @contextlib.asynccontextmanager
    async def of(self, account: str) -> AsyncIterator[None]:
        if self.present[account] >= self.most:
            raise OverQuota(f"{self.most} {self.what} are under way or waiting already. Try again in a moment.")
        self.present[account] += 1
        try:
            async with self.gates.setdefault(account, asyncio.Semaphore(self.at_once)):
                yield
        finally:
            self.present[account] -= 1
            if not self.present[account]:
                del self.present[account], self.gates[account]
