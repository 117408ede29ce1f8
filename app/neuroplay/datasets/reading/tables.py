"""The type and the values of each column. Where a file can be read in two ways, the user is asked."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neuroplay.datasets.reading import cells
from neuroplay.datasets.reading.grids import Grid, check_size, take_header
from neuroplay.datasets.reading.summary import MAX_CATEGORIES, Column, ColumnType, Options, Summary, listed
from neuroplay.errors import Refused

Values = NDArray[np.float64]
IDENTIFIER = re.compile(r"(?i:(.*[ _])?(id|index|no\.?|nr\.?|#|unnamed: 0))|.*[a-z]I[dD]")
FEW = 10  # a number with no more whole values than this may be a class


class Cells:
    """One column. Each distinct cell is parsed once."""

    def __init__(self, name: str, column: Sequence[str], lines: list[int]) -> None:
        self.name, self.lines = name, lines
        places: dict[str, int] = {}
        self.codes = np.array([places.setdefault(cell, len(places)) for cell in column])
        self.texts, self.counts = list(places), np.bincount(self.codes)
        self.given = np.array([len(text) > 8 or text.casefold() not in cells.NOT_A_NUMBER for text in self.texts])

    @cached_property
    def numbers(self) -> dict[str, Values]:
        """By decimal mark. A column of plain numbers that shows its mark is not read the other way."""
        if not cells.mostly_values([self.texts[code] for code in self.codes[:: 1 + len(self.codes) // 200]]):
            return dict.fromkeys(".,", np.full(len(self.texts), np.nan))
        point = cells.numbers(self.texts, ".")
        decided = any("." in text and np.isnan(cells.number(text, ",")) for text in self.texts[:100])
        clean = decided and not np.isnan(point[self.given]).any()
        return {".": point, ",": np.full_like(point, np.nan) if clean else cells.numbers(self.texts, ",")}

    @cached_property
    def days(self) -> dict[bool, Values]:
        """By whether the day comes first."""
        return {first: np.array([cells.day(text, first) for text in self.texts]) for first in (True, False)}

    def share(self, values: Values) -> float:
        return float(self.counts[~np.isnan(values)].sum() / max(1, self.counts[self.given].sum()))

    def shown_mark(self) -> str | None:
        point, comma = map(self.share, self.numbers.values())
        return None if point == comma or max(point, comma) < 0.8 else "." if point > comma else ","

    def where(self, mask: NDArray[np.bool_]) -> str:
        code = int(mask.argmax())
        return (
            f"“{self.texts[code][:40]}” in column “{self.name}”, line {self.lines[int((self.codes == code).argmax())]}"
        )

    def as_numbers(self, usual_mark: str | None, chosen: str | None) -> Values:
        point, comma = self.numbers.values()
        mark, differs = chosen or self.shown_mark() or usual_mark, ~np.isnan(point - comma) & (point != comma)
        if mark is None and differs.any():
            raise Refused(
                {"decimal": f"{self.where(differs)}, could have decimals or thousands. Name the decimal mark."}
            )
        return self.numbers[mark or "."]

    def as_days(self, day_first: bool | None) -> Values:
        european, american = self.days.values()
        differs = ~np.isnan(european - american) & (european != american)
        if day_first is None:
            dotted = "." in self.texts[int(differs.argmax())][:3]  # only day-first dates are written with dots
            if self.share(european) == self.share(american) and differs.any() and not dotted:
                raise Refused(
                    {"day_first": f"{self.where(differs)}, is one of two dates. Say whether the day is first."}
                )
            day_first = self.share(european) >= self.share(american)
        return self.days[day_first]

    def as_category(self, notes: list[str]) -> tuple[Values, list[str]]:
        keys = [None if cells.is_missing(text) else cells.label_key(text) for text in self.texts]
        spellings: dict[str, Counter[str]] = {}
        for key, text, count in zip(keys, self.texts, self.counts.tolist(), strict=True):
            if key is not None:
                spellings.setdefault(key, Counter())[text] = count
        if len(spellings) <= MAX_CATEGORIES and (merged := ["/".join(s) for s in spellings.values() if len(s) > 1]):
            notes.append(f"In “{self.name}”, labels that differ only in case or spacing were merged: {listed(merged)}.")
        order = {key: i for i, key in enumerate(sorted(spellings))}
        return np.array([order.get(key or "", np.nan) for key in keys]), [
            spellings[k].most_common(1)[0][0] for k in order
        ]

    def read(self, options: Options, usual_mark: str | None, notes: list[str]) -> tuple[Column, Values]:
        forced = options.types.get(self.name)
        kind: ColumnType | None = forced
        if forced is None and max(map(self.share, self.numbers.values())) >= 0.8:
            kind = "number"
        elif forced is None and any(cells.DATE.fullmatch(text.casefold()) for text in self.texts[:20]):
            kind = "date" if max(map(self.share, self.days.values())) >= 0.8 else None
        labels: list[str] = []
        if kind in ("number", "date"):
            if forced == "number":
                self.numbers = {mark: cells.numbers(self.texts, mark) for mark in ".,"}
            values = (
                self.as_numbers(usual_mark, options.decimal) if kind == "number" else self.as_days(options.day_first)
            )
            if (unfit := self.given & np.isnan(values)).any():
                if not forced:
                    fix = f"Correct it, or set the column's type: as a {kind}, what does not fit counts as missing."
                    raise Refused({"types": f"{self.where(unfit)}, is not a {kind} like the rest. {fix}"})
                notes.append(
                    f"{self.counts[unfit].sum():,} cells are no {kind} and count as missing: {self.where(unfit)}."
                )
            distinct = np.unique(values[~np.isnan(values)])
            whole = kind == "number" and bool((distinct == distinct.round()).all())
            labels = [f"{value:.15g}" for value in distinct] if len(distinct) <= (FEW if whole else 2) else []
            counts_rows = whole and len(distinct) == len(self.codes) > 2 * FEW
            in_order = counts_rows and bool((np.diff(values[self.codes]) == 1).all())
            identifier = not forced and counts_rows and (in_order or bool(IDENTIFIER.fullmatch(self.name)))
        else:
            values, labels = self.as_category(notes)
            many = len(labels) > MAX_CATEGORIES or len(labels) > max(2 * FEW, len(self.codes) / 2)
            if forced == "category" and len(labels) > MAX_CATEGORIES:
                raise Refused(
                    {"types": f"“{self.name}” has {len(labels):,} values; a category may have {MAX_CATEGORIES}."}
                )
            kind, identifier = forced or ("text" if many or not labels else "category"), False
        column = Column(
            name=self.name, type=kind, missing=int(self.counts[np.isnan(values)].sum()),
            labels=labels if kind != "text" else [], identifier=identifier,
        )  # fmt: skip
        if not column.usable:
            why = "only numbers the rows" if identifier else "is free text or names the rows" if labels else "is empty"
            notes.append(f"“{self.name}” {why}, so it is not used as an input.")
        return column, values[self.codes]


def read(grid: Grid, options: Options, folder: Path) -> Summary:
    names = take_header(grid, options.header)
    check_size(len(grid.rows), len(names), len(grid.rows) * len(names))
    for row, line in zip(grid.rows, grid.lines, strict=True):
        if len(row) > len(names):
            fix = "Put quotes around a cell that holds the delimiter, or name another delimiter."
            raise Refused({"file": f"Line {line} has {len(row)} cells, but the table has {len(names)} columns. {fix}"})
    texts = list(zip_longest(*grid.rows, fillvalue=""))
    texts += [("",) * len(grid.rows)] * (len(names) - len(texts))
    parts = [
        Cells(name, text, grid.lines)
        for i, (name, text) in enumerate(zip(names, texts, strict=True))
        if any(text) or name != f"column {i + 1}"
    ]
    # Where a column does not show its decimal mark, the other columns may; and commas between cells imply points.
    marks = {part.shown_mark() for part in parts} - {None}
    unmarked = not any("," in text for part in parts for text in part.texts[:1000])
    implied = "." if grid.delimiter == "," or (unmarked and grid.delimiter != ";") else None
    usual_mark = marks.pop() if len(marks) == 1 else implied
    columns, values = zip(*(part.read(options, usual_mark, grid.notes) for part in parts), strict=True)
    np.save(folder / "values.npy", np.stack(values, axis=1))
    with (folder / "cells.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(zip(*(texts[names.index(part.name)] for part in parts), strict=True))
    sample = [
        [shown(c, v[i], p.texts[p.codes[i]]) for c, v, p in zip(columns, values, parts, strict=True)]
        for i in range(min(8, len(grid.rows)))
    ]
    return Summary(kind="table", rows=len(grid.rows), columns=list(columns), notes=grid.notes, sample=sample)


def shown(column: Column, value: float, text: str) -> str:
    """A cell as it was understood."""
    if np.isnan(value):
        return ""
    if column.type == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    return f"{value:.15g}" if column.type == "number" else column.labels[int(value)] if column.labels else text[:60]
