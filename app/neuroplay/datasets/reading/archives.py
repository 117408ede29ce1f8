"""A zip of pictures, with a folder for each class."""

import base64
import contextlib
import io
import unicodedata
import zipfile
import zlib
from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from neuroplay.datasets.reading import pictures, summary
from neuroplay.datasets.reading.summary import Summary, listed
from neuroplay.errors import Refused, TooLarge

GREY_SIDE, COLOUR_SIDE = 28, 32  # those of MNIST and CIFAR-10, for which the labs' networks are sized
UTF8_NAME = 0x800


def path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & UTF8_NAME:  # macOS writes UTF-8 without saying so
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))


def is_hidden(path: PurePosixPath) -> bool:
    return any(
        part.startswith((".", "__MACOSX")) or part.lower() in ("thumbs.db", "desktop.ini") for part in path.parts
    )


def read(source: Path, folder: Path) -> Summary:
    try:
        with zipfile.ZipFile(source) as archive:
            return read_archive(archive, folder)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError) as error:
        raise Refused({"file": f"This zip cannot be opened: {str(error).partition('<')[0] or error}."}) from None


def read_archive(archive: zipfile.ZipFile, folder: Path) -> Summary:
    files = {path_of(m): m for m in archive.infolist() if not m.is_dir() and not is_hidden(path_of(m))}
    wanted = sorted(p for p in files if p.suffix.lower() in (".png", ".jpg", ".jpeg", ".jfif") and p.parent.name)
    if any(member.flag_bits & 1 for member in files.values()):
        raise Refused({"file": "The zip has a password. Pack it again without one."})
    if len(wanted) > summary.MAX_PICTURES or sum(files[p].file_size for p in wanted) > summary.MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"A zip may hold {summary.MAX_PICTURES:,} pictures, of {summary.MAX_UNPACKED_BYTES // 10**6} MB in all."
        )
    names = {p.parent.name.strip().casefold(): p.parent.name.strip() for p in reversed(wanted)}
    if not 2 <= len(names) <= summary.MAX_CLASSES:
        fix = f"Put PNG or JPEG files into 2 to {summary.MAX_CLASSES} folders, one for each class."
        raise Refused({"file": f"The zip has {len(names)} folders with pictures. {fix}"})
    left_out = {"not a PNG or JPEG in a folder": sorted(files.keys() - wanted), "damaged": [], "a repeat": []}
    area, order = 0, sorted(names)
    found: dict[bytes, tuple[np.ndarray, np.ndarray, int]] = {}  # in colour, in grey, and the label
    for path in wanted:
        try:
            with archive.open(files[path]) as file:
                image = pictures.peek(file)
                if (area := area + image.width * image.height) > summary.MAX_TOTAL_PIXELS:
                    raise TooLarge(
                        f"The pictures have more than {summary.MAX_TOTAL_PIXELS:,} pixels in all. Shrink them."
                    )
                image = pictures.upright(image, 2 * COLOUR_SIDE)
        except Image.DecompressionBombError:
            raise TooLarge(f"{path} has more than {pictures.MAX_PIXELS:,} pixels.") from None
        except pictures.UNREADABLE:
            left_out["damaged"].append(path)
            continue
        colour, grey = (
            np.asarray(pictures.fitted(image, COLOUR_SIDE)),
            np.asarray(pictures.fitted(image.convert("L"), GREY_SIDE)),
        )
        if colour.tobytes() in found:  # or it could be in two splits
            left_out["a repeat"].append(path)
        found.setdefault(colour.tobytes(), (colour, grey[..., None], order.index(path.parent.name.strip().casefold())))
    counts = Counter(label for _, _, label in found.values())
    if few := [names[key] for i, key in enumerate(order) if counts[i] < summary.MIN_PER_CLASS]:
        raise Refused({"file": f"Each class needs {summary.MIN_PER_CLASS} different pictures. Too few: {listed(few)}."})
    colours, greys, labels = map(np.array, zip(*found.values(), strict=True))
    pixels = greys if np.ptp(colours, axis=3).max() <= 8 else colours
    np.savez(folder / "pictures.npz", pixels=pixels.transpose(0, 3, 1, 2), labels=labels.astype(np.uint8))
    side, channels = pixels.shape[2:]
    notes = [f"Each picture's middle square was scaled to {side}×{side}, in {'grey' if channels == 1 else 'colour'}."]
    notes += [f"Left out as {why}: {listed(list(map(str, paths)), 3)}." for why, paths in left_out.items() if paths]
    sample = [[names[key], f"{counts[i]:,}", as_png(pixels[labels == i][:8])] for i, key in enumerate(order)]
    classes = [names[key] for key in order]
    return Summary(
        kind="images", rows=len(labels), notes=notes, sample=sample, classes=classes, shape=(channels, side, side)
    )


def as_png(pixels: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(np.hstack(list(pixels)).squeeze()).save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
