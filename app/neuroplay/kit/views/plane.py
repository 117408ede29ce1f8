"""Points and lines in the plane."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Array, Picture


class Points(BaseModel):
    label: str
    xy: Array = Field(description="(count, 2)")
    values: Array = Field(description="(count,): a class's index, or a signed value.")
    arrows: Array | None = Field(default=None, description="(count, 2): a line from each point.")
    held_out: bool = Field(default=False, description="Drawn with a dark rim, and only on demand.")


class Plane(Picture):
    """Points and lines over a coloured background, in a square around the origin."""

    kind: Literal["plane"] = "plane"
    extent: float = Field(description="Both axes run from -extent to extent.")
    axes: tuple[str, str] = ("x", "y")
    ticks: tuple[float, float] = Field(default=(0, 1), description="An axis is labelled v as ticks[0] + ticks[1] v.")
    classes: list[str] = Field(description="The names of the classes; empty if values are signed numbers.")
    field: Array | None = Field(
        default=None,
        description="(channels, rows, columns), top row first. One channel is a signed value (with two "
        "classes: the second's probability less the first's); more are a probability for each class.",
    )
    points: list[Points] = []
    lines: Array | None = Field(default=None, description="(lines, vertices, 2)")
