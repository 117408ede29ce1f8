from functools import partial

import pytest
import torch
from torch import optim

from neuroplay_models import optimizers

ORACLES = {
    "sgd": optim.SGD,
    "momentum": partial(optim.SGD, momentum=0.8),
    "nesterov": partial(optim.SGD, momentum=0.8, nesterov=True),
    "adagrad": optim.Adagrad,
    "rmsprop": optim.RMSprop,
    "adam": optim.Adam,
    "adamw": partial(optim.AdamW, weight_decay=0.1),
}


@pytest.mark.parametrize("name", optimizers.RULES)
def test_each_rule_follows_torchs_own(name):
    noise = torch.randn(51, 7, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    ours, theirs = noise[0].clone(), noise[0].clone()
    oracle = ORACLES[name]([theirs], lr=0.03)
    memory = optimizers.Memory(torch.zeros_like(ours), torch.zeros_like(ours))
    for t in range(1, 51):
        theirs.grad = theirs.sin() + noise[t]
        oracle.step()
        rates = optimizers.Rates(0.03, torch.tensor(t, dtype=torch.float64), momentum=0.8, weight_decay=0.1)
        ours, memory = optimizers.RULES[name](ours, ours.sin() + noise[t], memory, rates)
    torch.testing.assert_close(ours, theirs, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("limit", [0.1, 100])
def test_clipping_follows_torchs_own(limit):
    w = torch.zeros(3)
    w.grad = torch.tensor([3.0, -4.0, 1.0])
    ours = optimizers.clip(w.grad, limit)
    torch.nn.utils.clip_grad_norm_(w, limit)
    torch.testing.assert_close(ours, w.grad)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("cosine", lambda o: optim.lr_scheduler.CosineAnnealingLR(o, 900)),
        ("step", lambda o: optim.lr_scheduler.StepLR(o, 300)),
        ("linear", lambda o: optim.lr_scheduler.LinearLR(o, 1, 0, 900)),
        ("one-cycle", lambda o: optim.lr_scheduler.OneCycleLR(o, 1, total_steps=900, cycle_momentum=False)),
    ],
)
def test_each_schedule_follows_torchs_own(name, oracle):
    optimizer = optim.SGD([torch.zeros(1)], lr=1)
    scheduler = oracle(optimizer)
    for step in range(899):
        assert optimizers.factor(name, step, 900) == pytest.approx(scheduler.get_last_lr()[0], abs=0.006)
        optimizer.step()
        scheduler.step()
