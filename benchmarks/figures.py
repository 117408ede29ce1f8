"""One line of a report."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.server import Server


@dataclass
class Figure:
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""

    def __str__(self) -> str:
        target = verdict = ""
        if self.at_most is not None:
            target, verdict = f"≤ {self.at_most:g}", "met" if self.value <= self.at_most else "MISSED"
        if self.at_least is not None:
            target, verdict = f"≥ {self.at_least:g}", "met" if self.value >= self.at_least else "MISSED"
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"| {self.what} | {value} {self.unit}{self.note and f' ({self.note})'} | {target} | {verdict} |"


def p95(values: Sequence[float]) -> float:
    return float(np.percentile(values, 95))


def milliseconds(job: Callable[[], object], repeats: int = 20) -> list[float]:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - began))
    return times


def timed_run(server: Server, lab: str, **body: Any) -> tuple[float, Any]:
    """The seconds from asking for a run to hearing that it has finished, and the run."""
    began = time.perf_counter()
    run = server.wait(server.start(lab, **body))
    assert run["status"] == "finished", run
    return time.perf_counter() - began, run
