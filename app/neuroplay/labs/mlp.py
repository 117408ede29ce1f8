"""The multilayer perceptron on points in the plane."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from neuroplay.datasets import plane
from neuroplay.errors import Refused
from neuroplay.kit import diagnoses, planes, training
from neuroplay.kit.diagnoses import Diagnosis, History
from neuroplay.kit.lab import Lab, Metric, action, probe, view
from neuroplay.kit.params import Input, Params, setting, steps
from neuroplay.kit.presets import Claim, Preset
from neuroplay.kit.tape import program
from neuroplay.kit.tape.program import Feed, Program
from neuroplay.kit.views import Array, Bars, Graph, GraphLayer, Node, Plane
from neuroplay_models import mlp, optimizers
from neuroplay_models.plane_data import EXTENT, FEATURES, features
from neuroplay_models.randomness import Batches, Noise, generator

MAX_LAYERS, MAX_WIDTH, MAX_CLASSES, MAX_PAINTED = 8, 64, 6, 1000

Dataset = Literal[
    "circle", "xor", "gauss", "spiral", "moons", "checkerboard", "plane", "bumps",
    "blobs", "rings", "pinwheel", "painted",
]  # fmt: skip
Feature = Literal["x", "y", "x2", "y2", "xy", "sin-x", "sin-y"]
Activation = Literal["tanh", "relu", "sigmoid", "linear", "leaky-relu", "gelu", "sine"]
Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
Coordinate = Annotated[float, Field(ge=-EXTENT, le=EXTENT)]
Label = Annotated[int, Field(ge=0, le=MAX_CLASSES - 1)]

FEATURE_LABELS = {"x": "x", "y": "y", "x2": "x²", "y2": "y²", "xy": "xy", "sin-x": "sin x", "sin-y": "sin y"}
GENERATED = {"dataset": [name for name, kind in plane.KINDS.items() if kind.source]}
CLASSIFIED = {"dataset": [name for name, kind in plane.KINDS.items() if kind.classes != plane.REGRESSION]}
MULTICLASS = {"dataset": [name for name, kind in plane.KINDS.items() if kind.classes is None]}


class MlpParams(Params):
    # fmt: off
    dataset: Dataset = setting(
        "spiral", "Dataset", "The problem to learn. `plane` and `bumps` ask for a number, the rest for a class.",
        group="Data", main=True, clears=["points"], labels={"xor": "XOR", "painted": "Paint your own"})
    classes: int = setting(
        3, "Classes", "The number of classes, for the datasets that let you choose.",
        group="Data", main=True, when=MULTICLASS, clears=["points"], ge=2, le=MAX_CLASSES)
    noise: float = setting(
        0.0, "Noise", "How far points are scattered after they were labelled.",
        group="Data", main=True, when=GENERATED, ge=0, le=0.5)
    samples: int = setting(
        500, "Points", "The number of points, training and validation together.",
        group="Data", when=GENERATED, log_from=20, ge=20, le=5000)
    train_share: float = setting(
        0.5, "Training share", "The share of the points that trains the network; the rest validate it.",
        group="Data", when=GENERATED, ge=0.1, le=0.9)
    points: tuple[tuple[Coordinate, Coordinate, Label], ...] = setting(
        (), "Painted points", "Your own points as [x, y, class], added to the training set. "
        "With the dataset `painted`, every fifth is held out for validation.",
        group="Data", live=True, widget="stage", max_length=MAX_PAINTED)

    features: tuple[Feature, ...] = setting(
        ("x", "y"), "Inputs", "What the network is told about a point.",
        group="Model", labels=FEATURE_LABELS, min_length=1, max_length=len(FEATURES))
    hidden: tuple[Width, ...] = setting(
        (8, 8, 8), "Hidden layers", "The number of neurons in each hidden layer.",
        group="Model", max_length=MAX_LAYERS)
    activation: Activation = setting(
        "tanh", "Activation", "The function that each hidden neuron applies to its weighted sum.",
        group="Model", main=True, labels={"relu": "ReLU", "leaky-relu": "Leaky ReLU", "gelu": "GELU"})
    init: Literal["zero", "small", "xavier", "he"] = setting(
        "xavier", "Initialisation", "How widely the first weights are spread.", group="Model")
    loss: Literal["cross-entropy", "mse"] = setting(
        "cross-entropy", "Loss", "What a classifier minimises. Regression always uses squared error.",
        group="Model", when=CLASSIFIED, labels={"cross-entropy": "Cross-entropy", "mse": "Squared error"})

    optimizer: training.Optimizer = training.optimizer("adam", main=True)
    learning_rate: float = training.learning_rate(0.01)
    batch_size: int = training.batch_size(64, most=1024, main=True)
    momentum: float = setting(
        0.9, "Momentum", "The share of the last update that is carried into the next.",
        group="Training", live=True, when={"optimizer": ["momentum", "nesterov"]}, ge=0, le=0.999)
    schedule: training.Schedule = training.schedule("constant")
    clip: float = setting(
        0.0, "Gradient clipping", "The greatest length of the gradient; 0 is no limit.",
        group="Training", live=True, log_from=1e-3, ge=0, le=100)
    steps: int = steps(3000)
    engine: program.Engine = program.engine()

    l2: float = setting(
        0.0, "L2 penalty", "Adds λ/2 times the sum of squared weights to the loss, which keeps weights small.",
        group="Regularisation", main=True, live=True, log_from=1e-5, ge=0, le=10)
    l1: float = setting(
        0.0, "L1 penalty", "Adds λ times the sum of absolute weights to the loss, which drives many to zero.",
        group="Regularisation", live=True, log_from=1e-5, ge=0, le=10)
    dropout: float = setting(
        0.0, "Dropout", "The chance that a hidden neuron is silenced for a training example.",
        group="Regularisation", live=True, ge=0, le=0.9)
    weight_decay: float = setting(
        0.01, "Weight decay", "AdamW shrinks every parameter by this times the learning rate at each step.",
        group="Regularisation", live=True, when={"optimizer": ["adamw"]}, log_from=1e-4, ge=0, le=10)
    # fmt: on

    @property
    def class_count(self) -> int:
        fixed = plane.KINDS[self.dataset].classes
        return self.classes if fixed is None else fixed

    @property
    def widths(self) -> list[int]:
        return [len(self.features), *self.hidden, self.class_count if self.class_count > 2 else 1]

    @model_validator(mode="after")
    def check_combination(self) -> Self:
        if len(set(self.features)) < len(self.features):
            raise Refused({"features": "Name each input once."})
        labels = max(2, self.class_count)
        if any(label >= labels for _, _, label in self.points):
            raise Refused({"points": f"With this dataset a point's class runs from 0 to {labels - 1}."})
        training.limit_work(self.steps, mlp.count_parameters(self.widths) * self.batch_size)
        return self

    def setup(self) -> dict[str, Any]:
        return program.choose(self.engine, mlp.count_parameters(self.widths) * min(self.batch_size, self.samples))

    def check_trainable(self) -> None:
        if self.dataset == "painted" and not self.points:
            raise Refused({"points": "There is nothing to learn from yet. Paint some points first."})


class Point(Input):
    x: float = setting(0.0, "x", "The point's horizontal coordinate.", ge=-EXTENT, le=EXTENT)
    y: float = setting(0.0, "y", "The point's vertical coordinate.", ge=-EXTENT, le=EXTENT)


class Depth(Input):
    back: int = setting(
        0, "Layers back", "0 is the last hidden layer, 1 the one before it, and so on back to the inputs.",
        ge=0, le=MAX_LAYERS)  # fmt: skip


class Weight(Input):
    # fmt: off
    layer: int = setting(0, "Layer", "0 is the first layer after the inputs.", ge=0, le=MAX_LAYERS)
    neuron: int = setting(0, "Neuron", "The neuron in that layer, from 0.", ge=0, le=MAX_WIDTH - 1)
    source: int | None = setting(
        None, "Source", "The neuron of the layer before that the weight comes from; null means the bias.",
        ge=0, le=MAX_WIDTH - 1)
    value: float = setting(0.0, "Value", "The new value.", ge=-1000, le=1000)
    # fmt: on


PRESETS = (
    Preset(
        "spiral", "Spiral", "Three small layers untangle the spiral from x and y alone.",
        {}, Claim(at_least={"val_accuracy": 0.97}, seeds=(12, 20))),  # some draws leave a gap in an arm
    Preset(
        "features", "Good inputs", "Given x² and y², a single neuron separates the circle.",
        {"dataset": "circle", "features": ["x2", "y2"], "hidden": [], "learning_rate": 0.03, "steps": 1500},
        Claim(at_least={"val_accuracy": 0.99}, seeds=(9, 10))),
    Preset(
        "pinwheel", "Five classes", "Five arms, five outputs and a softmax.",
        {"dataset": "pinwheel", "classes": 5, "samples": 1000, "hidden": [12, 12]},
        Claim(at_least={"val_accuracy": 0.95}, seeds=(9, 10))),
    Preset(
        "bumps", "Regression", "The network predicts a height instead of a class.",
        {"dataset": "bumps", "hidden": [12, 8], "schedule": "cosine", "learning_rate": 0.02},
        Claim(at_most={"val_loss": 0.005}, seeds=(9, 10))),
    Preset(
        "too-small", "Too small", "Two neurons draw two lines, and two lines cannot enclose a disc.",
        {"dataset": "circle", "hidden": [2], "learning_rate": 0.03, "steps": 3000},
        Claim(at_most={"val_accuracy": 0.9}, diagnosis="underfitting", seeds=(9, 10))),
    Preset(
        "zero-init", "Zero start", "With every weight at zero no gradient reaches a weight, so none ever moves.",
        {"dataset": "circle", "hidden": [4, 2], "init": "zero", "steps": 1000},
        Claim(at_most={"val_accuracy": 0.6}, diagnosis="symmetry", seeds=(9, 10))),
    Preset(
        "vanishing", "Vanishing", "Through eight sigmoid layers almost no gradient reaches the first.",
        {"dataset": "circle", "hidden": [4] * 8, "activation": "sigmoid", "optimizer": "sgd",
         "learning_rate": 0.1, "steps": 1500},
        Claim(at_most={"val_accuracy": 0.7}, diagnosis="vanishing-gradient", seeds=(9, 10))),
    Preset(
        "diverge", "Diverge", "A learning rate just too high: each update overshoots by more than the last.",
        {"dataset": "plane", "hidden": [], "optimizer": "sgd", "learning_rate": 1.9, "batch_size": 250},
        Claim(status="diverged", diagnosis="diverged", seeds=(9, 10))),
    Preset(
        "overfit", "Overfit", "A large network memorises sixty noisy points, and gets worse on new ones.",
        {"dataset": "moons", "noise": 0.45, "samples": 300, "train_share": 0.2, "hidden": [16, 16, 16],
         "activation": "relu", "init": "he", "learning_rate": 0.003},
        Claim(at_least={"train_accuracy": 0.98}, diagnosis="overfitting", seeds=(9, 10))),
)  # fmt: skip


class Examples(NamedTuple):
    split: plane.Split
    x: Tensor  # (count, inputs)
    y: Tensor  # (count, outputs): a number, 0 or 1, or one-hot


class Mlp(Lab[MlpParams]):
    id = "mlp"
    title = "Multilayer perceptron"
    summary = "Layers of simple neurons bend the plane until a straight line can tell the classes apart."
    chapter = (2, "Feed-forward networks")
    params_model = MlpParams
    presets = PRESETS
    metrics = (
        *training.LOSSES,
        *training.ACCURACIES,
        Metric("idle_neurons", "Idle neurons", "The share of hidden neurons that give one value for every "
               "training point.", share=True),
        Metric("gradient_ratio", "Gradient ratio", "The size of the first layer's gradient over the last's."),
    )  # fmt: skip
    cover = "output"
    pace = 400
    instant = True
    view_share = 0.6

    def __init__(self, params: MlpParams) -> None:
        super().__init__(params)
        self.widths, self.classes = params.widths, params.class_count
        self.activation = mlp.ACTIVATIONS[params.activation]
        classifier = mlp.class_squared_error if params.loss == "mse" else mlp.cross_entropy
        self.loss = classifier if self.classes else mlp.squared_error
        self.theta = mlp.initialize(self.widths, params.init, generator(params.seed, "weights"))
        self.memory = optimizers.Memory(torch.zeros_like(self.theta), torch.zeros_like(self.theta))
        self.seen = torch.tensor(0)  # training examples so far
        self.taped = params.engine == "tape"
        self.generated = self.generate(params.samples, "data")
        self.divide()
        self.prepare()

    def generate(self, count: int, stream: str) -> plane.Split:
        p = self.params
        return plane.generate(p.dataset, count, self.classes, p.noise, p.seed, stream)

    def encode(self, split: plane.Split) -> Examples:
        y = torch.eye(self.classes)[split.target] if self.classes > 2 else split.target.float()[:, None]
        return Examples(split, features(split.points, self.params.features), y)

    def divide(self) -> None:
        own = plane.painted(self.params.points, self.classes)
        self.train, self.val = map(self.encode, plane.divide(self.generated, own, self.params.train_share))
        self.batches = Batches(self.params.seed, len(self.train.x))

    def edit(self, params: MlpParams) -> None:
        repainted, before = params.points != self.params.points, self.batches.count
        super().edit(params)
        if repainted:
            self.divide()
            self.seen = self.seen * self.batches.count // max(1, before)  # stay at the same epoch
        self.prepare()

    def prepare(self) -> None:
        """Bind the step and the measurement to the present params."""
        p = self.params
        self.size = min(p.batch_size, self.batches.count)
        self.noise = Noise(p.seed, "dropout", self.size * sum(p.hidden)) if p.dropout and p.hidden else None
        model = (*self.widths, self.classes, p.activation, p.loss) if self.taped else None
        key = model and (model, p.optimizer, self.size, bool(self.noise), bool(p.l1 or p.l2), bool(p.clip))
        knobs = torch.tensor([p.l1, p.l2, p.dropout, p.clip, p.momentum, p.weight_decay])
        self.step, self.feed = Program(self.update, key, [self.theta, *self.memory], [knobs]), Feed(self.rows, p.steps)
        self.readings = torch.zeros(7)
        val = self.val if len(self.val.x) else self.train
        self.gauge = Program(self.read, model, [self.readings], [self.theta, *self.train[1:], *val[1:]])

    def state(self) -> dict[str, Tensor]:
        return {"theta": self.theta, "m": self.memory.m, "v": self.memory.v, "seen": self.seen}

    def epoch(self) -> float:
        return int(self.seen) / max(1, self.batches.count)

    def gradient(self, theta: Tensor, x: Tensor, y: Tensor, masks: Sequence[Tensor] = (), *penalties: Tensor) -> Tensor:
        """The gradient of the loss on a batch with respect to θ, by backpropagation."""
        theta = theta.detach().requires_grad_()
        layers = mlp.unpack(theta, self.widths)
        loss = self.loss(mlp.forward(layers, x, self.activation, masks)[-1], y)
        return torch.autograd.grad(loss + mlp.penalty(layers, *penalties) if penalties else loss, theta)[0]

    def update(self, row: Tensor, theta: Tensor, m: Tensor, v: Tensor, knobs: Tensor) -> list[Tensor]:
        """One step. `row` holds its rate, its number, its batch and its noise."""
        p, (l1, l2, dropout, clip, momentum, weight_decay) = self.params, knobs
        x, y, *noise = (
            row[2:].view(self.size, -1).tensor_split([self.widths[0], self.widths[0] + self.widths[-1]], dim=1)
        )
        masks = mlp.dropout_masks(noise[0], dropout, p.hidden) if self.noise else ()
        g = self.gradient(theta, x, y, masks, *((l1, l2) if p.l1 or p.l2 else ()))
        rates = optimizers.Rates(row[0], row[1], momentum, weight_decay)
        theta, memory = optimizers.RULES[p.optimizer](
            theta, optimizers.clip(g, clip) if p.clip else g, optimizers.Memory(m, v), rates
        )
        return [theta, *memory]

    def rows(self, steps: range) -> Tensor:
        p, batches = self.params, self.batches.take(int(self.seen), self.size, len(steps))
        examples = torch.cat(self.train[1:], dim=1).index_select(0, batches)
        if self.noise:
            examples = torch.cat([examples, self.noise.at(steps).reshape(len(examples), -1)], dim=1)
        rates = p.learning_rate * optimizers.factors(p.schedule, steps, p.steps)
        return torch.cat(
            [rates[:, None], torch.arange(steps.start, steps.stop)[:, None] + 1, examples.view(len(steps), -1)], dim=1
        )

    def advance(self, steps: range) -> None:
        for rows in self.feed.pieces(steps):
            self.step.run(rows)
            self.seen += self.size * len(rows)

    def values(self, x: Tensor) -> list[Tensor]:
        return mlp.forward(mlp.unpack(self.theta, self.widths), x, self.activation)

    def predict(self, points: Tensor) -> Tensor:
        """A probability for each class, or the one predicted number."""
        z = self.values(features(points, self.params.features))[-1]
        return mlp.probabilities(z, self.params.loss) if self.classes else z

    def read(self, _: Tensor, old: Tensor, theta: Tensor, *data: Tensor) -> list[Tensor]:
        """The loss and the right answers on each split, the hidden neurons that vary, and two gradient sizes."""
        layers, readings = mlp.unpack(theta, self.widths), []
        for x, y in (data[2:], data[:2]):
            _, *hidden, z = mlp.forward(layers, x, self.activation)
            readings += [self.loss(z, y), mlp.correct(z, y)]
        varying = sum(((h.amax(dim=0) > h.amin(dim=0)).float().sum() for h in hidden), torch.zeros(()))
        slopes = mlp.unpack(self.gradient(theta, x, y), self.widths)
        return [torch.stack([*readings, varying, *(slopes[i].weight.square().mean().sqrt() for i in (0, -1))])]

    def scores(self, name: str, count: int, loss: float, right: float) -> dict[str, float]:
        accuracy = {f"{name}_accuracy": right / count} if self.classes and count else {}
        return {f"{name}_loss": loss, **accuracy} if count else {}

    def measure(self) -> dict[str, float]:
        if not self.batches.count:
            return {}
        self.gauge.run(eagerly=not self.seen)  # the untrained picture never waits for the tape
        *splits, varying, first, last = self.readings.tolist()
        scores = self.scores("train", self.batches.count, *splits[2:]) | self.scores(
            "val", self.val.x.shape[0], *splits[:2]
        )
        if self.params.hidden and self.batches.count > 1:
            scores["idle_neurons"] = 1 - varying / sum(self.params.hidden)
            scores |= {"gradient_ratio": first / last} if last else {}
        return scores

    def judge(self, name: str, examples: Examples) -> dict[str, float]:
        z = self.values(examples.x)[-1]
        return (
            self.scores(name, len(z), float(self.loss(z, examples.y)), float(mlp.correct(z, examples.y)))
            if len(z)
            else {}
        )

    def test(self, part: int) -> dict[str, float]:
        return self.judge("test", self.encode(self.generate(plane.TEST_COUNT, "test")))

    @view("Network", "stage", 1.25, layers="hidden", inputs="features", weights="set-weight")
    def network(self) -> Graph:
        """Each square is a neuron's map of the plane. Click a line to set its weight."""
        p = self.params
        side = 40 if sum(p.hidden) <= 32 else 28 if sum(p.hidden) <= 128 else 16
        grid = planes.pixels(side, EXTENT)

        def column(label: str, nodes: list[Node], values: Tensor, layer: mlp.Layer | None) -> GraphLayer:
            peaks = values.nan_to_num().abs().amax(dim=0).clamp(min=1)
            return GraphLayer(
                label=label,
                nodes=nodes,
                maps=Array.shades((values / peaks).T.reshape(-1, side, side)),
                peaks=peaks.tolist(),
                weights=layer and Array.exact(layer.weight),
                biases=layer and Array.exact(layer.bias),
            )

        def numbered(names: Sequence[str]) -> list[Node]:
            return [Node(id=str(i), label=name) for i, name in enumerate(names)]

        *layers, last = mlp.unpack(self.theta, self.widths)
        *hidden, z = self.values(features(grid, p.features))[1:]
        inputs = [Node(id=name, label=FEATURE_LABELS[name], on=name in p.features) for name in FEATURES]
        columns = [column("Inputs", inputs, features(grid, list(FEATURES)), None)]
        for i, (layer, values) in enumerate(zip(layers, hidden, strict=True), start=1):
            nodes = numbered([f"neuron {j + 1}" for j in range(values.shape[1])])
            columns.append(column(f"Layer {i}", nodes, values, layer))
        outputs = numbered(self.class_names if self.classes > 2 else ["output"])
        columns.append(column("Output", outputs, z, last))
        return Graph(
            description=f"A network of widths {self.widths} with {len(self.theta):,} weights and biases; "
            f"the largest in size is {float(self.theta.abs().max()):.3g}.",
            layers=columns,
            parameters=len(self.theta),
        )

    @property
    def class_names(self) -> list[str]:
        return planes.CLASS_NAMES[: self.classes]

    @view("Prediction", "beside", paint="points", point="point")
    def output(self) -> Plane:
        """Dots are data; behind them is the network's answer."""
        side = 128 if len(self.theta) < 400 else 96 if len(self.theta) < 3000 else 64
        field = self.predict(planes.pixels(side, EXTENT))
        if self.classes == 2:
            field = field[:, 1:] - field[:, :1]
        scores = self.judge("training", self.train).items()
        return Plane(
            description=f"The network's answer over the plane, with {len(self.train.x)} training points."
            + "".join(f" The {name.replace('_', ' ')} is {value:.3g}." for name, value in scores),
            extent=EXTENT,
            classes=self.class_names,
            field=Array.shades(field.T.reshape(-1, side, side)),
            points=[planes.scatter("Training", self.train.split), planes.scatter("Validation", self.val.split, True)],
        )

    @view("Inside a layer", size=1.3)
    def warp(self, depth: Depth) -> Plane:
        """The input grid as a hidden layer bends it, flattened to two dimensions."""
        layer = max(0, len(self.params.hidden) - depth.back)
        grid, shown = planes.grid_lines(13, 49, EXTENT), self.train.split.take(slice(400))
        points = torch.cat([grid.view(-1, 2), shown.points])
        flat = planes.flatten(self.values(features(points, self.params.features))[layer], like=points)
        flat = flat / flat.abs().max().clamp(min=1e-12)
        lines, moved = flat.split_with_sizes([len(points) - len(shown.points), len(shown.points)])
        return Plane(
            description=f"The grid and the training points in {f'layer {layer}' if layer else 'the inputs'}.",
            extent=1.05,
            axes=("", ""),
            classes=self.class_names,
            lines=Array.exact(lines.view(grid.shape)),
            points=[planes.scatter("Training", plane.Split(moved, shown.target))],
        )

    @view("Gradients")
    def gradients(self) -> Bars:
        """How strongly the loss pulls on each layer's weights (root mean square)."""
        labels = [*(f"Layer {i + 1}" for i in range(len(self.params.hidden))), "Output"]
        g = self.gradient(self.theta, *self.train[1:]) if self.batches.count else torch.zeros_like(self.theta)
        sizes = [float(weight.square().mean().sqrt()) for weight, _ in mlp.unpack(g.double(), self.widths)]
        words = ", ".join(f"{label.lower()} {size:.2g}" for label, size in zip(labels, sizes, strict=True))
        return Bars(description=f"Gradient sizes: {words}.", labels=labels, values=sizes, scale="log")

    @probe("Try a point")
    def point(self, at: Point) -> Bars:
        """Click the prediction, or type a point."""
        answer = self.predict(torch.tensor([[at.x, at.y]]))[0].tolist()
        labels = self.class_names or ["height"]
        words = ", ".join(f"{label} {value:.2f}" for label, value in zip(labels, answer, strict=True))
        return Bars(
            description=f"At ({at.x:g}, {at.y:g}): {words}.",
            labels=labels,
            values=answer,
            scale="probability" if self.classes else "signed",
        )

    @action("Set a weight")
    def set_weight(self, change: Weight) -> None:
        """Overwrite one weight or bias. Training goes on from there."""
        layers = mlp.unpack(self.theta, self.widths)
        if change.layer >= len(layers):
            raise Refused({"layer": f"This network's layers run from 0 to {len(layers) - 1}."})
        weight, bias = layers[change.layer]
        for name, index, size in zip(("neuron", "source"), (change.neuron, change.source), weight.shape, strict=True):
            if index is not None and index >= size:
                raise Refused({name: f"In this layer it runs from 0 to {size - 1}."})
        if change.source is None:
            bias[change.neuron] = change.value
        else:
            weight[change.neuron, change.source] = change.value

    @classmethod
    def thumbnails(cls) -> dict[str, dict[str, Plane]]:
        def picture(dataset: str) -> Plane:
            classes = MlpParams.parse({"dataset": dataset}).class_count
            points = planes.scatter(dataset, plane.generate(dataset, 400, classes, 0, 0, "data"))
            return Plane(description=dataset, extent=EXTENT, classes=planes.CLASS_NAMES[:classes], points=[points])

        return {"dataset": {dataset: picture(dataset) for dataset in plane.KINDS}}

    @classmethod
    def diagnose(cls, params: MlpParams, history: History) -> Iterator[Diagnosis | None]:
        if history.step < 50 or (loss := history.recent("train_loss")) is None:
            return
        idle, ratio = history.recent("idle_neurons") or 0, history.recent("gradient_ratio")
        accuracy = history.recent("train_accuracy")
        poor = loss > 0.015 if accuracy is None else accuracy < 0.93 - 0.6 * params.noise
        yield diagnoses.overfitting(history, "Add an L2 penalty or dropout, use more points, or shrink the network.")
        if unstable := diagnoses.unstable(history):
            yield unstable
        elif not poor:
            return
        elif params.learning_rate == 0:
            yield Diagnosis("frozen", "The learning rate is 0, so nothing changes.", "Raise it.")
        elif params.init == "zero" and params.hidden:
            message = "All weights began at zero, so the neurons of a layer get the same gradient and stay alike."
            yield Diagnosis("symmetry", message, "Choose Xavier or He initialisation.")
        elif idle >= 0.5:
            message = f"{idle:.0%} of the hidden neurons give the same value for every point."
            yield Diagnosis("dead-neurons", message, "Start again with a lower learning rate or weaker penalties.")
        elif ratio is not None and ratio < 0.01 and len(params.hidden) > 2:
            message = f"The first layer's gradient is only {ratio:.2g} times the last's, so it barely learns."
            yield Diagnosis("vanishing-gradient", message, "Use fewer layers, tanh or ReLU, or Adam.")
        elif history.settled("train_loss"):
            fit = f"a loss of {loss:.3g}" if accuracy is None else f"{accuracy:.0%} accuracy"
            message = f"Underfitting: training has levelled off at {fit} on the training set itself."
            if params.activation == "linear" and params.hidden:
                fix = "Linear layers add up to one linear map. Choose another activation, or add inputs."
            elif params.l1 or params.l2 or params.dropout:
                fix = "Weaken the regularisation, or add neurons."
            else:
                fix = "Add neurons, layers or inputs, or try another learning rate."
            yield Diagnosis("underfitting", message, fix)

    @classmethod
    def explain_divergence(cls, params: MlpParams) -> Diagnosis:
        if params.optimizer == "adamw":
            return diagnoses.divergence(params.learning_rate, {"weight decay": params.weight_decay})
        return diagnoses.divergence(params.learning_rate, {"L2 penalty": params.l2 * (params.optimizer == "sgd")})
