"""A character model that starts from a colour. Names are (time, batch), with the symbol 0 before and after."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from neuroplay_models.recurrent import CharModel, State, sampling_distribution


class Namer(nn.Module):
    """A `blind` one is shown the same grey whatever the colour, so it learns names in general."""

    def __init__(self, symbols: int, cell: str, width: int, blind: bool = False) -> None:
        super().__init__()
        self.blind = blind
        self.look = nn.Sequential(nn.Linear(3, 64), nn.ReLU(), nn.Linear(64, 2 * width))
        self.speller = CharModel(symbols, cell, 16, [width])

    def first_state(self, colours: Tensor) -> State:
        """The colour is seen once, here. From then on the state has to carry it."""
        centred = torch.zeros_like(colours) if self.blind else 6 * (colours - 0.5)  # (batch, 3)
        h, c = self.look(centred).chunk(2, dim=1)
        return [torch.stack([h.tanh(), c])]

    def surprises(self, colours: Tensor, names: Tensor, dropout: float = 0.0) -> Tensor:
        """-log p of each character and of the end, (time - 1, batch); 0 after the end."""
        logits, _ = self.speller(names[:-1], self.first_state(colours), dropout)
        nats = F.cross_entropy(logits.flatten(0, 1), names[1:].flatten(), reduction="none")
        return nats.view(names[1:].shape) * scored(names)

    def loss(self, colours: Tensor, names: Tensor, dropout: float = 0.0) -> Tensor:
        names = names[: int(scored(names).sum(dim=0).max()) + 1]
        return self.surprises(colours, names, dropout).sum() / scored(names).sum()

    @torch.no_grad()
    def write(self, colours: Tensor, start: Tensor, longest: int, temperature: float, dice: Generator) -> Tensor:
        """A name for each colour, going on from `start` (time, 1). What follows a name's end means nothing."""
        written, state = [start.expand(-1, len(colours))], self.first_state(colours)
        ended = torch.zeros(len(colours), dtype=torch.bool)
        for _ in range(longest + 1 - len(start)):
            logits, state = self.speller(written[-1], state)
            p = sampling_distribution(logits[-1].nan_to_num(), temperature)
            written.append(torch.multinomial(p, 1, generator=dice).T)
            ended |= written[-1][0] == 0
            if ended.all():
                break
        return torch.cat(written)


def scored(names: Tensor) -> Tensor:
    """Which predictions count: the first, and each that follows a letter."""
    return F.pad(names[1:-1] != 0, (0, 0, 1, 0), value=True)


def posterior(namer: Namer, name: Tensor, colours: Tensor) -> Tensor:
    """p(colour | name) by Bayes' rule, if these colours are equally likely beforehand. `name` is (time, 1)."""
    return (-namer.surprises(colours, name.expand(-1, len(colours))).sum(dim=0)).nan_to_num().softmax(dim=0)
