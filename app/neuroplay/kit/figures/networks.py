"""Figures of nodes and wires."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import SubFigure

from neuroplay.kit.figures.style import CURVES, DIVERGING, GREY, SIGNED, Json, numbers


def graph(place: SubFigure, view: Json) -> None:
    axes, most = place.subplots(), max(len(layer["nodes"]) for layer in view["layers"])
    gap, before = 1.3 * most / max(1, len(view["layers"]) - 1), list[tuple[float, float]]()
    for i, layer in enumerate(view["layers"]):
        centres = [(i * gap, (len(layer["nodes"]) - 1) / 2 - j) for j in range(len(layer["nodes"]))]
        if layer["weights"]:
            weights = np.tanh(numbers(layer["weights"]).flatten())
            wires = [(start, end) for end in centres for start in before]
            axes.add_collection(
                LineCollection(wires, colors=SIGNED((weights + 1) / 2), linewidths=2 * abs(weights), zorder=-1)
            )
        for node, picture, (x, y) in zip(layer["nodes"], numbers(layer["maps"]), centres, strict=True):
            axes.imshow(
                picture, extent=(x - 0.4, x + 0.4, y - 0.4, y + 0.4), alpha=1 if node["on"] else 0.25, **DIVERGING
            )
            axes.text(x - 0.5, y, "" if i else node["label"], ha="right", va="center")
        axes.text(i * gap, most / 2, layer["label"], ha="center")
        before = [centre for centre, node in zip(centres, layer["nodes"], strict=True) if node["on"]]
    axes.set(xlim=(-1, gap * (len(view["layers"]) - 1) + 1), ylim=(-most / 2, most / 2 + 0.5))
    axes.axis("off")


def computation(place: SubFigure, view: Json) -> None:
    """Each box stands one column after the last of its arguments."""
    axes, boxes, depths = place.subplots(), view["boxes"], list[int]()
    for box in boxes:
        depths.append(max((depths[wire["source"]] + 1 for wire in box["wires"]), default=0))
    centres = [(depth, -(depths[:i].count(depth) + 0.5) / depths.count(depth)) for i, depth in enumerate(depths)]
    for i, box in enumerate(boxes):
        axes.add_collection(
            LineCollection([(centres[wire["source"]], centres[i]) for wire in box["wires"]], colors=GREY)
        )
        known = (f"{sign}{box[key]:.3g}" for sign, key in (("", "value"), ("∂ ", "derivative")) if box[key] is not None)
        frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": CURVES[1] if i in view["active"] else GREY}
        axes.text(*centres[i], "\n".join([box["name"], *known]), ha="center", va="center", fontsize="small", bbox=frame)
    axes.set(xlim=(-0.5, max(depths) + 0.5), ylim=(-1, 0))
    axes.axis("off")
