"""Short samples side by side."""

from typing import Literal

from pydantic import BaseModel, Field

from neuroplay.kit.views.base import Picture


class Word(BaseModel):
    text: str
    values: list[float] = Field(default=[], description="One for each letter, or none.")
    figure: str = Field(default="", description="A number to stand beside it.")
    struck: bool = Field(default=False, description="It is crossed out.")


class WordList(BaseModel):
    label: str
    words: list[Word]
    colour: int = Field(default=0, description="As for a `Line`.")


class Words(Picture):
    """Lists of words in columns. With the control `choose`, a ballot between the first words of two lists."""

    kind: Literal["words"] = "words"
    lists: list[WordList]
    peak: float = Field(default=1, description="The colours of letters are at their fullest at ±`peak`.")
    note: str = ""
