"""Each lab's start, step, measurement and slowest picture in a worker: by default, and as large as it may be."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure
from neuroplay.errors import Refused
from neuroplay.kit.descriptions import describe
from neuroplay.kit.lab import AnyLab
from neuroplay.labs import catalogue
from neuroplay.runtime import worker
from neuroplay.settings import Settings


def largest(lab: type[AnyLab]) -> dict[str, Any]:
    """The default, with its whole numbers and its layers doubled in turn for as long as the lab takes them."""
    fields = {
        name: field for name, field in describe(lab).params["properties"].items() if name not in ("steps", "seed")
    }
    values = {name: field["default"] for name, field in fields.items()}
    for _ in range(10):
        for name, field in fields.items():
            grown = values[name]
            if field.get("type") == "integer" and "maximum" in field and field["default"]:
                grown = min(2 * grown, field["maximum"])
            elif field.get("items", {}).get("type") == "integer":
                grown = [min(2 * width, field["items"]["maximum"]) for width in grown + grown[-1:]][: field["maxItems"]]
            with contextlib.suppress(Refused):
                lab.resolve(None, values | {name: grown, "steps": 10})
                values[name] = grown
    return values | {"steps": 10}


def lapse(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - began)


def times(lab: type[AnyLab], values: dict[str, Any]) -> dict[str, float]:
    """The second round's, so that data is loaded and tapes are recorded."""
    params = lab.resolve(None, values)
    params = params.parse(params.plain() | params.setup())
    model, found = lab(params), {}
    for step in range(2):
        found = {"start": lapse(partial(lab, params)), "step": lapse(partial(model.advance, range(step, step + 1)))}
        found["measure"] = lapse(model.measure)
        pictures = {
            f.id: lapse(partial(f.call, model, {})) for f in lab.features.values() if f.role in ("view", "probe")
        }
        found[f"`{max(pictures, key=pictures.__getitem__)}`"] = max(pictures.values())
    return found


def measure(folder: Path) -> Iterator[Figure]:
    Settings(data_dir=folder).share()
    worker.prepare()
    for lab in catalogue().values():
        for size, values in (("default", {}), ("largest", largest(lab))):
            found = times(lab, values)
            parts = ", ".join(f"{name} {value:.0f}" for name, value in found.items())
            yield Figure(f"`{lab.id}`, {size}", max(found.values()), "ms", note=parts)
