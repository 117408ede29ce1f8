import pytest
import torch

from neuroplay_models import memory
from neuroplay_models.randomness import generator, seeded

ADDING = memory.TASKS["adding"]


def recaller(cell, task=ADDING, radius=0.8):
    with seeded(0, "weights"):
        return memory.Recaller(cell, task, 8, radius, 1.0)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
@pytest.mark.parametrize("task", memory.TASKS.values(), ids=list(memory.TASKS))
def test_written_out_cells_and_shared_gaps_agree_with_torch_on_whole_sequences(cell, task):
    net, trial = recaller(cell, task), task.draw(5, 3, 9, generator(0, "trial"))
    states = torch.stack([now["h"] for now in net.unroll(trial.inputs())])
    torch.testing.assert_close(states, net.layer(trial.inputs())[0])
    for gap, outputs in zip([1, 4, 9], net.after_gaps(trial, [1, 4, 9]), strict=True):
        torch.testing.assert_close(outputs, net(trial._replace(gap=trial.gap[:gap])))


@pytest.mark.parametrize("radius", [0.5, 1.0, 1.5])
def test_at_rest_the_gradient_goes_as_the_radius_to_the_power_of_the_distance(radius):
    net, trial = recaller("rnn", radius=radius), ADDING.draw(4, 1, 150 if radius >= 1 else 90, generator(0, "trial"))
    net.layer.weight_ih_l0.data.zero_()  # the state stays at 0, where tanh has slope 1
    sizes = memory.gradient_by_distance(net, ADDING, trial)
    assert float(sizes[-1] / sizes[0]) ** (1 / (len(sizes) - 1)) == pytest.approx(radius, rel=0.03)


def test_truncation_stops_the_gradient_and_leaves_the_answer():
    net, trial = recaller("lstm"), ADDING.draw(4, 1, 10, generator(0, "trial"))
    trial.gap.requires_grad_()
    outputs = net(trial, truncation=3)
    torch.testing.assert_close(outputs, net(trial))
    (gradient,) = torch.autograd.grad(outputs.sum(), trial.gap)
    assert gradient.flatten(1).any(dim=1).tolist() == [False] * 7 + [True] * 3


def test_forgetting_the_first_term_costs_its_variance():
    trial = ADDING.draw(20_000, 1, 1, generator(0, "trial"))
    forgetful = trial.question[..., :1] / 2  # the second term, plus the first's mean
    assert float(ADDING.loss(forgetful, trial.answer)) == pytest.approx(ADDING.forgetful_loss, rel=0.03)
