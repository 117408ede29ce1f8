import pytest
import torch

from neuroplay_models.word_models import WordModel, teacher_forcing

WORDS = torch.tensor([3, 4, 0, 5, 6, 2, 3, 7, 1])[:, None]


def model(kind):
    torch.manual_seed(0)
    return WordModel(torch.arange(9), kind, 4, 5, window=3).eval()


def moved_by(net, place):
    """The places whose guess of the next word depends on the word at this one."""
    other = WORDS.index_fill(0, torch.tensor(place), 8)
    return (net(WORDS, 9) != net(other, 9)).any(dim=2)[:, 0].nonzero()[:, 0].tolist()


def test_a_window_sees_its_last_words_and_none_before_its_sentence():
    assert moved_by(model("window"), 3) == [3, 4, 5]
    assert moved_by(model("window"), 1) == [1]


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm"])
def test_a_recurrent_model_sees_all_the_past_and_none_of_the_future(kind):
    assert moved_by(model(kind), 3) == [3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("kind", ["window", "lstm"])
def test_teacher_forcing_is_the_chain_rule_so_all_continuations_add_up_to_one(kind):
    endings = torch.cartesian_prod(*[torch.arange(9)] * 3).T
    nats = teacher_forcing(model(kind), torch.cat([WORDS.expand(-1, 9**3), endings]), 3)
    assert (-nats.sum(dim=0)).exp().sum().item() == pytest.approx(1, abs=1e-5)
