"""The tape against eager PyTorch."""

from typing import get_args

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from driving import Driver
from neuroplay.kit import games, perceptron, training
from neuroplay.kit.tape import program
from neuroplay.kit.tape.program import Program

WIDTHS = st.lists(st.sampled_from([1, 2, 3, 5, 8, 13]), max_size=4)
BATCHES = st.sampled_from([1, 2, 5, 10, 33, 150])
OPTIMIZERS = st.sampled_from(get_args(training.Optimizer))


def one_of(*choices):
    return st.sampled_from(choices)


def both(lab, steps, **params):
    program.tapes.clear()
    runs = [Driver(lab, engine=engine, steps=steps, **params).finish() for engine in ("auto", "eager")]
    assert program.tapes and all(program.tapes.values()), "it fell back to eager"
    return runs


def assert_alike(taped, eager, tolerance):
    for name, ours in taped.model.state().items():
        theirs = eager.model.state()[name]
        assert (ours - theirs).abs().max() <= tolerance * max(1, theirs.abs().max()), name
    assert taped.record.metrics == pytest.approx(eager.record.metrics, rel=30 * tolerance, abs=0.021)


@settings(max_examples=80)
@given(
    st.fixed_dictionaries({
        "hidden": WIDTHS, "batch_size": BATCHES, "optimizer": OPTIMIZERS, "seed": st.integers(0, 99),
        "dataset": one_of("xor", "rings", "bumps"), "loss": one_of("cross-entropy", "mse"),
        "activation": st.sampled_from(get_args(perceptron.Activation)),
        "features": one_of(["x"], ["x", "y", "xy", "sin-y"]),
        "l1": one_of(0, 0.01), "l2": one_of(0, 0.03), "dropout": one_of(0, 0.3), "clip": one_of(0, 0.2),
        "schedule": one_of("constant", "one-cycle"),
    })
)  # fmt: skip
def test_any_mlp_takes_the_same_hundred_steps_on_both_engines(params):
    # Rules that divide by the gradient's own size magnify its rounding wherever it is nearly zero.
    tolerance = 2e-5 if params["optimizer"] in ("sgd", "momentum", "nesterov") else 1e-3
    assert_alike(*both("mlp", 100, learning_rate=0.002, **params), tolerance)


@given(
    st.fixed_dictionaries({
        "hidden": WIDTHS, "discriminator_hidden": WIDTHS, "batch_size": BATCHES, "latent": one_of(1, 2, 5),
        "loss": st.sampled_from(get_args(games.Loss)), "activation": one_of("relu", "leaky-relu", "tanh"),
        "spectral_norm": st.booleans(), "generator_turns": one_of(0, 1, 2), "discriminator_turns": one_of(1, 2),
    })
)  # fmt: skip
def test_any_gan_takes_the_same_steps_on_both_engines(params):
    assert_alike(*both("gan", 20, optimizer="momentum", learning_rate=1e-5, discriminator_rate=1e-5, **params), 1e-4)


@pytest.mark.parametrize("params", [{"preset": "diverge"}, {"optimizer": "sgd", "learning_rate": 0.3, "l2": 10}])
def test_both_engines_catch_a_divergence_at_about_the_same_step(params):
    taped, eager = (run.record for run in both("mlp", 300, **params))
    assert (taped.status, eager.status) == ("diverged", "diverged")
    assert abs(taped.step - eager.step) <= 2


EDGES = torch.tensor([0, 1e-30, 1e-6, 0.3, 20, 87, 200, 3e38, torch.inf, torch.nan])
FUNCTIONS = [
    torch.tanh,
    torch.sigmoid,
    torch.relu,
    torch.exp,
    torch.sin,
    torch.cos,
    torch.abs,
    F.softplus,
    F.leaky_relu,
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_the_machines_functions_agree_with_torch_and_keep_nan(function):
    x = torch.cat([torch.linspace(-30, 30, 4001), EDGES, -EDGES])
    if function in (torch.sin, torch.cos):
        x = x[x.abs() != 3e38]  # neighbouring floats are then many turns apart
    expected = function(x)
    Program(lambda _, x: [function(x)], function.__name__, [x], []).run()
    torch.testing.assert_close(x, expected, rtol=5e-7, atol=2e-7, equal_nan=True)


def test_carried_tensors_may_swap_places():
    a, b = torch.tensor([1.0, 2]), torch.tensor([3.0, 4])
    Program(lambda row, a, b: [b, a + row], "swap", [a, b], []).run(np.array([[10], [20], [30]], np.float32))
    assert (a.tolist(), b.tolist()) == ([23, 24], [41, 42])


@pytest.mark.parametrize("step", [lambda _, x: [x.sort().values], lambda _, x: [x * 0 + EDGES[[3, 4]].sort().values]])
def test_an_unknown_op_or_a_captured_tensor_runs_eagerly(step, caplog):
    x = torch.tensor([20, 0.3])
    Program(step, step, [x], []).run()
    assert x.tolist() == pytest.approx([0.3, 20])
    assert "runs eagerly" in caplog.text


def test_the_engine_follows_from_the_first_params_alone():
    assert Driver(hidden=[64], batch_size=1).to(1).edit(batch_size=1024).to(2).crash().to(3).model.net.key
    assert not Driver(hidden=[64] * 8, batch_size=250).to(1).edit(batch_size=1).to(2).crash().to(3).model.net.key
