"""Two tasks that need a memory, and a recurrent network to try them with. Sequences are (time, batch, channels)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from neuroplay_models.recurrent import CELLS

LETTERS = "abcd"
TOLERANCE = 0.1  # a sum this near is right


class Trial(NamedTuple):
    """A message, a gap in which nothing matters, and a question. The answer is due at the last steps."""

    message: Tensor
    gap: Tensor
    question: Tensor
    answer: Tensor  # (steps, batch): letters, or one sum

    def inputs(self) -> Tensor:
        return torch.cat([self.message, self.gap, self.question])


def copying(words: Tensor, gap: int) -> Trial:
    """Read the letters (length, batch), wait in silence, and say them again while a cue is on."""
    cue = len(LETTERS)
    message, question = (F.one_hot(symbols, cue + 1).float() for symbols in (words, torch.full_like(words, cue)))
    return Trial(message, torch.zeros(gap, *message.shape[1:]), question, words)


def adding(terms: Tensor, noise: Tensor) -> Trial:
    """Add two marked numbers (2, batch), and ignore the unmarked ones (gap, batch) between them."""
    marked = torch.stack([2 * terms - 1, torch.ones_like(terms)], dim=2)  # centred, which is easier to learn from
    unmarked = torch.stack([2 * noise - 1, torch.zeros_like(noise)], dim=2)
    return Trial(marked[:1], unmarked, marked[1:], terms.sum(dim=0, keepdim=True))


def draw_copying(count: int, length: int, gap: int, g: Generator) -> Trial:
    return copying(torch.randint(len(LETTERS), (length, count), generator=g), gap)


def draw_adding(count: int, length: int, gap: int, g: Generator) -> Trial:
    return adding(torch.rand(2, count, generator=g), torch.rand(gap, count, generator=g))


class Task(NamedTuple):
    draw: Callable[[int, int, int, Generator], Trial]
    inputs: int
    outputs: int
    read: Callable[[Tensor], Tensor]  # from outputs to answers
    loss: Callable[[Tensor, Tensor], Tensor]
    forgetful_loss: float  # the least for a network that has forgotten the message: log 4, or a term's variance

    def accuracy(self, outputs: Tensor, answer: Tensor) -> float:
        return float(((self.read(outputs) - answer).abs() < TOLERANCE).float().mean())


TASKS = {
    "copying": Task(
        draw_copying, len(LETTERS) + 1, len(LETTERS), lambda z: z.argmax(dim=2),
        lambda z, y: F.cross_entropy(z.flatten(0, 1), y.flatten()), math.log(len(LETTERS))),
    "adding": Task(draw_adding, 2, 1, lambda z: 1 + z[..., 0], lambda z, y: F.mse_loss(1 + z[..., 0], y), 1 / 12),
}  # fmt: skip


def eigenvalues(matrix: Tensor) -> Tensor:
    values: Tensor = torch.linalg.eigvals(matrix.detach().nan_to_num().double())
    return values


def spectral_radius(matrix: Tensor) -> float:
    return float(eigenvalues(matrix).abs().max())


class Recaller(nn.Module):
    """One recurrent layer and a linear read-out.

    A plain RNN's recurrent matrix starts with the spectral radius `radius`. In the others, the gate that keeps
    the old state starts with the bias `gate_bias`.
    """

    def __init__(self, cell: str, task: Task, width: int, radius: float, gate_bias: float) -> None:
        super().__init__()
        self.cell, make = CELLS[cell]
        self.layer = make(task.inputs, width)
        self.read = nn.Linear(width, task.outputs)
        w_x, w_h, b_x, b_h = (weight.detach() for weight in self.layer.parameters())
        w_x.uniform_(-1, 1)  # torch's default suits as many inputs as units, and here there are few
        b_x.zero_()
        b_h.zero_()
        if cell == "rnn":
            w_h *= radius / spectral_radius(w_h)
        else:
            b_h[width : 2 * width] = gate_bias  # the LSTM's forget gate, and the GRU's update gate

    def recurrent_weights(self) -> Tensor:
        return self.layer.get_parameter("weight_hh_l0")

    def forward(self, trial: Trial, truncation: int = 0) -> Tensor:
        """Outputs for the answer. The gradient reaches `truncation` steps back from the question; 0 is all the way."""
        x, state = trial.inputs(), None
        cut = len(x) - len(trial.question) - truncation
        if truncation and cut > 0:
            with torch.no_grad():
                _, state = self.layer(x[:cut])
            x = x[cut:]
        outputs: Tensor = self.read(self.layer(x, state)[0][-len(trial.answer) :])
        return outputs

    def after_gaps(self, trial: Trial, gaps: list[int]) -> list[Tensor]:
        """The outputs if the question came after each of these rising gaps. The gap is read only once."""
        _, state = self.layer(trial.message)
        outputs = []
        for piece in trial.gap[: gaps[-1]].tensor_split(gaps[:-1]):
            _, state = self.layer(piece, state)
            outputs.append(self.read(self.layer(trial.question, state)[0]))
        return outputs

    def unroll(self, x: Tensor) -> list[dict[str, Tensor]]:
        """The same layer through the written-out cell, so that every step's state can be looked at."""
        w_x, w_h, b_x, b_h = self.layer.parameters()
        now, steps = {"h": x.new_zeros(x.shape[1], w_h.shape[1])}, []
        for driven in F.linear(x, w_x, b_x):
            now = self.cell(driven, F.linear(now["h"], w_h, b_h), now["h"], now.get("c", now["h"]))
            steps.append(now)
        return steps


def gradient_by_distance(net: Recaller, task: Task, trial: Trial) -> Tensor:
    """The mean length of ∂loss/∂state, 0, 1, 2... steps before the question. An LSTM's state is its memory c."""
    steps, asked = net.unroll(trial.inputs()), len(trial.question)
    loss = task.loss(net.read(torch.stack([now["h"] for now in steps[-asked:]])), trial.answer)
    states = [now.get("c", now["h"]) for now in steps[: len(steps) - asked + 1]]
    gradients = torch.stack(torch.autograd.grad(loss, states)).double()  # (time, batch, width)
    lengths: Tensor = gradients.norm(dim=2).sum(dim=1)  # the loss was a mean over the batch
    return lengths.flip(0)
