"""Users' datasets in the data folder. Each is a folder that never changes once it has its summary."""

import re
import secrets
import shutil
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from neuroplay.datasets import downloads
from neuroplay.datasets.reading.summary import FORMAT, Kind, Summary
from neuroplay.errors import Refused

ID = r"upload-[0-9a-f]{12}"
WORDS = {"table": "a table", "text": "a text", "images": "a zip of pictures"}


def new_id() -> str:
    return f"upload-{secrets.token_hex(6)}"


def is_upload(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(ID, name))


def folder(name: str = "") -> Path:
    return downloads.folder("uploads") / name


def size(name: str) -> int:
    return sum(path.stat().st_size for path in folder(name).iterdir())


def remove(name: str) -> None:
    shutil.rmtree(folder(name), ignore_errors=True)


@lru_cache(maxsize=64)
def summary(name: str) -> Summary:
    try:
        found = Summary.model_validate_json((folder(name) / "summary.json").read_bytes())
    except FileNotFoundError:
        raise Refused({"dataset": "There is no such upload. It may have been deleted."}) from None
    if found.format > FORMAT:
        raise Refused({"dataset": "It was uploaded to a newer neuroplay. Upgrade to use it."})
    return found


def or_upload(names: Sequence[str], kind: Kind) -> GetPydanticSchema:
    """Annotates a `dataset` field: one of these names, or the id of an upload of this kind."""

    def check(name: str) -> str:
        if name not in names and not is_upload(name):
            raise Refused(
                {"dataset": f"Choose from: {', '.join(names)}. Or give the id of {WORDS[kind]} you uploaded."}
            )
        if is_upload(name) and summary(name).kind != kind:
            raise Refused({"dataset": f"That upload is {WORDS[summary(name).kind]}, and this lab needs {WORDS[kind]}."})
        return name

    choices = [{"type": "string", "enum": list(names)}, {"type": "string", "pattern": f"^{ID}$", "maxLength": 19}]
    schema: dict[str, Any] = {"type": "string", "anyOf": choices, "x-uploads": kind}
    return GetPydanticSchema(
        lambda *_: core_schema.no_info_after_validator_function(check, core_schema.str_schema()),
        lambda *_: dict(schema),
    )
