"""Passages and tables."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Picture


class Passage(BaseModel):
    label: str = ""
    given: str = Field(default="", description="A prompt, shown before the text.")
    text: str
    values: list[float] | None = Field(default=None, description="One for each character of `text`.")


class Tokens(Picture):
    kind: Literal["tokens"] = "tokens"
    passages: list[Passage]
    range: tuple[float, float] | None = Field(default=None, description="The values at the ends of the colour scale.")
    unit: str = ""
    aligned: bool = Field(default=False, description="The passages are one text, to be shown line under line.")
    note: str = ""


class Table(Picture):
    kind: Literal["table"] = "table"
    columns: list[str]
    rows: list[list[str]]
    editable: bool = Field(default=False, description="The first rows stand for the items of a list in the params.")
