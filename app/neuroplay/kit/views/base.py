"""What every kind of picture is made of."""

import base64
from typing import Literal, Self

from pydantic import BaseModel, Field
from torch import Tensor


class Array(BaseModel):
    """Numbers in row-major order, as little-endian bytes in base64. Multiply each by `scale`."""

    dtype: Literal["int8", "float32"]
    shape: list[int]
    scale: float = 1
    data: str

    @classmethod
    def exact(cls, values: Tensor) -> Self:
        raw = values.detach().nan_to_num().numpy().astype("<f4", copy=False).tobytes()
        return cls(dtype="float32", shape=list(values.shape), data=base64.b64encode(raw).decode())

    @classmethod
    def shades(cls, values: Tensor, peak: float = 1) -> Self:
        """Values that become colours, in a byte each. The colours are at their fullest at ±`peak`."""
        levels = (values.detach() * (127 / peak)).nan_to_num_().clamp_(-127, 127).round_()
        data = base64.b64encode(levels.numpy().astype("int8").tobytes()).decode()
        return cls(dtype="int8", shape=list(values.shape), scale=peak / 127, data=data)


class Picture(BaseModel):
    description: str = Field(description="What the picture shows now, in words.")
