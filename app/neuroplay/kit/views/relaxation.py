"""A short film of layers that settle."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Array, Picture


class RelaxingLayer(BaseModel):
    label: str
    names: list[str] = Field(default=[], description="One for each unit, which then stand in a column; or none.")
    values: Array = Field(description="(frames, units), from -1 to 1.")
    errors: Array = Field(description="(frames, units), divided by the largest in size.")
    energies: list[float | None] = Field(description="Half the sum of its squared errors in each frame.")


class Relaxation(Picture):
    """Layers of value units and error units above an input, frame by frame. The page plays the frames in a loop."""

    kind: Literal["relaxation"] = "relaxation"
    picture: Array = Field(description="(rows, columns): the input, in greys.")
    layers: list[RelaxingLayer]
    target: int = Field(description="The unit of the last layer that is held at 1; the others are held at 0.")
