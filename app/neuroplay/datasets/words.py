"""Texts as sentences of tokens, in the splits of `texts`. The vocabulary comes from the training split alone."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroplay.datasets import shipped, texts, uploads
from neuroplay_models.ngrams import BOUNDARY

START, END, RARE = "<s>", "</s>", "<unk>"  # START and END are one index: what ends a sentence starts the next
UNKNOWN = 1  # the index of RARE; the other tokens follow it, commonest first
MAX_CHARACTERS = {"words": 12_000_000, "characters": 2_000_000}  # about two million tokens of either kind
SHORT_LINE = 40

# Each of these is a token by itself: punctuation, symbols, emoji, and the scripts that put no spaces between words.
ALONE = r"!-/:-@\[-^`{-~\xa1-\xbf\u060c\u061f\u0964\u2010-\u2bff\u3001-\u9fff\uff01-\uff65\U0001f000-\U0001faff"
TOKEN = re.compile(rf"[^\s{ALONE}]+(?:(?:'|[.,](?=\d))[^\s{ALONE}]+)*|--|\S")
FULL_STOP = re.compile(r"""([.?!\u0964](?<!\b\w\.)(?<!\b(?:mr|dr|st)\.)(?<!\bmrs\.)["')]* |[。！？])""")


class Corpus(NamedTuple):
    vocabulary: list[str]
    train: Tensor  # indices into the vocabulary; each split ends with a BOUNDARY
    test: Tensor
    val: Tensor


def split_words(text: str) -> list[str]:
    """Words in lower case, numbers and punctuation marks."""
    return TOKEN.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))


def split_characters(text: str) -> list[str]:
    return list(unicodedata.normalize("NFC", text))


SPLITTERS: dict[str, Callable[[str], list[str]]] = {"words": split_words, "characters": split_characters}


def sentences(text: str, unit: str) -> Iterator[str]:
    """Short lines (a list, verse, code) are a sentence each. Prose is cut at full stops and at blank lines."""
    if unit == "characters" or len(text) < SHORT_LINE * text.count("\n"):
        yield from text.split("\n")
        return
    for paragraph in text.lower().split("\n\n"):
        yield from FULL_STOP.sub(lambda stop: stop[0] + "\n", paragraph.replace("\n", " ")).split("\n")


def stream(lines: Iterable[str], unit: str, index: dict[str, int]) -> NDArray[np.int32]:
    found: list[int] = []
    for line in filter(str.strip, lines):
        found += map(index.__getitem__, SPLITTERS[unit](line))
        found.append(BOUNDARY)
    return np.array(found or [BOUNDARY], np.int32)


def tokenise(name: str, unit: str) -> bytes:
    """Every token that occurs, numbered in the order met, and the three splits in those numbers."""
    source = texts.load(name)
    codes = np.array([ord(letter) for letter in source.alphabet], "<u4")
    index: dict[str, int] = defaultdict(count(2).__next__, {END: BOUNDARY, RARE: UNKNOWN})
    arrays = {}
    for split, symbols in (("train", source.train), ("test", source.test), ("val", source.val)):
        text = codes[symbols[: MAX_CHARACTERS[unit]].numpy()].tobytes().decode("utf-32-le")
        arrays[split] = stream(sentences(text, unit), unit, index)
    return safetensors.numpy.save(arrays | {"tokens": np.frombuffer("\n".join(index).encode(), np.uint8)})


@lru_cache(maxsize=3)
def tokenised(name: str, unit: str) -> Corpus:
    """It takes a second or two, so the result is kept on disk, except for uploads, which their owners may delete."""
    make = partial(tokenise, name, unit)
    arrays = safetensors.numpy.load(make() if uploads.is_upload(name) else shipped.kept(f"{name}-{unit}", make))
    splits = (torch.from_numpy(arrays[split]) for split in ("train", "test", "val"))
    return Corpus(arrays["tokens"].tobytes().decode().split("\n"), *splits)


@lru_cache(maxsize=3)
def load(name: str, size: int, unit: str = "words", least: int = 1, punctuation: bool = True) -> Corpus:
    """At most `size` tokens, each seen at least `least` times in training. RARE stands for all the others."""
    every, *splits = tokenised(name, unit)
    counts = np.bincount(splits[0].numpy(), minlength=len(every))
    counts[[BOUNDARY, UNKNOWN]] = 0
    if not punctuation:
        counts *= [any(map(str.isalnum, token)) for token in every]
    ranked = np.argsort(-counts, kind="stable")[: size - 2]
    kept = [BOUNDARY, UNKNOWN, *ranked[counts[ranked] >= least].tolist()]
    renumbered = torch.full((len(every),), UNKNOWN)
    renumbered[kept] = torch.arange(len(kept))
    return Corpus([every[i] for i in kept], *(renumbered[split] for split in splits))
