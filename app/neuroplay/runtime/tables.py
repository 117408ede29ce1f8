"""The store's tables. A change here needs a migration; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()


def run_key() -> sa.Column[str]:
    return sa.Column("run", sa.String, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


runs = sa.Table(
    "runs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),  # in order of creation; never reused
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("workspace", sa.String, nullable=False),
    sa.Column("lab", sa.String, nullable=False),
    sa.Column("name", sa.String),
    sa.Column("preset", sa.String),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("step", sa.Integer, nullable=False),
    sa.Column("until", sa.Integer),
    sa.Column("epoch", sa.Float),
    sa.Column("speed", sa.Float),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("created", sa.String, nullable=False),  # ISO 8601, UTC
    sa.Column("error", sa.String),
    sa.Column("metrics", sa.JSON, nullable=False),
    sa.Column("diagnoses", sa.JSON, nullable=False),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("initial", sa.JSON, nullable=False),
    sa.Column("origin", sa.String, sa.ForeignKey("blobs.hash"), index=True),  # the state of its source run
    sa.Column("parent", sa.String),
    sa.Column("pause_unwatched", sa.Boolean, nullable=False, server_default="0"),
    sa.Column("bytes", sa.Integer, nullable=False, server_default="0"),  # its logs and its newest checkpoint
    sa.Column("timeline_bytes", sa.Integer, nullable=False, server_default="0"),  # its older checkpoints
    sa.Index("runs_by_workspace", "workspace", "number"),
    sqlite_autoincrement=True,
)

# These three belong to the workspace of their run.
metrics = sa.Table(
    "metrics",
    metadata,
    run_key(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("step", sa.Integer, nullable=False),
    sa.Column("measured", sa.JSON, nullable=False),
    sa.Column("seconds", sa.Float),
    sqlite_with_rowid=False,
)
edits = sa.Table(
    "edits",
    metadata,
    run_key(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("step", sa.Integer, nullable=False),
    sa.Column("action", sa.String),
    sa.Column("changes", sa.JSON, nullable=False),
)
checkpoints = sa.Table(
    "checkpoints",
    metadata,
    run_key(),
    sa.Column("step", sa.Integer, primary_key=True),
    sa.Column("edits", sa.Integer, nullable=False),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("blob", sa.String, sa.ForeignKey("blobs.hash"), nullable=False, index=True),
)

# Named by the SHA-256 of their data. Triggers remove a blob with the last checkpoint or run that uses it.
blobs = sa.Table(
    "blobs", metadata, sa.Column("hash", sa.String, primary_key=True), sa.Column("data", sa.LargeBinary, nullable=False)
)

# A deleted dataset keeps its row and its folder for as long as a run uses it.
datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("workspace", sa.String, nullable=False),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("created", sa.String, nullable=False),
    sa.Column("deleted", sa.Boolean, nullable=False),
    sa.Column("bytes", sa.Integer, nullable=False, server_default="0"),
)

sweeps = sa.Table(
    "sweeps",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("workspace", sa.String, nullable=False, index=True),
    sa.Column("lab", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("created", sa.String, nullable=False),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("grid", sa.JSON, nullable=False),
    sa.Column("bytes", sa.Integer, nullable=False),
    sa.Column("origin", sa.LargeBinary),
)
cells = sa.Table(  # those that have ended
    "cells",
    metadata,
    sa.Column("sweep", sa.String, sa.ForeignKey("sweeps.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("result", sa.JSON, nullable=False),
)

# The owner's workspace has no row.
workspaces = sa.Table(
    "workspaces",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String),
    sa.Column("key_hash", sa.String, nullable=False),
    sa.Column("link", sa.String),  # the one that it was made through
    sa.Column("guest", sa.Boolean, nullable=False),
    sa.Column("created", sa.String, nullable=False),
)
links = sa.Table(
    "links",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("workspace", sa.String, nullable=False),
    sa.Column("created", sa.String, nullable=False),
    sa.Column("revoked", sa.Boolean, nullable=False),
    sa.Column("terms", sa.JSON, nullable=False),
)
submissions = sa.Table(
    "submissions",
    metadata,
    sa.Column("link", sa.String, sa.ForeignKey("links.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("workspace", sa.String, primary_key=True),
    sa.Column("result", sa.JSON, nullable=False),
)

spent_codes = sa.Table("spent_codes", metadata, sa.Column("nonce", sa.String, primary_key=True))
