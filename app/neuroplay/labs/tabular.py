"""A network on a table, beside the simplest alternatives."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, StringConstraints, model_validator
from torch import Tensor

from neuroplay.datasets import tables, uploads
from neuroplay.datasets.reading import cells
from neuroplay.datasets.reading.summary import MAX_COLUMNS, Column, listed
from neuroplay.errors import Refused
from neuroplay.kit import diagnoses, pairs, perceptron, planes, training
from neuroplay.kit.diagnoses import Diagnosis, History
from neuroplay.kit.lab import FeedForward, Lab, Metric, Rows, batch, probe, view
from neuroplay.kit.params import Input, setting, steps
from neuroplay.kit.perceptron import Perceptron, PerceptronParams
from neuroplay.kit.presets import Claim, Preset
from neuroplay.kit.tape import program
from neuroplay.kit.views.base import Array
from neuroplay.kit.views.grids import Bars, Heatmap
from neuroplay.kit.views.plane import Plane, Points
from neuroplay.kit.views.text import Table
from neuroplay_models import mlp, tabular
from neuroplay_models.randomness import generator

SAMPLE, TEST_PART, FITTED, MAX_INPUTS = 1000, 10_000, 10_000, 2000

Name = Annotated[str, StringConstraints(max_length=120)]
Cell = Annotated[float, Field(ge=-1e100, le=1e100)] | Name | None


class Plan(NamedTuple):
    """What a run does with its table."""

    dataset: str
    target: int
    inputs: tuple[int, ...]
    classes: tuple[str, ...]  # none for regression


class TabularParams(PerceptronParams):
    # fmt: off
    dataset: Annotated[str, uploads.or_upload(tables.NAMES, "table")] = setting(
        "breast-cancer", "Table", "A built-in table, or your own.",
        group="Data", main=True, clears=["target", "inputs", "task"],
        labels={"breast-cancer": "Breast cancer", "mnist-1d": "MNIST-1D"})
    target: str = pairs.column("Target", "The column to predict.", when=None, clears=["inputs", "task"])
    task: Literal["auto", "classification", "regression"] = setting(
        "auto", "Task", "`auto` classifies a category, or a number with up to ten whole values.", group="Data",
        main=True)
    inputs: tuple[Name, ...] = setting(
        (), "Inputs", "The columns to predict from. None chosen means all but identifiers and free text.",
        group="Data", widget="column", max_length=MAX_COLUMNS)
    hidden: perceptron.Widths = perceptron.hidden(32, 16, main=True)
    optimizer: training.Optimizer = training.optimizer("adam")
    batch_size: int = training.batch_size(64, most=1024)
    schedule: training.Schedule = training.schedule("cosine")
    l2: float = perceptron.l2(0.003)
    steps: int = steps(2000)
    # fmt: on

    def plan(self) -> Plan:
        table = tables.summary(self.dataset)
        target = tables.target_of(table, self.target)
        goal, usable = table.columns[target], [i for i, column in enumerate(table.columns) if column.usable]
        inputs = sorted({tables.column(table, name, "inputs") for name in self.inputs}) or [
            i for i in usable if i != target
        ]
        if target in inputs or not inputs:
            raise Refused({"inputs": "Choose at least one column, and not the target."})
        if self.task == "regression" and goal.type == "category":
            raise Refused({"task": f"“{goal.name}” is a category, so it can only be classified."})
        if self.task == "classification" and not goal.labels:
            raise Refused({"task": f"“{goal.name}” has too many values for classes. Upload it as a category."})
        if len(goal.labels) == 1:
            raise Refused({"target": f"“{goal.name}” is the same in every row."})
        return Plan(self.dataset, target, tuple(inputs), () if self.task == "regression" else tuple(goal.labels))

    def size(self) -> int:
        """The parameters of the network, at most."""
        plan, columns = self.plan(), tables.summary(self.dataset).columns
        width = sum(
            bool(c.missing) + (len(c.labels) if c.type == "category" else 1) for c in (columns[i] for i in plan.inputs)
        )
        if width > MAX_INPUTS:
            raise Refused({"inputs": f"These columns come to {width:,} inputs. The limit is {MAX_INPUTS:,}."})
        return mlp.count_parameters([width, *self.hidden, max(1, len(plan.classes))])

    @model_validator(mode="after")
    def check_work(self) -> Self:
        training.limit_work(self.steps, self.size() * self.batch_size)
        return self

    def setup(self) -> dict[str, Any]:
        return program.choose(self.engine, self.size() * self.batch_size)


class Row(Input):
    row: dict[Name, Cell] = setting(
        {}, "Row", "Values by column. One that is left out counts as missing.", widget="row",
        max_length=MAX_COLUMNS)  # fmt: skip


class Problem:
    """A table split 70, 15, 15, with an encoder and two baselines fitted on the first part."""

    def __init__(self, plan: Plan, seed: int) -> None:
        table, self.classes = tables.summary(plan.dataset), len(plan.classes)
        self.columns, self.goal = [table.columns[i] for i in plan.inputs], table.columns[plan.target]
        values = np.asarray(tables.values(plan.dataset)[:, [*plan.inputs, plan.target]])
        values = values[~np.isnan(values[:, -1])]
        goal = tables.labels_of(self.goal, values[:, -1]) if self.classes else values[:, -1]
        self.cells, self.target = torch.from_numpy(values[:, :-1]), torch.from_numpy(goal)
        self.train, self.val, self.test = tables.divide(values, goal, (0.7, 0.15), seed)
        self.encode = tabular.Encoder(self.cells[self.train], [column.type == "category" for column in self.columns])
        self.mean, self.deviation = map(float, tabular.spread_of(self.target[self.train]))
        x, y = self.examples(self.train[:FITTED])
        self.baselines = {
            "linear": tabular.fit_linear(x, y, self.loss),
            "constant": tabular.fit_linear(0 * x, y, self.loss),
        }

    @property
    def loss(self) -> perceptron.Loss:
        return mlp.cross_entropy if self.classes else mlp.squared_error

    def examples(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        target = self.target[rows]
        y = (
            torch.eye(self.classes)[target.long()]
            if self.classes
            else ((target - self.mean) / self.deviation).float()[:, None]
        )
        return self.encode(self.cells[rows]), y

    def score(self, z: Tensor, y: Tensor) -> dict[str, float]:
        loss = float(self.loss(z, y))
        return {"loss": loss, **({"accuracy": float(mlp.correct(z, y)) / len(y)} if self.classes else {})}


problem = lru_cache(maxsize=2)(Problem)


def twins(split: str, final: bool = False) -> Iterator[Metric]:
    for model, title in (("linear", "Linear"), ("constant", "Constant")):
        what = f"of a {model} model, on the {'test' if final else 'validation'} rows."
        yield Metric(f"{split}{model}_loss", title, f"The loss {what}", None if final else "Loss", final)
        yield Metric(
            f"{split}{model}_accuracy", title, f"The accuracy {what}", None if final else "Accuracy", final, True
        )


PRESETS = (
    Preset(
        "cancer", "Tumours", "Thirty measurements of cell nuclei. A linear model is already hard to beat.",
        {}, Claim(at_least={"val_accuracy": 0.93}, seeds=(9, 10))),
    Preset("iris", "Irises", "Three species, and two petal measurements that say nearly everything.",
           {"dataset": "iris"}, Claim(at_least={"val_accuracy": 0.9})),
    Preset(
        "diabetes", "Regression",
        "A noisy target and few rows. With a strong penalty the network matches a straight line.",
        {"dataset": "diabetes", "l2": 0.05}, Claim(below={"val_loss": "constant_loss"}, seeds=(9, 10))),
    Preset(
        "signals", "Beyond a line", "Each row is a shifted, noisy squiggle. Here a linear model is far behind.",
        {"dataset": "mnist-1d", "hidden": [64, 64], "activation": "relu", "steps": 5000},
        Claim(at_least={"val_accuracy": 0.55}, at_most={"linear_accuracy": 0.4})),
    Preset(
        "overfit", "Overfit", "Without the penalty it learns the noise, and ends up worse than the straight line.",
        {"dataset": "diabetes", "l2": 0},
        Claim(below={"linear_loss": "val_loss"}, diagnosis="overfitting", seeds=(9, 10))),
)  # fmt: skip


class Tabular(Lab[TabularParams]):
    id = "tabular"
    title = "Your own table"
    summary = "Drop in a spreadsheet, choose a column to predict, and find out whether a network beats a straight line."
    chapter = (2, "Feed-forward networks")
    number = 2
    params_model = TabularParams
    presets = PRESETS
    metrics = (
        *training.LOSSES,
        *training.ACCURACIES,
        Metric(
            "val_rmse", "Typical error", "The root mean square error on the validation rows, in the target's units."
        ),
        Metric("test_rmse", "Test error", "The same on rows that the run never saw.", final=True),
        *twins(""),
        *twins("test_", final=True),
    )
    cover = "hidden"
    pace = 800
    instant = True
    view_share = 0.4
    measure_every = 20

    def __init__(self, params: TabularParams) -> None:
        super().__init__(params)
        self.plan = params.plan()
        data = self.data = problem(self.plan, params.seed)
        self.net = Perceptron(params, [data.encode.width, *params.hidden, max(1, data.classes)], data.loss)
        self.samples = {"train": data.examples(data.train[:SAMPLE]), "val": data.examples(data.val[:SAMPLE])}
        self.rivals = self.rival_scores("", *self.samples["val"])
        self.edit(params)

    def edit(self, params: TabularParams) -> None:
        super().edit(params)
        self.net.bind(
            params, len(self.data.train), lambda rows: torch.cat(self.data.examples(self.data.train[rows]), 1)
        )

    def state(self) -> dict[str, Tensor]:
        return self.net.state()

    def learnt(self) -> dict[str, Tensor]:
        return mlp.named(self.net.theta, self.net.widths)

    def feed_forward(self) -> FeedForward:
        """From cells, not from their encoding, so that the file needs nothing else that was fitted."""
        data = self.data

        def predict(cells: Tensor) -> Tensor:
            z = self.net.values(data.encode(cells))[-1]
            return z.softmax(dim=1) if data.classes else data.mean + data.deviation * z

        return FeedForward(predict, data.cells[:8], "cells", "probabilities" if data.classes else "value")

    def epoch(self) -> float:
        return self.net.epoch()

    def advance(self, steps: range) -> None:
        self.net.advance(steps)

    def scores(self, name: str, x: Tensor, y: Tensor) -> dict[str, float]:
        return {f"{name}_{key}": value for key, value in self.data.score(self.net.values(x)[-1], y).items()}

    def rival_scores(self, prefix: str, x: Tensor, y: Tensor) -> dict[str, float]:
        scores = {name: self.data.score(x @ w.T + b, y) for name, (w, b) in self.data.baselines.items()}
        return {f"{prefix}{name}_{key}": value for name in scores for key, value in scores[name].items()}

    def measure(self) -> dict[str, float]:
        return self.scores("train", *self.samples["train"]) | self.scores("val", *self.samples["val"]) | self.rivals

    def error(self, loss: float) -> float:
        return self.data.deviation * math.sqrt(2 * loss)

    def derive(self, metrics: dict[str, float]) -> dict[str, float]:
        names = [name for name in ("val", "test") if f"{name}_loss" in metrics and not self.data.classes]
        return {f"{name}_rmse": self.error(metrics[f"{name}_loss"]) for name in names}

    def test_parts(self) -> int:
        return len(self.data.test.split(TEST_PART))

    def test(self, part: int) -> dict[str, float]:
        x, y = self.data.examples(self.data.test.split(TEST_PART)[part])
        scores = self.scores("test", x, y) | self.rival_scores("test_", x, y)
        return {name: value * len(y) / len(self.data.test) for name, value in scores.items()}

    @view("Predicted against true", "stage", 1.2)
    def answers(self) -> Heatmap | Plane:
        """Validation rows. Those on the diagonal are right."""
        x, y = self.samples["val"]
        z, names, goal = self.net.values(x)[-1].nan_to_num(), list(self.plan.classes), self.data.goal.name
        if names:
            return planes.confusion(names, y.argmax(dim=1), z.argmax(dim=1))
        extent = max(1, 1.05 * float(y.abs().max()))
        return Plane(
            description=f"Predicted against true {goal}, for {len(y)} validation rows.",
            extent=extent,
            axes=(f"true {goal}", "predicted"),
            ticks=(self.data.mean, self.data.deviation),
            classes=[],
            lines=Array.exact(torch.tensor([[[-extent, -extent], [extent, extent]]])),
            points=[Points(label="Validation", xy=Array.exact(torch.cat([y, z], 1)), values=Array.exact(tint(z - y)))],
        )

    @view("What it relies on", "beside")
    def importance(self) -> Bars:
        """How much the validation loss rises when one column is shuffled."""
        rows = self.data.val[: max(20, min(300, 20_000 // len(self.data.columns)))]
        (x, y), shuffled = self.data.examples(rows), torch.randperm(len(rows), generator=generator(0, "importance"))
        layers = self.net.layers()
        losses = [
            float(
                self.data.loss(
                    mlp.forward(
                        layers, torch.where(self.data.encode.origins == i, x[shuffled], x), self.net.activation
                    )[-1],
                    y,
                )
            )
            for i in range(-1, len(self.data.columns))
        ]
        rises, order = (torch.tensor(losses[1:]) - losses[0]).nan_to_num().topk(min(14, len(self.data.columns)))
        labels = [self.data.columns[i].name for i in order]
        return Bars(
            description=f"It relies most on {listed(labels, 3)}.", labels=labels, values=rises.tolist(), scale="size"
        )

    @view("Against the baselines")
    def baselines(self) -> Table:
        """On the validation rows. The constant model ignores its inputs."""
        metrics, rows = self.measure(), []
        for title, name in (("Network", "val"), ("Linear", "linear"), ("Constant", "constant")):
            loss = metrics[f"{name}_loss"]
            rows.append(
                [
                    title,
                    f"{loss:.3g}",
                    f"{metrics[f'{name}_accuracy']:.1%}" if self.data.classes else f"{self.error(loss):.3g}",
                ]
            )
        columns = ["Model", "Loss", "Accuracy" if self.data.classes else "Typical error"]
        return Table(description="; ".join(" ".join(row) for row in rows), columns=columns, rows=rows)

    @view("The last hidden layer", size=1.3)
    def hidden(self) -> Plane:
        """The training rows as the network sees them, flattened, in the colours of the target."""
        x, y = (part[:500] for part in self.samples["train"])
        flat = planes.flatten(self.net.values(x)[-2], like=torch.cat([y, x], dim=1)[:, :2])
        values = y.argmax(dim=1) if self.data.classes else tint(y)
        points = Points(
            label="Training", xy=Array.exact(flat / flat.abs().max().clamp(min=1e-12)), values=Array.exact(values)
        )
        return Plane(
            description=f"{len(y)} rows.", extent=1.05, axes=("", ""), classes=list(self.plan.classes), points=[points]
        )

    @view("How the table is used", "more")
    def usage(self) -> Table:
        """Nothing is dropped or filled in without being listed here."""
        table, data = tables.summary(self.plan.dataset), self.data
        sizes = f"{len(data.train):,} rows train, {len(data.val):,} validate and {len(data.test):,} test"
        dropped = f"; {data.goal.missing:,} without a target are left out" if data.goal.missing else ""

        def use(i: int, column: Column) -> str:
            if i == self.plan.target:
                return f"target, for {'classification' if data.classes else 'regression'}"
            if i not in self.plan.inputs:
                return "left out" + ("" if column.usable else ": an identifier" if column.identifier else ": free text")
            gaps = f"; {column.missing:,} gaps are {'a category' if column.type == 'category' else 'the mean, flagged'}"
            return ("one-hot" if column.type == "category" else "standardised") + gaps * bool(column.missing)

        rows = [["All", "", sizes + dropped], *([c.name, c.type, use(i, c)] for i, c in enumerate(table.columns))]
        return Table(description=f"{sizes}{dropped}.", columns=["Column", "Type", "Use"], rows=rows)

    def predictions(self, values: Tensor) -> Tensor:
        z = self.net.values(self.data.encode(values))[-1]
        return z.softmax(dim=1) if self.data.classes else self.data.mean + self.data.deviation * z.double()

    @probe("Predict a row", "more", 1.6)
    def predict(self, ask: Row) -> Bars:
        """What you leave empty counts as missing."""
        table = tables.summary(self.plan.dataset)
        given = {tables.column(table, name, "row"): value for name, value in ask.row.items()}
        answer = self.predictions(
            torch.tensor([[read(table.columns[i], given.get(i)) for i in self.plan.inputs]], dtype=torch.float64)
        )[0]
        if not self.data.classes:
            words = f"It predicts {answer[0]:.4g} for {self.data.goal.name}."
            return Bars(description=words, labels=[self.data.goal.name], values=answer.tolist(), scale="size")
        shares, order = answer.nan_to_num().topk(min(10, len(answer)))
        labels = [self.plan.classes[i] for i in order]
        return Bars(
            description=f"It predicts {labels[0]}, at {shares[0]:.0%}.",
            labels=labels,
            values=shares.tolist(),
            scale="share",
        )

    @batch("Predictions")
    def predict_file(self, ask: Rows) -> Table:
        """The file needs the input columns, in any order. A label that training never saw counts for nothing."""
        other, values = uploads.summary(ask.dataset), tables.values(ask.dataset)[ask.start : ask.start + ask.count]
        parts = []
        for column in self.data.columns:
            i = tables.column(other, column.name, "file")
            part = values[:, i]
            if column.type == "category":
                known = {cells.label_key(label): index for index, label in enumerate(column.labels)}
                codes = [known.get(cells.label_key(label), -2) for label in other.columns[i].labels]
                part = np.array([*codes, np.nan])[np.nan_to_num(part, nan=-1).astype(int)]
            parts.append(part)
        answer, name = self.predictions(torch.tensor(np.stack(parts, axis=1))), f"predicted {self.data.goal.name}"
        if not self.data.classes:
            return Table(description=name, columns=[name], rows=[[f"{value:.6g}"] for value in answer[:, 0].tolist()])
        shares, best = (part.tolist() for part in answer.max(dim=1))
        rows = [[self.plan.classes[i], f"{share:.4f}"] for i, share in zip(best, shares, strict=True)]
        return Table(description=name, columns=[name, "probability"], rows=rows)

    @classmethod
    def diagnose(cls, params: TabularParams, history: History) -> Iterator[Diagnosis | None]:
        found = diagnoses.unstable(history) or diagnoses.overfitting(
            history, "Raise the L2 penalty, or shrink the network."
        )
        val, constant = history.values("val_loss", 1), history.values("constant_loss", 1)
        if not found and history.finished and history.step >= 200 and val and val[0] > 0.97 * constant[0]:
            message = "On the validation rows it does no better than a model that ignores its inputs."
            found = Diagnosis(
                "behind-baseline", message, "These columns may say nothing of the target; or weaken the penalty."
            )
        yield found

    @classmethod
    def explain_divergence(cls, params: TabularParams) -> Diagnosis:
        return params.explain_divergence()


def tint(values: Tensor) -> Tensor:
    """Signed values for dots, kept away from the colour of the background."""
    return (0.35 * values.sign() + values / 2).flatten().clamp(-1, 1)


def read(column: Column, cell: float | str | None) -> float:
    text = "" if cell is None else cell.strip() if isinstance(cell, str) else f"{cell:.15g}"
    if cells.is_missing(text):
        return math.nan
    if column.type == "category":
        value, expected = (
            {cells.label_key(label): i for i, label in enumerate(column.labels)}.get(cells.label_key(text), math.nan),
            f"one of {listed(column.labels, 12)}",
        )
    elif column.type == "date":
        value, expected = cells.day(text, True) if text[:4].isdigit() else math.nan, "a date such as 2024-02-01"
    else:
        value, expected = cells.number(text, "." if "." in text or "," not in text else ","), "a number"
    if math.isnan(value):
        raise Refused({"row": f"“{column.name}” must be {expected}, not “{text}”."})
    return value
