import pytest
import torch
from nltk import lm
from nltk.util import everygrams

from neuroplay_models import ngrams

SYMBOLS = 9
# Skewed, so that some contexts are followed by every token and others never occur.
TEXT = (SYMBOLS * torch.rand(400, generator=torch.Generator().manual_seed(0)) ** 2.5).long()
COUNTS = ngrams.Counts(TEXT, SYMBOLS, 5)


def every_gram(n):
    return torch.cartesian_prod(*[torch.arange(SYMBOLS)] * n).view(-1, n)


def fitted(model):
    """nltk's model, with the n-grams that start at each token of the ring."""
    ring = [str(token) for token in TEXT.tolist()] * 2
    model.counts.update([[tuple(ring[i : i + n]) for i in range(len(TEXT)) for n in range(1, model.order + 1)]])
    return model


def vocabulary():
    """nltk counts its label for unknown tokens in, so the last token plays that part."""
    return lm.Vocabulary(map(str, range(SYMBOLS - 1)), unk_label=str(SYMBOLS - 1))


def scores(model, grams):
    return [model.score(str(last), tuple(map(str, context))) for *context, last in grams.tolist()]


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_relative_frequency_and_add_delta_agree_with_nltk(n):
    grams = torch.cat([TEXT.unfold(0, n, 1), TEXT.flip(0).unfold(0, n, 1)])
    plain, smoothed = fitted(lm.MLE(n, vocabulary())), fitted(lm.Lidstone(0.3, n, vocabulary()))
    assert ngrams.relative_frequency(COUNTS, grams, 0).tolist() == pytest.approx(scores(plain, grams))
    assert ngrams.add_delta(COUNTS, grams, 0.3).tolist() == pytest.approx(scores(smoothed, grams))


@pytest.mark.parametrize("n", [2, 3, 4])
def test_interpolation_agrees_with_nltk(n):
    model = fitted(lm.AbsoluteDiscountingInterpolated(n, discount=0.6, vocabulary=vocabulary()))
    model.counts.update([everygrams(list(map(str, range(SYMBOLS))), max_len=1)])  # ours adds one to single tokens
    grams = every_gram(n)[:: n - 1]
    # nltk also discounts after a context that every token has followed, where we see no need to.
    grams = grams[torch.stack([COUNTS.find(grams[:, i:]).kinds < SYMBOLS for i in range(n - 1)]).all(dim=0)]
    assert len(grams) > 15
    assert ngrams.interpolate(COUNTS, grams, 0.6).tolist() == pytest.approx(scores(model, grams))


@pytest.mark.parametrize("rule", ["add-delta", "back-off", "interpolation"])
@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_after_any_context_the_probabilities_are_positive_and_add_up_to_one(rule, n):
    p = ngrams.probabilities(COUNTS, every_gram(n), ngrams.RULES[rule], 0.75).view(-1, SYMBOLS)
    assert p.min() > 0
    torch.testing.assert_close(p.sum(dim=1), torch.ones(len(p), dtype=torch.float64))


@pytest.mark.parametrize("n", [2, 4])
def test_back_off_gives_the_same_for_one_context_at_a_time(n):
    apart = torch.cat([ngrams.back_off(COUNTS, grams, 0.75) for grams in every_gram(n).split(SYMBOLS)])
    torch.testing.assert_close(apart, ngrams.back_off(COUNTS, every_gram(n), 0.75))


def test_back_off_shares_the_discount_among_unseen_tokens_as_the_shorter_context_would():
    counts = ngrams.Counts(torch.tensor([1, 2, 1, 2, 1, 3, 3, 0]), 4, 2)  # after 1: 2 twice, and 3 once
    p = ngrams.back_off(counts, torch.tensor([[1, last] for last in range(4)]), 0.5)
    freed = 2 * 0.5 / 3  # tokens 0 and 1, with one added, were counted 2 and 4 times
    assert p.tolist() == pytest.approx([freed * 2 / 6, freed * 4 / 6, 1.5 / 3, 0.5 / 3])


def test_a_context_stops_at_the_start_of_its_sentence():
    p = ngrams.probabilities(COUNTS, torch.tensor([[3, 0, 1, 2], [5, 0, 1, 2]]), ngrams.add_delta, 1)
    assert p.tolist() == ngrams.add_delta(COUNTS, torch.tensor([[0, 1, 2]] * 2), 1).tolist()


def test_the_largest_vocabulary_does_not_overflow_a_key():
    last = torch.full((1, ngrams.MAX_ORDER), ngrams.MAX_SYMBOLS - 1)
    counts = ngrams.Counts(torch.cat([last[0], torch.tensor([0])]), ngrams.MAX_SYMBOLS, ngrams.MAX_ORDER)
    assert ngrams.relative_frequency(counts, last, 0).tolist() == [0.5]
