"""Passages and tables."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Picture


class Word(BaseModel):
    text: str
    value: float | None = None
    under: str = Field(default="", description="Small print under its tower.")
    pick: dict[str, Any] | None = Field(default=None, description="The inputs that a click on its tower sets.")
    selected: bool = False


class Passage(BaseModel):
    label: str = ""
    given: str = Field(default="", description="A prompt, shown before the text.")
    text: str
    values: list[float] | None = Field(default=None, description="One for each character of `text`.")
    words: list[Word] = Field(default=[], description="The text cut into tokens, which are then drawn in its place.")


class Tokens(Picture):
    kind: Literal["tokens"] = "tokens"
    passages: list[Passage]
    range: tuple[float, float] | None = Field(default=None, description="The values at the ends of the colour scale.")
    unit: str = ""
    aligned: bool = Field(default=False, description="The passages are one text, to be shown line under line.")
    towers: bool = Field(default=False, description="Each word stands under a bar as high as its value.")
    note: str = ""


class Table(Picture):
    kind: Literal["table"] = "table"
    columns: list[str]
    rows: list[list[str]]
    editable: bool = Field(default=False, description="The first rows stand for the items of a list in the params.")
    bars: list[list[float | None]] | None = Field(
        default=None, description="For each row, a bar from 0 to 1, or none, behind each cell after the first."
    )
    details: list[str] = Field(default=[], description="With bars: a second line for the heading of each column.")
    picks: list[dict[str, Any] | None] = Field(
        default=[], description="With bars: the inputs that a click on the first cell of each row sets."
    )
    note: str = Field(default="", description="With bars: a line of text under the table.")
