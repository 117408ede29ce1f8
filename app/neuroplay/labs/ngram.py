"""Predicting the next token by counting."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from neuroplay.datasets import texts, words
from neuroplay.kit import language
from neuroplay.kit.diagnoses import Diagnosis, History
from neuroplay.kit.lab import Metric, probe, view
from neuroplay.kit.language import CONTEXT, SCORED, STRETCHES, LanguageLab, Prompt, Writing, stretches
from neuroplay.kit.params import Params, setting, steps
from neuroplay.kit.presets import Claim, Preset
from neuroplay.kit.views.lines import Line, Lines
from neuroplay.kit.views.text import Passage, Table, Tokens, Word
from neuroplay_models import ngrams
from neuroplay_models.ngrams import BOUNDARY, MAX_ORDER
from neuroplay_models.randomness import generator

WHOLE_AT, DOUBLING = 40, 5  # the step at which it has read everything, and the steps in which it reads as much again
SAMPLE, CANDIDATES = 64, 9  # stretches of text; rows of the table
ORDERS = range(1, MAX_ORDER + 1)


class NgramParams(Params):
    # fmt: off
    dataset: texts.Name = setting(
        "speeches", "Text", "The text to count. `shakespeare` and `text8` have to be downloaded once.",
        group="Data", main=True, labels=texts.LABELS)
    unit: Literal["words", "characters"] = setting(
        "words", "Tokens", "Words in lower case, or characters, for which a line is a sentence.",
        group="Data", main=True)
    vocabulary: int = language.vocabulary(main=True)
    n: int = setting(
        3, "Length n", "A token is predicted from the n - 1 before it.", group="Model", main=True, ge=1, le=MAX_ORDER)
    smoothing: Literal["none", "add-delta", "back-off", "interpolation"] = setting(
        "back-off", "Smoothing", "How a token that was never seen after a context gets some probability.",
        group="Model", main=True, labels={"add-delta": "Add δ"})
    delta: float = setting(
        1.0, "Added count δ", "What is added to every count, seen or not.",
        group="Model", main=True, when={"smoothing": ["add-delta"]}, log_from=1e-5, ge=1e-5, le=10)
    discount: float = setting(
        language.DISCOUNT, "Discount D", "What is taken from every count that is not zero.",
        group="Model", main=True, when={"smoothing": ["back-off", "interpolation"]}, ge=0.01, le=0.99)
    steps: int = steps(WHOLE_AT)
    # fmt: on


PRESETS = (
    Preset(
        "trigram", "Trigram", "Two words of context, and shorter ones to fall back on.",
        {}, Claim(at_most={"val_perplexity": 52})),
    Preset(
        "unsmoothed", "No smoothing", "One triple that was never seen makes the whole text impossible.",
        {"smoothing": "none"}, Claim(at_least={"unseen": 0.2}, diagnosis="impossible")),
    Preset(
        "add-one", "Add one", "Made-up counts swamp the real ones: it does worse than with no context at all.",
        {"smoothing": "add-delta"},
        Claim(below={"unigram_perplexity": "val_perplexity"}, diagnosis="over-smoothed", tier="slow")),
    Preset(
        "five", "5-gram", "It recites its training text, and on new text gains next to nothing over the trigram.",
        {"n": 5},
        Claim(at_least={"unseen": 0.65, "val_perplexity": 48}, at_most={"train_perplexity": 10}, tier="slow")),
    Preset(
        "names", "Names", "Three characters of context are enough to make up names.",
        {"dataset": "names", "unit": "characters", "n": 4}, Claim(at_most={"val_perplexity": 9})),
)  # fmt: skip


class Ngram(LanguageLab[NgramParams]):
    id = "ngram"
    title = "N-gram language model"
    summary = "Guess the next word by counting what followed before, and meet the problem of what was never seen."
    chapter = (5, "Sequences")
    params_model = NgramParams
    presets = PRESETS
    metrics = (
        *language.PERPLEXITIES,
        Metric("unseen", "N-grams", "The share of validation n-grams with a count of 0.", "Never seen", share=True),
        Metric("unseen_contexts", "Contexts", "The same for their first n - 1 tokens.", "Never seen", share=True),
        Metric("tokens", "Tokens read", "How much of the training text is counted. It doubles every five steps."),
        Metric("unigram_perplexity", "Without context", "The validation perplexity for n = 1, with add-one smoothing."),
        *(replace(loss, title=f"{loss.title} loss", chart=None) for loss in language.LOSSES),
    )
    cover = "surprise"
    pace = 10
    measure_every = 1
    view_share = 0.5

    def __init__(self, params: NgramParams) -> None:
        super().__init__(params, params.dataset, params.vocabulary, params.unit)
        self.amount = params.delta if params.smoothing == "add-delta" else params.discount
        self.step = torch.tensor(0)
        starts = (self.corpus.train == BOUNDARY).nonzero()[:, 0] + 1
        self.start = int(starts[torch.randint(len(starts), (), generator=generator(params.seed, "start"))])
        self.val = stretches(self.corpus.val, STRETCHES)
        self.counted: tuple[Tensor, ngrams.Counts] | None = None

    def state(self) -> dict[str, Tensor]:
        return {"step": self.step}  # the counts follow from it, and take less time to make than to save

    def advance(self, steps: range) -> None:
        self.step.fill_(min(steps.stop, WHOLE_AT))

    def settled(self) -> bool:
        return int(self.step) == WHOLE_AT

    def epoch(self) -> float:
        return float(2 ** ((int(self.step) - WHOLE_AT) / DOUBLING))

    def read(self) -> tuple[Tensor, ngrams.Counts]:
        """The text so far, and its counts."""
        train, size = self.corpus.train, math.ceil(self.epoch() * len(self.corpus.train))
        if not self.counted or len(self.counted[0]) != size:
            head = train[self.start :][:size]
            text = torch.cat([head, train[: size - len(head)]])
            self.counted = text, ngrams.Counts(text, self.symbols, MAX_ORDER)
        return self.counted

    def learnt(self) -> dict[str, Tensor]:
        learnt: dict[str, Tensor] = {}
        for n in range(1, self.params.n + 1):
            keys, below = self.read()[1].tables[n]
            learnt |= {f"{n}-grams": torch.tensor(keys), f"{n}-counts": torch.tensor(below).diff()}
        return learnt

    def surprises(self, text: Tensor, n: int, last: int = SCORED) -> Tensor:
        return language.counted_surprises(self.read()[1], text, last, n, self.params.smoothing, self.amount)

    def score(self, name: str, text: Tensor) -> dict[str, float]:
        """An infinite loss is left out: here it is a fact about the model, not a run that has diverged."""
        loss = float(self.surprises(text, self.params.n).mean())
        return {f"{name}_perplexity": language.perplexity(loss)} | ({f"{name}_loss": loss} if loss < math.inf else {})

    def never_seen(self, text: Tensor, n: int) -> tuple[float, float]:
        """The shares of the text's n-grams, and of their contexts, that were not counted."""
        counts, grams = self.read()[1], text.unfold(0, n, 1)[-SCORED:]
        count = ngrams.probabilities(counts, grams, lambda c, g, _: c.find(g).times, 0)
        total = ngrams.probabilities(counts, grams, lambda c, g, _: c.find(g).total, 0)
        return float((count == 0).double().mean()), float((total == 0).double().mean())

    def measure(self) -> dict[str, float]:
        text, counts = self.read()
        unseen, contexts = self.never_seen(self.val, self.params.n)
        unigram = -ngrams.add_delta(counts, torch.arange(self.symbols)[:, None], 1).log()[self.val[-SCORED:]].mean()
        return {
            **self.score("train", stretches(text, SAMPLE)),
            **self.score("val", self.val),
            "unseen": unseen,
            "unseen_contexts": contexts,
            "tokens": len(text),
            "unigram_perplexity": float(unigram.exp()),
        }

    def test(self, part: int) -> dict[str, float]:
        return self.score("test", stretches(self.corpus.test, STRETCHES))

    def candidates(self, history: list[int], n: int) -> Tensor:
        """Every token after the last n - 1 of the history, or after all of it: (vocabulary, up to n)."""
        context = torch.tensor(history[max(0, len(history) - n + 1) :], dtype=torch.int64)
        return torch.cat([context.expand(self.symbols, -1), torch.arange(self.symbols)[:, None]], dim=1)

    def guess(self, history: list[int]) -> Tensor:
        rule = ngrams.RULES[self.params.smoothing]
        return rule(self.read()[1], self.candidates(history, self.params.n), self.amount)

    @probe("The counts behind the guess", "stage", 1.75)
    def next(self, ask: Prompt) -> Table:
        """How often each token followed ever more of the prompt. Click one to add it."""
        history, note = self.encode(ask.prompt)
        p = self.guess(history)
        orders = range(1, min(self.params.n, len(history) + 1) + 1)
        found = [self.read()[1].find(self.candidates(history, n)) for n in orders]
        every = torch.stack([*(f.times for f in found), p], dim=1)  # (vocabulary, columns)
        best = (p + 1e-15 * found[0].times).argsort(descending=True, stable=True)[:CANDIDATES]
        others = every.index_fill(0, best, 0).sum(dim=0, keepdim=True)
        figures = torch.cat([every[best], others])
        names = [*map(self.name, best.tolist()), f"{self.symbols - len(best):,} others"]
        rows = [
            [name, *(f"{count:,.0f}" for count in row[:-1]), percent(row[-1])]
            for name, row in zip(names, figures.tolist(), strict=True)
        ]
        contexts = [self.spell(history[len(history) - n + 1 :]) for n in orders[1:]]
        shares = every[best] / every.sum(dim=0).clamp(min=1)
        lent = float(p[found[-1].times == 0].sum())
        return Table(
            description=f"After “{self.spell(history)}” the likeliest token is {names[0]}, at {rows[0][-1]}.",
            columns=["Next", "anywhere", *(f"after “{context}”" for context in contexts), "Probability"],
            details=["", *(f"of {int(f.total[0]):,}" for f in found), self.params.smoothing.replace("-delta", " δ")],
            rows=rows,
            bars=[*(shares / shares.max().clamp(min=1e-9)).tolist(), [None] * shares.shape[1]],
            picks=[*(self.extended(ask.prompt, token) for token in best.tolist()), None],
            note=note or f"{percent(lent)} goes to the {int((found[-1].times == 0).sum()):,} tokens never seen there.",
        )

    def extended(self, prompt: str, token: int) -> dict[str, str] | None:
        if token == BOUNDARY:
            return {"prompt": ""}
        gap = " " if self.unit == "words" and prompt[-1:].strip() else ""
        longer = prompt + gap + self.corpus.vocabulary[token]
        return {"prompt": longer} if token != words.UNKNOWN and len(longer) <= language.MAX_PROMPT else None

    @probe("It writes", "beside")
    def generate(self, ask: Writing) -> Tokens:
        """Each token is drawn from that table, leaving out <unk>. Colour is surprise."""
        return self.write(ask.prompt, ask, 7)

    @view("Perplexity against n")
    def orders(self) -> Lines:
        """With this smoothing, on samples. A gap is infinite."""
        splits = {"Training": stretches(self.read()[0], SAMPLE // 2), "Validation": stretches(self.corpus.val, SAMPLE)}
        found = {name: [float(self.surprises(text, n).mean().exp()) for n in ORDERS] for name, text in splits.items()}
        return Lines(
            description=f"Validation perplexity for n from 1: {', '.join(f'{x:.0f}' for x in found['Validation'])}.",
            axes=("n", "perplexity"),
            lines=[Line.of(name, ORDERS, values, "marked") for name, values in found.items()],
            marks={"chosen": self.params.n},
            log_y=True,
        )

    @view("Sparsity and storage", size=1.15)
    def storage(self) -> Table:
        """Few possible n-grams occur, so new text is full of ones never seen."""
        rows, bars = [], []
        tables, sample = self.read()[1].tables, stretches(self.corpus.val, SAMPLE)
        for n in ORDERS:
            seen, unseen = len(tables[n].keys), self.never_seen(sample, n)[0]
            size = sum(part.nbytes for part in tables[n])
            rows.append([f"{n}", large(self.symbols**n), f"{seen:,}", f"{size / 1e3:,.0f} kB", f"{unseen:.0%}"])
            bars.append([None, seen / len(tables[MAX_ORDER].keys), None, unseen])
        return Table(
            description=f"Of {rows[-1][1]} possible 5-grams, {rows[-1][2]} were seen.",
            columns=["n", "Possible", "Seen", "Storage", "Never seen"],
            rows=rows,
            bars=bars,
        )

    @view("Surprise", "more")
    def surprise(self) -> Tokens:
        """On sentences that it has not read. A token that it holds impossible is marked ∞."""
        text = self.held_out(160)
        nats = self.surprises(torch.tensor([BOUNDARY] * CONTEXT + text)[:, None], self.params.n, len(text) - 1)[:, 0]
        shown = [
            Word(text=self.name(token) + "∞" * (value == math.inf), value=min(value, 99))
            for token, value in zip(text[1:], nats.tolist(), strict=True)
        ]
        return Tokens(
            description=f"On {len(nats)} tokens its mean surprise is {nats.mean():.2f} nats.",
            passages=[Passage(text=self.spell(text[1:]), words=shown)],
            range=(0, language.MAX_NATS),
            unit="nats",
        )

    @classmethod
    def diagnose(cls, params: NgramParams, history: History) -> Iterator[Diagnosis | None]:
        unseen, val, unigram = (history.values(name, 1) for name in ("unseen", "val_perplexity", "unigram_perplexity"))
        if params.smoothing == "none" and unseen and unseen[0]:
            message = (
                f"{percent(unseen[0])} of the validation {params.n}-grams were never seen. Each has a probability "
                "of 0, so the validation perplexity is infinite."
            )
            yield Diagnosis("impossible", message, "Choose a smoothing.")
        elif params.smoothing == "add-delta" and params.n > 1 and val and val[0] > unigram[0]:
            message = (
                f"Its perplexity ({val[0]:.0f}) is worse than with no context ({unigram[0]:.0f}): "
                "most contexts have too few counts to outweigh the added ones."
            )
            yield Diagnosis("over-smoothed", message, "Try another δ or a smaller n, or back off.")


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 or not share else f"{100 * share:.1g}%"


def large(count: int) -> str:
    mantissa, exponent = f"{count:.1e}".split("e+")
    power = str(int(exponent)).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{count:,}" if count < 10**6 else f"{mantissa.removesuffix('.0')}×10{power}"
