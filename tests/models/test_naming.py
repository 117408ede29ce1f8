import itertools

import pytest
import torch

from neuroplay_models import naming
from neuroplay_models.randomness import generator, seeded

RED = torch.tensor([[1.0, 0, 0]])


@pytest.fixture
def namer():
    with seeded(0, "weights"):
        net = naming.Namer(3, "lstm", 6).eval().requires_grad_(False)
    net.speller.read.bias[0] += 2  # names end soon, so a short list has nearly all the probability
    net.speller.read.weight *= 3
    return net


def every_name(longest):
    words = (word for length in range(longest + 1) for word in itertools.product((1, 2), repeat=length))
    return torch.tensor([[0, *word] + [0] * (longest + 1 - len(word)) for word in words]).T


def test_the_chances_of_all_names_add_up_to_one_and_are_those_of_sampling(namer):
    names = every_name(9)
    chances = (-namer.surprises(RED.expand(names.shape[1], 3), names).sum(dim=0)).exp()
    assert float(chances.sum()) == pytest.approx(1, abs=2e-3)
    drawn = namer.write(RED.expand(10_000, 3), names[:1, :1], 9, 1.0, generator(0, "dice"))
    for i, length in enumerate([0, 1, 1]):
        share = (drawn[: length + 2] == names[: length + 2, i, None]).all(dim=0).float().mean()
        assert float(share) == pytest.approx(float(chances[i]), abs=0.015)


def test_a_name_says_something_of_its_colour_unless_the_namer_is_blind(namer):
    name = torch.tensor([[0], [1], [2], [0]])
    assert naming.posterior(namer, name, torch.eye(3)).std() > 0.005
    namer.blind = True
    assert naming.posterior(namer, name, torch.eye(3)).tolist() == pytest.approx([1 / 3] * 3)
