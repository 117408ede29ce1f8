"""A class on one server. The learners run in this process, and so take their part of the same cores."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
import uvloop

from benchmarks.figures import Figure, p95
from benchmarks.learners import Learner, in_class
from harness.cluster import Cluster
from harness.server import Server

WARM_UP_SECONDS, SECONDS = 30, 30


async def lesson(server: Server, training: int, idle: int, cluster: Cluster | None = None) -> list[Figure]:
    learners = [Learner.joining(server, seed) for seed in range(training + idle)]
    other = server.member()
    cnn = other.start("cnn", params={"steps": 100_000})
    processes = [psutil.Process(server.process.pid), psutil.Process(), *(cluster or server).workers()]
    processes += [psutil.Process(cluster.scheduler.pid)] if cluster else []

    def reading() -> tuple[float, list[float], float, int]:
        memory = sum(process.memory_info().rss for process in (processes[0], *processes[2:])) / 1e6
        return time.monotonic(), [sum(p.cpu_times()[:2]) for p in processes], memory, other.call("GET", cnn)["step"]

    async with in_class(learners[:training], learners[training:]):
        await asyncio.sleep(WARM_UP_SECONDS)
        since, cpu_before, memory_before, cnn_before = await asyncio.to_thread(reading)
        for learner in learners:
            learner.waits.clear()
        await asyncio.sleep(SECONDS)
        until, cpu, memory, cnn_step = await asyncio.to_thread(reading)
    epochs, frames = zip(*(learner.rates(since, until) for learner in learners[:training]), strict=True)
    web, ours, *workers = ((after - before) / (until - since) for before, after in zip(cpu_before, cpu, strict=True))
    small = training <= 30 and not cluster
    name = f"{training + idle} connected, {training} training{', on Dask' if cluster else ''}"
    shares = {
        "web process": web,
        "scheduler": workers.pop() if cluster else 0,
        "workers": sum(workers),
        "learners": ours,
    }
    costs = ", ".join(f"{who} {1000 * share / sum(frames):.1f}" for who, share in shares.items() if share)
    waits = [wait for learner in learners for wait in learner.waits]
    return [
        Figure(
            f"{name}: the slowest learner",
            min(epochs),
            "epochs/s",
            at_least=59.4 if small else None,
            note=f"the fastest {max(epochs):.3g}",
        ),
        Figure(
            f"{name}: the fewest frames",
            min(frames),
            "a second",
            at_least=10 if small else None,
            note=f"median {median(frames):.3g}, most {max(frames):.3g}",
        ),
        Figure(f"{name}: a live edit is answered, p95", p95(waits), "ms", at_most=250 if small else None),
        Figure(f"{name}: the CNN beside them", (cnn_step - cnn_before) / (until - since), "steps/s"),
        Figure(f"{name}: errors", sum(len(learner.errors) for learner in learners), "", at_most=0),
        Figure(f"{name}: memory of the server", memory, "MB", note=f"{memory - memory_before:+.0f} MB in {SECONDS} s"),
        Figure(f"{name}: processor time for a frame", 1000 * sum(shares.values()) / sum(frames), "ms", note=costs),
    ]


def measure(folder: Path) -> Iterator[Figure]:
    for training, idle in ((30, 0), (100, 200)):
        with Server(folder / str(training), "--workers", "2") as server:
            server.all_workers_ready()
            yield from uvloop.run(lesson(server, training, idle))
    with Cluster(folder / "cluster") as cluster:
        cluster.add_host(2)
        with Server(folder / "head", "--workers", "2", *cluster.options) as server:
            server.all_workers_ready()
            yield from uvloop.run(lesson(server, 30, 0, cluster))
