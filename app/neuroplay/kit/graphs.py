"""The columns of a picture of a network."""

import math
from functools import lru_cache

from torch import Tensor

from neuroplay.kit.views.base import Array
from neuroplay.kit.views.graph import GraphLayer, Node
from neuroplay_models.mlp import Layer


@lru_cache(maxsize=128)
def numbered(names: tuple[str, ...]) -> list[Node]:
    return [Node(id=str(i), label=name) for i, name in enumerate(names)]


def column(label: str, nodes: list[Node], values: Tensor, layer: Layer | None) -> GraphLayer:
    """`values` is (pixels of a square, nodes)."""
    side, maps = math.isqrt(len(values)), values.T.contiguous().nan_to_num()
    peaks = maps.abs().amax(dim=1, keepdim=True).clamp(min=1)
    return GraphLayer(
        label=label,
        nodes=nodes,
        maps=Array.shades((maps / peaks).view(-1, side, side)),
        peaks=peaks.flatten().tolist(),
        weights=layer and Array.exact(layer.weight),
        biases=layer and Array.exact(layer.bias),
    )
