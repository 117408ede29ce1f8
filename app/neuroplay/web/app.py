"""The application: routes, guard and runtime, put together."""

import asyncio
import contextlib
import logging
import mimetypes
from collections.abc import AsyncIterator
from functools import cache, partial

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from neuroplay import __version__
from neuroplay.errors import Unavailable
from neuroplay.keys import OWNER, Keys
from neuroplay.kit import hardware
from neuroplay.labs import catalogue
from neuroplay.runtime.database import Database
from neuroplay.runtime.dispatcher import Dispatcher
from neuroplay.runtime.lanes import Lane
from neuroplay.runtime.previews import Previews
from neuroplay.runtime.runs import Runs
from neuroplay.settings import Settings
from neuroplay.web import (
    dataset_routes,
    download_routes,
    lab_routes,
    openapi,
    pages,
    preview_routes,
    problems,
    run_routes,
    stream,
)
from neuroplay.web.assets import STATIC
from neuroplay.web.context import Runtime
from neuroplay.web.guard import Guard

PRUNE_SECONDS = 60

log = logging.getLogger(__name__)


class Health(BaseModel):
    workers: int


async def health(runs: Runtime) -> Health:
    """200 once a worker is ready."""
    if not runs.dispatcher.ready:
        raise Unavailable("No worker is ready yet. Try again in a moment.")
    return Health(workers=len(runs.dispatcher.ready))


async def keep_pruning(runs: Runs) -> None:
    while True:
        try:
            await runs.prune(OWNER)
            await runs.library.tidy()
        except Unavailable as trouble:
            log.error("The history could not be pruned. %s", trouble)
        await asyncio.sleep(PRUNE_SECONDS)


def create_app(settings: Settings, keys: Keys, first: Lane) -> FastAPI:
    hardware.require(settings.device)
    dispatcher = Dispatcher(settings.slice_deadline)
    runs = Runs(catalogue(), Database(settings.data_dir / "neuroplay.sqlite"), dispatcher, settings.history)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        dispatcher.start(first, settings.worker_count)
        await runs.library.tidy(at_start=True)
        await runs.resume_interrupted()
        dispatcher.spawn(keep_pruning(runs))
        yield
        await dispatcher.close()
        await runs.database.close()

    app = FastAPI(
        title="neuroplay",
        version=__version__,
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own page loads its scripts from outside
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.keys, app.state.runs, app.state.covers = settings, keys, runs, {}
    app.state.transfers, app.state.previews = {}, Previews(runs)
    app.openapi = cache(partial(openapi.complete, app, runs.labs))  # type: ignore[method-assign]
    app.get("/healthz", tags=["Server"], responses=problems.documented(403, 503))(health)
    for module in (lab_routes, run_routes, dataset_routes, preview_routes, download_routes, stream, pages):
        app.include_router(module.router)
    for suffix in (".js", ".mjs"):  # Windows's registry may call these text/plain, which browsers will not run
        mimetypes.add_type("text/javascript", suffix)
    app.mount("/static", StaticFiles(directory=STATIC))
    problems.install(app)
    app.add_middleware(Guard, settings=settings, keys=keys)
    return app
