"""A graph of arithmetic, part of the way through a sweep."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Picture


class Wire(BaseModel):
    source: int = Field(description="The place of an earlier box.")
    slope: float | None = Field(default=None, description="The box's derivative with respect to that source.")
    flow: float | None = Field(default=None, description="The derivative that this sweep has carried along it.")


class Box(BaseModel):
    name: str
    role: Literal["variable", "constant", "operation"]
    formula: str = Field(default="", description="How an operation is made from its arguments.")
    wires: list[Wire] = []
    value: float | None = Field(default=None, description="Null until it has been computed, or if it is not finite.")
    derivative: float | None = None
    stale: tuple[bool, bool] = Field(
        default=(False, False), description="Whether the value and the derivative are left from before an update."
    )


class Computation(Picture):
    """Operations as boxes, each with its value and a derivative. The last box is the result."""

    kind: Literal["computation"] = "computation"
    boxes: list[Box]
    active: list[int] = Field(default=[], description="The boxes that the last step worked on.")
    backward: bool = Field(default=False, description="The last step went against the wires.")
    derivative: str = Field(description="What each box's derivative is.")
    phase: str
    note: str = Field(description="The arithmetic of the last step.")
