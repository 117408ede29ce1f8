"""How the server is doing: for anyone its health, and for its owner the load."""

import shutil
import time
from collections.abc import Iterator

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field

from neuroplay.errors import NotFound, Unavailable
from neuroplay.runtime.records import ACTIVE, Status
from neuroplay.runtime.runs import COVERS, Runs
from neuroplay.runtime.sweeps import Sweeps
from neuroplay.web.context import Runtime
from neuroplay.web.problems import documented
from neuroplay.web.sweep_routes import AllSweeps

router = APIRouter(tags=["Server"], responses=documented(403, 503))
OWNERS = documented(401, 404, 409, 413, 422, 429)


class Health(BaseModel):
    workers: int


class Worker(BaseModel):
    name: str
    busy: bool


class Job(BaseModel):
    id: str
    workspace: str
    name: str | None = Field(description="The workspace's.")
    lab: str
    status: Status
    done: int = Field(description="A run's steps so far, or a sweep's cells.")
    total: int


class Load(BaseModel):
    workers: list[Worker]
    busy_seconds: float = Field(description="Of all workers, since the start. Its growth in a second is the load.")
    waiting: int = Field(description="Runs that want a worker now.")
    watchers: int
    workspaces: int
    free_megabytes: float = Field(description="On the data folder's disk.")
    runs: list[Job] = Field(description="Those that are queued or running.")
    sweeps: list[Job]


def load_of(runs: Runs, sweeps: Sweeps) -> Load:
    dispatcher, workspaces, loaded = runs.dispatcher, runs.workspaces, list(runs.loaded.values())

    def job(id: str, workspace: str, lab: str, status: Status, done: int, total: int) -> Job:
        name = found.name if (found := workspaces.all.get(workspace)) else None
        return Job(id=id, workspace=workspace, name=name, lab=lab, status=status, done=done, total=total)

    records = [live.run.record for live in loaded if live.run.active and not live.deleted]
    going = [(s.heading, sum(r.status not in ACTIVE for r in s.results), s) for s in sweeps.going.values()]
    return Load(
        workers=[
            Worker(name=w.name, busy=w not in dispatcher.idle) for w in sorted(dispatcher.ready, key=lambda w: w.name)
        ],
        busy_seconds=dispatcher.busy_seconds,
        waiting=len(dispatcher.due(time.monotonic())),
        watchers=sum(len(live.watchers) for live in loaded),
        workspaces=len(workspaces.all),
        free_megabytes=shutil.disk_usage(workspaces.settings.data_dir).free / 1e6,
        runs=[
            job(r.id, r.workspace, r.lab, r.status, r.step, r.params["steps"]) for r in records if r.workspace != COVERS
        ],
        sweeps=[job(h.id, h.workspace, h.lab, h.status, done, len(sweep.results)) for h, done, sweep in going],
    )


class Gauges(Collector):
    """What Prometheus scrapes. No label holds anything that a user chose."""

    def __init__(self, runs: Runs, sweeps: Sweeps) -> None:
        self.runs, self.sweeps, self.registry = runs, sweeps, CollectorRegistry()
        self.requests = Histogram(
            "neuroplay_request_seconds",
            "Time to answer, by route and status.",
            ["route", "status"],
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        load, dispatcher = load_of(self.runs, self.sweeps), self.runs.dispatcher
        for name, meaning, value in (
            ("workers", "Workers that are ready.", len(load.workers)),
            ("active_runs", "Runs that are queued or running.", len(load.runs)),
            ("waiting_runs", "Runs that want a worker now.", load.waiting),
            ("active_sweeps", "Sweeps under way.", len(load.sweeps)),
            ("watchers", "Open streams and waits.", load.watchers),
            ("workspaces", "Workspaces, guests included.", load.workspaces),
            ("free_disk_bytes", "Free space on the data folder's disk.", load.free_megabytes * 1e6),
        ):
            yield GaugeMetricFamily(f"neuroplay_{name}", meaning, value)
        for name, meaning, value in (
            ("slices", "Slices given to workers.", dispatcher.slices),
            ("worker_busy_seconds", "Time that workers spent on slices.", load.busy_seconds),
            ("workers_lost", "Workers that died, froze or left.", dispatcher.lanes_lost),
        ):
            yield CounterMetricFamily(f"neuroplay_{name}", meaning, value)


@router.get("/healthz")
async def health(runs: Runtime) -> Health:
    """200 once a worker is ready."""
    if not runs.dispatcher.ready:
        raise Unavailable("No worker is ready yet. Try again in a moment.")
    return Health(workers=len(runs.dispatcher.ready))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}} | OWNERS)
async def prometheus(request: Request) -> Response:
    """For the owner: the load, in Prometheus's format."""
    return Response(generate_latest(request.app.state.gauges.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/server", responses=OWNERS)
async def get_load(runs: Runtime, sweeps: AllSweeps) -> Load:
    """For the owner: the workers, and what every workspace is training."""
    return load_of(runs, sweeps)


@router.post("/api/server/runs/{id}/stop", status_code=204, responses=OWNERS)
async def stop_any_run(id: str, runs: Runtime) -> None:
    """For the owner: stop a run that is training, in any workspace."""
    if (live := runs.loaded.get(id)) is None:
        raise NotFound("No such run is training.")
    await runs.stop(live)


@router.post("/api/server/sweeps/{id}/stop", status_code=204, responses=OWNERS)
async def stop_any_sweep(id: str, sweeps: AllSweeps) -> None:
    """For the owner: stop a sweep, in any workspace."""
    if id not in sweeps.going:
        raise NotFound("No such sweep is under way.")
    await sweeps.stop(sweeps.going[id])
