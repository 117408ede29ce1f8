"""Settings, metrics and pictures that the two diffusion labs share."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from neuroplay.kit.lab import Metric
from neuroplay.kit.params import Params, setting
from neuroplay.kit.views.lines import Line, Lines
from neuroplay_models import diffusion
from neuroplay_models.diffusion import Denoiser, Level, Process
from neuroplay_models.randomness import generator

Method = Literal["ddpm-cosine", "ddpm-linear", "flow-matching"]
Guess = Callable[[Tensor, Level, Tensor], Tensor]  # x₀, from x, its level and its class

LOSSES = (
    Metric("train_loss", "Training", "The squared error of its predictions on a fixed batch.", "Loss"),
    Metric("val_loss", "Validation", "The same on data that is held out from training.", "Loss"),
    Metric("test_loss", "Test", "The same on data that the run never saw.", "Loss", final=True),
)  # fmt: skip


def method(default: Method) -> Any:
    labels = {"ddpm-cosine": "DDPM, cosine", "ddpm-linear": "DDPM, linear", "flow-matching": "Flow matching"}
    description = "How data is blended with noise, and whether the loss is on the noise or on the velocity."
    return setting(default, "Method", description, group="Model", main=True, labels=labels)


def sampling_steps(default: int, most: int) -> Any:
    description = "How often the network is asked on the way from noise to a sample. It does not affect training."
    return setting(
        default, "Sampling steps", description, group="Sampling", main=True, afterwards=True, log_from=1, ge=1, le=most
    )


def guidance(default: float, **hints: Any) -> Any:
    description = "0 ignores the class and 1 obeys it. More exaggerates it, at the cost of variety."
    return setting(default, "Guidance", description, group="Sampling", main=True, afterwards=True, ge=0, le=10, **hints)


def label_dropout(**hints: Any) -> Any:
    description = "How often the class is hidden in training, so that the network also learns to do without."
    return setting(0.15, "Class dropout", description, group="Training", live=True, ge=0, le=1, **hints)


def time(default: float) -> Any:
    return setting(default, "Time", "0 is the data, and 1 is pure noise.", ge=0, le=1)


class DenoisingParams(Params):
    # fmt: off
    method: Method = method("ddpm-cosine")
    sampling_steps: int = sampling_steps(25, most=100)
    fresh_noise: bool = setting(
        False, "Fresh noise", "Each step adds new noise, as DDPM's sampler does. Off, it is DDIM, or Euler's method.",
        group="Sampling", main=True, afterwards=True)
    # fmt: on


def steer(guess: Guess, told: Tensor, weight: Tensor | float, bound: float) -> Denoiser:
    """A denoiser for the classes `told` (one-hot), under guidance, whose guesses keep to the data's range."""

    def denoise(x: Tensor, level: Level) -> Tensor:
        x0 = guess(x, level, told)
        if isinstance(weight, Tensor) or weight != 1:
            x0 = diffusion.guided(guess(x, level, torch.zeros_like(told)), x0, weight)
        return x0.nan_to_num().clamp(-bound, bound)

    return denoise


def fresh_noise(p: DenoisingParams, shape: torch.Size, which: Tensor | slice) -> Iterator[Tensor] | None:
    """For each step, some rows of a whole table of noise, so that a sample is the same in any company."""
    g = generator(p.seed, "fresh")
    return (torch.randn(shape, generator=g)[which] for _ in itertools.count()) if p.fresh_noise else None


def ladder(steps: Sequence[int], distances: Sequence[float], p: DenoisingParams, floor: float) -> Lines:
    last = max(steps[-1], p.sampling_steps)
    words = ", ".join(f"{distance:.2g} with {count}" for count, distance in zip(steps, distances, strict=True))
    return Lines(
        description=f"By the number of sampling steps, the distance from the data is {words}.",
        axes=("steps", "distance"),
        lines=[
            Line.of("Real", (1, last), (floor, floor), "dashed", -1),
            Line.of("Samples", steps, distances, "marked", 1),
        ],
        marks={"now": p.sampling_steps},
        x_range=(1, last),
        log_x=True,
        log_y=True,
    )


def schedule(process: Process, t: float) -> Lines:
    levels, now = process.at(torch.linspace(0, 1, 51)), process.at(torch.tensor(t))
    return Lines(
        description=f"At time {t:g}, a point is {now.signal:.2f} times data plus {now.noise:.2f} times noise.",
        axes=("time", "weight"),
        lines=[
            Line.of("Data α", levels.t, levels.signal, colour=5),
            Line.of("Noise σ", levels.t, levels.noise, colour=4),
        ],
        marks={"now": t},
        y_range=(0, 1.25),
    )
