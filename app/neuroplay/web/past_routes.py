"""Forking, rewinding and comparing runs."""

import time
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from neuroplay.kit.params import MAX_STEPS
from neuroplay.kit.views import View
from neuroplay.runtime import past, timeline
from neuroplay.runtime.comparison import Comparison, compare
from neuroplay.runtime.records import Record
from neuroplay.web.bodies import Body, Start, Views, examples, with_views
from neuroplay.web.context import NamedRun, Runtime, Workspace
from neuroplay.web.problems import documented

MAX_COMPARED = 20

router = APIRouter(prefix="/api", tags=["Workbench"], responses=documented(401, 403, 404, 422, 429, 503))


class Fork(Start):
    params: dict[str, Any] | None = Field(default=None, description="Laid over the run's settings at `step`.")
    step: int = Field(default=0, ge=0, le=MAX_STEPS, description="Above 0, only live settings may change.")


class Rewind(Body):
    step: int = Field(ge=0, le=MAX_STEPS)
    views: Views = {}
    exact: bool = Field(default=True, description="False answers for the checkpoint before, if that is much quicker.")


class Moment(BaseModel):
    step: int
    epoch: float | None = Field(description="Null unless a view was asked for.")
    params: dict[str, Any]
    metrics: dict[str, float | None] = Field(description="The last value of each by then.")
    views: dict[str, View]


class Timeline(BaseModel):
    checkpoints: list[int] = Field(description="The steps whose state is stored. Any other is rebuilt from them.")


@router.post("/runs/{id}/fork", status_code=201, responses=documented(400, 413))
async def fork_run(
    live: NamedRun,
    runs: Runtime,
    request: Request,
    response: Response,
    body: Annotated[Fork | None, examples(another_optimiser={"params": {"optimizer": "sgd"}})] = None,
) -> Record:
    """A new run with the same initial weights, or the same past up to `step`, and changed settings."""
    body = body or Fork()
    record = (await past.fork(runs, live.run, body.step, body.params or {}, body.paused, **body.fields())).run.record
    response.headers["location"] = f"{request.scope['root_path']}/api/runs/{record.id}"
    return record


@router.get("/runs/{id}/timeline")
async def get_timeline(live: NamedRun, runs: Runtime) -> Timeline:
    """The steps to which rewinding and forking are quickest."""
    return Timeline(checkpoints=await runs.database.do(partial(timeline.steps, live.run.record.id)))


@router.post("/runs/{id}/rewind", response_model=Moment, responses=documented(400, 413))
async def rewind_run(
    body: Annotated[Rewind, examples(early={"step": 0, "views": {"output": {}}})], live: NamedRun, runs: Runtime
) -> Response:
    """Views and probes as they were at an earlier step. The run itself does not change."""
    record, views = await past.rewind(runs, live.run, body.step, body.exact, body.views)
    return with_views(record.model_dump(include=set(Moment.model_fields)), views)


@router.get("/compare", response_model=Comparison)
async def compare_runs(
    run: Annotated[list[str], Query(min_length=1, max_length=MAX_COMPARED, description="Once for each run's id.")],
    runs: Runtime,
    workspace: Workspace,
) -> Response:
    """The runs' curves and clocks, the settings that differ, and the median of runs that differ only in their seed."""
    found = [await runs.get(workspace, name) for name in dict.fromkeys(run)]
    for live in found:
        live.wanted_at = time.monotonic()  # a page that compares runs is watching them
    return Response(compare([live.run for live in found]).model_dump_json(), media_type="application/json")
