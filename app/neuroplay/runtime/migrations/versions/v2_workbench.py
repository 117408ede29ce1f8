"""Forks, timelines, sweeps, workspaces and links."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.String, nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("runs", sa.Column("parent", sa.String))
    op.add_column("runs", sa.Column("pause_unwatched", sa.Boolean, nullable=False, server_default="0"))
    for table, name in (("runs", "bytes"), ("runs", "timeline_bytes"), ("datasets", "bytes")):
        op.add_column(table, sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.add_column("metrics", sa.Column("seconds", sa.Float))
    op.create_table(
        "sweeps",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("workspace", sa.String, nullable=False, index=True),
        *texts("lab", "status", "created"),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("params", "grid")),
        sa.Column("bytes", sa.Integer, nullable=False),
        sa.Column("origin", sa.LargeBinary),
    )
    op.create_table(
        "cells",
        sa.Column("sweep", sa.String, sa.ForeignKey("sweeps.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("result", sa.JSON, nullable=False),
    )
    op.create_table(
        "workspaces",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String) for name in ("name", "link")),
        *texts("key_hash", "created"),
        sa.Column("guest", sa.Boolean, nullable=False),
    )
    op.create_table(
        "links",
        sa.Column("id", sa.String, primary_key=True),
        *texts("workspace", "created"),
        sa.Column("revoked", sa.Boolean, nullable=False),
        sa.Column("terms", sa.JSON, nullable=False),
    )
    op.create_table(
        "submissions",
        sa.Column("link", sa.String, sa.ForeignKey("links.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("workspace", sa.String, primary_key=True),
        sa.Column("result", sa.JSON, nullable=False),
    )
