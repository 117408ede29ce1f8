"""Places that an agent acts in."""

from typing import Literal

from pydantic import Field

from neuroplay.kit.views.base import Array, Picture


class Maze(Picture):
    """A grid of cells, each with a value and an arrow for each move."""

    kind: Literal["maze"] = "maze"
    cells: list[list[int]] = Field(description="By row: 0 floor, 1 wall, 2 pit, 3 coin, 4 goal, 5 start.")
    prizes: list[float] = Field(description="The reward for entering each kind of cell.")
    values: Array = Field(description="(rows, columns), coloured from -1 to 1.")
    policy: Array = Field(description="(rows, columns, 4): the chance of moving up, right, down and left.")
    path: list[tuple[int, int]] = Field(default=[], description="The row and column at each move of an episode.")
    note: str = ""


class Pole(Picture):
    """An episode of a pole balanced on a cart, which the page plays."""

    kind: Literal["pole"] = "pole"
    states: Array = Field(description="(moves + 1, 4): position, speed, angle and spin, in metres and radians.")
    actions: list[int] = Field(description="At each move the cart is driven left (0) or right (1).")
    limits: tuple[float, float] = Field(description="The position and the angle beyond which the episode ends.")
    rate: float = Field(description="Moves a second.")
    ending: str = Field(description="How the episode ends, in words.")
    push: int = Field(default=0, description="The push with which it began: -1 left, 1 right or 0 none.")
    origin: list[float] = Field(default=[], description="The state in which it was pushed, as it was asked for.")
