"""Numbers in a row or a grid."""

from typing import Literal

from pydantic import Field

from neuroplay.kit.views.base import Array, Picture


class Bars(Picture):
    """Up to 50 bars. Many with short labels stand upright; others lie in as many columns as they need."""

    kind: Literal["bars"] = "bars"
    labels: list[str]
    values: list[float]
    scale: Literal["probability", "share", "signed", "size", "log"] = Field(
        description="`probability` and `share` run from 0 to 1, the first in the colours of the classes; "
        "`signed` from -1 to 1; `size` from 0 to the largest value; `log` from 1e-8 to 10."
    )
    range: tuple[float, float] | None = Field(default=None, description="Other values for the ends of the scale.")
    marked: list[int] | None = Field(default=None, description="The bars that stand out; the rest are grey.")


class Heatmap(Picture):
    """A matrix. A small one shows its numbers; a large one is colours alone, with a value under the pointer."""

    kind: Literal["heatmap"] = "heatmap"
    rows: list[str]
    columns: list[str]
    axes: tuple[str, str] = Field(description="What the rows and the columns are.")
    values: Array = Field(description="(rows, columns)")
    shades: Array = Field(description="(rows, columns), on the diverging scale.")
    numbers: bool | None = Field(default=None, description="Whether cells show numbers; null means up to 12 by 12.")
    ends: tuple[str, str] | None = Field(default=None, description="Without numbers: labels for the colour scale.")
    signed: bool = Field(default=True, description="The colour scale runs from -1 to 1, rather than from 0 to 1.")
