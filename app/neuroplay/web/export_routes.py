"""Files to take away from a run."""

import asyncio
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Literal

from fastapi import APIRouter, Response

from neuroplay.errors import Forbidden, Unavailable
from neuroplay.export import networks, programs, tables
from neuroplay.runtime import extracts, timeline
from neuroplay.runtime.lanes import apart
from neuroplay.runtime.live import LiveRun
from neuroplay.runtime.runs import Runs
from neuroplay.web.bodies import MEDIA_TYPES, attachment
from neuroplay.web.context import NamedRun, Runtime
from neuroplay.web.problems import documented

Format = Literal["csv", "safetensors", "onnx", "script", "notebook"]

router = APIRouter(prefix="/api/runs", tags=["Export"], responses=documented(401, 403, 404, 409, 422, 429, 503))


async def onnx_model(runs: Runs, live: LiveRun) -> bytes:
    run = live.run
    networks.require(run.lab)
    async with runs.library.readers:
        state = await runs.extract(live, extracts.STATE)
        try:
            return await apart(networks.convert, run.lab, run.record.params | run.record.setup, state)
        except BrokenExecutor:
            raise Unavailable("The model could not be converted here, perhaps for lack of memory.") from None


async def program(runs: Runs, live: LiveRun, stem: str, as_notebook: bool) -> Response:
    record, edits = live.run.record, live.run.edits[:]
    dataset = record.params.get("dataset", "")
    if dataset.startswith("upload-") and runs.workspaces.holder(record.workspace, dataset) != record.workspace:
        raise Forbidden("The program would hold data that this link only lets you train on.")
    origin = await runs.database.do(partial(timeline.origin, record.id))
    made = await asyncio.to_thread(programs.assemble, live.run.lab, record, edits, origin)
    name, text = (f"{stem}.ipynb", programs.notebook(made)) if as_notebook else (f"{stem}.py", programs.script(made))
    if made.files:
        return attachment(f"{stem}.zip", await asyncio.to_thread(programs.packed, {name: text, **made.files}))
    return attachment(name, text)


@router.get(
    "/{id}/export/{format}",
    response_class=Response,
    responses={200: {"content": {t: {} for t in MEDIA_TYPES.values()}}},
)
async def export_run(format: Format, live: NamedRun, runs: Runtime) -> Response:
    """The metrics, the weights, or a program that repeats the run. One that needs your data comes in a zip with it."""
    stem = f"{live.run.lab.id}-{live.run.record.id}".replace("-", "_")
    if format == "csv":
        return attachment(f"{stem}.csv", tables.metrics(live.run))
    if format == "safetensors":
        return attachment(f"{stem}.safetensors", await runs.extract(live, extracts.WEIGHTS))
    if format == "onnx":
        return attachment(f"{stem}.onnx", await onnx_model(runs, live))
    return await program(runs, live, stem, format == "notebook")
