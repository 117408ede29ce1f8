"""`neuroplay scheduler` and `neuroplay worker` in processes of their own."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import psutil

from harness.server import clean_environment, eventually


class Cluster:
    """With mutual TLS, as across hosts. Each worker's host has a data folder of its own, and it starts empty."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.key, self.port = folder, folder / "cluster.pem", 0
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        self.folder.mkdir(exist_ok=True)
        self.start_scheduler()
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                for member in (*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait(30)

    def spawn(self, name: str, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "neuroplay", *arguments, "--cluster-key", str(self.key)]
        with (self.folder / f"{name}.log").open("w") as log:
            environment = clean_environment(TMPDIR=str(self.folder))
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, env=environment))
        return self.processes[-1]

    def start_scheduler(self) -> None:
        """On the same port as before, if there was a before."""
        self.scheduler = self.spawn("scheduler", ["scheduler", "--port", str(self.port)])
        log = self.folder / "scheduler.log"
        eventually(lambda: "is at" in log.read_text() or self.scheduler.poll() is not None)
        if not (address := re.search(r"is at (tls://\S+:(\d+))", log.read_text())):
            raise RuntimeError(log.read_text())
        self.address, self.port = address[1], int(address[2])
        self.options = ["--cluster", self.address, "--cluster-key", str(self.key)]

    def add_host(self, workers: int = 1) -> subprocess.Popen[bytes]:
        return self.spawn(f"host-{len(self.processes)}", ["worker", self.address, "--workers", str(workers)])

    def workers(self) -> list[psutil.Process]:
        hosts = [psutil.Process(p.pid) for p in self.processes if p.poll() is None]
        children = [child for host in hosts for child in host.children() if child.status() != "zombie"]
        return [child for child in children if "spawn_main" in str(child.cmdline())]
