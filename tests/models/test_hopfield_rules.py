from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroplay_models import hopfield


def signs(count, n, seed=0):
    return torch.randn(count, n, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)).sign()


@given(st.sampled_from(list(hopfield.RULES)), st.integers(1, 20), st.integers(0, 99))
def test_asynchronous_recall_never_raises_the_energy(rule, count, seed):
    w, s = hopfield.RULES[rule](signs(count, 30, seed)), signs(4, 30, seed + 100)
    torch.testing.assert_close(w, w.T)
    assert not w.diagonal().any()
    for neuron in [*range(30)] * 2:
        before = hopfield.energy(w, s)
        hopfield.update_in_turn(w, s, [neuron])
        assert (hopfield.energy(w, s) <= before + 1e-9).all()


def test_storkeys_rule_is_the_one_in_the_paper():
    patterns, n = signs(4, 7), 7
    w = torch.zeros(n, n, dtype=torch.float64)
    for x in patterns:
        old = w.clone()
        h = {(i, j): sum(old[i, k] * x[k] for k in range(n) if k not in (i, j)) for i, j in product(range(n), repeat=2)}
        for i, j in h:
            w[i, j] += (i != j) * (x[i] * x[j] - x[i] * h[j, i] - h[i, j] * x[j]) / n
    torch.testing.assert_close(hopfield.storkey(patterns), w)


def test_the_pseudo_inverse_keeps_correlated_patterns_that_hebb_loses():
    patterns = torch.where(signs(8, 100) + signs(8, 100, 1) > 0, -1, 1) * signs(1, 100, 2)
    assert torch.equal(hopfield.update_together(hopfield.pseudo_inverse(patterns), patterns), patterns)
    assert not torch.equal(hopfield.update_together(hopfield.hebb(patterns), patterns), patterns)


@pytest.mark.parametrize("beta", [0.5, 30])
def test_the_modern_update_is_attention_and_lowers_its_energy(beta):
    patterns, s = signs(20, 16), 0.7 * signs(5, 16, 1)
    after = hopfield.modern_update(patterns, s, beta)
    attended = torch.nn.functional.scaled_dot_product_attention(s, patterns, patterns, scale=beta / 16)
    torch.testing.assert_close(after, attended)
    assert (hopfield.modern_energy(patterns, after, beta) < hopfield.modern_energy(patterns, s, beta)).all()
