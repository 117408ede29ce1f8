"""A run's stored checkpoints: the newest, and a thinned timeline of older ones. Each function is a store task.

Any step can be rebuilt from the checkpoint before it, or from the params, so dropping one costs only time.
"""

import hashlib

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert as upsert

from neuroplay.errors import Unavailable
from neuroplay.runtime.slices import CHECKPOINT_FORMAT, Checkpoint
from neuroplay.runtime.tables import blobs, checkpoints, runs

MAX_CHECKPOINTS, MAX_BYTES = 64, 32 * 10**6  # of one run's timeline

OF_RUN = checkpoints.c.run == sa.bindparam("which")
SIZE = sa.func.length(blobs.c.data) + sa.func.length(checkpoints.c.params)
SIZES = sa.select(checkpoints.c.step, SIZE).join(blobs).where(OF_RUN).order_by("step")
DROP = checkpoints.delete().where(OF_RUN, checkpoints.c.step == sa.bindparam("at"))
PUT_BLOB = upsert(blobs).on_conflict_do_nothing()


def put_blob(data: bytes, db: sa.Connection) -> str:
    digest = hashlib.sha256(data).hexdigest()
    db.execute(PUT_BLOB, {"hash": digest, "data": data})
    return digest


def thinned(sizes: dict[int, int], newest: int) -> dict[int, int]:
    """The older checkpoints to keep, by step. The one that leaves the smallest gap goes first, so they stay even."""
    kept = {step: size for step, size in sizes.items() if 0 < step < newest}
    while len(kept) > MAX_CHECKPOINTS or sum(kept.values()) > MAX_BYTES:
        steps = [0, *kept, newest]
        del kept[steps[min(range(1, len(steps) - 1), key=lambda i: steps[i + 1] - steps[i - 1])]]
    return kept


def keep(run: str, point: Checkpoint, db: sa.Connection) -> int:
    """Store the newest checkpoint, and give the bytes of the older ones that remain."""
    sizes = dict(db.execute(SIZES, {"which": run}).all())
    kept = thinned(sizes, point.step)
    for step in sizes.keys() - kept.keys():
        db.execute(DROP, {"which": run, "at": step})
    values = {"step": point.step, "edits": point.edits, "params": point.params, "blob": put_blob(point.data, db)}
    db.execute(checkpoints.insert(), {"run": run, "format": CHECKPOINT_FORMAT, **values})
    return sum(kept.values())


def steps(run: str, db: sa.Connection) -> list[int]:
    return list(db.scalars(SIZES, {"which": run}))


def latest(run: str, step: int, db: sa.Connection) -> Checkpoint | None:
    """The last one at or before this step."""
    query = checkpoints.select().where(checkpoints.c.run == run, checkpoints.c.step <= step)
    if not (point := db.execute(query.order_by(checkpoints.c.step.desc()).limit(1)).first()):
        return None
    if point.format > CHECKPOINT_FORMAT:
        raise Unavailable("This run was saved by a newer neuroplay. Upgrade to open it.")
    data = db.execute(sa.select(blobs.c.data).where(blobs.c.hash == point.blob)).scalar_one()
    return Checkpoint(point.step, point.edits, point.params, data)


def origin(run: str, db: sa.Connection) -> bytes | None:
    """The state that the run took from its source."""
    query = sa.select(blobs.c.data).join(runs, runs.c.origin == blobs.c.hash).where(runs.c.id == run)
    return db.execute(query).scalar_one_or_none()


def copy(parent: str, fork: str, step: int, db: sa.Connection) -> None:
    """A fork shares the blobs of its parent's past."""
    query = checkpoints.select().where(checkpoints.c.run == parent, checkpoints.c.step <= step)
    for point in db.execute(query).mappings().all():
        db.execute(checkpoints.insert(), {**point, "run": fork})
    *older, newest = [size for _, size in db.execute(SIZES, {"which": fork})] or [0]
    db.execute(runs.update().where(runs.c.id == fork).values(timeline_bytes=sum(older), bytes=runs.c.bytes + newest))


def shed(budget: int, db: sa.Connection) -> None:
    """Drop the timelines of the oldest runs, until all together are within the budget."""
    query = sa.select(runs.c.id, runs.c.timeline_bytes).where(runs.c.timeline_bytes > 0)
    for run, size in db.execute(query.order_by(runs.c.number.desc())).all():
        if (budget := budget - size) < 0:
            for step in steps(run, db)[:-1]:
                db.execute(DROP, {"which": run, "at": step})
            db.execute(runs.update().where(runs.c.id == run).values(timeline_bytes=0))
