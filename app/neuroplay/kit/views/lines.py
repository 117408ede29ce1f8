"""Plots of y against x."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Picture


class Line(BaseModel):
    label: str
    x: list[float]
    y: list[float]


class Lines(Picture):
    kind: Literal["lines"] = "lines"
    axes: tuple[str, str]
    lines: list[Line] = Field(description="Their y runs from 0 to 1.")
    marks: dict[str, float] = Field(default={}, description="Upright lines: a label and an x for each.")
