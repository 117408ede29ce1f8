"""Networks that predict the next word. They differ only in how they sum up the words so far."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from neuroplay_models import recurrent
from neuroplay_models.ngrams import BOUNDARY


class Window(nn.Module):
    """One hidden layer over the vectors of the last few words, side by side (Bengio et al., 2003)."""

    def __init__(self, embedding: int, hidden: int, size: int) -> None:
        super().__init__()
        self.size, self.layer = size, nn.Linear(size * embedding, hidden)

    def forward(self, words: Tensor, embed: nn.Embedding) -> Tensor:
        last = F.pad(words, (0, 0, self.size - 1, 0), value=BOUNDARY).unfold(0, self.size, 1)  # (time, batch, size)
        earlier_sentence = (last == BOUNDARY).flip(-1).cumsum(-1).flip(-1) > 0
        return torch.tanh(self.layer(embed(last.masked_fill(earlier_sentence, BOUNDARY)).flatten(2)))


class Recurrence(nn.Module):
    """A state that is updated at every word (Mikolov et al., 2010)."""

    def __init__(self, embedding: int, hidden: int, cell: str) -> None:
        super().__init__()
        self.layer = recurrent.CELLS[cell][1](embedding, hidden)

    def forward(self, words: Tensor, embed: nn.Embedding) -> Tensor:
        states: Tensor = self.layer(embed(words))[0]
        return states


class WordModel(nn.Module):
    def __init__(self, counts: Tensor, kind: str, embedding: int, hidden: int, window: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(counts), embedding)
        self.context = Window(embedding, hidden, window) if kind == "window" else Recurrence(embedding, hidden, kind)
        self.narrow = nn.Linear(hidden, embedding)
        self.bias = nn.Parameter(((counts + 1) / (counts + 1).sum()).log())  # it starts out as the unigram model
        nn.init.normal_(self.embed.weight, std=0.2)

    def forward(self, words: Tensor, last: int, dropout: float = 0.0) -> Tensor:
        """Logits (last, batch, vocabulary) for the word after each of the `last` of `words` (time, batch)."""
        summary = self.context(words, self.embed)[-last:]
        wanted = self.narrow(F.dropout(summary, dropout, self.training))
        return F.linear(wanted, self.embed.weight, self.bias)  # one vector serves a word as input and as output


def teacher_forcing(model: WordModel, words: Tensor, last: int, dropout: float = 0.0) -> Tensor:
    """-log p of each of the `last` words, given the true words before it, whatever the model would have said."""
    logits = model(words[:-1], last, dropout)
    return F.cross_entropy(logits.flatten(0, 1), words[-last:].flatten(), reduction="none").view(last, -1)
