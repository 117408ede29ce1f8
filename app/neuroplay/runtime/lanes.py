"""Lanes: one worker each, with one slice in flight. This module imports no torch, so workers start early."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any, TypeVar

from neuroplay.runtime.slices import Outcome, Slice

T = TypeVar("T")
WARM_UP_SECONDS = 300  # a first import of torch from a cold disk can take minutes


class LaneLost(Exception):
    """The worker died or froze. `during` tells whether it had taken the slice."""

    def __init__(self, reason: str, during: bool) -> None:
        super().__init__(reason)
        self.during = during


def follow_parent() -> None:
    """Leave Ctrl-C to the server, and exit when the server does, however it goes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def wait() -> None:
        parent.join()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


async def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a process of its own, which takes its memory with it when it ends."""
    pool = ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"), initializer=follow_parent)
    try:
        return await asyncio.wrap_future(pool.submit(function, *arguments))
    finally:
        pool.shutdown(wait=False)


def prepare() -> None:
    from neuroplay.kit.tape.program import machine
    from neuroplay.runtime import worker

    worker.prepare()
    # Loading the tape's machine, and compiling it the first time, must not hold up the untrained picture.
    sys.setswitchinterval(1e-4)  # or each torch op would wait 5 ms to get the interpreter back from that thread

    def load() -> None:
        machine()
        gc.freeze()  # torch's and Numba's own objects would make each collection take a tenth of a second

    threading.Thread(target=load, daemon=True).start()


def work(job: Slice) -> Outcome:
    from neuroplay.runtime import worker

    return worker.work(job)


class Lane(ABC):
    """A lane that is lost is closed and replaced, never restarted."""

    name: str

    def __init__(self) -> None:
        self.closed = asyncio.Event()

    @abstractmethod
    async def ready(self) -> None: ...

    @abstractmethod
    async def work(self, job: Slice, deadline: float) -> Outcome: ...

    def close(self) -> None:
        self.closed.set()


class LocalLane(Lane):
    """A worker process on this machine, started at once."""

    def __init__(self) -> None:
        super().__init__()
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(1, mp_context=context, initializer=follow_parent)
        others = multiprocessing.active_children()
        self.prepared = self.pool.submit(prepare)  # the first submission starts the process
        self.processes = [child for child in multiprocessing.active_children() if child not in others]
        # The pool keeps its own copy of the worker's end of the pipe, and so would wait for ever for the rest of a
        # result whose writer has died. The worker has its copy by now.
        self.pool._result_queue._writer.close()  # type: ignore[attr-defined]
        self.name = f"process {self.processes[0].pid}"

    async def ready(self) -> None:
        await self.result(self.prepared, WARM_UP_SECONDS)

    async def work(self, job: Slice, deadline: float) -> Outcome:
        try:
            future = self.pool.submit(work, job)
        except BrokenExecutor:
            raise LaneLost("Its worker had died.", during=False) from None
        return await self.result(future, deadline)

    async def result(self, future: Future[T], deadline: float) -> T:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), deadline)
        except BrokenExecutor:
            raise LaneLost("Its worker died, perhaps for lack of memory.", during=True) from None
        except TimeoutError:
            raise LaneLost(f"Its worker gave no answer for {deadline:g} seconds.", during=True) from None

    def close(self) -> None:
        super().close()
        for process in self.processes:
            process.kill()  # it holds nothing that is not kept elsewhere, and may be frozen
        self.pool.shutdown(cancel_futures=True)
