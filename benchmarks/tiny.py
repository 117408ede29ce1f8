"""Steps a second on tiny networks, through the REST API with metrics recorded, over those of plain PyTorch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import baselines
from benchmarks.figures import Figure, timed_run
from harness.server import Server


def mlp(hidden: list[int], activation: str, optimizer: str, batch_size: int) -> dict[str, Any]:
    return {"dataset": "xor", "learning_rate": 0.003, **locals()}


CASES = [
    ("mlp", mlp([4, 2], "tanh", "sgd", 10), 1_000_000, 100),
    ("mlp", mlp([8] * 6, "tanh", "sgd", 10), 400_000, 30),
    ("mlp", mlp([8, 8, 8], "tanh", "adam", 64), 250_000, 30),
    ("mlp", mlp([7, 5], "gelu", "rmsprop", 1), 1_000_000, 30),
    ("mlp", mlp([12, 3, 9], "relu", "momentum", 25), 400_000, 30),
    ("mlp", mlp([16, 16], "sigmoid", "adam", 125), 120_000, 30),
    ("mlp", mlp([64] * 8, "relu", "adam", 125), 2000, None),
    ("gan", {"hidden": [8], "discriminator_hidden": [8], "batch_size": 150, "spectral_norm": False}, 60_000, 5),
]


def measure(folder: Path) -> Iterator[Figure]:
    with Server(folder, "--workers", "1") as server:
        server.wait(server.start(params={"steps": 20}))
        for lab, params, steps, target in CASES:
            plain = baselines.rate(getattr(baselines, lab)(params))
            ours = steps / timed_run(server, lab, params=params | {"steps": steps})[0]
            shape = ", ".join(str(params[name]) for name in ("hidden", "activation", "optimizer") if name in params)
            what, note = f"`{lab}` {shape}, batch {params['batch_size']}", f"{ours:,.0f} against {plain:,.0f} steps/s"
            yield Figure(what, ours / plain, "×", at_least=target, note=note)
