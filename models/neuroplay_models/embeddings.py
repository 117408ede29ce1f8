"""Word vectors: skip-gram and CBOW with negative sampling, FastText's character n-grams, and GloVe.

The losses of word2vec are written for whole passages, as products of small matrices. Where the original
draws a window size for each word, these take the mean over that draw, and a passage shares its noise words.
For skip-gram neither changes the expected loss; CBOW instead weights nearer neighbours more in its mean.
Both let a matrix product do the work of a loop.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

FIRST_SQUARES = 1e-2  # what Adagrad's sums start from


def closeness(length: int, window: int) -> Tensor:
    """(length, length): the chance that two places are in a window whose reach is drawn from 1..`window`."""
    distance = (torch.arange(length)[:, None] - torch.arange(length)).abs()
    return ((window + 1 - distance) / window).clamp(min=0).fill_diagonal_(0)


def skip_gram(words: Tensor, contexts: Tensor, noise: Tensor, near: Tensor, k: int) -> Tensor:
    """Each word tells each of its neighbours from k noise words (Mikolov et al., 2013).

    words, contexts: (passages, length, width), the two vectors of each word. noise: (passages, any, width).
    """
    true = (near * F.softplus(-(words @ contexts.mT))).sum(dim=-1)  # softplus(-x) is -log σ(x)
    false = k * F.softplus(words @ noise.mT).mean(dim=-1)
    return (true + near.sum(dim=-1) * false).sum()


def cbow(words: Tensor, contexts: Tensor, noise: Tensor, near: Tensor, k: int) -> Tensor:
    """The weighted mean of the neighbours tells the word between them from k noise words."""
    around = (near / near.sum(dim=-1, keepdim=True)) @ words
    true = F.softplus(-(around * contexts).sum(dim=-1))
    false = k * F.softplus(around @ noise.mT).mean(dim=-1)
    return (near.sum(dim=-1) * (true + false)).sum()  # weighted by pairs, to be on the scale of skip-gram


def glove(words: Tensor, contexts: Tensor, counts: Tensor) -> Tensor:
    """Fit the log of how often two words meet (Pennington et al., 2014). A vector's last number is its bias."""
    fit = (words[:, :-1] * contexts[:, :-1]).sum(dim=-1) + words[:, -1] + contexts[:, -1]
    return (fit - counts.log()).square().sum()


def glove_weight(counts: Tensor) -> Tensor:
    """f(X). Pairs are drawn in proportion to it, which weights the loss without spending time on slight terms."""
    return (counts / 100).clamp(max=1) ** 0.75


def cooccurrences(text: Tensor, symbols: int, window: int) -> tuple[Tensor, Tensor]:
    """The pairs i ≤ j that meet within the window, (pairs, 2), and how often. A meeting at distance d counts 1/d."""
    ring = np.resize(text.numpy(), len(text) + window)
    keys = np.empty(window * len(text), np.int64)  # a pair and its distance as one number
    for d in range(window):
        left, right = ring[: len(text)], ring[d + 1 : d + 1 + len(text)]
        keys.reshape(window, -1)[d] = (np.minimum(left, right) * symbols + np.maximum(left, right)) * window + d
    keys.sort()
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    pairs, gaps = np.divmod(keys[starts[:-1]], window)
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    counts = np.add.reduceat(np.diff(starts) / (gaps + 1), firsts)
    i, j = np.divmod(pairs[firsts], symbols)
    return torch.from_numpy(np.stack([i, j], axis=1)), torch.from_numpy(counts * (1 + (i == j))).float()


def keep_chance(counts: Tensor, threshold: float) -> Tensor:
    """Frequent words are thinned out, by the formula of word2vec's own code. A threshold of 0 keeps all."""
    ratio = threshold * counts.sum() / counts.clamp(min=1)
    return (ratio.sqrt() + ratio).clamp(max=1) if threshold else torch.ones(len(counts))


class Lottery:
    """Draws indices in proportion to their weights."""

    def __init__(self, weights: Tensor) -> None:
        self.ends = weights.double().cumsum(0)

    def draw(self, shape: Sequence[int], generator: torch.Generator) -> Tensor:
        return torch.searchsorted(
            self.ends, self.ends[-1] * torch.rand(shape, generator=generator, dtype=torch.float64)
        )


class Vectors:
    """A vector for each word. An update touches only the rows that were used, by Adagrad with one sum for a row."""

    def __init__(self, rows: Tensor) -> None:
        self.rows, self.squares = rows, torch.full((len(rows),), FIRST_SQUARES)

    def of(self, words: Tensor) -> Tensor:
        return F.embedding(words, self.rows)

    def update(self, words: Tensor, gradients: Tensor, rate: float) -> None:
        """`words` is (count,), and may repeat. `gradients` is (count, width)."""
        self.squares.index_add_(0, words, gradients.square().mean(dim=1))
        self.rows.index_add_(0, words, gradients * (-rate * self.squares[words].rsqrt())[:, None])


def character_ngrams(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[i : i + n] for n in (3, 4, 5) for i in range(len(marked) - n + 1)]


class Spelling:
    """The rows that make up each word: its own, and those of its n-grams that another word has too."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        grams = [character_ngrams(word[:30]) for word in vocabulary]
        uses = Counter(gram for own in grams for gram in dict.fromkeys(own))
        shared = (gram for gram, count in uses.items() if count > 1)
        self.index = {gram: i for i, gram in enumerate(shared, start=len(vocabulary))}
        bags = [[i, *(self.index[gram] for gram in own if gram in self.index)] for i, own in enumerate(grams)]
        self.parts, self.sizes = torch.tensor([i for bag in bags for i in bag]), torch.tensor(list(map(len, bags)))
        self.starts = self.sizes.cumsum(0) - self.sizes

    def bags(self, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The rows of all these words in one list, the word that each belongs to, and where each word's begin."""
        sizes = self.sizes[words]
        owners, offsets = torch.repeat_interleave(sizes), sizes.cumsum(0) - sizes
        return self.parts[torch.arange(len(owners)) + (self.starts[words] - offsets)[owners]], owners, offsets


class Subwords(Vectors):
    """FastText: a word's vector is the mean of its own row and its n-grams' (Bojanowski et al., 2017)."""

    def __init__(self, rows: Tensor, spelling: Spelling) -> None:
        super().__init__(rows)
        self.spelling = spelling

    def of(self, words: Tensor) -> Tensor:
        parts, _, offsets = self.spelling.bags(words.flatten())
        return (
            F.embedding_bag(parts, self.rows, offsets, mode="sum")
            .div(self.spelling.sizes[words.flatten(), None])
            .view(*words.shape, -1)
        )

    def of_unseen(self, word: str) -> Tensor | None:
        """A word that has no row of its own still has n-grams, unless none of them is known."""
        known = [self.spelling.index[gram] for gram in character_ngrams(word) if gram in self.spelling.index]
        return self.rows[known].mean(dim=0) if known else None

    def update(self, words: Tensor, gradients: Tensor, rate: float) -> None:
        distinct, which = words.unique(return_inverse=True)
        summed = gradients.new_zeros(len(distinct), gradients.shape[1]).index_add_(0, which, gradients)
        parts, owners, _ = self.spelling.bags(distinct)
        super().update(parts, F.embedding(owners, summed), rate)


def analogy(unit: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """a is to b as c is to what? The cosine of every word with b - a + c. All vectors have length 1."""
    return F.normalize(b - a + c, dim=-1) @ unit.T


def principal_plane(vectors: Tensor) -> Tensor:
    """The shadow of the vectors on the plane in which they spread the most, (count, 2)."""
    u, s, _ = torch.linalg.svd(vectors - vectors.mean(dim=0), full_matrices=False)
    return F.pad(u * s, (0, 1))[:, :2]


def flatten(unit: Tensor) -> Tensor:
    """Places in the plane whose distances fit (1 - cosine)² as well as they can (stress majorisation)."""
    wanted, xy = (1 - unit @ unit.T).square(), principal_plane(unit)
    for _ in range(40):
        apart = xy[:, None] - xy  # (words, words, 2)
        xy = (wanted[..., None] * F.normalize(apart, dim=-1)).mean(dim=1)
    return xy


def turned(xy: Tensor, towards: Tensor) -> Tensor:
    """Rotated or mirrored to lie most like `towards` (Procrustes). No distance changes."""
    u, _, v = torch.linalg.svd(xy.T @ towards)
    turn: Tensor = u @ v
    return xy @ turn


Objective = Callable[[Tensor, Tensor, Tensor, Tensor, int], Tensor]
OBJECTIVES: dict[str, Objective] = {"skip-gram": skip_gram, "cbow": cbow, "fasttext": skip_gram}
