"""A network of neurons."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Array, Picture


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
