import math
from itertools import pairwise
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from driving import Driver, numbers
from neuroplay.datasets import plane
from neuroplay.errors import Refused
from neuroplay.kit import perceptron, training
from neuroplay.labs import mlp as lab
from neuroplay_models import mlp, optimizers, plane_data


class Sine(nn.Module):
    def forward(self, z):
        return z.sin()


MODULES = {
    "tanh": nn.Tanh(), "relu": nn.ReLU(), "sigmoid": nn.Sigmoid(), "linear": nn.Identity(),
    "leaky-relu": nn.LeakyReLU(0.1), "gelu": nn.GELU(), "sine": Sine(),
}  # fmt: skip


def test_the_form_offers_just_what_the_models_have():
    assert get_args(perceptron.Activation) == tuple(mlp.ACTIVATIONS)
    assert get_args(lab.Feature) == tuple(plane_data.FEATURES)
    assert get_args(training.Optimizer) == tuple(optimizers.RULES)
    assert get_args(training.Schedule) == tuple(optimizers.SCHEDULES)


@given(
    activation=st.sampled_from(list(MODULES)),
    hidden=st.lists(st.integers(1, 9), max_size=3),
    dataset=st.sampled_from(["xor", "rings", "bumps"]),
    l2=st.sampled_from([0, 0.1]),
)
def test_training_matches_torch_nn_with_weight_decay(activation, hidden, dataset, l2):
    params = {"activation": activation, "hidden": hidden, "dataset": dataset, "l2": l2}
    run = Driver(optimizer="sgd", learning_rate=0.05, batch_size=1000, steps=20, **params).to(0)
    x, target = run.model.train.x, run.model.train.split.target
    linears = [nn.Linear(*shape) for shape in pairwise(run.model.net.widths)]
    for linear, layer in zip(linears, mlp.unpack(run.model.net.theta, run.model.net.widths), strict=True):
        linear.load_state_dict(layer._asdict())
    net = nn.Sequential(*[module for linear in linears for module in (linear, MODULES[activation])][:-1])
    loss = {
        "xor": lambda: nn.BCEWithLogitsLoss()(net(x)[:, 0], target.float()),
        "rings": lambda: nn.CrossEntropyLoss()(net(x), target),
        "bumps": lambda: nn.MSELoss()(net(x)[:, 0], target) / 2,
    }[dataset]
    groups = [{"params": [m.weight for m in linears], "weight_decay": l2}, {"params": [m.bias for m in linears]}]
    optimizer = torch.optim.SGD(groups, lr=0.05)
    for _ in range(20):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    assert run.finish().record.metrics["train_loss"] == pytest.approx(loss().item(), rel=1e-4)


def test_without_hidden_layers_it_finds_the_least_squares_fit():
    run = Driver(dataset="plane", noise=0.3, hidden=[], optimizer="sgd", learning_rate=0.3, batch_size=250, steps=200)
    model = run.finish().model
    best = np.linalg.lstsq(np.c_[model.train.x, np.ones(250)], model.train.y.numpy()[:, 0])[0]
    np.testing.assert_allclose(model.net.theta, best, atol=1e-5)


def test_an_l1_penalty_moves_each_weight_by_its_sign_and_leaves_biases_alone():
    plain, penalised = (Driver(optimizer="sgd", learning_rate=0.1, l1=l1, hidden=[]) for l1 in (0, 0.5))
    signs = plain.to(0).model.net.theta.sign()  # the bias starts at zero
    torch.testing.assert_close(plain.to(1).model.net.theta - penalised.to(1).model.net.theta, 0.05 * signs)


def test_dropout_silences_the_stated_share_and_keeps_the_mean():
    (mask,) = mlp.dropout_masks(torch.rand(400, 500, generator=torch.Generator().manual_seed(0)), 0.3, [500])
    assert (mask == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert mask.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("scheme", "spread"), [("zero", 0), ("small", 0.01), ("xavier", 0.1), ("he", math.sqrt(2 / 50))]
)
def test_first_weights_have_their_textbook_spread(scheme, spread):
    theta = mlp.initialize([50, 150], scheme, torch.Generator().manual_seed(0))
    assert theta[:-150].std() == pytest.approx(spread, rel=0.03)


@pytest.mark.parametrize("dataset", [name for name, kind in plane.KINDS.items() if kind.source])
def test_each_dataset_is_500_points_halved_with_nothing_shared(dataset):
    model = Driver(dataset=dataset).to(0).model
    sets = [model.train.split, model.val.split, model.generate(plane.TEST_COUNT, "test")]
    assert [len(split.points) for split in sets] == [250, 250, 2000]
    assert len(torch.cat([split.points for split in sets]).unique(dim=0)) == 2500
    if model.classes:
        assert model.train.split.target.bincount().min() > 0.75 * 250 / model.classes


@pytest.mark.parametrize("loss", ["cross-entropy", "mse"])
@pytest.mark.parametrize("dataset", ["circle", "xor", "gauss", "moons", "blobs"])
def test_the_easy_datasets_are_learnt_with_either_loss(dataset, loss):
    assert Driver(dataset=dataset, loss=loss, steps=250).finish().record.metrics["test_accuracy"] > 0.96


def test_changing_the_learning_rate_keeps_the_data_and_the_first_weights():
    a, b = Driver(learning_rate=0.1).to(0).model, Driver(learning_rate=0.001, optimizer="sgd").to(0).model
    assert torch.equal(a.net.theta, b.net.theta)
    assert torch.equal(a.train.x, b.train.x)


@pytest.mark.parametrize(
    "edit", [{"learning_rate": 0.1}, {"l1": 0.1}, {"l2": 0.1}, {"dropout": 0.3}, {"batch_size": 7}, {"clip": 0.001}]
)
def test_a_live_edit_acts_from_its_step_and_not_before(edit):
    plain = Driver(steps=30).finish().curves["train_loss"]["value"]
    edited = Driver(steps=30).to(10).edit(**edit).finish().curves["train_loss"]["value"]
    assert edited[:2] == plain[:2]
    assert edited[2] != plain[2]


def test_a_batch_larger_than_the_training_set_is_the_whole_set():
    whole, larger = (Driver(dataset="xor", batch_size=size, steps=150).finish() for size in (250, 1024))
    assert larger.curves == whole.curves
    assert larger.record.epoch == 150
    assert larger.record.metrics["val_accuracy"] > 0.95


def test_sgd_with_a_huge_penalty_diverges_names_the_cause_and_stays_viewable():
    run = Driver(optimizer="sgd", learning_rate=0.3, l2=10).finish()
    assert run.record.status == "diverged"
    assert "L2 penalty (10)" in run.record.error
    assert np.isfinite(numbers(run.ask("network")["layers"][1]["weights"])).all()
    assert run.model.net.theta.isfinite().all()
    assert 100 < run.record.step < 130  # weights of about 1 double at each step, and float32 ends at 2¹²⁸
    for view in ("output", "warp", "gradients", "point"):
        assert run.ask(view)["description"]


def test_the_picture_the_probe_and_the_data_agree_on_which_way_is_up():
    run = Driver(dataset="gauss", steps=100).finish()  # blue lies up and to the right
    view = run.ask("output")
    field, points = numbers(view["field"])[0], view["points"][0]
    assert field[0, -1] > 0.9 > -0.9 > field[-1, 0]
    assert (numbers(points["xy"])[numbers(points["values"]) == 1].mean(axis=0) > 2).all()
    assert run.ask("point", x=3, y=3)["values"][1] > 0.99
    inputs = numbers(run.ask("network")["layers"][0]["maps"])
    assert inputs[0, 0, -1] == inputs[1, 0, 0] == 1  # x is greatest on the right, y at the top


def test_a_weight_set_by_hand_is_shown_and_survives_a_crash():
    def edited():
        return (
            Driver(steps=30).to(5).ask("set-weight", layer=1, neuron=2, source=3, value=7).ask("set-weight", value=-2)
        )

    layers = edited().ask("network")["layers"]
    assert numbers(layers[2]["weights"])[2, 3] == 7
    assert numbers(layers[1]["biases"])[0] == -2
    assert edited().crash().finish().curves == edited().finish().curves != Driver(steps=30).finish().curves


@pytest.mark.parametrize("place", [{"layer": 4}, {"neuron": 8}, {"source": 2}])
def test_a_weight_that_does_not_exist_is_refused_by_name(place):
    with pytest.raises(Refused) as refusal:
        Driver().ask("set-weight", **place)
    assert refusal.value.errors.keys() == place.keys()


def test_points_painted_during_training_are_learnt():
    left, top = [[-4, y, 0] for y in range(-2, 3)], [[x, 5, 2] for x in range(-2, 3)]
    run = Driver(dataset="painted", points=[*left, [4, 0, 1]], steps=300).to(100)
    assert run.ask("point", x=0, y=5)["values"][2] < 0.1
    run.edit(points=[*left, [4, 0, 1], *top]).to(200).crash().finish()
    assert run.ask("point", x=0, y=5)["values"][2] > 0.9
    assert "test_accuracy" not in run.record.metrics  # there is no fresh data to test on


def test_dead_relus_are_diagnosed():
    run = Driver(activation="relu", learning_rate=3, steps=300).finish()
    assert [diagnosis.id for diagnosis in run.record.diagnoses] == ["dead-neurons"]


def test_the_remedies_in_the_lesson_work():
    assert Driver(preset="too-small", hidden=[3]).finish().record.metrics["val_accuracy"] > 0.97
    assert Driver(preset="diverge", learning_rate=1.2, steps=500).finish().record.metrics["val_loss"] < 1e-6
    assert not Driver(preset="overfit", l2=0.03).finish().record.diagnoses


@given(st.data())
def test_any_valid_settings_train_or_diverge_and_can_be_drawn(data):
    params = {"hidden": data.draw(st.lists(st.sampled_from([1, 2, 64]), max_size=8)), "points": [[6, -6, 1]]}
    for name, field in lab.MlpParams.model_json_schema()["properties"].items():
        if field["type"] != "array" and "maxLength" not in field:
            params[name] = data.draw(
                st.sampled_from(field.get("anyOf", [field])[0].get("enum") or [field["minimum"], field["maximum"]])
            )
    run = Driver(**params | {"steps": 12}).finish()
    assert run.record.status in ("finished", "diverged")
    for view in ("network", "output", "warp", "gradients", "point"):
        assert run.ask(view)["description"]
