import zipfile

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from neuroplay.datasets import downloads, images, pictures, shipped, texts
from neuroplay.errors import Refused
from pens import DIGITS, encoded, picture


def distinct(examples):
    return {row.tobytes() for row in examples.pixels.numpy()}


def test_mnist_5k_is_split_evenly_by_digit_with_no_picture_twice():
    splits = images.load("mnist-5k")
    assert [split.labels.bincount().tolist() for split in splits] == [[350] * 10, [50] * 10, [100] * 10]
    assert len(set.union(*map(distinct, splits))) == 5000
    assert len(splits.train.labels[:40].unique()) > 7  # the file is sorted by label


def test_an_official_test_set_is_the_test_split_and_nothing_else(small_cifar):
    splits, (train, test) = images.load("cifar-10"), small_cifar
    assert distinct(splits.test) == {row[1:].tobytes() for row in test}
    assert distinct(splits.train) | distinct(splits.val) == {row[1:].tobytes() for row in train}
    assert not distinct(splits.train) & distinct(splits.val)
    labels = {row[1:].tobytes(): row[0] for row in train}
    assert [labels[x.numpy().tobytes()] for x in splits.val.pixels] == splits.val.labels.tolist()


def test_no_name_is_in_two_splits():
    corpus = texts.load("names")
    names = corpus.decode(torch.cat([corpus.test, corpus.train, corpus.val])).split()
    assert len(names) == len(set(names)) > 6000
    assert len(corpus.val) == pytest.approx(len(corpus.train) / 8.8, abs=2)


@pytest.mark.parametrize(
    ("name", "words"), [("speeches", " the United States "), ("python", "\n    def "), ("colors", " blue\n")]
)
def test_the_built_in_texts_are_what_they_say(name, words):
    corpus = texts.load(name)
    assert words in corpus.decode(corpus.val[:100_000])


def test_text8_is_read_from_its_zip():
    downloads.folder("text8").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(downloads.folder("text8") / "text8.zip", "x") as archive:
        archive.writestr("text8", " anarchism is" * 100)
    assert texts.read("text8") == b" anarchism is" * 100
    (downloads.folder("text8") / "text8.zip").unlink()


def test_built_in_data_stays_as_it_first_was_whatever_is_upgraded():
    assert shipped.kept("example", lambda: b"old") == shipped.kept("example", lambda: b"new") == b"old"


def sideways(image):
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn me a quarter clockwise", as a phone writes it
    return encoded(image.rotate(90), "JPEG", exif=exif, quality=95)


SEVEN = picture(DIGITS[7])
AS_SAVED = {
    "data URL": f"data:image/png;base64,{encoded(SEVEN)}",
    "white on black": encoded(ImageOps.invert(SEVEN)),
    "black on nothing": encoded(picture(DIGITS[7], ink="black", paper=(0, 0, 0, 0), mode="RGBA")),
    "white on nothing": encoded(picture(DIGITS[7], ink="white", paper=(255, 255, 255, 0), mode="RGBA")),
    "blue pen on grey paper": encoded(picture(DIGITS[7], ink=(30, 40, 140), paper=(190, 185, 170)), "JPEG"),
    "sideways with EXIF": sideways(SEVEN),
    "palette": encoded(SEVEN.convert("P")),
    "CMYK": encoded(SEVEN.convert("CMYK"), "JPEG"),
    "16 bits": encoded(Image.fromarray(np.asarray(SEVEN.convert("L"), np.uint16) * 200 + 3000)),
    "large and wide": encoded(ImageOps.expand(SEVEN.resize((1400, 1400)), (900, 0, 100, 0), "white")),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_picture_as_people_save_it_gives_the_same_digit(form):
    clean, other = (pictures.as_example(text, "mnist") for text in (encoded(SEVEN), AS_SAVED[form]))
    assert (clean - other).abs().mean() < 0.02


def test_mnists_own_digits_come_through_the_centring_almost_unchanged():
    x = images.load("mnist-5k").val.pixels[:100]
    again = torch.cat([pictures.as_example(encoded(Image.fromarray(digit[0].numpy())), "mnist") for digit in x])
    assert (again - x / 255).abs().mean(dim=(1, 2, 3)).median() < 0.01


def test_a_blank_picture_is_blank_and_what_is_no_picture_is_refused():
    assert not pictures.as_example(encoded(picture([])), "mnist").any()
    huge = encoded(Image.new("1", (8000, 8000)))
    for text, words in (("é", "PNG"), ("AAAA", "PNG"), (encoded(SEVEN)[:400], "PNG"), (huge, "50,000,000")):
        with pytest.raises(Refused, match=words):
            pictures.as_example(text, "mnist")
