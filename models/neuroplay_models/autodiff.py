"""Three ways to the gradient of a graph of scalar operations. None of them uses torch's own autograd."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Operation(NamedTuple):
    written: str  # with a {} for each argument
    value: Callable[..., Tensor]
    slopes: Callable[..., Sequence[Tensor | float]]  # given its value v and its arguments: ∂v/∂ each argument


OPERATIONS = {
    "+": Operation("{} + {}", torch.add, lambda v, a, b: (1, 1)),
    "-": Operation("{} − {}", torch.sub, lambda v, a, b: (1, -1)),
    "*": Operation("{} × {}", torch.mul, lambda v, a, b: (b, a)),
    "/": Operation("{} / {}", torch.div, lambda v, a, b: (1 / b, -v / b)),
    "^": Operation("{} ^ {}", torch.pow, lambda v, a, b: (torch.where(b == 0, 0, b * a ** (b - 1)), v.xlogy(a))),
    "negative": Operation("−{}", torch.neg, lambda v, a: (-1,)),
    "square": Operation("{}²", torch.square, lambda v, a: (2 * a,)),
    "sqrt": Operation("√{}", torch.sqrt, lambda v, a: (0.5 / v,)),
    "exp": Operation("exp {}", torch.exp, lambda v, a: (v,)),
    "log": Operation("log {}", torch.log, lambda v, a: (1 / a,)),
    "sin": Operation("sin {}", torch.sin, lambda v, a: (a.cos(),)),
    "cos": Operation("cos {}", torch.cos, lambda v, a: (-a.sin(),)),
    "tanh": Operation("tanh {}", torch.tanh, lambda v, a: (1 - v * v,)),
    "sigmoid": Operation("σ({})", torch.sigmoid, lambda v, a: (v * (1 - v),)),
    "relu": Operation("relu {}", torch.relu, lambda v, a: (v.sign(),)),  # at the kink 0, as in torch
    "abs": Operation("|{}|", torch.abs, lambda v, a: (a.sign(),)),
}


class Node(NamedTuple):
    name: str
    operation: str | None = None  # None: a variable or a constant
    arguments: tuple[int, ...] = ()  # the places of earlier nodes
    constant: float | None = None
    varies: bool = True  # it depends on a variable, and so has a derivative


Graph = Sequence[Node]  # every node comes after its arguments, and the last is the result


def variables(graph: Graph) -> list[int]:
    return [i for i, node in enumerate(graph) if not node.operation and node.varies]


def operations(graph: Graph) -> list[int]:
    return [i for i, node in enumerate(graph) if node.operation]


def evaluate(graph: Graph, w: Tensor) -> list[Tensor]:
    """The value of every node. `w` is (variables, ...): further dimensions are separate points."""
    values: list[Tensor] = []
    given = iter(w)
    for node in graph:
        if node.operation:
            values.append(OPERATIONS[node.operation].value(*(values[j] for j in node.arguments)))
        else:
            values.append(next(given) if node.varies else w.new_tensor(node.constant))
    return values


def edges(graph: Graph, values: list[Tensor], i: int) -> Iterator[tuple[int, Tensor | float]]:
    """Each argument j of node i that varies, with the local slope ∂vᵢ/∂vⱼ."""
    node = graph[i]
    if node.operation:
        slopes = OPERATIONS[node.operation].slopes(values[i], *(values[j] for j in node.arguments))
        yield from ((j, slope) for j, slope in zip(node.arguments, slopes, strict=True) if graph[j].varies)


def reverse_mode(graph: Graph, values: list[Tensor], down_to: int = 0) -> list[Tensor]:
    """The adjoint ∂L/∂v of every node, in one sweep from the result L back to the node `down_to`."""
    adjoints = [torch.zeros_like(v) for v in values]
    adjoints[-1] += 1
    for i in reversed(range(down_to, len(graph))):
        for j, slope in edges(graph, values, i):
            adjoints[j] += adjoints[i] * slope  # a value that is used twice collects from both uses
    return adjoints


def forward_mode(graph: Graph, values: list[Tensor], variable: int) -> list[Tensor]:
    """The tangent ∂v/∂w of every node, for the one variable w."""
    tangents = [torch.zeros_like(v) for v in values]
    tangents[variable] += 1
    for i in range(len(graph)):
        for j, slope in edges(graph, values, i):
            tangents[i] += tangents[j] * slope
    return tangents


def nudged(graph: Graph, w: Tensor, h: Tensor) -> list[Tensor]:
    """Every node's value with each variable in turn moved by each h, as (variables, len(h)) or a constant."""
    return evaluate(graph, w[:, None, None] + torch.eye(len(w), dtype=w.dtype)[:, :, None] * h)


def one_sided(graph: Graph, w: Tensor, h: Tensor) -> Tensor:
    """(L(w + h) - L(w)) / h for each variable and each h."""
    return (nudged(graph, w, h)[-1] - nudged(graph, w, 0 * h)[-1]) / h


def central(graph: Graph, w: Tensor, h: Tensor) -> Tensor:
    """(L(w + h) - L(w - h)) / 2h, in which the terms of second order cancel."""
    return (nudged(graph, w, h)[-1] - nudged(graph, w, -h)[-1]) / (2 * h)


def costs(graph: Graph) -> dict[str, int]:
    """The work of one gradient: 1 for each operation evaluated, and 1 for each derivative carried along an edge."""
    count, work = len(variables(graph)), len(operations(graph))
    carried = sum(graph[j].varies for node in graph for j in node.arguments)
    return {"reverse": work + carried, "forward": count * (work + carried), "differences": (count + 1) * work}
