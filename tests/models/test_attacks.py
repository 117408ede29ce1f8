import foolbox
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroplay_models import attacks, cnn
from neuroplay_models.randomness import seeded

with seeded(0, "tests"):
    NET = cnn.ConvNet((1, 12, 12), [cnn.Spec(6, 5, 2), cnn.Spec(6)], [20], 10).double().eval()
    X, Y = torch.rand(16, 1, 12, 12, dtype=torch.float64).mul(1.4).sub(0.2).clamp(0, 1), torch.randint(10, (16,))
ORACLE = foolbox.PyTorchModel(NET, bounds=(0, 1), device="cpu")
BUDGETS = {"linf": 0.1, "l2": 1.0}


@pytest.mark.parametrize(("norm", "theirs"), [("linf", foolbox.attacks.FGSM), ("l2", foolbox.attacks.FGM)])
def test_fgsm_agrees_with_foolbox(norm, theirs):
    expected = theirs().run(ORACLE, X, Y, epsilon=BUDGETS[norm])
    torch.testing.assert_close(attacks.fgsm(attacks.mistaken(NET, Y), X, BUDGETS[norm], norm), expected)


@pytest.mark.parametrize("aimed", [False, True])
@pytest.mark.parametrize(("norm", "theirs"), [("linf", foolbox.attacks.LinfPGD), ("l2", foolbox.attacks.L2PGD)])
def test_pgd_agrees_with_foolbox(norm, theirs, aimed):
    criterion = foolbox.criteria.TargetedMisclassification(Y) if aimed else Y
    expected = theirs(rel_stepsize=0.2, steps=12, random_start=False).run(ORACLE, X, criterion, epsilon=BUDGETS[norm])
    objective = (attacks.targeted if aimed else attacks.mistaken)(NET, Y)
    torch.testing.assert_close(attacks.pgd(objective, X, BUDGETS[norm], 12, 0.2, norm, random=False), expected)


@given(st.sampled_from(["linf", "l2"]), st.sampled_from([0, 0.003, 0.3, 1]))
def test_no_attack_leaves_its_budget_or_the_range_of_pixels(norm, epsilon):
    objective = attacks.mistaken(NET, Y)
    for attacked in (
        attacks.fgsm(objective, X, epsilon, norm),
        attacks.pgd(objective, X, epsilon, 3, 0.9, norm),
        attacks.noise(X, epsilon, norm),
    ):
        sizes = (attacked - X).flatten(1).norm(p=torch.inf if norm == "linf" else 2, dim=1)
        assert epsilon / 3 <= sizes.max() <= epsilon * (1 + 1e-9)
        assert 0 <= attacked.min() <= attacked.max() <= 1


def test_drift_is_the_kl_divergence_from_the_clean_answer():
    clean, moved = (torch.distributions.Categorical(logits=NET(x)) for x in (X, 1 - X))
    torch.testing.assert_close(
        attacks.drift(NET(X), NET(1 - X)), torch.distributions.kl_divergence(clean, moved).mean()
    )
