"""Learning from reward: the networks, and the losses of REINFORCE, PPO and DQN."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Network(nn.Module):
    """A perceptron whose first outputs are near 0, so that an untrained policy tries every action alike."""

    def __init__(self, widths: Sequence[int], activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.activation = activation
        linears = [nn.Linear(*sizes) for sizes in pairwise(widths)]
        for layer in linears:
            nn.init.orthogonal_(layer.weight, 0.01 if layer is linears[-1] else 2**0.5)
            nn.init.zeros_(layer.bias)
        self.layers = nn.ModuleList(linears)
        self.weights = [(layer.weight, layer.bias) for layer in linears]  # calling a module costs more than its sums

    def forward(self, x: Tensor) -> Tensor:
        for weight, bias in self.weights[:-1]:
            x = self.activation(F.linear(x, weight, bias))
        return F.linear(x, *self.weights[-1])


def chosen(scores: Tensor, actions: Tensor) -> Tensor:
    """From a score for every action, that of the action taken."""
    return scores.gather(-1, actions[..., None])[..., 0]


def entropy(p: Tensor) -> Tensor:
    return -(p * p.clamp(min=1e-12).log()).sum(dim=-1).mean()


def discounted_sums(terms: Tensor, ended: Tensor, factor: float) -> Tensor:
    """xₜ + factor · xₜ₊₁ + factor² · xₜ₊₂ + ... up to the end of each episode. Time runs down the first axis."""
    sums, carries = terms.numpy().copy(), factor * ~ended.numpy()
    for t in reversed(range(len(sums) - 1)):
        sums[t] += carries[t] * sums[t + 1]
    return torch.from_numpy(sums)


def advantages(rewards: Tensor, values: Tensor, later: Tensor, ended: Tensor, discount: float, lam: float) -> Tensor:
    """How much better each move turned out than expected (Schulman et al., 2016).

    `later` is the value of the state that the move led to: 0 if it is terminal, but not if time merely ran out.
    """
    return discounted_sums(rewards + discount * later - values, ended, discount * lam)


def standardized(x: Tensor) -> Tensor:
    return (x - x.mean()) / (x.std(correction=0) + 1e-8)


def reinforce_loss(log_p: Tensor, advantage: Tensor) -> Tensor:
    """Its gradient makes each action likelier in proportion to what followed it (Williams, 1992)."""
    return -(log_p * advantage).mean()


def ppo_loss(log_p: Tensor, old_log_p: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The same for a policy that has moved on, with no gain from moving far (Schulman et al., 2017)."""
    ratio = (log_p - old_log_p).clamp(max=20).exp()
    clipped = ratio.clamp(1 - clip, 1 + clip) if clip else ratio
    return -torch.minimum(ratio * advantage, clipped * advantage).mean()


@torch.no_grad()
def q_targets(q: Network, frozen: Network, rewards: Tensor, following: Tensor, discounts: Tensor) -> Tensor:
    """The reward, and a frozen copy's value for the best next action (van Hasselt et al., 2016)."""
    return rewards + discounts * chosen(frozen(following), q(following).argmax(dim=-1))


def epsilon_greedy(q: Tensor, epsilon: float) -> Tensor:
    """The chance of each action: the best, except that with probability ε any is taken."""
    return epsilon / q.shape[-1] + (1 - epsilon) * F.one_hot(q.argmax(dim=-1), q.shape[-1])
