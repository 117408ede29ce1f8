"""The catalogue. Each module of this package holds one lab, and is found without being listed."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from neuroplay.errors import NotFound
from neuroplay.kit.lab import AnyLab, Lab

Catalogue = Mapping[str, type[AnyLab]]


@cache
def catalogue() -> Catalogue:
    """Every lab by its id, in the order of the course."""
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    labs = [
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Lab) and member.__module__ == module.__name__
    ]
    return {lab.id: lab for lab in sorted(labs, key=lambda lab: (lab.chapter, lab.number, lab.id))}


def find(labs: Catalogue, name: str) -> type[AnyLab]:
    if name not in labs:
        raise NotFound(f"There is no lab {name!r}. Choose from: {', '.join(labs)}.")
    return labs[name]
