"""The kinds of picture. The page has one renderer for each kind, and none for any lab."""

import base64
from typing import Annotated, Literal, Self

import torch
from pydantic import BaseModel, Field
from torch import Tensor


class Array(BaseModel):
    """Numbers in row-major order, as little-endian bytes in base64. Multiply each by `scale`."""

    dtype: Literal["int8", "float32"]
    shape: list[int]
    scale: float = 1
    data: str

    @classmethod
    def exact(cls, values: Tensor) -> Self:
        raw = values.detach().nan_to_num().numpy().astype("<f4").tobytes()
        return cls(dtype="float32", shape=list(values.shape), data=base64.b64encode(raw).decode())

    @classmethod
    def shades(cls, values: Tensor) -> Self:
        """Values that become colours: clamped to [-1, 1], in a byte each."""
        levels = (127 * values.detach().nan_to_num().clamp(-1, 1)).round().to(torch.int8)
        data = base64.b64encode(levels.numpy().tobytes()).decode()
        return cls(dtype="int8", shape=list(values.shape), scale=1 / 127, data=data)


class Picture(BaseModel):
    description: str = Field(description="What the picture shows now, in words.")


class Points(BaseModel):
    label: str
    xy: Array = Field(description="(count, 2)")
    values: Array = Field(description="(count,): a class's index, or a signed value.")
    held_out: bool = Field(default=False, description="Drawn hollow, and only on demand.")


class Plane(Picture):
    """Points and lines over a coloured background, in a square around the origin."""

    kind: Literal["plane"] = "plane"
    extent: float = Field(description="Both axes run from -extent to extent.")
    axes: tuple[str, str] = ("x", "y")
    classes: list[str] = Field(description="The names of the classes; empty if values are signed numbers.")
    field: Array | None = Field(
        default=None,
        description="(channels, rows, columns), top row first. One channel is a signed value (with two "
        "classes: the second's probability less the first's); more are a probability for each class.",
    )
    points: list[Points] = []
    lines: Array | None = Field(default=None, description="(lines, vertices, 2)")


class Node(BaseModel):
    id: str
    label: str
    on: bool = Field(default=True, description="An input that is off has no weights.")


class GraphLayer(BaseModel):
    label: str
    nodes: list[Node]
    maps: Array = Field(description="(nodes, rows, columns): each node over the plane, divided by its peak.")
    peaks: list[float]
    weights: Array | None = Field(default=None, description="(nodes, nodes of the layer before that are on)")
    biases: Array | None = None


class Graph(Picture):
    """Layers of neurons, each with a map of its value, and the weights between them."""

    kind: Literal["graph"] = "graph"
    layers: list[GraphLayer]
    parameters: int = Field(description="The number of weights and biases.")


class Bars(Picture):
    kind: Literal["bars"] = "bars"
    labels: list[str]
    values: list[float]
    scale: Literal["probability", "signed", "log"] = Field(
        description="`probability` runs from 0 to 1, in the colours of the classes; `signed` from -1 to 1."
    )


View = Annotated[Plane | Graph | Bars, Field(discriminator="kind")]
