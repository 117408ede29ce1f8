"""Warming a Dask worker up, once it is known to compute what the server would."""

import importlib.metadata
from functools import cache

from neuroplay import __version__
from neuroplay.errors import Unavailable
from neuroplay.runtime import lanes


def versions() -> str:
    return f"neuroplay {__version__} with torch {importlib.metadata.version('torch').partition('+')[0]}"


@cache
def prepare(wanted: str) -> None:
    if versions() != wanted:  # it would compute other numbers
        raise Unavailable(f"It has {versions()}, and the server has {wanted}.")
    lanes.prepare()
