"""Data that comes inside our dependencies."""

import importlib.util
import runpy
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from neuroplay.datasets.downloads import folder


def package_folder(package: str) -> Path:
    """Found without importing the package, which would bring in pandas and more."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def colour_survey() -> dict[str, str]:
    """xkcd's names, in order, each with its colour as #rrggbb."""
    codes = runpy.run_path(str(package_folder("matplotlib") / "_color_data.py"))["XKCD_COLORS"]
    return {name.removeprefix("xkcd:"): code for name, code in sorted(codes.items())}


def kept(name: str, make: Callable[[], bytes]) -> bytes:
    """Made once and kept in the data folder, so that no upgrade of Python or a package changes a run's data."""
    path = folder(name) / "data"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name("lock")):
        if not path.exists():
            path.with_suffix(".part").write_bytes(make())
            path.with_suffix(".part").replace(path)
    return path.read_bytes()
