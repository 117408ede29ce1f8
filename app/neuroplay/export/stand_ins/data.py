"""Where data is kept."""

import gzip
import hashlib
import json
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neuroplay.datasets.downloads import DOWNLOADS
from neuroplay.datasets.reading.summary import Column, Summary


def data_folder(name: str) -> Path:
    return Path(globals().get("__file__", ".")).parent / "data" / name  # a notebook has no __file__


def kept(name: str, make: Callable[[], bytes]) -> bytes:
    if not (path := data_folder(name) / "data").exists():
        content = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path.read_bytes()


def download(name: str) -> None:
    for file in DOWNLOADS[name].files if name in DOWNLOADS else ():
        if not (path := data_folder(name) / file.name).exists():
            with urllib.request.urlopen(f"{DOWNLOADS[name].address}/{file.name}{'.gz' * file.gunzip}") as response:
                content = gzip.decompress(response.read()) if file.gunzip else response.read()
            if hashlib.sha256(content).hexdigest() != file.sha256:
                raise OSError(f"{file.name} is not the expected file: its SHA-256 differs.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def upload_summary(name: str) -> Any:
    saved = (data_folder("uploads") / name / "summary.json").read_bytes()
    return json.loads(saved, object_hook=lambda fields: (Summary if "kind" in fields else Column)(**fields))


def painted(number: int) -> tuple[Any, ...]:
    """One state of what was painted or drawn by hand."""
    items = json.loads(data_folder("painted.json").read_bytes())[number]
    return tuple(tuple(item) if isinstance(item, list) else item for item in items)
