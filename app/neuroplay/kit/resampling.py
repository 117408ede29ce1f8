"""One learning problem, drawn many times over, and models of every size fitted to each draw."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

import torch
from pydantic import model_validator
from torch import Tensor

from neuroplay.datasets import tables
from neuroplay.errors import Refused
from neuroplay.kit import training
from neuroplay.kit.params import Params, setting, steps
from neuroplay_models import generalization, mlp, optimizers
from neuroplay_models.generalization import Networks
from neuroplay_models.randomness import Noise, generator

MAX_WIDTH, MAX_FITS = 512, 30
MAX_STEP_WORK, MAX_UNITS = 4e8, 11_000  # they keep a step, and a picture of every model, under a tenth of a second
CHECK_EVERY = 10  # steps between looks at the points that decide when to stop
CURVE, SIGNALS = {"dataset": ["curve"]}, {"dataset": ["mnist-1d"]}
TRAINED, SOLVED = {"model": ["network"]}, {"model": ["features"]}


class ResamplingParams(Params):
    # fmt: off
    dataset: Literal["curve", "mnist-1d"] = setting(
        "curve", "Dataset", "Noisy points on a sine wave, or squiggles of 40 numbers that stand for the ten digits.",
        group="Data", main=True, clears=["model", "width"], labels={"curve": "Noisy curve", "mnist-1d": "MNIST-1D"})
    samples: int = setting(
        20, "Points", "The size of each training set.", group="Data", main=True, when=CURVE, ge=10, le=60)
    noise: float = setting(
        0.3, "Noise", "The deviation of the noise on every point.", group="Data", when=CURVE, ge=0, le=1)
    signals: int = setting(
        200, "Signals", "The size of each training set.", group="Data", main=True, when=SIGNALS, ge=50, le=1000)
    label_noise: float = setting(
        0.15, "Label noise", "The share of training labels that are drawn anew at random.",
        group="Data", when=SIGNALS, ge=0, le=1)
    fits: int = setting(
        16, "Training sets", "How often the data is drawn. Every size is fitted to each draw.",
        group="Data", main=True, ge=2, le=MAX_FITS)
    folds: int = setting(
        5, "Folds", "Cross-validation cuts the first training set into this many parts, and holds out each in turn.",
        group="Data", ge=2, le=10)

    model: Literal["network", "features"] = setting(
        "network", "Model", "A hidden layer that is trained, or random waves whose mixture is solved for. "
        "With waves, each step adds one.", group="Model", main=True, when=CURVE, labels={"features": "Random waves"})
    width: int = setting(
        48, "Largest size", "The hidden units, or the waves, of the largest model. The curves follow that one.",
        group="Model", main=True, log_from=2, ge=2, le=MAX_WIDTH)
    learning_rate: float = setting(
        0.1, "Learning rate", "The size of each update of AdamW, on the whole training set.",
        group="Training", live=True, when=TRAINED, log_from=1e-4, ge=0, le=1)

    weight_decay: float = setting(
        0.0, "Weight decay", "Each step shrinks every parameter by this times the learning rate.",
        group="Regularisation", main=True, live=True, when=TRAINED, log_from=1e-3, ge=0, le=1)
    dropout: float = setting(
        0.0, "Dropout", "The chance that a hidden unit is silenced for a step.",
        group="Regularisation", main=True, live=True, when=TRAINED, ge=0, le=0.9)
    augmentation: float = setting(
        0.0, "Augmentation", "At each step every example slides sideways by up to this share of the axis.",
        group="Regularisation", main=True, live=True, when=TRAINED, ge=0, le=0.5)
    early_stopping: bool = setting(
        False, "Early stopping", "Each fit keeps the weights that did best on further points of its own.",
        group="Regularisation", main=True, when=TRAINED)
    ridge: float = setting(
        1e-7, "Ridge", "Adds this times the sum of squared weights to the sum of squared errors.",
        group="Regularisation", main=True, when=SOLVED, log_from=1e-9, ge=1e-9, le=10)

    steps: int = steps(1000)
    # fmt: on

    @property
    def points(self) -> int:
        return self.samples if self.dataset == "curve" else self.signals

    @model_validator(mode="after")
    def check_combination(self) -> Self:
        if self.model == "features" and self.dataset != "curve":
            raise Refused({"model": "Random waves are fitted only to the curve. Choose the network for MNIST-1D."})
        per_unit = 60 if self.dataset == "curve" else 140  # multiplications, or what a tanh costs in them
        units = sum(generalization.ladder(self.width, Trained.RUNGS))
        work = (self.fits + self.folds) * self.points * units * per_unit
        if (excess := max(work / MAX_STEP_WORK, (self.fits + self.folds) * self.width / MAX_UNITS)) > 1:
            raise Refused({"width": f"That is {excess:.3g} times the limit. Use fewer units, sets, folds or signals."})
        training.limit_work(self.steps, work)
        return self


class Examples(NamedTuple):
    x: Tensor  # (..., points, inputs)
    y: Tensor  # (..., points, outputs)
    truth: Tensor  # y without noise


def draw_curve(p: ResamplingParams, split: str, sets: int, count: int) -> Examples:
    """One point falls in each of `count` equal stretches, so that no set leaves a wide gap."""
    g = generator(p.seed, split)
    x = 2 * (torch.arange(count) + torch.rand(sets, count, generator=g))[..., None] / count - 1
    return Examples(x, generalization.noisy_curve(x, p.noise, g), generalization.curve(x))


def draw_signals(p: ResamplingParams, split: str, sets: int, count: int) -> Examples:
    """The last 1,000 rows are MNIST-1D's own test set. Only labels that a model learns from are spoilt."""
    g, table = generator(p.seed, split), tables.values("mnist-1d")
    first, last = {"train": (0, 3000), "stop": (3000, 3500), "val": (3500, 4000), "test": (4000, 5000)}[split]
    order = torch.rand(sets, last - first, generator=g).argsort(dim=1)[:, :count]
    rows = torch.tensor(table[first:last], dtype=torch.float32)[order]
    labels = rows[..., -1].long()
    spoilt = torch.rand(labels.shape, generator=g) < p.label_noise * (split in ("train", "stop"))
    given = torch.where(spoilt, torch.randint(10, labels.shape, generator=g), labels)
    return Examples(rows[..., :-1], torch.eye(10)[given], torch.eye(10)[labels])


class Problem(NamedTuple):
    draw: Callable[[ResamplingParams, str, int, int], Examples]
    held_out: int  # validation points
    activation: str
    slope: float  # of the first weights
    slide: Callable[[Tensor, Tensor], Tensor]
    losses: Callable[[Tensor, Tensor], Tensor]
    answer: Callable[[Tensor], Tensor]  # from the outputs to an estimate of y


PROBLEMS = {
    "curve": Problem(draw_curve, 256, "tanh", 6, generalization.nudge, generalization.squared_errors, lambda z: z),
    "mnist-1d": Problem(
        draw_signals, 500, "relu", 1, generalization.rotate, generalization.cross_entropies, lambda z: z.softmax(-1)
    ),
}


class Fits(ABC):
    """The first `fits` members each have a training set of their own. The rest each leave out a fold of the first."""

    sizes: list[int]

    def __init__(self, params: ResamplingParams) -> None:
        p = self.params = params
        self.problem, self.members = PROBLEMS[p.dataset], p.fits + p.folds
        self.train = self.draw("train")
        self.used = torch.cat([torch.ones(p.fits, p.points), 1 - generalization.folds(p.points, p.folds)])

    def draw(self, split: str) -> Examples:
        p = self.params
        return Examples(
            *(part[[*range(p.fits), *[0] * p.folds]] for part in self.problem.draw(p, split, p.fits, p.points))
        )

    def outputs(self, x: Tensor, sizes: Sequence[int]) -> Tensor:
        """(members, points, sizes, outputs), for as many of the first members as x (members, points, inputs) has."""
        return torch.stack([self.output(x, size) for size in sizes], dim=2)

    def largest(self) -> int:
        """The size that the run's metrics are of."""
        return self.params.width

    @abstractmethod
    def output(self, x: Tensor, size: int) -> Tensor: ...

    @abstractmethod
    def weights_out(self, size: int) -> Tensor:
        """(members, weights)"""

    @abstractmethod
    def learnt(self) -> dict[str, Tensor]:
        """The largest model of the first training set."""

    @abstractmethod
    def advance(self, steps: range) -> None: ...

    @abstractmethod
    def state(self) -> dict[str, Tensor]: ...


class Trained(Fits):
    RUNGS = 8

    def __init__(self, params: ResamplingParams) -> None:
        super().__init__(params)
        self.sizes = generalization.ladder(params.width, self.RUNGS)
        shape = self.train.x.shape[2], self.train.y.shape[2], mlp.ACTIVATIONS[self.problem.activation]
        self.all, self.each = Networks(self.sizes, *shape), {size: Networks([size], *shape) for size in self.sizes}
        self.theta = self.all.initialize(self.members, self.problem.slope, generator(params.seed, "weights"))
        self.m, self.v = torch.zeros_like(self.theta), torch.zeros_like(self.theta)
        self.silences = Noise(params.seed, "dropout", self.members * len(self.all.owner))
        self.slides = Noise(params.seed, "slides", self.members * params.points)
        self.stop = self.draw("stop")
        self.kept = self.theta.clone() if params.early_stopping else self.theta
        self.best = torch.full((self.members, len(self.sizes)), torch.finfo().max)

    def state(self) -> dict[str, Tensor]:
        stopping = {"kept": self.kept, "best": self.best} if self.params.early_stopping else {}
        return {"theta": self.theta, "m": self.m, "v": self.v, **stopping}

    def advance(self, steps: range) -> None:
        for step in steps:
            self.update(step)
            if self.params.early_stopping and step % CHECK_EVERY == 0:
                self.keep_the_best()

    def update(self, step: int) -> None:
        """One step of every network. Their losses are summed, and so each gets the gradient of its own."""
        p, now, x, masks = self.params, range(step, step + 1), self.train.x, torch.ones(())
        if p.augmentation:
            x = self.problem.slide(x, p.augmentation * (2 * self.slides.at(now).view(self.members, -1, 1) - 1))
        if p.dropout:
            masks = (self.silences.at(now).view(self.members, -1) >= p.dropout) / (1 - p.dropout)
        theta = self.theta.detach().requires_grad_()
        losses = self.problem.losses(self.all.forward(theta, x, masks), self.train.y)
        (g,) = torch.autograd.grad(generalization.average(losses, self.used).sum(), theta)
        rates = optimizers.Rates(p.learning_rate, torch.tensor(step + 1.0), weight_decay=p.weight_decay)
        theta, (m, v) = optimizers.adamw(self.theta, g, optimizers.Memory(self.m, self.v), rates)
        for old, new in ((self.theta, theta), (self.m, m), (self.v, v)):
            old.copy_(new)

    def keep_the_best(self) -> None:
        """Early stopping, in hindsight: each network keeps the weights that did best on its held-out points."""
        losses = self.problem.losses(self.all.forward(self.theta, self.stop.x), self.stop.y).mean(dim=1)
        better = losses < self.best  # (members, sizes)
        self.kept.copy_(torch.where(better[:, self.all.owner, None], self.theta, self.kept))
        self.best.copy_(torch.where(better, losses, self.best))

    def learnt(self) -> dict[str, Tensor]:
        return {"theta": self.network(self.largest())[0]}

    def network(self, size: int) -> Tensor:
        return self.kept.split_with_sizes(self.all.rows, dim=1)[self.sizes.index(size)]

    def output(self, x: Tensor, size: int) -> Tensor:
        return self.each[size].forward(self.network(size)[: len(x)], x)[:, :, 0]

    def weights_out(self, size: int) -> Tensor:
        return self.network(size)[:, 1:, self.all.inputs + 1 :].flatten(1)


class Solved(Fits):
    """Random waves, mixed by least squares. Nothing is left to train, so a step adds a wave."""

    def __init__(self, params: ResamplingParams) -> None:
        super().__init__(params)
        self.sizes = sorted({*generalization.ladder(params.width, 20), min(params.samples, params.width)})
        self.waves = generalization.random_waves(params.width, generator(params.seed, "waves"))
        self.step = torch.tensor(0)
        self.solutions: dict[int, Tensor] = {}

    def largest(self) -> int:
        return min(max(1, int(self.step)), self.params.width)

    def state(self) -> dict[str, Tensor]:
        return {"step": self.step}

    def advance(self, steps: range) -> None:
        self.step.fill_(steps.stop)
        self.solutions = {size: w for size, w in self.solutions.items() if size in self.sizes}

    def learnt(self) -> dict[str, Tensor]:
        return {"waves": self.waves[:, : self.largest()], "weights": self.weights_out(self.largest())[0]}

    def weights_out(self, size: int) -> Tensor:
        if size not in self.solutions:
            used = self.used[:, :, None].double()
            features = generalization.wave_features(self.train.x, self.waves[:, :size]) * used
            self.solutions[size] = generalization.least_squares(features, self.train.y * used, self.params.ridge)
        return self.solutions[size][:, :, 0]

    def output(self, x: Tensor, size: int) -> Tensor:
        shared = x[:1] if x.stride(0) == 0 else x  # the same points for every member need their features only once
        features = generalization.wave_features(shared, self.waves[:, :size])
        return torch.einsum("mpf,mf->mp", features, self.weights_out(size)[: len(x)])[:, :, None].float()


MODELS: dict[str, type[Fits]] = {"network": Trained, "features": Solved}
