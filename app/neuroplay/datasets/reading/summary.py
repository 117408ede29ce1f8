"""How a file is to be read, how it was read, and the limits on it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BYTES, MAX_UNPACKED_BYTES = 100 * 10**6, 1000 * 10**6
MAX_ROWS, MAX_COLUMNS, MAX_CELLS, MAX_CATEGORIES = 1_000_000, 1000, 20_000_000, 100
MIN_CHARACTERS, MAX_ALPHABET = 500, 8000
MAX_PICTURES, MAX_CLASSES, MIN_PER_CLASS, MAX_TOTAL_PIXELS = 20_000, 20, 5, 5 * 10**9
FORMAT = 1

Kind = Literal["table", "text", "images"]
ColumnType = Literal["number", "category", "date", "text"]


class Options(BaseModel):
    """Whatever is left out is worked out from the file."""

    model_config = ConfigDict(extra="forbid")

    kind: Kind | None = None
    encoding: str | None = Field(default=None, max_length=40, description="Such as `cp1251` or `shift_jis`.")
    delimiter: Literal[",", ";", "\t", "|", " "] | None = None
    header: bool | None = Field(default=None, description="Whether the table's first row names its columns.")
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is in February.")
    sheet: str | None = Field(default=None, max_length=100)
    types: dict[str, ColumnType] = Field(default={}, description="By column. What does not fit becomes missing.")
    lines: bool | None = Field(default=None, description="Whether a text is a list with one item on each line.")


class Column(BaseModel):
    name: str
    type: ColumnType
    missing: int
    labels: list[str] = Field(default=[], description="A category's values; a number's too, if they are few and whole.")
    identifier: bool = Field(default=False, description="It only numbers or names the rows.")

    @property
    def usable(self) -> bool:
        return self.type != "text" and not self.identifier


class Summary(BaseModel):
    format: int = FORMAT
    kind: Kind
    rows: int = Field(description="A table's rows, a text's characters, or the pictures.")
    columns: list[Column] = []
    notes: list[str] = Field(default=[], description="All that was assumed, merged or left out.")
    sample: list[list[str]] = Field(
        default=[], description="The first rows as read; a text's start; a picture a class."
    )
    classes: list[str] = []
    shape: tuple[int, int, int] | None = Field(default=None, description="A picture's channels, height and width.")
    alphabet: str = ""


def listed(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
