"""A dataset's files by their hashes, so that a worker on another machine trains on exactly the server's data."""

import hashlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from neuroplay.datasets import downloads, images, tables, texts, uploads
from neuroplay.errors import Unavailable


def path(dataset: str, name: str = "") -> Path:
    return (uploads.folder(dataset) if uploads.is_upload(dataset) else downloads.folder(dataset)) / name


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def describe(dataset: str) -> dict[str, str]:
    """The hash of each file; none for data that is generated. Built-in data is made first, if nothing has used it."""
    makers = {"mnist-5k": lambda _: images.mnist_5k(), "mnist-1d": tables.values} | dict.fromkeys(
        texts.BUILT_IN, texts.read
    )
    if dataset in makers:
        makers[dataset](dataset)
    elif not (dataset in downloads.DOWNLOADS or uploads.is_upload(dataset)):
        return {}
    files = (file for file in path(dataset).iterdir() if file.name != "lock" and file.suffix != ".part")
    return {file.name: digest(file) for file in files}


def vanished(datasets: Collection[str]) -> set[str]:
    return {dataset for dataset in datasets if uploads.is_upload(dataset) and not path(dataset).exists()}


def lacking(dataset: str, manifest: Mapping[str, str], gone: Collection[str]) -> list[str]:
    for old in gone:
        uploads.remove(old)
    return [
        name
        for name, sha256 in manifest.items()
        if not ((file := path(dataset, name)).exists() and digest(file) == sha256)
    ]


def arriving(sha256: str) -> Path:
    """The processes of one host share their folder."""
    return downloads.folder(f"{sha256}.{os.getpid()}.part")


def receive(sha256: str, offset: int, piece: bytes) -> None:
    arriving(sha256).parent.mkdir(parents=True, exist_ok=True)
    with arriving(sha256).open("ab" if offset else "wb") as file:
        file.write(piece)


def install(dataset: str, name: str, sha256: str) -> None:
    if digest(arriving(sha256)) != sha256:
        raise Unavailable(f"A file of {dataset} was damaged on its way to a worker.")
    path(dataset).mkdir(parents=True, exist_ok=True)
    arriving(sha256).replace(path(dataset, name))
