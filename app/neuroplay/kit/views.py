"""The kinds of picture. The page has one renderer for each kind, and none for any lab."""

import base64
from typing import Annotated, Any, Literal, Self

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
    def shades(cls, values: Tensor, peak: float = 1) -> Self:
        """Values that become colours, in a byte each. The colours are at their fullest at ±`peak`."""
        levels = (127 * (values.detach() / peak).nan_to_num().clamp(-1, 1)).round().to(torch.int8)
        data = base64.b64encode(levels.numpy().tobytes()).decode()
        return cls(dtype="int8", shape=list(values.shape), scale=peak / 127, data=data)


class Picture(BaseModel):
    description: str = Field(description="What the picture shows now, in words.")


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
    scale: Literal["probability", "share", "signed", "size", "log"] = Field(
        description="`probability` and `share` run from 0 to 1, the first in the colours of the classes; "
        "`signed` from -1 to 1; `size` from 0 to the largest value."
    )


class Tiles(BaseModel):
    """Pictures of one size that belong together."""

    label: str
    pixels: Array = Field(description="(count, 1 or 3 channels, rows, columns)")
    signed: bool = Field(default=False, description="On the diverging scale, rather than grey or RGB in [0, 1].")
    captions: list[str] = []
    picks: list[dict[str, Any]] = Field(default=[], description="The inputs that a click on each picture sets.")
    selected: int | None = None
    across: int | None = Field(default=None, description="Pictures in a row; null lets them fill the space.")
    box: tuple[int, int, int] | None = Field(default=None, description="A square on each: row, column, side.")
    cursor: bool = Field(default=False, description="Pointing at a pixel sets the inputs `row` and `column`.")
    size: float = Field(default=1, description="Its share of the view's room.")


class Images(Picture):
    kind: Literal["images"] = "images"
    groups: list[Tiles]
    direction: Literal["rows", "columns"] = "rows"
    note: str = Field(default="", description="A line of text under the pictures.")


class Heatmap(Picture):
    kind: Literal["heatmap"] = "heatmap"
    rows: list[str]
    columns: list[str]
    axes: tuple[str, str] = Field(description="What the rows and the columns are.")
    values: Array = Field(description="(rows, columns)")
    shades: Array = Field(description="(rows, columns), on the diverging scale.")


class Passage(BaseModel):
    label: str = ""
    given: str = Field(default="", description="A prompt, shown before the text.")
    text: str
    values: list[float] | None = Field(default=None, description="One for each character of `text`.")


class Tokens(Picture):
    kind: Literal["tokens"] = "tokens"
    passages: list[Passage]
    range: tuple[float, float] | None = Field(default=None, description="The values at the ends of the colour scale.")
    unit: str = ""
    aligned: bool = Field(default=False, description="The passages are one text, to be shown line under line.")
    note: str = ""


class Line(BaseModel):
    label: str
    x: list[float]
    y: list[float]


class Lines(Picture):
    kind: Literal["lines"] = "lines"
    axes: tuple[str, str]
    lines: list[Line] = Field(description="Their y runs from 0 to 1.")
    marks: dict[str, float] = Field(default={}, description="Upright lines: a label and an x for each.")


class Table(Picture):
    kind: Literal["table"] = "table"
    columns: list[str]
    rows: list[list[str]]
    editable: bool = Field(default=False, description="The first rows stand for the items of a list in the params.")


View = Annotated[Plane | Graph | Bars | Images | Heatmap | Tokens | Lines | Table, Field(discriminator="kind")]


def tiles(label: str, pixels: Tensor, **more: Any) -> Tiles:
    """Grey or RGB pictures, (count, channels, rows, columns) in [0, 1]."""
    return Tiles(label=label, pixels=Array.shades(pixels.clamp(min=0)), **more)


def signed_tiles(label: str, values: Tensor, peak: float | None = None, **more: Any) -> Tiles:
    """Maps (count, rows, columns) on one diverging scale, which ends at `peak` or at their largest value."""
    values = values.detach().nan_to_num()
    peak = peak or float(values.abs().max()) or 1
    return Tiles(label=label, pixels=Array.shades(values[:, None] / peak), signed=True, **more)
