"""Runs with their metrics, edits and checkpoints; datasets; spent sign-in codes."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    def run_key() -> sa.Column[str]:
        return sa.Column("run", sa.String, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)

    op.create_table(
        "runs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("workspace", "lab", "status", "created")),
        *(sa.Column(name, sa.String) for name in ("name", "preset", "error")),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("until", sa.Integer),
        sa.Column("epoch", sa.Float),
        sa.Column("speed", sa.Float),
        sa.Column("seconds", sa.Float, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("metrics", "diagnoses", "params", "initial")),
        sa.Column("origin", sa.String, sa.ForeignKey("blobs.hash"), index=True),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_workspace", "runs", ["workspace", "number"])
    op.create_table(
        "metrics",
        run_key(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("measured", sa.JSON, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "edits",
        run_key(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("action", sa.String),
        sa.Column("changes", sa.JSON, nullable=False),
    )
    op.create_table(
        "blobs", sa.Column("hash", sa.String, primary_key=True), sa.Column("data", sa.LargeBinary, nullable=False)
    )
    op.create_table(
        "checkpoints",
        run_key(),
        sa.Column("step", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("edits", "format")),
        sa.Column("params", sa.JSON, nullable=False),
        sa.Column("blob", sa.String, sa.ForeignKey("blobs.hash"), nullable=False, index=True),
    )
    for table, column in (("checkpoints", "blob"), ("runs", "origin")):
        op.execute(
            f"CREATE TRIGGER release_{column} AFTER DELETE ON {table} BEGIN "
            f"DELETE FROM blobs WHERE hash = OLD.{column} "
            "AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE blob = hash) "
            "AND NOT EXISTS (SELECT 1 FROM runs WHERE origin = hash); END"
        )
    op.create_table(
        "datasets",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("workspace", "name", "created")),
        sa.Column("deleted", sa.Boolean, nullable=False),
    )
    op.create_table("spent_codes", sa.Column("nonce", sa.String, primary_key=True))
