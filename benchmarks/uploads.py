"""Reading users' files at a tenth of the limit and at the limit. Time and memory should grow tenfold at most."""

import io
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.figures import Figure, milliseconds, timed_run
from harness.server import Server

RNG = np.random.default_rng(0)


def table(rows: int) -> bytes:
    numbers = RNG.normal(size=(rows, 7)).round(3).tolist()
    lines = (";".join(map(str, row)).replace(".", ",") + (";yes\n" if row[0] > row[1] else ";no\n") for row in numbers)
    return ("a;b;c;d;e;f;g;answer\n" + "".join(lines)).encode()


def text(characters: int) -> bytes:
    return RNG.integers(97, 123, characters, np.uint8).tobytes()


def pictures(count: int) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for i in range(count):
            with archive.open(f"{i % 4}/{i}.jpg", "w") as member:
                Image.fromarray(RNG.integers(256, size=(4, 4, 3), dtype=np.uint8)).resize((96, 96)).save(member, "JPEG")
    return file.getvalue()


CASES: list[tuple[str, str, Callable[[int], bytes], int, str]] = [
    ("a.csv", "tabular", table, 1_000_000, "rows of 8"),
    ("a.txt", "char-lm", text, 90_000_000, "characters"),
    ("a.zip", "cnn", pictures, 20_000, "pictures"),
]


def upload(server: Server, name: str, content: bytes) -> tuple[str, float, float, float]:
    """The id, the seconds, the reader's most megabytes, and the longest wait for another request meanwhile."""
    workers, peak, waits, done = server.children(), [0], [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            waits.extend(milliseconds(lambda: server.api.get("/healthz"), 1))
            try:
                peak.extend(child.memory_info().rss for child in server.children() if child not in workers)
            except psutil.NoSuchProcess:
                continue

    (watcher := threading.Thread(target=watch)).start()
    began = time.perf_counter()
    response = server.api.post("/api/datasets", files={"file": (name, content)})
    seconds = time.perf_counter() - began
    done.set()
    watcher.join()
    return response.raise_for_status().json()["id"], seconds, max(peak) / 1e6, max(waits)


def measure(folder: Path) -> Iterator[Figure]:
    with Server(folder, "--workers", "1") as server:
        for name, lab, make, size, unit in CASES:
            (_, small, little, _), (dataset, large, much, wait) = (
                upload(server, name, make(n)) for n in (size // 10, size)
            )
            first = timed_run(server, lab, params={"dataset": dataset, "steps": 1})[0]
            note = f"{small:.1f} s and {little:,.0f} MB, then {large:.1f} s and {much:,.0f} MB; other requests waited "
            note += f"{wait:.0f} ms at most; a run of one step took {first:.1f} s"
            yield Figure(f"{size:,} {unit}, over a tenth as many", large / small, "× the time", at_most=12, note=note)
