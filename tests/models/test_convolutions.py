import copy
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import optim

from neuroplay.kit.descent import Descent
from neuroplay.kit.hardware import HardwareParams
from neuroplay_models import cnn

SPECS = st.builds(
    cnn.Spec, st.integers(1, 4), st.sampled_from([1, 3, 5]), st.integers(1, 2), st.sampled_from(["none", "mean"]),
    st.booleans(), st.just(0), st.booleans(),
)  # fmt: skip


@given(st.lists(SPECS, min_size=1, max_size=2))
def test_shapes_parameters_and_receptive_fields_are_those_of_the_built_network(specs):
    net, stages = cnn.ConvNet((1, 64, 64), specs, [], 2).eval(), cnn.stages((1, 64, 64), specs)
    for weight in net.parameters():
        weight.data.fill_(1)  # so that every path carries a gradient
    x = torch.ones(1, 1, 64, 64, requires_grad=True)
    for stage, block, maps in zip(stages, net.blocks, net.layers(x)[1:], strict=False):
        assert (maps.shape[1:], sum(w.numel() for w in block.parameters())) == (stage.shape, stage.parameters)
        middle = maps.shape[2] // 2
        (slope,) = torch.autograd.grad(maps[0, 0, middle, middle], x, retain_graph=True)
        rows = slope[0, 0].any(dim=1).nonzero()
        assert rows.max() - rows.min() + 1 == stage.field


@given(st.sampled_from([1, 3, 7]), st.integers(1, 3))
def test_the_quick_gradient_for_pixels_is_torchs_own(kernel, stride):
    conv, x = cnn.FirstConv(1, 5, kernel, stride, kernel // 2), torch.rand(3, 1, 11, 14, requires_grad=True)
    outputs = conv(x), F.conv2d(x, conv.weight, conv.bias, stride, kernel // 2)
    ours, theirs = (torch.autograd.grad(z.sin().sum(), [x, conv.weight]) for z in outputs)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def test_augmentation_moves_a_dot_no_further_than_it_is_told():
    x = torch.zeros(200, 1, 21, 21)
    x[:, 0, 10, 15] = 1

    def places(moved):
        return (
            torch.stack([moved.sum(dim=(1, d)) @ torch.arange(-10.0, 11) for d in (3, 2)], 1)
            / moved.sum((1, 2, 3))[:, None]
        )

    assert (places(cnn.augment(x, 2, 0, False)) - torch.tensor([0, 5])).abs().max() == pytest.approx(2, abs=0.1)
    assert places(cnn.augment(x, 0, 0, True))[:, 1].round().unique().tolist() == [-5, 5]
    assert places(cnn.augment(x, 0, 30, False))[:, 0].abs().max() == pytest.approx(2.5, abs=0.15)


@pytest.mark.parametrize(
    ("rule", "oracle"), [("adam", optim.Adam), ("adamw", optim.AdamW), ("momentum", partial(optim.SGD, momentum=0.9))]
)
def test_descent_on_channels_last_weights_follows_torch_optim(rule, oracle):
    ours = cnn.ConvNet((3, 8, 8), [cnn.Spec(4), cnn.Spec(5, stride=2)], [], 3)
    theirs, x = copy.deepcopy(ours), torch.rand(6, 3, 8, 8)
    descent, optimizer = Descent(ours, HardwareParams(), rule), oracle(theirs.parameters(), lr=0.01, weight_decay=0.1)
    for _ in range(8):
        descent.step(ours(x).square().mean(), 0.01, weight_decay=0.1, clip=0.05)
        optimizer.zero_grad()
        theirs(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.05)
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=1e-3, atol=2e-4)
