"""Numbers in a row or a grid."""

from typing import Literal

from pydantic import Field

from neuroplay.kit.views.base import Array, Picture


class Bars(Picture):
    kind: Literal["bars"] = "bars"
    labels: list[str]
    values: list[float]
    scale: Literal["probability", "share", "signed", "size", "log"] = Field(
        description="`probability` and `share` run from 0 to 1, the first in the colours of the classes; "
        "`signed` from -1 to 1; `size` from 0 to the largest value."
    )


class Heatmap(Picture):
    kind: Literal["heatmap"] = "heatmap"
    rows: list[str]
    columns: list[str]
    axes: tuple[str, str] = Field(description="What the rows and the columns are.")
    values: Array = Field(description="(rows, columns)")
    shades: Array = Field(description="(rows, columns), on the diverging scale.")
