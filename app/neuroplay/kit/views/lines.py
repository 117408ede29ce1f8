"""Plots of y against x."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, Field
from torch import Tensor

from neuroplay.kit.views.base import Picture

Numbers = Tensor | Iterable[float | None]
Style = Literal["solid", "dashed", "dots", "marked", "faint"]


def _rounded(values: Numbers) -> list[float | None]:
    """Six digits are more than a screen shows, and a third of the bytes."""
    numbers = values.tolist() if isinstance(values, Tensor) else values
    return [float(f"{v:.6g}") if v is not None and math.isfinite(v) else None for v in numbers]


class Line(BaseModel):
    label: str = Field(description="Lines of one label share an entry in the legend; an empty label has none.")
    x: list[float]
    y: list[float | None] = Field(description="A null leaves a gap.")
    style: Style = Field(
        default="solid",
        description="`dots` are not joined; `marked` is a line through dots; `faint` is thin and is not read out.",
    )
    colour: int | None = Field(
        default=None,
        description="0 ink, 1 violet, 2 green, 3 pink, 4 orange, 5 blue, 6 rust, 7 yellow, 8 sky, 9 lime; "
        "-1 grey. By default, the line's place in the list.",
    )
    band: tuple[list[float | None], list[float | None]] | None = Field(
        default=None, description="The lower and upper edge of a shaded band, at each x."
    )

    @classmethod
    def of(
        cls,
        label: str,
        x: Numbers,
        y: Numbers,
        style: Style = "solid",
        colour: int | None = None,
        band: tuple[Numbers, Numbers] | None = None,
    ) -> Self:
        """From tensors or lists. A y that is not finite becomes a gap."""
        edges: Any = band and (_rounded(band[0]), _rounded(band[1]))
        across: Any = _rounded(x)
        return cls(label=label, x=across, y=_rounded(y), style=style, colour=colour, band=edges)


class Lines(Picture):
    kind: Literal["lines"] = "lines"
    axes: tuple[str, str]
    lines: list[Line] = Field(description="Later lines are drawn over earlier ones.")
    marks: dict[str, float] = Field(default={}, description="Upright lines: a label and an x for each.")
    levels: dict[str, float] = Field(default={}, description="Level lines: a label and a y for each.")
    x_range: tuple[float | None, float | None] = Field(
        default=(None, None), description="The ends of the x axis. A null end follows the lines."
    )
    y_range: tuple[float | None, float | None] = Field(
        default=(None, None), description="The ends of the y axis. A null end follows the lines and the levels."
    )
    log_x: bool = False
    log_y: bool = Field(default=False, description="On a log axis, a value of 0 or less leaves a gap.")
    share: bool = Field(default=False, description="y is shown as a percentage, by default from 0 to 1.")
