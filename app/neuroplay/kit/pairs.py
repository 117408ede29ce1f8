"""Settings that choose columns of an uploaded table."""

from typing import Any

from neuroplay.datasets import tables, uploads
from neuroplay.kit.params import Params, setting

UPLOAD = "upload"  # in `when`, this stands for any uploaded dataset


def column(title: str, description: str, **hints: Any) -> Any:
    hints = {"when": {"dataset": [UPLOAD]}} | hints
    return setting(
        "",
        title,
        f"{description} Empty proposes one.",
        group="Data",
        main=True,
        widget="column",
        max_length=120,
        **hints,
    )


class PairParams(Params):
    x_column: str = column("Across", "The column of an uploaded table that runs across the plane.")
    y_column: str = column("Up", "The column that runs up it.")

    def check_pair(self, dataset: str, target: str | None) -> None:
        if uploads.is_upload(dataset):
            table = uploads.summary(dataset)
            tables.pair_of(
                table, self.x_column, self.y_column, None if target is None else tables.target_of(table, target)
            )
