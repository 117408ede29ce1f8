"""Training word vectors on a text: what is read at each step, and the update that follows."""

from functools import lru_cache

import torch
from torch import Tensor

from neuroplay.datasets import words
from neuroplay_models import embeddings
from neuroplay_models.embeddings import Lottery
from neuroplay_models.randomness import Batches, generator

PASSAGE, NOISE = 32, 16  # the words that are read together, and the noise words that they share
LEAST = 5  # a word that occurs less often has no vector of its own


@lru_cache(maxsize=2)
def plain_words(dataset: str, size: int) -> words.Corpus:
    """The text without its punctuation and its rare words, which are skipped as if they had never been there."""
    vocabulary, *splits = words.load(dataset, size + 2, "words", LEAST, False)
    kept = [split[split > words.UNKNOWN] - 2 for split in splits]
    if len(vocabulary) == 2:  # no word is common enough, so all are one
        return words.Corpus([words.RARE], *(torch.zeros(1, dtype=torch.int64) for _ in splits))
    return words.Corpus(vocabulary[2:], *kept)


@lru_cache(maxsize=1)
def spelling(dataset: str, size: int) -> embeddings.Spelling:
    return embeddings.Spelling(plain_words(dataset, size).vocabulary)


@lru_cache(maxsize=1)
def cooccurrences(dataset: str, size: int, window: int) -> tuple[Tensor, Tensor, Lottery]:
    corpus = plain_words(dataset, size)
    pairs, counts = embeddings.cooccurrences(corpus.train, len(corpus.vocabulary), window)
    in_the_matrix = 2 - (pairs[:, 0] == pairs[:, 1]).float()  # a pair of two different words stands there twice
    return pairs.int(), counts, Lottery(in_the_matrix * embeddings.glove_weight(counts))


class Passages:
    """An endless supply of passages, thinned anew for each epoch, with noise words."""

    def __init__(self, text: Tensor, counts: Tensor, threshold: float, seed: int) -> None:
        self.text, self.seed = text, seed
        self.keep = embeddings.keep_chance(counts, threshold)
        self.noise = Lottery(counts**0.75)
        self.per_epoch = max(1, round(float(self.keep[text].sum()) / PASSAGE))
        self.order = Batches(seed, self.per_epoch)
        self.thinned = lru_cache(maxsize=1)(self.thin)

    def thin(self, epoch: int) -> Tensor:
        chance = torch.rand(len(self.text), generator=generator(self.seed, "thinning", epoch))
        kept = self.text.numpy()[(chance < self.keep.index_select(0, self.text)).numpy()]
        return torch.from_numpy(kept) if len(kept) else self.text

    def take(self, start: int, count: int) -> tuple[Tensor, Tensor]:
        """Words (count, PASSAGE), and noise words (count, NOISE)."""
        text, chosen = self.thinned(start // self.per_epoch), self.order.take(start, count)
        passages = text[(PASSAGE * chosen[:, None] + torch.arange(PASSAGE)) % len(text)]
        return passages, self.noise.draw((len(chosen), NOISE), generator(self.seed, "noise", start))
