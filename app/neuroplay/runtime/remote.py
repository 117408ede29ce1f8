"""The tasks that a Dask worker is given. The scheduler imports this module too, so it imports no torch."""

import importlib.metadata
import pickle
from functools import cache

from neuroplay import __version__
from neuroplay.errors import Unavailable
from neuroplay.runtime import lanes

work = lanes.work


def call(packed: bytes) -> bytes:
    """An exception comes back as a result. Whatever Dask itself raises then means that the task was lost."""
    try:
        function, arguments = pickle.loads(packed)
        return pickle.dumps((False, function(*arguments)))
    except Exception as error:
        return pickle.dumps((True, error))


def versions() -> str:
    return f"neuroplay {__version__} with torch {importlib.metadata.version('torch').partition('+')[0]}"


@cache
def prepare(wanted: str) -> None:
    if versions() != wanted:  # it would compute other numbers
        raise Unavailable(f"It has {versions()}, and the server has {wanted}.")
    lanes.prepare()
