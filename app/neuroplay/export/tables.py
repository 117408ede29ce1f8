"""CSV for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable

import numpy as np

from neuroplay.runtime.run import Run


def safe_csv(rows: Iterable[list[str]]) -> str:
    """CSV in which a spreadsheet finds no formula: a cell that starts like one, and is no number, gets a quote."""
    output = io.StringIO()
    risky = re.compile(r"(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?$)\s*[=+\-@\t\r]")
    csv.writer(output).writerows([f"'{cell}" if risky.match(cell) else cell for cell in row] for row in rows)
    return output.getvalue()


def metrics(run: Run) -> str:
    """A row for each measured step. A cell is empty where its metric was not measured, and `nan` if not finite."""
    names = [metric.id for metric in run.lab.metrics if metric.id in run.log.series]
    by_step: dict[int, dict[str, float | None]] = {}
    for step, values, _ in run.log.rows:
        by_step.setdefault(step, {}).update(values)
    seconds = np.interp(list(by_step), *run.clock())
    rows = (
        [str(step), *(str(values.get(name, "")).replace("None", "nan") for name in names), f"{time:.6g}"]
        for (step, values), time in zip(by_step.items(), seconds, strict=True)
    )
    return safe_csv([["step", *names, "seconds"], *rows])
