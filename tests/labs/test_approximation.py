import numpy as np
import pytest
import torch
from scipy.signal import sawtooth

from driving import Driver
from neuroplay.errors import Refused
from neuroplay_models import approximation, mlp


def line(view, label):
    return next(np.array([line["x"], line["y"]]) for line in view["lines"] if line["label"] == label)


@pytest.mark.parametrize("hidden", [[2], [2, 2, 2], [5, 3, 4, 2, 6]])
def test_each_fold_doubles_the_teeth(hidden):
    widths, x = [1, *hidden, 1], torch.linspace(-1, 1, 301)
    layers = mlp.unpack(mlp.initialize(widths, "xavier", torch.Generator().manual_seed(0)), widths)
    approximation.fold(layers)
    teeth = 2 ** (len(hidden) - 1)
    expected = sawtooth(np.pi * teeth * (x.double().numpy() + 1), width=0.5)
    assert mlp.forward(layers, x[:, None], torch.relu)[-1][:, 0].numpy() == pytest.approx(expected, abs=1e-4)
    assert approximation.sawtooth(x, teeth).numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("loss", "centre"), [("mse", np.mean), ("mae", np.median)])
def test_a_flat_network_finds_the_mean_or_the_median(loss, centre):
    """From zero weights only the output's bias can move."""
    flat = {"init": "zero", "start": "random", "schedule": "cosine", "steps": 1000}
    lab = (
        Driver("approximation", dataset="blank", outliers=0.3, noise=0.1, samples=101, loss=loss, **flat).finish().model
    )
    assert lab.curves()[0].numpy() == pytest.approx(centre(lab.train[:, 1].numpy()), abs=2e-3)


def test_the_parts_add_up_to_the_network():
    run = Driver("approximation", hidden=[6, 5], activation="tanh", steps=50).finish()
    assert line(run.ask("total"), "Network")[1] == pytest.approx(run.model.curves()[0].numpy(), abs=1e-4)
    assert len(run.model.nets[1].theta) - len(run.model.net.theta) in (0, 1, 2)


def test_a_drawing_replaces_only_the_stretch_that_it_covers_and_is_learnt():
    run = Driver("approximation", dataset="wave", repeats=1, steps=3000, schedule="cosine").to(100)
    run.edit(drawing=[None, None, None, -1, None]).finish()
    x, y = line(run.ask("total"), "Target")
    assert y == pytest.approx(np.where(x < 0, np.sin(np.pi * x), np.interp(x, [0, 0.5, 1], [0, -1, 0])), abs=1e-4)
    assert run.record.metrics["error"] < 0.05


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({"hidden": []}, "hidden"),
        ({"hidden": [64] * 3}, "hidden"),
        ({"drawing": [0.5]}, "drawing"),
        ({"start": "folds", "hidden": [2, 1]}, "start"),
    ],
)
def test_bad_combinations_are_refused_by_name(params, field):
    with pytest.raises(Refused) as refusal:
        Driver("approximation", **params)
    assert list(refusal.value.errors) == [field]
