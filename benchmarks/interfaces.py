"""Each call of the API and the command line, on a small and on the largest network."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.figures import Figure, milliseconds
from harness.server import Server

SIZES: dict[str, dict[str, Any]] = {
    "small": {"dataset": "moons", "hidden": [5, 3]},
    "largest": {"dataset": "rings", "classes": 6, "hidden": [64] * 8, "samples": 5000, "batch_size": 256},
}


def backlog(server: Server, run: str) -> None:
    with server.stream(run) as socket:
        while json.loads(socket.recv())["type"] != "status":
            pass


def calls(server: Server, params: dict[str, Any]) -> dict[str, float]:
    run = server.start(params=params | {"steps": 50_000}, paused=True)
    server.call("POST", f"{run}/step", count=3000)
    server.wait(run)
    rates = iter(range(1, 1000))
    jobs = {
        "Make a run and get its first picture": lambda: server.call(
            "GET", f"{server.start(params=params, paused=True)}/views/output"
        ),
        "One step": lambda: server.call("POST", f"{run}/step"),
        "A live edit": lambda: server.call("PATCH", run, params={"l2": next(rates) * 1e-6}),
        "The network view": lambda: server.call("GET", f"{run}/views/network"),
        "A probe": lambda: server.call("POST", f"{run}/probes/point", x=1, y=1),
        "All metrics of 3,000 steps": lambda: server.call("GET", f"{run}/metrics"),
        "The same by websocket": lambda: backlog(server, run),
    }
    return {name: median(milliseconds(job)) for name, job in jobs.items()}


def measure(folder: Path) -> Iterator[Figure]:
    with Server(folder) as server:
        server.all_workers_ready()
        small, largest = (calls(server, params) for params in SIZES.values())
    for name, value in small.items():
        yield Figure(name, value, "ms", note=f"largest network: {largest[name]:.3g} ms")
    for arguments in (["token", "--data-dir", str(folder)], ["labs"], ["train", "mlp"]):
        command = partial(
            subprocess.run, [sys.executable, "-m", "neuroplay", *arguments], capture_output=True, check=True
        )
        yield Figure(f"`neuroplay {arguments[0]}`", median(milliseconds(command, 3)) / 1000, "s")
