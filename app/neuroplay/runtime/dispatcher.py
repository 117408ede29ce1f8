"""Hands slices to lanes: the run just touched first, then the one that has had the least, background last."""

import asyncio
import logging
import math
import time
from collections.abc import Coroutine
from typing import Any

from neuroplay.errors import NotFound, Unavailable
from neuroplay.runtime.lanes import Lane, LaneLost
from neuroplay.runtime.live import LiveRun, Plan
from neuroplay.runtime.records import ACTIVE, Change
from neuroplay.runtime.slices import Answer, Cold

MAX_LOSSES = 3  # a run that costs this many workers in a row is taken to be the cause
RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline  # seconds after which a worker counts as frozen
        self.lanes: set[Lane] = set()
        self.ready: set[Lane] = set()
        self.idle: list[Lane] = []
        self.waiting: dict[LiveRun, float] = {}  # with the time at which each is due
        self.clock = 0.0  # the lane time of the run last served; newcomers start here, with no saved credit
        self.timer: asyncio.TimerHandle | None = None
        self.tasks: set[asyncio.Task[None]] = set()

    def start(self, first: Lane, count: int) -> None:
        """The first worker warms up alone, so that it is ready as soon as can be."""

        async def open_lanes() -> None:
            await self.open(first)
            await asyncio.gather(*(self.open(Lane()) for _ in range(count - 1)))

        self.lanes.add(first)
        self.spawn(open_lanes())

    async def close(self) -> None:
        self.idle.clear()
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)
        for lane in self.lanes:
            lane.close()

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def open(self, lane: Lane) -> None:
        while True:
            self.lanes.add(lane)
            try:
                await lane.ready()
                break
            except Exception as error:
                log.error("A worker did not start, and will be started again: %s", error)
                self.drop(lane)
                await asyncio.sleep(RETRY_SECONDS)
                lane = Lane()
        self.ready.add(lane)
        self.idle.append(lane)
        self.dispatch()

    def drop(self, lane: Lane) -> None:
        lane.close()
        self.lanes.discard(lane)
        self.ready.discard(lane)

    def notice(self, live: LiveRun) -> None:
        """Something about this run has changed: see whether and when it wants a lane."""
        if live.in_flight or (due := live.due()) == math.inf:
            self.waiting.pop(live, None)
        else:
            self.waiting[live] = due
        self.dispatch()

    def dispatch(self) -> None:
        if self.timer:
            self.timer.cancel()
        if not self.idle:
            return
        now = time.monotonic()
        due = [live for live, when in self.waiting.items() if when <= now]
        for live in sorted(due, key=lambda live: (not live.touched, live.background, live.used)):
            if live.lane in self.idle:
                self.begin(live, live.lane)
            elif self.idle and not live.pinned:
                self.begin(live, self.idle[0])
        if self.idle and (later := [when for when in self.waiting.values() if when > now]):
            # Timers have a grain of a millisecond; one that fired early would spin.
            self.timer = asyncio.get_running_loop().call_later(min(later) - now + 0.001, self.dispatch)

    def begin(self, live: LiveRun, lane: Lane) -> None:
        del self.waiting[live]
        self.idle.remove(lane)
        live.in_flight = True
        if not live.background:
            live.used = max(live.used, self.clock)
            self.clock = self.clock if live.touched else live.used
        self.spawn(self.serve(live, lane))

    async def serve(self, live: LiveRun, lane: Lane) -> None:
        async with live.lock:
            if not live.deleted:
                began = time.monotonic()
                await self.attempt(live, lane, live.plan(lane))
                live.used += time.monotonic() - began
        live.in_flight = False
        if lane.closed:
            self.spawn(self.open(Lane()))
        else:
            self.idle.append(lane)
        self.notice(live)

    async def attempt(self, live: LiveRun, lane: Lane, plan: Plan) -> None:
        live.lane = None  # until the outcome is stored, no worker's state is known to be the run's
        try:
            outcome = await lane.work(plan.job, self.deadline)
            await live.commit(live.run.after(outcome), outcome)
        except Cold:
            self.requeue(live, plan)
        except LaneLost as loss:
            log.warning("Run %s lost a slice. %s", plan.job.run, loss)
            self.drop(lane)
            live.losses += loss.during
            if live.losses < MAX_LOSSES:
                self.requeue(live, plan)
            else:
                await self.fail(live, plan, f"{loss} That happened {MAX_LOSSES} times in a row.")
        except Unavailable as trouble:
            self.postpone(live, plan, trouble)
        except Exception as error:
            log.exception("Run %s failed", plan.job.run)
            await self.fail(live, plan, f"{type(error).__name__}: {error}")
        else:
            live.lane, live.losses = lane, 0
            live.deliver(plan, outcome.answers)

    def requeue(self, live: LiveRun, plan: Plan) -> None:
        if live.deleted:
            self.turn_down(live, plan, NotFound("The run has been deleted."))
        else:
            live.questions[:0] = plan.questions

    def postpone(self, live: LiveRun, plan: Plan, trouble: Unavailable) -> None:
        """The store cannot be written to. The run stays as it was stored, and tries again."""
        log.error("Run %s is held up. %s", plan.job.run, trouble)
        live.not_before = time.monotonic() + RETRY_SECONDS
        self.turn_down(live, plan, trouble)

    async def fail(self, live: LiveRun, plan: Plan, reason: str) -> None:
        live.broken, live.losses = True, 0
        try:
            if live.run.record.status in (*ACTIVE, "paused"):
                await live.commit(Change({"status": "failed", "error": reason, "until": None}))
        except Unavailable as trouble:
            self.postpone(live, plan, trouble)
        else:
            self.turn_down(live, plan, Unavailable(reason))

    def turn_down(self, live: LiveRun, plan: Plan, error: Exception) -> None:
        asks = [*plan.job.asks, *(question.ask for question in plan.questions)]
        live.deliver(plan, dict.fromkeys(asks, Answer(error)))
