"""Runs in the database. Each function is a task for `Database.do`, given its arguments first."""

import hashlib
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.dialects.sqlite import insert as upsert

from neuroplay.errors import Unavailable
from neuroplay.runtime.records import ACTIVE, Change, Record
from neuroplay.runtime.slices import CHECKPOINT_FORMAT, Checkpoint, Edit, Row
from neuroplay.runtime.tables import blobs, checkpoints, edits, metrics, runs, spent_codes

UNTRAINED_LIFE = timedelta(days=1)

UPDATE_RUN = sa.update(runs).where(runs.c.id == sa.bindparam("which"))


class Stored(NamedTuple):
    record: Record
    rows: list[Row]
    edits: list[Edit]
    checkpoint: Checkpoint | None
    origin: bytes | None


def put_blob(data: bytes, db: sa.Connection) -> str:
    digest = hashlib.sha256(data).hexdigest()
    db.execute(upsert(blobs).on_conflict_do_nothing(), {"hash": digest, "data": data})
    return digest


def add(record: Record, origin: bytes | None, db: sa.Connection) -> None:
    db.execute(runs.insert(), to_jsonable_python(dict(record)) | {"origin": origin and put_blob(origin, db)})


def save(run: str, change: Change, first_row: int, first_edit: int, db: sa.Connection) -> None:
    if change.fields:
        db.execute(UPDATE_RUN, {"which": run, **to_jsonable_python(change.fields)})
    if change.rows:
        rows = enumerate(change.rows, first_row)
        db.execute(metrics.insert(), [{"run": run, "position": i, "step": s, "measured": v} for i, (s, v) in rows])
    if edit := change.edit:
        values = {"step": edit.step, "action": edit.action, "changes": edit.values}
        db.execute(edits.insert(), {"run": run, "position": first_edit, **values})
    if point := change.checkpoint:
        db.execute(checkpoints.delete().where(checkpoints.c.run == run))
        values = {"step": point.step, "edits": point.edits, "params": point.params, "blob": put_blob(point.data, db)}
        db.execute(checkpoints.insert(), {"run": run, "format": CHECKPOINT_FORMAT, **values})


def load(run: str, db: sa.Connection) -> Stored | None:
    found = db.execute(runs.select().where(runs.c.id == run)).mappings().first()
    if found is None:
        return None
    rows = db.execute(metrics.select().where(metrics.c.run == run).order_by(metrics.c.position))
    log = db.execute(edits.select().where(edits.c.run == run).order_by(edits.c.position))
    point = db.execute(sa.select(checkpoints, blobs.c.data).join(blobs).where(checkpoints.c.run == run)).first()
    if point and point.format > CHECKPOINT_FORMAT:
        raise Unavailable("This run was saved by a newer neuroplay. Upgrade to open it.")
    return Stored(
        Record.model_validate(found),
        [Row(row.step, row.measured) for row in rows],
        [Edit(row.step, row.changes, row.action) for row in log],
        Checkpoint(point.step, point.edits, point.params, point.data) if point else None,
        None if point else db.scalar(sa.select(blobs.c.data).where(blobs.c.hash == found["origin"])),
    )


def page(
    workspace: str, before: int | None, limit: int, lab: str | None, trained: bool, db: sa.Connection
) -> tuple[list[Record], int | None]:
    """The newest runs, and what to pass as `before` for the next page, if there is one."""
    query = runs.select().where(runs.c.workspace == workspace).order_by(runs.c.number.desc()).limit(limit + 1)
    if before is not None:
        query = query.where(runs.c.number < before)
    if lab is not None:
        query = query.where(runs.c.lab == lab)
    if trained:
        query = query.where((runs.c.step > 0) | (runs.c.status != "paused") | runs.c.name.is_not(None))
    found = db.execute(query).mappings().all()
    following = found[limit - 1]["number"] if len(found) > limit else None
    return [Record.model_validate(row) for row in found[:limit]], following


def active(db: sa.Connection) -> list[tuple[str, str]]:
    return list(db.execute(sa.select(runs.c.workspace, runs.c.id).where(runs.c.status.in_(ACTIVE))).tuples())


def delete(ids: Collection[str], db: sa.Connection) -> None:
    db.execute(runs.delete().where(runs.c.id.in_(ids)))


def expired(workspace: str, keep: int, db: sa.Connection) -> list[str]:
    """The unnamed runs at rest that are older than the newest `keep`, or a day old and never trained.

    The two are counted apart, so that opening pages never pushes a result out.
    """
    resting = sa.select(runs.c.id).order_by(runs.c.number.desc())
    resting = resting.where(runs.c.workspace == workspace, runs.c.name.is_(None), runs.c.status.not_in(ACTIVE))
    untouched = (runs.c.step == 0) & ~sa.exists().where(edits.c.run == runs.c.id)
    old = runs.c.created < (datetime.now(UTC) - UNTRAINED_LIFE).isoformat()
    queries = (
        resting.where(~untouched).offset(keep),
        resting.where(untouched).offset(keep),
        resting.where(untouched, old),
    )
    return list({run for query in queries for run in db.scalars(query.limit(500))})


def spend(nonce: str, db: sa.Connection) -> bool:
    """Use up a sign-in code. False if that had happened already."""
    return db.execute(upsert(spent_codes).on_conflict_do_nothing(), {"nonce": nonce}).rowcount == 1
