"""What a worker can take out of any run, besides its lab's pictures. No feature's id begins with a slash."""

import re
from collections.abc import Callable
from typing import Any

import safetensors.torch
import torch

from neuroplay.runtime.trainee import Trainee

WEIGHTS, WEIGHT_COUNT, STATE, FIGURE = "/weights", "/weight-count", "/state", "/figure"
STATISTICS = re.compile("running_(mean|var)|num_batches_tracked")


def weights(trainee: Trainee) -> bytes:
    # Copies, since safetensors refuses tensors that share memory, as the layers of one flat vector do.
    learnt = trainee.lab.learnt().items()
    copies = {name: tensor.detach().clone(memory_format=torch.contiguous_format) for name, tensor in learnt}
    return safetensors.torch.save(copies, {"lab": trainee.lab.id, "step": str(trainee.step), "format": "pt"})


def weight_count(trainee: Trainee) -> bytes:
    """Batch norm's running statistics are exported with the weights, but are not counted among them."""
    return b"%d" % sum(tensor.numel() for name, tensor in trainee.lab.learnt().items() if not STATISTICS.search(name))


def figure(trainee: Trainee, title: str, views: list[Any]) -> bytes:
    """Drawn by a worker, so that the time counts towards the caller's share."""
    from neuroplay.kit import figures  # matplotlib takes half a second and 30 MB

    return figures.png(title, views)


EXTRACTS: dict[str, Callable[..., bytes]] = {
    WEIGHTS: weights,
    WEIGHT_COUNT: weight_count,
    STATE: lambda trainee: trainee.checkpoint().data,
    FIGURE: figure,
}
