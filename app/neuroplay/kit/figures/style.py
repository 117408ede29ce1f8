"""The colours of printed figures, and what all their kinds need."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import SubFigure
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
