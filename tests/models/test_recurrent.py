import pytest
import torch

from neuroplay_models import recurrent


@pytest.mark.parametrize("cell", recurrent.CELLS)
def test_the_written_out_cell_agrees_with_torch_nn(cell):
    model, text = recurrent.CharModel(7, cell, 4, [6, 5]), torch.randint(7, (20, 3))
    logits, state = model(text, model.blank(3))
    reader = model.unroll(text)
    torch.testing.assert_close(reader.logits(), logits[-1])
    for (h, c), now in zip(state, reader.now, strict=True):
        torch.testing.assert_close((now["h"], now.get("c", c)), (h, c))


@pytest.mark.parametrize("cell", recurrent.CELLS)
def test_the_state_is_carried_across_a_cut_but_the_gradient_is_not(cell):
    model, text = recurrent.CharModel(7, cell, 4, [6]), torch.randint(7, (20, 3))
    _, carried = model(text[:9], model.blank(3))
    assert not carried[0].requires_grad
    torch.testing.assert_close(model(text[9:], carried)[0], model(text, model.blank(3))[0][9:])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((1,), [0.1, 0.4, 0.2, 0.3]),
        ((0,), [0, 1, 0, 0]),
        ((1e-300,), [0, 1, 0, 0]),
        ((0.5,), [1 / 30, 16 / 30, 4 / 30, 9 / 30]),
        ((1, 2), [0, 4 / 7, 0, 3 / 7]),
        ((1, 0, 0.75), [0, 4 / 9, 2 / 9, 3 / 9]),
        ((1, 99, 0.01), [0, 1, 0, 0]),
    ],
)
def test_temperature_top_k_and_top_p(options, expected):
    logits = torch.tensor([0.1, 0.4, 0.2, 0.3]).log()
    assert recurrent.sampling_distribution(logits, *options).tolist() == pytest.approx(expected, abs=1e-6)
