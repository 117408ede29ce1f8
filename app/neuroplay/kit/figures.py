"""Views as printed figures, for scripts and notebooks, which have no page to draw them."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray

Json = Mapping[str, Any]

# The page's light theme.
CLASSES = ["#ee8412", "#1476c6", "#009e73", "#cc6aa3", "#d9c400", "#5c6270", "#56b4e9", "#b8400a", "#6a3d9a", "#8fbf3f"]
CURVES = ["#3c4257", "#7b5cf5", *(CLASSES[i] for i in (2, 3, 0, 1, 7, 4, 6, 9))]
GREY, SIGNED = "#9aa0b2", LinearSegmentedColormap.from_list("signed", [CLASSES[0], "#f6f6f4", CLASSES[1]])
DIVERGING: dict[str, Any] = {"cmap": SIGNED, "vmin": -1, "vmax": 1}
STYLE: Any = {"font.size": 9, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
COLUMNS, MOST_LINES = 90, 34  # of text


def numbers(packed: Json) -> NDArray[np.float64]:
    raw = np.frombuffer(base64.b64decode(packed["data"]), packed["dtype"])
    return raw.reshape(packed["shape"]).astype(np.float64) * float(packed["scale"])


def finite(values: Sequence[float | None]) -> NDArray[np.float64]:
    return np.array(values, np.float64)


def legend(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        axes.legend(entries.values(), entries.keys(), fontsize="small")


def fit_lines(place: SubFigure, count: int) -> int:
    """Make the figure as high as so many lines of text, or as many as are drawn."""
    count = max(1, min(count, MOST_LINES))
    place.figure.set_figheight(1 + 0.18 * count)
    return count


def plane(place: SubFigure, view: Json) -> None:
    axes, reach, classes = place.subplots(), view["extent"], view["classes"]
    box = (-reach, reach, -reach, reach)
    if view["relief"]:
        axes.contourf(numbers(view["relief"]), 16, cmap="Greys", alpha=0.5, extent=box, origin="upper")
    if view["field"] and len(field := numbers(view["field"])) == 1:
        axes.imshow(field[0], extent=box, alpha=0.6, interpolation="bilinear", **DIVERGING)
    elif view["field"]:
        axes.imshow(
            np.array([to_rgb(c) for c in CLASSES])[field.argmax(0) % 10],
            extent=box,
            alpha=0.6 * field.max(0).clip(0, 1),
        )
    if view["lines"]:
        axes.add_collection(LineCollection(list(numbers(view["lines"])), colors=GREY, linewidths=0.6))
    for path in view["paths"]:
        style = {
            "color": CLASSES[path["colour"] % 10],
            "linestyle": "--" if path["dashed"] else "-",
            "label": path["label"],
        }
        axes.plot(*numbers(path["xy"]).T, marker="" if path["end"] == "none" else "o", markevery=[-1], **style)
    for points in (points for points in view["points"] if not points["held_out"]):
        xy, values = numbers(points["xy"]), numbers(points["values"])
        colours = [CLASSES[int(value) % 10] for value in values] if classes else SIGNED((values + 1) / 2)
        axes.scatter(xy[:, 0], xy[:, 1], 16, colours, edgecolors="white", linewidths=0.4, zorder=3)
        if points["arrows"]:
            axes.add_collection(
                LineCollection(list(np.stack([xy, xy + numbers(points["arrows"])], 1)), colors="#333", linewidths=0.5)
            )
        for name, (x, y) in zip(points["names"][:60], xy, strict=False):
            axes.annotate(name, (x, y), (3, 2), textcoords="offset points", fontsize="small")
    for i, name in enumerate(classes):
        axes.scatter([], [], 16, CLASSES[i % 10], label=name)
    axes.set(xlim=box[:2], ylim=box[2:], xlabel=view["axes"][0], ylabel=view["axes"][1], aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda at, _: f"{view['ticks'][0] + view['ticks'][1] * at:.3g}")
    legend(axes)


def lines(place: SubFigure, view: Json) -> None:
    axes = place.subplots()
    for i, line in enumerate(view["lines"]):
        index = i if line["colour"] is None else line["colour"]
        colour, faint = GREY if index < 0 else CURVES[index % 10], line["style"] == "faint"
        shape = {"dashed": "--", "dots": ".", "marked": ".-"}.get(line["style"], "-")
        axes.plot(
            line["x"],
            finite(line["y"]),
            shape,
            color=colour,
            label=line["label"],
            lw=0.6 if faint else 1.6,
            alpha=0.5 if faint else 1,
        )
        if line["band"]:
            axes.fill_between(
                line["x"], finite(line["band"][0]), finite(line["band"][1]), color=colour, alpha=0.2, lw=0
            )
    for draw, shape, marks in ((axes.axvline, ":", view["marks"]), (axes.axhline, "-.", view["levels"])):
        for label, at in marks.items():
            draw(at, color=GREY, linestyle=shape, label=f"{label} ({at:.3g})")
    axes.set(xscale="log" if view["log_x"] else "linear", yscale="log" if view["log_y"] else "linear")
    axes.set(xlim=view["x_range"], ylim=view["y_range"], xlabel=view["axes"][0], ylabel=view["axes"][1])
    legend(axes)


def bars(place: SubFigure, view: Json) -> None:
    axes, at = place.subplots(), range(len(view["labels"]))
    colours = [
        CLASSES[i % 10] if view["scale"] == "probability" else CURVES[1] if i in (view["marked"] or at) else GREY
        for i in at
    ]
    axes.bar_label(
        axes.barh(at, finite(view["values"]), color=colours, log=view["scale"] == "log"), fmt="%.3g", padding=2
    )
    axes.set_yticks(at, view["labels"])
    axes.invert_yaxis()


def heatmap(place: SubFigure, view: Json) -> None:
    axes, values = place.subplots(), numbers(view["values"])
    axes.imshow(numbers(view["shades"]), aspect="auto", interpolation="nearest", **DIVERGING)
    for set_ticks, labels in ((axes.set_yticks, view["rows"]), (axes.set_xticks, view["columns"])):
        every = math.ceil(len(labels) / 24) or 1
        set_ticks(range(0, len(labels), every), labels[::every])
    for (row, column), value in (
        np.ndenumerate(values) if view["numbers"] is not False and max(values.shape) <= 12 else ()
    ):
        axes.text(column, row, f"{value:.3g}", ha="center", va="center", fontsize="small")
    axes.set(ylabel=view["axes"][0], xlabel=view["axes"][1])


def images(place: SubFigure, view: Json) -> None:
    groups, upright = view["groups"], view["direction"] == "columns"
    sizes = [group["size"] for group in groups]
    grid = (
        place.subplots(1, len(groups), squeeze=False, width_ratios=sizes)
        if upright
        else place.subplots(len(groups), squeeze=False, height_ratios=sizes)
    )
    for axes, group in zip(grid.flat, groups, strict=True):
        pixels, share = numbers(group["pixels"]), group["size"] / sum(sizes)
        count, _, height, width = pixels.shape
        room = 1.3 * (share if upright else 1 / share) * height / width
        across = max(1, min(count, group["across"] or math.ceil(math.sqrt(count * room))))
        pitch = 1.3 if group["captions"] else 1.06
        for i, picture in enumerate(pixels[:400]):
            x, y = 1.06 * (i % across) * width, -pitch * (i // across) * height
            scale = DIVERGING if group["signed"] else {"cmap": "gray", "vmin": 0, "vmax": 1}
            axes.imshow(
                picture.transpose(1, 2, 0).clip(-group["signed"], 1),
                extent=(x, x + width, y - height, y),
                interpolation="nearest",
                **scale,
            )
            axes.text(
                x + width / 2,
                y - height,
                "".join(group["captions"][i : i + 1]),
                ha="center",
                va="top",
                fontsize="x-small",
            )
        axes.set(xlim=(0, 1.06 * across * width), ylim=(-pitch * math.ceil(max(1, count) / across) * height, 0))
        axes.set_title(group["label"], fontsize="small")
        axes.axis("off")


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


def tokens(place: SubFigure, view: Json) -> None:
    """In type of one width, so that each character has a cell to be coloured."""
    axes, rows = place.subplots(), list[list[tuple[str, float | None]]]()
    for passage in view["passages"]:
        words = [(letter, word["value"]) for word in passage["words"] for letter in f"{word['text']} "]
        letters = zip(passage["text"], passage["values"] or [None] * len(passage["text"]), strict=False)
        rows += [[(letter, None) for letter in passage["label"]], []] if passage["label"] else [[]]
        for cell in [*((letter, None) for letter in passage["given"]), *(words or letters)]:
            rows += [[]] if cell[0] == "\n" or len(rows[-1]) == COLUMNS else []
            rows[-1] += [cell] if cell[0] != "\n" else []
    low, high = view["range"] or (0, 1)
    shades = np.full((fit_lines(place, len(rows)), COLUMNS), np.nan)
    for y, row in enumerate(rows[:MOST_LINES]):
        shades[y, : len(row[:COLUMNS])] = finite([value for _, value in row[:COLUMNS]]) / (max(-low, high) or 1)
        for x, (letter, _) in enumerate(row[:COLUMNS]):
            axes.text(x, y, letter, ha="center", va="center", family="monospace", in_layout=False)
    axes.imshow(shades, aspect="auto", alpha=0.7, interpolation="nearest", **DIVERGING)
    axes.axis("off")


def table(place: SubFigure, view: Json) -> None:
    axes = place.subplots()
    rows = [
        [textwrap.shorten(cell, 60) for cell in row] + [""] * (len(view["columns"]) - len(row))
        for row in view["rows"][:MOST_LINES]
    ]
    fit_lines(place, len(rows) + 2)
    drawn = axes.table([view["columns"], *rows], loc="center", cellLoc="left", edges="horizontal")
    drawn.auto_set_column_width(range(len(view["columns"])))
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


def relaxation(place: SubFigure, view: Json) -> None:
    """The film's frames side by side."""
    grid = place.subplots(2, len(view["layers"]), squeeze=False)
    for column, layer in zip(grid.T, view["layers"], strict=True):
        for axes, part in zip(column, ("values", "errors"), strict=True):
            axes.imshow(numbers(layer[part]).T, aspect="auto", interpolation="nearest", **DIVERGING)
            axes.set(title=f"{layer['label']}: {part}", xlabel="iteration", yticks=[])


KINDS: dict[str, Callable[[SubFigure, Json], None]] = {
    draw.__name__: draw for draw in (plane, lines, bars, heatmap, images, graph, tokens, table, computation, relaxation)
}


def png(title: str, views: Sequence[Json]) -> bytes:
    """The views, one above the other, with their descriptions."""
    with (
        mpl.rc_context(STYLE),
        warnings.catch_warnings(action="ignore"),
    ):  # of glyphs that the font lacks, and of empty axes
        figure = Figure((7.5, 6.5 if len(views) == 1 else 3 * len(views)), dpi=150, layout="constrained")
        figure.suptitle(title, fontweight="bold")
        for place, view in zip(figure.subfigures(len(views), squeeze=False).flat, views, strict=True):
            KINDS[view["kind"]](place, view)
            place.supxlabel(textwrap.fill(view["description"], 120, max_lines=3), fontsize="small", color="#5f6578")
        figure.savefig(output := io.BytesIO(), format="png")
    return output.getvalue()
