"""A run's metrics: an append-only list of rows, so that a position in it is a cursor."""

from collections.abc import Iterable

from neuroplay.kit.diagnoses import Series
from neuroplay.runtime.slices import Row


def add_to(series: dict[str, Series], rows: Iterable[Row]) -> dict[str, Series]:
    for step, values, _ in rows:
        for name, value in values.items():
            if name not in series:
                series[name] = Series()
            series[name].step.append(step)
            series[name].value.append(value)
    return series


class MetricLog:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows: list[Row] = []
        self.series: dict[str, Series] = {}
        self.extend(list(rows))

    def extend(self, rows: list[Row]) -> None:
        self.rows += rows
        add_to(self.series, rows)

    def unseen(self, rows: list[Row]) -> list[Row]:
        """These rows without what was measured before: a metric has one value for a step."""
        last = {name: series.step[-1] for name, series in self.series.items()}
        fresh = []
        for step, values, seconds in rows:
            if new := {name: value for name, value in values.items() if step > last.get(name, -1)}:
                fresh.append(Row(step, new, seconds))
                last |= dict.fromkeys(new, step)
        return fresh

    def followed_by(self, rows: list[Row]) -> dict[str, Series]:
        """The series as they will be once these rows are added."""
        return add_to({name: Series(old.step[:], old.value[:]) for name, old in self.series.items()}, rows)
