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
    used = Noise(1, "a")
    for step in (9000, 2, 77):
        used.at(step, 5, 3)
    expected = Noise(1, "a").at(5000, 4, 3)
    assert torch.equal(used.at(5000, 4, 3), expected)
    for other in (Noise(2, "a").at(5000, 4, 3), Noise(1, "b").at(5000, 4, 3), used.at(5001, 4, 3)):
        assert not torch.equal(other, expected)
