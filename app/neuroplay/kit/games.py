"""Settings and diagnoses that the two GAN labs share."""

from collections.abc import Sequence
from typing import Any, Literal

from neuroplay.kit.lab import Metric
from neuroplay.kit.params import Params, setting

Loss = Literal["non-saturating", "minimax", "least-squares", "wgan-gp"]

LOSSES: Sequence[Metric] = (
    Metric("generator_loss", "Generator", "The generator's loss on a fixed batch.", "Losses"),
    Metric(
        "discriminator_loss", "Discriminator", "The discriminator's loss on a fixed batch, without penalty.", "Losses"
    ),
)


def rate(default: float, player: str) -> Any:
    description = f"The size of each update of the {player.lower()}."
    return setting(
        default, f"{player} rate", description, group="Training", main=True, live=True, log_from=1e-5, ge=0, le=1
    )


def turns(default: int, player: str, main: bool = False) -> Any:
    description = f"Updates of the {player.lower()} in each step; 0 holds it still."
    return setting(default, f"{player} turns", description, group="Training", main=main, live=True, ge=0, le=10)


class GameParams(Params):
    # fmt: off
    loss: Loss = setting(
        "non-saturating", "Loss", "The game that the two networks play.", group="Game", main=True,
        labels={"least-squares": "Least squares", "wgan-gp": "WGAN-GP"})
    penalty: float = setting(
        10.0, "Gradient penalty", "How firmly the critic's slope is held at 1.",
        group="Game", live=True, when={"loss": ["wgan-gp"]}, log_from=0.01, ge=0, le=100)
    # fmt: on
