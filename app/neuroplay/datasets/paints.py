"""The colours of the xkcd survey with their names, but for the crude ones. 80% train, 10% validate and 10% test."""

import json
import string
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from neuroplay.datasets import shipped, texts
from neuroplay_models.randomness import generator

ALPHABET = "\n '/" + string.ascii_lowercase  # the first starts and ends a name
LONGEST = 26


class Paints(NamedTuple):
    names: list[str]
    colours: Tensor  # (count, 3): red, green and blue in [0, 1]
    text: Tensor  # the names, by `encode`


def rgb(code: str) -> Tensor:
    return torch.tensor(list(bytes.fromhex(code.removeprefix("#")))) / 255


def code_of(colour: Tensor) -> str:
    return "#" + bytes((255 * colour).round().int().tolist()).hex()


def encode(names: Sequence[str]) -> Tensor:
    """(time, count): a 0, the name, and then 0s to one past the longest."""
    length = max(map(len, names)) + 1
    return torch.tensor([[ALPHABET.index(letter) for letter in "\n" + name.ljust(length, "\n")] for name in names]).T


def decode(text: Tensor) -> list[str]:
    return ["".join(ALPHABET[symbol] for symbol in name).partition("\n")[0] for name in text[1:].T.tolist()]


@cache
def survey() -> dict[str, str]:
    """Each name's colour, as #rrggbb."""
    codes = json.loads(shipped.kept("paints", lambda: json.dumps(shipped.colour_survey()).encode()))
    return {name: code for name, code in codes.items() if not texts.CRUDE.search(name)}


def paints(names: list[str]) -> Paints:
    return Paints(names, torch.stack([rgb(survey()[name]) for name in names]), encode(names))


@cache
def load() -> list[Paints]:
    """The training, validation and test splits."""
    names = list(survey())
    order = torch.randperm(len(names), generator=generator(0, "split"))
    parts = order.tensor_split([len(names) * 8 // 10, len(names) * 9 // 10])
    return [paints([names[i] for i in part.tolist()]) for part in parts]
