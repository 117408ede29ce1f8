"""A recurrent network that predicts the next character."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, model_validator
from torch import Tensor

from neuroplay.datasets import texts, uploads
from neuroplay.errors import Refused
from neuroplay.kit import characters, diagnoses, training
from neuroplay.kit.characters import CONTEXT
from neuroplay.kit.descent import Descent
from neuroplay.kit.diagnoses import Diagnosis, History
from neuroplay.kit.hardware import HardwareParams
from neuroplay.kit.lab import Lab, probe, view
from neuroplay.kit.params import Input, setting, steps
from neuroplay.kit.presets import Claim, Preset
from neuroplay.kit.views.grids import Bars
from neuroplay.kit.views.text import Passage, Tokens
from neuroplay_models import optimizers, recurrent
from neuroplay_models.randomness import generator, seeded

MAX_WIDTH, MAX_LAYERS, MAX_PROMPT = 512, 3, 300

Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]


class CharParams(HardwareParams):
    # fmt: off
    dataset: texts.Name = setting(
        "speeches", "Text", "The text to learn from. `shakespeare` and `text8` have to be downloaded once.",
        group="Data", main=True, labels=texts.LABELS)
    cell: Literal["lstm", "gru", "rnn"] = setting(
        "lstm", "Cell", "How the state is updated at each character.",
        group="Model", main=True, labels={"lstm": "LSTM", "gru": "GRU", "rnn": "Plain RNN"})
    hidden: tuple[Width, ...] = setting(
        (128,), "Hidden layers", "The size of the state in each layer.", group="Model", main=True, min_length=1,
        max_length=MAX_LAYERS)
    embedding: int = setting(
        32, "Embedding", "The numbers that stand for one character.", group="Model", log_from=2, ge=2, le=128)

    optimizer: training.Optimizer = training.optimizer("adam")
    learning_rate: float = training.learning_rate(0.015)
    sequence: int = setting(
        32, "Truncation",
        "The characters in each step, and so how far back a gradient reaches. The state is carried further.",
        group="Training", main=True, live=True, log_from=1, ge=1, le=256)
    batch_size: int = setting(
        32, "Batch size", "The number of places at which the text is read at once.", group="Training", log_from=1,
        ge=1, le=128)
    schedule: training.Schedule = training.schedule("linear")
    clip: float = training.clip(1.0, main=True)
    steps: int = steps(800)
    dropout: float = setting(
        0.0, "Dropout", "The chance that an output of a layer is silenced in training.",
        group="Regularisation", main=True, live=True, ge=0, le=0.9)
    # fmt: on

    @model_validator(mode="after")
    def check_work(self) -> Self:
        inputs, symbols = (self.embedding, *self.hidden), 100
        if uploads.is_upload(self.dataset):
            text, least = uploads.summary(self.dataset), self.batch_size * self.sequence + 2 * texts.HELD_OUT
            if text.rows < least:
                fix = "Bring more, or lower the batch size or the truncation."
                raise Refused(
                    {"dataset": f"The text has {text.rows:,} characters, and one batch needs {least:,}. {fix}"}
                )
            symbols = len(text.alphabet)
        weights = sum(4 * width * (width + before) for width, before in zip(self.hidden, inputs, strict=False))
        training.limit_work(self.steps, (weights + symbols * self.hidden[-1]) * self.batch_size * self.sequence)
        return self


class Prompt(Input):
    prompt: str = setting("", "Prompt", "The text so far. Empty is the start of a line.", max_length=MAX_PROMPT)


class Sampling(Prompt):
    # fmt: off
    temperature: float = setting(
        0.7, "Temperature", "0 always takes the likeliest character; above 1 is wilder.", ge=0, le=3)
    top_k: int = setting(0, "Top k", "Choose among only so many characters; 0 is all.", ge=0, le=100)
    top_p: float = setting(1.0, "Top p", "Choose among only the likeliest that add up to this.", ge=0.01, le=1)


class Generation(Sampling):
    length: int = setting(250, "Length", "The characters to write.", log_from=10, ge=1, le=1000)
    seed: int = setting(0, "Dice", "Another number gives another sample.", ge=0, le=100)


class Unit(Prompt):
    unit: int = setting(
        0,
        "Unit",
        "The unit to look into, counted on through the layers.",
        log_from=1,
        ge=0,
        le=MAX_LAYERS * MAX_WIDTH - 1,
    )
    # fmt: on


BEATS_TRIGRAM = {"val_loss": "trigram_loss"}
PRESETS = (
    Preset(
        "speeches", "Speeches", "In seconds an LSTM learns to spell, and beats a table of all triples of characters.",
        {}, Claim(below=BEATS_TRIGRAM)),
    Preset(
        "python", "Python", "Source code has indentation and brackets to keep track of.",
        {"dataset": "python", "steps": 2000}, Claim(below=BEATS_TRIGRAM, tier="slow")),
    Preset(
        "rnn", "Plain RNN", "With no gates it still learns to spell, but less well.",
        {"cell": "rnn", "learning_rate": 0.006}, Claim(below=BEATS_TRIGRAM, at_least={"val_loss": 1.5}, tier="slow")),
    Preset(
        "tiny", "Tiny memory", "A state of four numbers cannot even hold the last two characters.",
        {"hidden": [4], "steps": 800}, Claim(below={"trigram_loss": "val_loss"}, diagnosis="behind-baseline")),
    Preset(
        "names", "Too few names", "A few thousand names are soon learnt by heart, and new ones get harder to predict.",
        {"dataset": "names", "schedule": "constant", "steps": 1200, "hidden": [192]},
        Claim(diagnosis="overfitting", tier="slow")),
    Preset(
        "shakespeare", "Shakespeare", "A million characters of plays.",
        {"dataset": "shakespeare", "hidden": [192], "learning_rate": 0.01, "steps": 1500},
        Claim(at_most={"val_loss": 1.6}, tier="download")),
)  # fmt: skip


class CharLm(Lab[CharParams]):
    id = "char-lm"
    title = "Character language model"
    summary = "A recurrent network reads one character at a time, learns to guess the next, and so learns to write."
    chapter = (5, "Sequences")
    number = 1
    params_model = CharParams
    presets = PRESETS
    metrics = characters.METRICS
    cover = "surprise"
    measure_every = 50
    view_share = 0.12

    def __init__(self, params: CharParams) -> None:
        super().__init__(params)
        self.corpus = texts.load(params.dataset)
        with seeded(params.seed, "weights"):
            self.net = recurrent.CharModel(len(self.corpus.alphabet), params.cell, params.embedding, params.hidden)
        self.descent = Descent(self.net, params, params.optimizer)
        self.carried = self.net.blank(params.batch_size)
        self.read = torch.tensor(0)  # characters so far, at each place
        count = len(self.corpus.train)
        first = torch.randint(count, (), generator=generator(params.seed, "places"))
        self.places = first + torch.arange(params.batch_size) * count // params.batch_size
        # A state of zeros is never met in training, so every prompt follows the end of a real line.
        start = self.corpus.decode(self.corpus.train[CONTEXT:5000])
        end = CONTEXT + start.find("\n" if "\n" in start else " ") + 1
        self.lead = self.corpus.train[end - CONTEXT : end].tolist()
        self.exam = characters.Exam(params.dataset)

    def state(self) -> dict[str, Tensor]:
        return self.descent.state("net") | {f"carried.{i}": h for i, h in enumerate(self.carried)} | {"read": self.read}

    def epoch(self) -> float:
        return int(self.read) * self.params.batch_size / len(self.corpus.train)

    def advance(self, steps: range) -> None:
        p, text, device = self.params, self.corpus.train, self.descent.device
        carried = [state.to(device) for state in self.carried]
        with self.descent.training():
            for step in steps:
                batch = (
                    text[(self.read + torch.arange(p.sequence + 1)[:, None] + self.places) % len(text)]
                    .long()
                    .to(device)
                )
                with seeded(p.seed, "step", step, device), self.descent.casting():
                    logits, carried = self.net(batch[:-1], carried, p.dropout)
                    loss = F.cross_entropy(logits.flatten(0, 1), batch[1:].flatten())
                self.descent.step(loss, p.learning_rate * optimizers.factor(p.schedule, step, p.steps), clip=p.clip)
                self.read += p.sequence
        self.carried = [state.cpu() for state in carried]

    @torch.no_grad()
    def surprises(self, text: Tensor) -> Tensor:
        """-log p of each character but the first, (time - 1, batch)."""
        logits, _ = self.net(text[:-1], self.net.blank(text.shape[1]))
        return F.cross_entropy(logits.flatten(0, 1), text[1:].flatten(), reduction="none").view(text[1:].shape)

    def measure(self) -> dict[str, float]:
        return self.exam.measure(self.surprises)

    def derive(self, metrics: dict[str, float]) -> dict[str, float]:
        return characters.in_other_units(metrics["val_loss"])

    def test_parts(self) -> int:
        return len(self.exam.parts)

    def test(self, part: int) -> dict[str, float]:
        return self.exam.test(self.surprises, part)

    def encode(self, prompt: str) -> tuple[Tensor, str]:
        """The prompt after CONTEXT characters of lead-in, as (time, 1), and a note on what had to be left out of it."""
        known, note = characters.encode(self.corpus.alphabet, prompt)
        return torch.tensor([*self.lead, *known])[:, None], note

    @torch.no_grad()
    def write(self, prompt: Tensor, ask: Generation) -> list[str]:
        reader, dice, written = self.net.unroll(prompt), generator(ask.seed, "sample"), []
        for _ in range(ask.length):
            p = recurrent.sampling_distribution(reader.logits().nan_to_num(), ask.temperature, ask.top_k, ask.top_p)
            written.append(torch.multinomial(p, 1, generator=dice)[:, 0])
            reader.feed(written[-1])
        return [self.corpus.decode(column) for column in torch.stack(written).T]

    @probe("It writes", "stage", 2.2)
    def generate(self, ask: Generation) -> Tokens:
        """Each character is drawn from the model's guess, and then fed back in."""
        prompt, note = self.encode(ask.prompt)
        (text,) = self.write(prompt, ask)
        passage = Passage(given=self.corpus.decode(prompt[CONTEXT:, 0]), text=text)
        return Tokens(description=f"It writes: {text}", passages=[passage], note=note)

    @probe("What comes next", "beside")
    @torch.no_grad()
    def next(self, ask: Sampling) -> Bars:
        """The likeliest characters after the prompt, at this temperature."""
        prompt, _ = self.encode(ask.prompt)
        logits = self.net(prompt, self.net.blank(1))[0][-1, 0].nan_to_num()
        p, best = recurrent.sampling_distribution(logits, ask.temperature, ask.top_k, ask.top_p).topk(
            min(12, len(logits))
        )
        labels = [characters.visible(letter) for letter in self.corpus.decode(best)]
        words = f"The likeliest next character is {labels[0]}, at {p[0]:.0%}."
        return Bars(description=words, labels=labels, values=p.tolist(), scale="share")

    def passage(self, prompt: str, length: int) -> Tensor:
        """The prompt if it is long enough to be worth colouring, else validation text."""
        text, _ = self.encode(prompt)
        return text if len(text) > CONTEXT + 12 else self.corpus.val[:1500][-CONTEXT - length :, None].long()

    @view("Surprise")
    def surprise(self, ask: Prompt) -> Tokens:
        """On unseen text, or on a long prompt."""
        text = self.passage(ask.prompt, 220)
        nats = self.surprises(text)[CONTEXT - 1 :, 0]
        passage = Passage(text=self.corpus.decode(text[CONTEXT:, 0]), values=nats.tolist())
        words = f"On {len(nats)} characters its mean surprise is {nats.mean():.2f} nats."
        return Tokens(description=words, passages=[passage], range=(0, 5), unit="nats")

    @view("Inside one unit", size=1.5)
    @torch.no_grad()
    def gates(self, ask: Unit) -> Tokens:
        """Its gates, its memory c and its output h as it reads."""
        units = [(layer, i) for layer, width in enumerate(self.params.hidden) for i in range(width)]
        layer, unit = units[min(ask.unit, len(units) - 1)]
        text = self.passage(ask.prompt, 80)
        past, letters = self.net.unroll(text).past[CONTEXT:], self.corpus.decode(text[CONTEXT:, 0])
        passages = [
            Passage(label=name, text=letters, values=torch.cat([now[layer][name][:, unit] for now in past]).tolist())
            for name in past[0][layer]
        ]
        words = f"The {', '.join(past[0][layer])} of unit {unit} in layer {layer + 1}, over {len(letters)} characters."
        return Tokens(description=words, passages=passages, range=(-1, 1), aligned=True)

    @view("Samples", "more")
    def samples(self) -> Tokens:
        """Four fresh starts at temperature 1, which is what the model really believes."""
        written = self.write(self.encode("")[0].expand(CONTEXT, 4), Generation(temperature=1, length=240))
        return Tokens(description=f"The first sample: {written[0]}", passages=[Passage(text=text) for text in written])

    @classmethod
    def diagnose(cls, params: CharParams, history: History) -> Iterator[Diagnosis | None]:
        found = diagnoses.unstable(history) or diagnoses.overfitting(history, "Add dropout, or stop sooner.", rise=1.1)
        yield found or characters.behind_baseline(history, "Enlarge the state, or try another learning rate.")

    @classmethod
    def explain_divergence(cls, params: CharParams) -> Diagnosis:
        return diagnoses.divergence(params.learning_rate)
