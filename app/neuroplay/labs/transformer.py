"""A decoder-only transformer, on toy tasks and on text."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import torch
import torch.nn.functional as F
from pydantic import model_validator
from torch import Tensor

from neuroplay.datasets import texts, uploads
from neuroplay.errors import Refused
from neuroplay.kit import attention, characters, diagnoses, training
from neuroplay.kit.attention import BlockParams, Knockout
from neuroplay.kit.descent import Descent
from neuroplay.kit.diagnoses import Diagnosis, History
from neuroplay.kit.lab import Lab, probe, view
from neuroplay.kit.params import setting, steps
from neuroplay.kit.presets import Claim, Preset
from neuroplay.kit.views.base import Array
from neuroplay.kit.views.grids import Bars, Heatmap
from neuroplay.kit.views.images import Images, signed_tiles
from neuroplay.kit.views.text import Passage, Tokens
from neuroplay_models import puzzles, recurrent, transformer
from neuroplay_models.randomness import generator, seeded
from neuroplay_models.transformer import Trace

TOYS = ("reverse", "copy", "sort", "induction")
TEXTS = ("speeches", "names", "colors", "python", "shakespeare", "text8")
ON_TEXT = {"dataset": [*TEXTS, "upload"]}
MAX_CONTEXT, WRITTEN = 64, 120
PUZZLES = 96  # behind a point of the curve, and in each of the 8 parts of the test
TRIAL_WORK = 3e8  # multiplications for finding what the heads are worth
FILLER = "thequickbrownfxjmpsvlazydg"  # every letter once, in an order that is easy to follow
MARKS = str.maketrans(" \n\t", "␣↵⇥")


class TransformerParams(BlockParams):
    # fmt: off
    dataset: Annotated[str, uploads.or_upload([*TOYS, *TEXTS], "text")] = setting(
        "reverse", "Task", "A toy task on random letters, or a text to continue.", group="Data", main=True,
        labels=texts.LABELS | {name: f"Toy: {name}" for name in TOYS})
    length: int = setting(
        10, "Letters", "The length of a question. Below 4, test questions also come up in training.",
        group="Data", main=True, when={"dataset": TOYS}, ge=2, le=24)
    context: int = setting(
        32, "Context", "The most characters that it sees at once.", group="Data", main=True, when=ON_TEXT, ge=2,
        le=MAX_CONTEXT)
    batch_size: int = training.batch_size(32, most=128)
    steps: int = steps(200)
    # fmt: on

    def tokens(self) -> int:
        return 2 * self.length if self.dataset in TOYS else self.context

    @model_validator(mode="after")
    def check_work(self) -> Self:
        symbols = 100
        if uploads.is_upload(self.dataset):
            text, least = uploads.summary(self.dataset), 3 * texts.HELD_OUT
            if text.rows < least:
                raise Refused({"dataset": f"The text has {text.rows:,} characters, and needs {least:,}."})
            symbols = len(text.alphabet)
        work = self.design().multiplications(self.tokens()) + self.tokens() * self.width * symbols
        self.limit_batch(self.batch_size, work)
        return self


class Prompt(Knockout):
    prompt: str = setting("", "Prompt", "The text so far, or the letters of a toy task's question.", max_length=300)


class Look(Prompt):
    # fmt: off
    head: int = setting(
        0, "Head", "The head to enlarge, numbered like those that are knocked out.", widget="stage", ge=0,
        le=attention.MAX_LAYERS * attention.MAX_HEADS - 1)


class Generation(Prompt):
    temperature: float = setting(
        0.7, "Temperature", "0 always takes the likeliest character; above 1 is wilder.", when=ON_TEXT, ge=0, le=3
    )
    seed: int = setting(0, "Dice", "Another number gives another sample.", when=ON_TEXT, ge=0, le=100)
    # fmt: on


SOLVED = {"test_accuracy": 0.98}
INDUCTION = {"dataset": "induction", "mlp": False, "steps": 500}
READING = {"heads": 4, "width": 64, "batch_size": 24}
PRESETS = (
    Preset(
        "reverse", "Reverse", "Each letter of the answer looks at its mirror image in the question.",
        {}, Claim(at_least=SOLVED, seeds=(3, 3))),
    Preset(
        "sort", "Sort", "Where to look now depends on the letters, and not on their places.",
        {"dataset": "sort", "steps": 700}, Claim(at_least=SOLVED, tier="slow")),
    Preset(
        "induction", "Induction", "Two heads team up to find a letter's earlier copy, and repeat what followed it.",
        INDUCTION, Claim(at_least=SOLVED, tier="slow")),
    Preset(
        "one-layer", "One layer", "Induction takes two steps, and one layer of attention can take only one.",
        INDUCTION | {"layers": 1}, Claim(at_most={"test_accuracy": 0.5}, diagnosis="too-shallow", tier="slow")),
    Preset(
        "no-positions", "No positions", "A bag of letters cannot be reversed.",
        {"positions": "none", "layers": 1}, Claim(at_most={"test_accuracy": 0.3}, diagnosis="no-positions")),
    Preset(
        "no-residuals", "No residuals", "Four layers of averaging leave nothing to tell the tokens apart.",
        {"residuals": False, "layers": 4},
        Claim(at_most={"test_accuracy": 0.3}, diagnosis="no-residuals", tier="slow")),
    Preset(
        "speeches", "Speeches", "The same model learns to spell, and beats a table of all triples of characters.",
        READING | {"dataset": "speeches", "steps": 700}, Claim(below={"val_loss": "trigram_loss"}, tier="slow")),
    Preset(
        "shakespeare", "Shakespeare", "A million characters of plays.",
        READING | {"dataset": "shakespeare", "steps": 2000}, Claim(at_most={"val_loss": 1.88}, tier="download")),
)  # fmt: skip


class Transformer(Lab[TransformerParams]):
    id = "transformer"
    title = "Transformer"
    summary = "Each token looks back at the others and takes what it needs. Watch the heads learn where to look."
    chapter = (8, "Attention")
    params_model = TransformerParams
    presets = PRESETS
    metrics = (*characters.METRICS, *training.ACCURACIES)
    cover = "heads"
    view_share = 0.12
    pace = 60  # a toy task would be over before one had seen it happen

    def __init__(self, params: TransformerParams) -> None:
        super().__init__(params)
        self.design, self.context = params.design(), params.tokens()
        if params.dataset in TOYS:
            self.task = puzzles.TASKS[params.dataset]
            self.alphabet, self.scored = puzzles.ALPHABET, params.length - self.task.hint
            self.samples = {"train": self.draw("train", params.batch_size), "val": self.draw("val", PUZZLES)}
        else:
            self.exam = characters.Exam(params.dataset)
            self.alphabet, self.scored, self.measure_every = self.exam.corpus.alphabet, self.context, 50
        with seeded(params.seed, "weights"):
            self.net = transformer.Decoder(self.design, len(self.alphabet), self.context)
        self.descent = Descent(self.net, params, params.optimizer)
        self.read = torch.tensor(0)  # characters so far

    def state(self) -> dict[str, Tensor]:
        return self.descent.state("net") | {"read": self.read}

    def epoch(self) -> float | None:
        return None if self.params.dataset in TOYS else int(self.read) / len(self.exam.corpus.train)

    def draw(self, split: str, count: int, block: int = 0) -> Tensor:
        """Fresh puzzles, or stretches from anywhere in a split of the text: (count, context + 1)."""
        dice = generator(self.params.seed, split, block)
        if self.params.dataset in TOYS:
            return self.task.draw(count, self.params.length, dice)
        text = self.exam.corpus.train if split == "train" else self.exam.corpus.val
        starts = torch.randint(len(text) - self.context, (count, 1), generator=dice)
        return text[starts + torch.arange(self.context + 1)].long()

    def advance(self, steps: range) -> None:
        p, device = self.params, self.descent.device
        with self.descent.training():
            for step in steps:
                text = self.draw("train", p.batch_size, step).to(device)
                with seeded(p.seed, "step", step, device), self.descent.casting():
                    logits = self.net(text[:, :-1], dropout=p.dropout)[:, -self.scored :]
                    loss = transformer.surprises(logits, text).mean()
                p.update(self.descent, loss, step)
                self.read += p.batch_size * self.context

    @torch.no_grad()
    def surprises(self, windows: Tensor) -> Tensor:
        return transformer.surprises(self.net.guesses(windows.T, characters.WINDOW), windows.T).T

    @torch.no_grad()
    def mark(self, name: str, text: Tensor, share: float = 1) -> dict[str, float]:
        """Each letter of the answers is guessed from the right ones before it."""
        logits = self.net.guesses(text, self.scored)
        loss, right = transformer.surprises(logits, text), logits.argmax(dim=2) == text[:, -self.scored :]
        return {f"{name}_loss": share * float(loss.mean()), f"{name}_accuracy": share * float(right.double().mean())}

    def measure(self) -> dict[str, float]:
        if self.params.dataset in TOYS:
            return self.mark("train", self.samples["train"]) | self.mark("val", self.samples["val"])
        return self.exam.measure(self.surprises)

    def derive(self, metrics: dict[str, float]) -> dict[str, float]:
        return {} if self.params.dataset in TOYS else characters.in_other_units(metrics["val_loss"])

    def test_parts(self) -> int:
        return 8 if self.params.dataset in TOYS else len(self.exam.parts)

    def test(self, part: int) -> dict[str, float]:
        if self.params.dataset in TOYS:
            return self.mark("test", self.draw("test", PUZZLES, part), 1 / self.test_parts())
        return self.exam.test(self.surprises, part)

    def spell(self, symbols: list[int]) -> str:
        return "".join(self.alphabet[symbol] for symbol in symbols)

    def encode(self, prompt: str) -> tuple[list[int], str]:
        """The prompt, or the puzzle that it begins with its right answer; and a note on what was changed."""
        if self.params.dataset not in TOYS:
            known, note = characters.encode(self.alphabet, prompt)
            return known or self.exam.corpus.val[:1500][-24:].tolist(), note
        n, typed = self.params.length, [letter for letter in prompt.lower() if letter in FILLER]
        letters = [*typed, *FILLER]
        letters = (list(dict.fromkeys(letters)) if self.task.distinct else letters)[:n]
        rule = f"A question is {n} {'different ' * self.task.distinct}letters from a to z."
        question = torch.tensor([[self.alphabet.index(letter) for letter in letters]])
        note = rule if prompt and prompt.lower() != "".join(letters) else ""
        return self.task.pose(question, torch.tensor([[n // 2]]))[0].tolist(), note

    @torch.no_grad()
    def watch(self, ask: Prompt) -> tuple[str, str, Tensor]:
        """The tokens that it sees, its guess after each, and the attention (layers, heads, queries, keys)."""
        text, _ = self.encode(ask.prompt)
        text = text[:-1] if self.params.dataset in TOYS else text[-self.context :]
        traces = [Trace(layer[None]) for layer in ask.kept(self.design)]
        guesses = self.net(torch.tensor([text]), traces)[0].argmax(dim=1).tolist()
        weights = torch.cat([trace.weights for trace in traces]).nan_to_num()
        return self.spell(text).translate(MARKS), self.spell(guesses).translate(MARKS), weights

    def chosen(self, ask: Look) -> tuple[int, int]:
        layer, head = divmod(ask.head, attention.MAX_HEADS)
        return min(layer, self.design.layers - 1), min(head, self.design.heads - 1)

    @view("Attention", "stage", 1.5)
    def weights(self, ask: Look) -> Heatmap:
        """Each row is a token, its guess ▸ at the next one, and where it looked."""
        (tokens, guesses, weights), (layer, head) = self.watch(ask), self.chosen(ask)
        shown, kept = weights[layer, head], bool(ask.kept(self.design)[layer, head])
        name, most = f"Layer {layer + 1}, head {head + 1}{'' if kept else ' (knocked out)'}", int(shown[-1].argmax())
        unscored = self.context - self.scored  # nothing has taught it to guess within a question
        rows = [token if i < unscored else f"{token} ▸ {guesses[i]}" for i, token in enumerate(tokens)]
        return Heatmap(
            description=f"{name}, on “{tokens}”. The last token looks most at token {most + 1}, “{tokens[most]}”.",
            rows=rows, columns=list(tokens), axes=(name, "looks at"), values=Array.exact(shown),
            shades=Array.shades(shown.sqrt() * (1 if kept else -1)), numbers=False, signed=False,
            ends=("0", "1 (square-root scale)") if kept else None,
        )  # fmt: skip

    @view("Heads", "beside")
    def heads(self, ask: Look) -> Images:
        """Click a head to enlarge it, and again to knock it out or bring it back."""
        weights, kept, chosen = self.watch(ask)[2], ask.kept(self.design), self.chosen(ask)
        names = attention.head_names(self.design)
        selected = chosen[0] * self.design.heads + chosen[1]
        picks: list[dict[str, Any]] = [ask.toggle(n) if i == selected else {"head": n} for i, n in enumerate(names)]
        captions = [f"{name} out" if number in ask.knocked else name for number, name in names.items()]
        shades = (weights.sqrt() * (2 * kept - 1)[:, :, None, None]).flatten(0, 1)
        if shades.shape[1] == 1:  # tiles of one pixel would be drawn as a list
            shades = shades.expand(-1, 2, 2)
        group = signed_tiles("", shades, 1, captions=captions, picks=picks, selected=selected)
        words = f"The attention of {len(names)} heads; {[*names.values()][selected]} is enlarged."
        return Images(description=words, groups=[group], note=ask.note(self.design))

    @probe("It writes", size=2.75)
    @torch.inference_mode()
    def generate(self, ask: Generation) -> Tokens:
        """Each character is its own guess, fed back in. The pictures above follow your prompt."""
        (whole, note), toy = self.encode(ask.prompt), self.params.dataset in TOYS
        given = whole[: -self.scored] if toy else whole
        text, writer, dice = (
            list(given),
            transformer.Writer(self.net, ask.kept(self.design)),
            generator(ask.seed, "sample"),
        )
        for _ in range(self.scored if toy else WRITTEN):
            p = recurrent.sampling_distribution(writer.logits(text).nan_to_num(), 0 if toy else ask.temperature)
            text.append(int(torch.multinomial(p, 1, generator=dice)))
        written, note = self.spell(text[len(given) :]), f"{ask.note(self.design)} {note}".strip()
        passages = [Passage(given=self.spell(given), text=written)]
        if toy:
            wrong = [float(ours != right) for ours, right in zip(text, whole, strict=True)][len(given) :]
            passages = [
                Passage(label="wanted", given=self.spell(given), text=self.spell(whole[len(given) :])),
                Passage(label="wrote", given=self.spell(given), text=written, values=wrong),
            ]
            note = f"{wrong.count(0)} of {len(wrong)} right. {note}"
        return Tokens(description=f"It writes: {written}", passages=passages, aligned=toy, note=note)

    @view("Worth")
    @torch.no_grad()
    def worth(self, ask: Knockout) -> Bars:
        """The loss added by losing a head."""
        names = attention.head_names(self.design)
        trials = len(names) + 1  # the last leaves things as they are
        count = max(1, min(16, int(TRIAL_WORK / trials / self.design.multiplications(self.context))))
        text = self.draw("val", count).repeat(trials, 1)
        kept = ask.kept(self.design) * (1 - torch.eye(trials)[:, :-1]).view(trials, self.design.layers, -1)
        traces = [Trace(layer) for layer in kept.repeat_interleave(count, dim=0).unbind(1)]
        losses = transformer.surprises(self.net(text[:, :-1], traces)[:, -self.scored :], text).view(trials, -1).mean(1)
        rises, labels = (losses[:-1] - losses[-1]).nan_to_num().round(decimals=2) + 0, list(names.values())
        words = f"On {count} validation examples, losing {labels[rises.argmax()]} costs most: {rises.max():.2f} nats."
        top = max(1, float(rises.max()))
        return Bars(description=words, labels=labels, values=rises.tolist(), scale="size", range=(0, top))

    @view("The code of each position", "more", 1.6)
    def positions(self) -> Heatmap:
        """Each row is added to the token in that place. With no positions it is all zeros."""
        code = self.net.stack.positions.detach()
        return self.by_position(f"The code ({self.params.positions}).", code, "dimension", 2 * transformer.SPREAD)

    @view("Which positions are alike", "more")
    def likeness(self) -> Heatmap:
        """The cosine between their codes."""
        code = F.normalize(self.net.stack.positions.detach(), dim=1)
        return self.by_position("The cosine between each pair of codes.", code @ code.T, "position", 1)

    @staticmethod
    def by_position(description: str, values: Tensor, across: str, peak: float) -> Heatmap:
        rows, columns = ([str(i + 1) for i in range(count)] for count in values.shape)
        return Heatmap(
            description=description, rows=rows, columns=columns, axes=("position", across), values=Array.exact(values),
            shades=Array.shades(values / peak), numbers=False, ends=(f"−{peak:g}", f"{peak:g}"),
        )  # fmt: skip

    @classmethod
    def diagnose(cls, params: TransformerParams, history: History) -> Iterator[Diagnosis | None]:
        found, right = diagnoses.unstable(history), history.values("val_accuracy", 1)
        if not found and right and right[0] < 0.6 and history.step >= max(150, params.steps // 2):
            symptom = f"It gets only {right[0]:.0%} of the letters right."
            found = params.missing_part(symptom)
            if not found and params.dataset == "induction" and params.layers == 1:
                cause = "One layer can find the earlier copy of a letter, but not also step on to what followed it."
                found = Diagnosis("too-shallow", f"{symptom} {cause}", "Add a second layer.")
        if params.dataset not in TOYS:
            found = found or diagnoses.overfitting(history, "Add dropout, or stop sooner.", rise=1.1)
        yield found or characters.behind_baseline(history, "Widen the model, or train it for longer.")

    @classmethod
    def explain_divergence(cls, params: TransformerParams) -> Diagnosis:
        return params.divergence()
