"""Faults during a lesson. Afterwards every run is trained again, undisturbed, and has to give the same numbers."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import uvloop

from benchmarks.figures import Figure
from benchmarks.learners import VIEWS, Learner, in_class
from harness.cluster import Cluster
from harness.server import Server, eventually

LEARNERS, NEVER_READING = 20, 5


def undisturbed(server: Server, seed: int, edits: list[dict[str, Any]], steps: int) -> Any:
    run, step = server.start(params={"seed": seed, "steps": 10**6}, paused=True), 0
    for edit in edits:
        if edit["step"] > step:
            server.call("POST", f"{run}/step", count=edit["step"] - step)
        step = server.call("PATCH", run, params=edit["values"])["step"]
    if step < steps:
        server.call("POST", f"{run}/resume")
    server.wait(run)
    return server.call("GET", f"{run}/metrics")


def intact(server: Server, learner: Learner, seed: int) -> bool:
    """Every acknowledged edit is stored, the stream had no gap or repeat, and the numbers are those of a quiet run."""
    own, run = learner.server, learner.run
    own.call("PATCH", run, params={"steps": (steps := own.call("POST", f"{run}/pause")["step"] + 100)}, speed=None)
    own.call("POST", f"{run}/resume")
    own.wait(run)
    curves, edits = (own.call("GET", f"{run}/{part}") for part in ("metrics", "edits"))
    heard = [value for message in learner.heard for value in message["metrics"]["val_loss"]["value"]]
    complete = len(edits) > learner.acknowledged > 0 and curves["val_loss"]["value"][: len(heard)] == heard
    return complete and curves == undisturbed(server, seed, edits, steps)


async def lesson(server: Server, where: str, blows: Mapping[str, Callable[[], object]]) -> list[Figure]:
    learners, figures = [Learner.joining(server, seed) for seed in range(LEARNERS)], []
    with contextlib.ExitStack() as stack:
        async with in_class(learners, []):
            for name, blow in blows.items():
                for learner in learners[:NEVER_READING]:
                    socket = stack.enter_context(learner.server.stream(learner.run, max_queue=1, ping_interval=None))
                    socket.send(json.dumps({"type": "subscribe", "views": VIEWS}))
                await asyncio.sleep(3)
                began = time.monotonic()
                await asyncio.to_thread(blow)
                await asyncio.sleep(0.3)  # what was on its way arrives
                before = [learner.steps[-1][1] for learner in learners]
                while any(learner.steps[-1][1] <= step for learner, step in zip(learners, before, strict=True)):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                figures.append(Figure(f"{where}, {name}: until every run goes on", time.monotonic() - began, "s"))
                await asyncio.to_thread(eventually, lambda: server.api.get("/healthz").json().get("workers") == 2)
    harmed = sum(not intact(server, learner, seed) for seed, learner in enumerate(learners))
    return [
        *figures,
        Figure(f"{where}: of {LEARNERS} runs, those that lost or changed anything", harmed, "", at_most=0),
    ]


def restart(server: Server) -> None:
    server.process.kill()
    server.process.wait()
    server.launch()


def measure(folder: Path) -> Iterator[Figure]:
    options = ("--workers", "2", "--slice-deadline", "5")
    with Server(folder / "local", *options) as server:
        server.all_workers_ready()
        blows: dict[str, Callable[[], object]] = {
            "a worker killed": lambda: server.workers()[0].kill(),
            "a worker frozen": lambda: server.workers()[0].suspend(),
            "the server killed": lambda: restart(server),
        }
        yield from uvloop.run(lesson(server, "Local", blows))
    with Cluster(folder / "cluster") as cluster:
        cluster.add_host(2)

        def restart_scheduler() -> None:
            cluster.scheduler.kill()
            cluster.scheduler.wait()
            cluster.start_scheduler()

        with Server(folder / "head", *options, *cluster.options) as server:
            server.all_workers_ready()
            blows = {
                "a worker killed": lambda: cluster.workers()[0].kill(),
                "a worker frozen": lambda: cluster.workers()[0].suspend(),
                "the server killed": lambda: restart(server),
                "the scheduler restarted": restart_scheduler,
            }
            yield from uvloop.run(lesson(server, "Dask", blows))
