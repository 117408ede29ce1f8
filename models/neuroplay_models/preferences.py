"""Tuning a model of names on comparisons: a reward model and PPO's advantages, or DPO.

A batch of names is (count, LENGTH): 1 to 26 for a to z, and then 0 from the end of the name on.
"""

import re
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LETTERS = " abcdefghijklmnopqrstuvwxyz"
SYMBOLS, LENGTH, CONTEXT = len(LETTERS), 12, 3
BABBLE = re.compile(r"[aeiou]{3}|[^aeiouy]{4}|(.)\1\1|(.)(.*\2){3}")

RULES: dict[str, Callable[[str], float]] = {
    "vowels": lambda name: sum(letter in "aeiou" for letter in name) / len(name),
    "soft": lambda name: sum(letter in "lmn" for letter in name) / len(name),
    "long": len,
    "short": lambda name: LENGTH - len(name),
}


def is_babble(name: str) -> bool:
    """Three vowels, four consonants or three of one letter in a row; one letter four times; or under three letters."""
    return len(name) < 3 or bool(BABBLE.search(name))


def merits(rule: str, names: Sequence[str]) -> Tensor:
    """What the judge really wants: the rule's score, except that babble loses to any proper name."""
    return torch.tensor([-1.0 if is_babble(name) else float(RULES[rule](name)) for name in names])


def win_rate(ours: Tensor, theirs: Tensor) -> float:
    """Of every merit against every other, with a tie as half a win."""
    return float((ours[:, None] - theirs).sign().mean() + 1) / 2


def encode(names: Sequence[str]) -> Tensor:
    symbols = [[LETTERS.index(letter) for letter in name.ljust(LENGTH)] for name in names]
    return torch.tensor(symbols, dtype=torch.int64).view(-1, LENGTH)


def decode(names: Tensor) -> list[str]:
    return ["".join(LETTERS[symbol] for symbol in name).rstrip() for name in names.tolist()]


def contexts(names: Tensor) -> Tensor:
    """The symbols before each place, (count, LENGTH, CONTEXT)."""
    return F.pad(names, (CONTEXT, -1)).unfold(1, CONTEXT, 1)


def written(names: Tensor) -> Tensor:
    """The places at which the model had a choice: each letter, and the end."""
    return F.pad(names, (1, -1), value=1) > 0


def count_letters(names: Tensor) -> Tensor:
    """log p(symbol | the three before), (27, 27, 27, 27), by counting. A rare context leans on a shorter one."""
    grams = torch.cat([contexts(names), names[..., None]], dim=2)[written(names)]
    counts = torch.zeros((SYMBOLS,) * (CONTEXT + 1)).index_put(tuple(grams.T), torch.ones(()), accumulate=True)
    p = torch.full((SYMBOLS,), 1 / SYMBOLS)
    for seen in (counts.sum(dim=(0, 1, 2)), counts.sum(dim=(0, 1)), counts.sum(dim=0), counts):
        p = (seen + 2 * p) / (seen.sum(dim=-1, keepdim=True) + 2)
    p[0, 0, 0, 0] = 1e-30  # no name is empty
    return (p / p.sum(dim=-1, keepdim=True)).log()


class Writer(nn.Module):
    """The original model's scores, which stay fixed, plus a network's correction, which starts at 0."""

    def __init__(self, original: Tensor, width: int) -> None:
        super().__init__()
        self.original = original
        self.embed = nn.Linear(CONTEXT * SYMBOLS + LENGTH, width)
        self.correct = nn.Linear(width, SYMBOLS)
        for weight in self.correct.parameters():
            nn.init.zeros_(weight)

    def forward(self, before: Tensor, places: Tensor) -> Tensor:
        """log p of each next symbol, (count, 27), given the symbols `before` (count, 3) and the place in the name."""
        marks = torch.cat([before, places[:, None]], dim=1) + SYMBOLS * torch.arange(CONTEXT + 1)
        x = torch.zeros(len(before), self.embed.in_features).scatter_(1, marks, 1)
        scores: Tensor = self.original[tuple(before.T)] + self.correct(self.embed(x).tanh())
        return scores.log_softmax(dim=1)

    @torch.no_grad()
    def write(self, dice: Tensor) -> Tensor:
        """A name for each row of uniform noise, (count, LENGTH)."""
        names = torch.zeros(len(dice), CONTEXT + LENGTH, dtype=torch.int64)
        going = torch.ones(len(dice), dtype=torch.bool)
        for t in range(LENGTH):
            p = self.forward(names[:, t : t + CONTEXT], torch.full((len(dice),), t)).exp()
            drawn = (p.cumsum(dim=1)[:, :-1] <= dice[:, t, None]).sum(dim=1).clamp(min=int(t == 0))
            names[:, CONTEXT + t] = drawn * going
            going &= drawn > 0
        return names[:, CONTEXT:]

    def choices(self, names: Tensor) -> tuple[Tensor, Tensor]:
        """This model's log p and the original's, of every symbol at each written place: both (places, 27)."""
        mask = written(names)
        before = contexts(names)[mask]
        return self.forward(before, mask.nonzero()[:, 1]), self.original[tuple(before.T)]

    def log_ratios(self, names: Tensor) -> Tensor:
        """log π - log π₀ of each symbol of these names, (count, LENGTH), and 0 after the end."""
        mask, (ours, original) = written(names), self.choices(names)
        return torch.zeros(names.shape).masked_scatter(mask, (ours - original).gather(1, names[mask][:, None]))

    def divergence(self, names: Tensor) -> Tensor:
        """KL(π ‖ π₀) in nats a name, from the model's own samples."""
        ours, original = self.choices(names)
        return (ours.exp() * (ours - original)).sum() / len(names)


class RewardModel(nn.Module):
    """A name's reward is a sum over its symbols: a share for any letter, for that letter, and for that pair."""

    def __init__(self) -> None:
        super().__init__()
        self.length = nn.Parameter(torch.zeros(()))
        self.letters = nn.Parameter(torch.zeros(SYMBOLS))
        self.pairs = nn.Parameter(torch.zeros(SYMBOLS, SYMBOLS))

    def table(self) -> Tensor:
        """What a symbol (column) adds after another (row). The factors say how large each part is likely to be."""
        return (self.length + 0.7 * self.letters) * (torch.arange(SYMBOLS) > 0) + 0.2 * self.pairs

    def shares(self, names: Tensor) -> Tensor:
        return self.table().take(SYMBOLS * F.pad(names, (1, -1)) + names) * written(names)

    def forward(self, names: Tensor) -> Tensor:
        return self.shares(names).sum(dim=1)

    def loss(self, better: Tensor, worse: Tensor, comparisons: int) -> Tensor:
        """On a batch out of so many `comparisons`. A normal prior on the weights keeps it modest when they are few."""
        prior = sum(weight.square().sum() for weight in self.parameters()) / 2
        return preference_loss(self.forward(better), self.forward(worse)) + prior / comparisons


def preference_loss(better: Tensor, worse: Tensor) -> Tensor:
    """-log p(the judge's choice), where p = σ(the difference of two rewards) (Bradley and Terry, 1952)."""
    return -F.logsigmoid(better - worse).mean()


def penalized_advantages(rewards: Tensor, log_ratios: Tensor, mask: Tensor, beta: float) -> Tensor:
    """For each written symbol: the name's reward less the penalties from there on, against the mean at that place."""
    returns = rewards[:, None] - beta * log_ratios.flip(1).cumsum(dim=1).flip(1)
    usual = (returns * mask).sum(dim=0) / mask.sum(dim=0).clamp(min=1)
    return (returns - usual)[mask]


def dpo_loss(writer: Writer, better: Tensor, worse: Tensor, beta: float) -> Tensor:
    """The same loss, with β log(π / π₀) in the place of the reward (Rafailov et al., 2023)."""
    implied = beta * writer.log_ratios(torch.cat([better, worse])).sum(dim=1)
    return preference_loss(*implied.chunk(2))
