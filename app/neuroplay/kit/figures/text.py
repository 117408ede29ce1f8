"""Figures made of text."""

import textwrap
from itertools import zip_longest

import numpy as np
from matplotlib.figure import SubFigure

from neuroplay.kit.figures.style import COLUMNS, DIVERGING, MOST_LINES, Json, finite, fit_lines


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


def words(place: SubFigure, view: Json) -> None:
    columns = ([f"{word['text']}  {word['figure']}" for word in column["words"]] for column in view["lists"])
    rows = [list(row) for row in zip_longest(*columns, fillvalue="")]
    table(place, {"columns": [column["label"] for column in view["lists"]], "rows": rows})
