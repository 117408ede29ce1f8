"""A user's drawing or photograph, made to look like a dataset's own."""

import base64
import io

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from neuroplay.datasets.images import DIGITS, FACTS, facts
from neuroplay.datasets.reading import pictures as reading
from neuroplay.errors import Refused

WORKING_SIDE = 280


def decode(text: str, field: str = "picture") -> Image.Image:
    """A PNG or JPEG in base64, or as a data URL."""
    try:
        return reading.upright(reading.peek(io.BytesIO(base64.b64decode(text.rpartition(",")[2]))), WORKING_SIDE)
    except Image.DecompressionBombError:
        raise Refused({field: f"The picture has more than {reading.MAX_PIXELS:,} pixels."}) from None
    except reading.UNREADABLE:
        raise Refused({field: "This is not a PNG or JPEG file in base64."}) from None


def ink(image: Image.Image) -> Image.Image:
    """Bright on black, with the paper (the commonest shade) taken away and the contrast at its fullest."""
    grey = np.asarray(image.convert("L"), np.float32)
    paper = np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    marks = (paper - grey if paper - grey.min() > grey.max() - paper else grey - paper).clip(0)
    return Image.fromarray((255 * marks / max(float(marks.max()), 1)).astype(np.uint8))


def pixels(image: Image.Image) -> Tensor:
    return torch.tensor(np.atleast_3d(np.asarray(image)) / 255, dtype=torch.float32).permute(2, 0, 1)


def centred(image: Image.Image, box: int, by_mass: bool) -> Tensor:
    """MNIST's recipe, with a box of 20: fit the ink into the box, and put its centre of mass in the middle."""
    marks = ink(image)
    canvas = Image.new("L", (28, 28))
    if bounds := marks.point(lambda shade: 255 * (shade > 64)).getbbox():
        marks = marks.crop(bounds)
        size = [max(1, round(side * box / max(marks.size))) for side in marks.size]
        marks = marks.resize((size[0], size[1]), Image.Resampling.LANCZOS)
        if by_mass:
            marks = ImageOps.autocontrast(marks.point(lambda shade: shade * (shade > 24)))  # a thin pen would fade
        weights = np.asarray(marks, np.float64) + 1e-9 if by_mass else np.ones(size[::-1])
        y, x = (np.average(places, weights=weights) for places in np.indices(weights.shape))
        canvas.paste(marks, (round(14 - x), round(14 - y)) if by_mass else (int(14 - x), int(14 - y)))
    return pixels(canvas)


def as_example(text: str, dataset: str) -> Tensor:
    """(1, channels, height, width), in [0, 1]."""
    image, ((channels, side, _), classes) = decode(text), facts(dataset)
    if channels == 3 or dataset not in FACTS:
        return pixels(reading.fitted(image if channels == 3 else image.convert("L"), side))[None]
    return (centred(image, 20, by_mass=True) if classes == DIGITS else centred(image, 28, by_mass=False))[None]


def as_mask(text: str, side: int, field: str) -> Tensor:
    """Where the ink is, as it was drawn: (side, side)."""
    return pixels(ink(decode(text, field)).resize((side, side), Image.Resampling.BOX))[0] > 0.3
