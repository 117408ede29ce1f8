"""A workspace's uploaded datasets."""

import asyncio
import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from pydantic import Field, computed_field

from neuroplay.datasets import tables, uploads
from neuroplay.datasets.reading import process
from neuroplay.datasets.reading.summary import Options, Summary
from neuroplay.errors import NotFound, Refused, Unavailable
from neuroplay.runtime.database import Database
from neuroplay.runtime.lanes import follow_parent
from neuroplay.runtime.tables import datasets, runs

READERS = 2  # files read at once


class Dataset(Summary):
    id: str = Field(description="Give this as `params.dataset`.")
    name: str
    created: datetime | None = None

    @computed_field(description="The column that is predicted unless another is named.")  # type: ignore[prop-decorator]
    @property
    def target(self) -> str | None:
        proposed = tables.proposed_target(self)
        return None if proposed is None else self.columns[proposed].name


class Library:
    def __init__(self, database: Database) -> None:
        self.database, self.readers = database, asyncio.Semaphore(READERS)

    async def read(self, source: Path, name: str, options: Options) -> str:
        """Read a file into a new folder, in a process of its own, which takes its memory with it when it ends."""
        new, context = uploads.new_id(), multiprocessing.get_context("spawn")
        async with self.readers:
            pool = ProcessPoolExecutor(1, mp_context=context, initializer=follow_parent)
            try:
                await asyncio.wrap_future(pool.submit(process.prepare, source, name, options, uploads.folder(new)))
            except (BrokenExecutor, OSError) as error:
                raise Unavailable(f"The file could not be read here, for lack of memory or disk: {error}") from None
            finally:
                pool.shutdown(wait=False)
        return new

    async def add(self, workspace: str, source: Path, name: str, options: Options) -> Dataset:
        new = await self.read(source, name, options)
        row = {"id": new, "workspace": workspace, "name": name, "created": datetime.now(UTC).isoformat()}
        await self.database.do(lambda db: db.execute(datasets.insert(), row | {"deleted": False}))
        return await self.get(workspace, new)

    async def find(self, workspace: str, *conditions: sa.ColumnElement[bool]) -> list[Dataset]:
        def task(db: sa.Connection) -> list[Dataset]:
            query = datasets.select().where(datasets.c.workspace == workspace, ~datasets.c.deleted, *conditions)
            rows = db.execute(query.order_by(datasets.c.created.desc()))
            return [
                Dataset(**dict(uploads.summary(row.id)), id=row.id, name=row.name, created=row.created) for row in rows
            ]

        return await self.database.do(task)

    async def get(self, workspace: str, dataset: str) -> Dataset:
        found = await self.find(workspace, datasets.c.id == dataset) if uploads.is_upload(dataset) else []
        if not found:
            raise NotFound("There is no such dataset. It may have been deleted.")
        return found[0]

    async def require(self, workspace: str, dataset: object) -> None:
        """A new run may use only the workspace's own uploads."""
        if uploads.is_upload(dataset) and not await self.find(workspace, datasets.c.id == dataset):
            raise Refused({"dataset": "There is no such upload. It may have been deleted."})

    async def change(self, workspace: str, dataset: str, **values: str | bool) -> None:
        await self.get(workspace, dataset)
        await self.database.do(lambda db: db.execute(datasets.update().where(datasets.c.id == dataset).values(values)))

    async def tidy(self, at_start: bool = False) -> None:
        """Remove the files of deleted datasets that no run uses; at start-up, also what a crash left half read."""

        def task(db: sa.Connection) -> set[str]:
            used = sa.select(sa.func.coalesce(sa.func.json_extract(runs.c.initial, "$.dataset"), ""))
            gone = datasets.delete().where(datasets.c.deleted, datasets.c.id.not_in(used)).returning(datasets.c.id)
            unused, known = set(db.scalars(gone)), set(db.scalars(sa.select(datasets.c.id)))
            halves = (path for path in uploads.folder().glob("upload-*") if not (path / "summary.json").exists())
            return unused | ({path.name for path in halves} - known if at_start else set())

        for dataset in await self.database.do(task):
            await asyncio.to_thread(uploads.remove, dataset)
