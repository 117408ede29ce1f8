"""Hand-written differentiation against torch's autograd, and the reader of formulas against Python's grammar."""

import random

import pytest
import torch

from neuroplay_models import autodiff
from neuroplay_models.expressions import FUNCTIONS, Unreadable, parse

FORMULAS = {
    **{f"{name}(a*b - 0.3)": lambda a, b, name=name: getattr(torch, name)(a * b - 0.3) for name in FUNCTIONS},
    "relu(-a) + abs(-b) + a": lambda a, b: (-a).relu() + (-b).abs() + a,
    "a - b - a/b/3": lambda a, b: a - b - a / b / 3,
    "-a^2 + -2^b * 2**-a": lambda a, b: -(a**2) + -(2**b) * 2**-a,
    "a^2^b + (-b)^3": lambda a, b: a**2**b + (-b) ** 3,
    "k = -1.5e0; h = a×a\n (h − b)² * h * k;": lambda a, b: (a * a - b) ** 2 * a * a * -1.5,
}


@pytest.mark.parametrize("text", FORMULAS)
def test_every_method_gives_the_gradient_that_autograd_does(text):
    graph, w = parse(text), torch.tensor([0.7, 1.3], dtype=torch.float64)
    expected = torch.autograd.functional.jacobian(lambda w: FORMULAS[text](*w), w)
    values, variables = autodiff.evaluate(graph, w), autodiff.variables(graph)
    torch.testing.assert_close(values[-1], FORMULAS[text](*w))
    torch.testing.assert_close(torch.stack(autodiff.reverse_mode(graph, values))[variables], expected)
    torch.testing.assert_close(torch.stack([autodiff.forward_mode(graph, values, i)[-1] for i in variables]), expected)
    torch.testing.assert_close(autodiff.central(graph, w, w.new_tensor([1e-5]))[:, 0], expected)


def test_the_error_of_differences_is_the_next_term_of_taylors_series():
    graph, w, h = parse("exp(x)"), torch.zeros(1).double(), torch.tensor([1e-2, 1e-3]).double()
    torch.testing.assert_close(autodiff.one_sided(graph, w, h)[0] - 1, h / 2, rtol=0.01, atol=0)
    torch.testing.assert_close(autodiff.central(graph, w, h)[0] - 1, h**2 / 6, rtol=0.01, atol=0)


@pytest.mark.parametrize("n", [2, 20])
def test_only_reverse_mode_costs_a_fixed_multiple_of_the_value(n):
    costs = autodiff.costs(parse("*".join(f"w{i}" for i in range(n))))
    assert costs == {"reverse": 3 * (n - 1), "forward": 3 * n * (n - 1), "differences": (n + 1) * (n - 1)}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "at the start"),
        ("2x", "an operator"),
        ("(x + 1", "“\\)”"),
        ("print(x)", "no function print"),
        ("x.real", "an operator"),
        ("x * 1e999", "at most 1,000,000"),
        ("(" * 100 + "x" + ")" * 100, "nest"),
        ("-" * 250 + "x", "nest"),
        ("x" + "^x" * 100, "nest"),
        ("x" + "+x" * 100, "60 nodes"),
        ("x + " + "1" * 400, "300 characters"),
        ("x = x + 1; x*x", "before it is used"),
        ("a = x*x; b = a; b*b", "another name"),
        ("a = x*x; y*y", "a plays no part"),
        ("1 + 2", "needs a variable"),
    ],
    ids=range(15),
)
def test_a_bad_formula_is_explained(text, complaint):
    with pytest.raises(Unreadable, match=complaint):
        parse(text)


def test_any_string_of_tokens_is_either_unreadable_or_differentiable():
    draw, read = random.Random(0), 0
    for _ in range(6000):
        try:
            graph = parse("".join(draw.choices([*"xxyL2+-*/^()=; é", "sin("], k=draw.randint(1, 7))))
        except Unreadable:
            continue
        values = autodiff.evaluate(graph, torch.ones(len(autodiff.variables(graph))))
        assert autodiff.reverse_mode(graph, values)[-1] == 1
        read += 1
    assert read > 50
