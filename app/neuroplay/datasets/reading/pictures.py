"""A picture file as a viewer shows it."""

from typing import IO

import numpy as np
from PIL import Image, ImageOps

MAX_PIXELS = 50_000_000
UNREADABLE = (OSError, ValueError, SyntaxError)


def peek(file: IO[bytes]) -> Image.Image:
    """Only its header is read."""
    image = Image.open(file, formats=["PNG", "JPEG"])
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def upright(image: Image.Image, side: int) -> Image.Image:
    """Turned as its EXIF says, in RGB, with anything transparent on a plain ground, and no larger than it need be."""
    image.draft(None, (side, side))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA").reduce(max(1, min(image.size) // side))
    grey, alpha = np.moveaxis(np.asarray(image.convert("LA"), np.float32), 2, 0)
    ground = "black" if (grey * alpha).sum() > 200 * alpha.sum() else "white"  # white ink must not vanish
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB")


def fitted(image: Image.Image, side: int) -> Image.Image:
    """The middle square."""
    return ImageOps.fit(image, (side, side), Image.Resampling.LANCZOS)
