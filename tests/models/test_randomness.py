import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroplay_models.randomness import Batches, Noise


@given(count=st.integers(2, 9000), start=st.integers(0, 9), share=st.floats(0.05, 0.95))
def test_every_epoch_holds_each_example_once_whatever_the_batch_size(count, start, share):
    size, batches = max(1, int(share * count)), Batches(3, count)
    drawn = torch.cat([batches.take(at, size) for at in range(start * count, (start + 3) * count, size)])
    for epoch in drawn[: 3 * count].view(3, count):
        assert torch.equal(epoch.sort().values, torch.arange(count))


def test_epochs_are_shuffled_anew():
    assert not torch.equal(Batches(0, 100).take(0, 50), Batches(0, 100).take(100, 50))


def test_noise_depends_on_seed_stream_and_step_but_not_on_what_was_drawn_before():
    used, steps = Noise(1, "a", 700), range(5000, 5060)
    used.at(range(9000, 9001))
    expected = Noise(1, "a", 700).at(steps)
    assert torch.equal(torch.cat([used.at(steps[:7]), used.at(steps[7:])]), expected)
    for other in (Noise(2, "a", 700).at(steps), Noise(1, "b", 700).at(steps), used.at(range(5001, 5061))):
        assert not torch.equal(other, expected)
