"""Runs side by side: the settings that differ, and a median for runs that differ only in their seed."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from neuroplay.kit.diagnoses import Series
from neuroplay.runtime.records import Record
from neuroplay.runtime.run import Run


class Clock(BaseModel):
    step: list[int]
    seconds: list[float] = Field(description="The training time by each of those steps; interpolate between them.")


class Compared(BaseModel):
    run: Record
    metrics: dict[str, Series]
    clock: Clock


class Band(BaseModel):
    step: list[int] = Field(description="The steps at which every run of the group has a finite value.")
    median: list[float]
    low: list[float]
    high: list[float]


class Seeds(BaseModel):
    runs: list[str] = Field(description="Three or more that differ only in their seed.")
    metrics: dict[str, Band]


class Comparison(BaseModel):
    runs: list[Compared]
    differing: dict[str, list[Any]] = Field(description="The settings that differ, with each run's value.")
    seeds: list[Seeds]


def band(curves: Sequence[Series]) -> Band:
    finite = [{s: v for s, v in zip(curve.step, curve.value, strict=True) if v is not None} for curve in curves]
    steps = sorted(set(finite[0]).intersection(*finite[1:]))
    values = np.array([[curve[step] for step in steps] for curve in finite])
    median, low, high = np.quantile(values, [0.5, 0, 1], axis=0).tolist()
    return Band(step=steps, median=median, low=low, high=high)


def seed_groups(runs: Sequence[Run]) -> list[Seeds]:
    groups: defaultdict[str, dict[int, Run]] = defaultdict(dict)  # the first run with each seed
    for run in runs:
        later = [vars(edit) for edit in run.edits if edit.step or edit.action]
        groups[json.dumps([run.lab.id, run.params_at(0) | {"seed": None}, later], sort_keys=True)].setdefault(
            run.params.seed, run
        )
    return [
        Seeds(
            runs=[run.record.id for run in group],
            metrics={
                name: band([run.log.series[name] for run in group])
                for name in group[0].log.series
                if all(name in run.log.series for run in group)
            },
        )
        for group in (list(by_seed.values()) for by_seed in groups.values())
        if len(group) >= 3
    ]


def compare(runs: Sequence[Run]) -> Comparison:
    names = dict.fromkeys(name for run in runs for name in run.record.params)
    settings = {name: [run.record.params.get(name) for run in runs] for name in names}
    clocks = [Clock(step=steps, seconds=seconds) for steps, seconds in map(Run.clock, runs)]
    return Comparison(
        runs=[Compared(run=run.record, metrics=run.log.series, clock=c) for run, c in zip(runs, clocks, strict=True)],
        differing={name: values for name, values in settings.items() if any(v != values[0] for v in values)},
        seeds=seed_groups(runs),
    )
