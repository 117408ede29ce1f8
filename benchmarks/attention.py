"""The transformer's `shakespeare` preset against nanoGPT's recipe for a CPU, in CPU time. Needs shakespeare."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn, optim

from benchmarks.baselines import Steps
from benchmarks.figures import Figure
from benchmarks.quality import PATIENCE_SECONDS
from neuroplay.datasets import downloads, texts
from neuroplay.labs.transformer import Transformer
from neuroplay.runtime.trainee import Trainee

LAYERS, HEADS, WIDTH, BLOCK, BATCH, ITERATIONS, WARM_UP = 4, 4, 128, 64, 12, 2000, 100
PUBLISHED = 1.88


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.LayerNorm(WIDTH, bias=False), nn.LayerNorm(WIDTH, bias=False)
        sizes = (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)
        self.qkv, self.join, self.up, self.down = (nn.Linear(*size, bias=False) for size in sizes)
        for linear, terms in ((self.qkv, 1), (self.up, 1), (self.join, 2 * LAYERS), (self.down, 2 * LAYERS)):
            nn.init.normal_(linear.weight, std=0.02 / math.sqrt(terms))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in self.qkv(self.first(x)).chunk(3, dim=2))
        x = x + self.join(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        out: Tensor = x + self.down(F.gelu(self.up(self.second(x))))
        return out


class Gpt(nn.Module):
    """GPT-2's layout without biases or dropout. AdamW warms up to 1e-3, and falls along a cosine to 1e-4."""

    def __init__(self, symbols: int) -> None:
        super().__init__()
        self.embed, self.places = (nn.Parameter(0.02 * torch.randn(rows, WIDTH)) for rows in (symbols, BLOCK))
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.LayerNorm(WIDTH, bias=False))

    def forward(self, text: Tensor) -> Tensor:
        return F.linear(self.layers(F.embedding(text, self.embed) + self.places), self.embed)

    def steps(self, text: Tensor) -> Steps:
        groups = [
            {"params": [w for w in self.parameters() if w.dim() == rank], "weight_decay": decay}
            for rank, decay in ((2, 0.1), (1, 0.0))
        ]
        optimizer, blocks = optim.AdamW(groups, betas=(0.9, 0.99)), text.long().unfold(0, BLOCK + 1, 1)
        for step in range(ITERATIONS):
            cosine = (1 + math.cos(math.pi * (step - WARM_UP) / (ITERATIONS - WARM_UP))) / 2
            for group in optimizer.param_groups:
                group["lr"] = 1e-3 * (step + 1) / WARM_UP if step < WARM_UP else 1e-4 + 9e-4 * cosine
            optimizer.zero_grad()
            loss(self, blocks[torch.randint(len(blocks), (BATCH,))]).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1)
            optimizer.step()
            yield None


def loss(model: Callable[[Tensor], Tensor], blocks: Tensor) -> Tensor:
    return F.cross_entropy(model(blocks[:, :-1]).flatten(0, 1), blocks[:, 1:].flatten())


@torch.no_grad()
def cold_loss(model: Callable[[Tensor], Tensor], text: Tensor, block: int) -> float:
    """As that recipe scores: every place of a block counts, even the first, which has one character to go on."""
    blocks = text.long().unfold(0, block + 1, block)
    return sum(float(loss(model, part)) * len(part) for part in blocks.split(32)) / len(blocks)


def measure(folder: Path) -> Iterator[Figure]:
    downloads.require("shakespeare")
    corpus, params = texts.load("shakespeare"), Transformer.resolve("shakespeare", {})
    torch.manual_seed(0)
    torch.set_flush_denormal(True)

    began = time.process_time()  # ours has to measure its curves and test itself too; the recipe only trains
    run = Trainee(Transformer, params.plain() | {"precision": "float32"}, None, None)
    run.measure()
    run.train(params.steps, time.perf_counter() + PATIENCE_SECONDS, measuring=True)
    assert run.step == params.steps
    lab = run.lab
    assert isinstance(lab, Transformer)
    reported = sum(lab.test(part).get("val_loss", 0) for part in range(lab.test_parts()))
    ours = time.process_time() - began
    cold, note = cold_loss(lab.net, corpus.val, lab.context), f"{reported:.3f} as the lab scores it"
    yield Figure("`transformer` `shakespeare`: validation loss", cold, "nats", at_most=PUBLISHED, note=note)

    began, gpt = time.process_time(), Gpt(len(corpus.alphabet))
    list(gpt.steps(torch.cat([corpus.test, corpus.train])))  # the recipe has no test split
    usual = time.process_time() - began
    yield Figure("nanoGPT's recipe: validation loss", cold_loss(gpt, corpus.val, BLOCK), "nats")
    note = f"{ours:.1f} against {usual:.0f} CPU s; float32"
    yield Figure("`transformer` `shakespeare`: time against that recipe", usual / ours, "×", at_least=2, note=note)
