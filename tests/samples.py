"""Small made-up files."""

import csv
import datetime
import io
import random
import zipfile

from PIL import Image, ImageDraw


def shop(count, seed=0):
    """`paid` is yes just where the price is above 4,500."""
    rng, rows = random.Random(seed), [["date", "city", "price", "units", "paid"]]
    for _ in range(count):
        day, price = datetime.date(2023, 1, 1) + datetime.timedelta(rng.randrange(500)), round(rng.uniform(1, 9000), 2)
        city = rng.choice(["Zürich", "São Paulo", "Oslo"])
        rows.append([day, city, price, rng.randrange(5, 40_000), "yes" if price > 4500 else "no"])
    return rows


SHOP = shop(40)


def as_csv(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return file.getvalue()


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def shapes(each):
    """A zip of rings and bars, in grey."""
    rng, files = random.Random(0), {}
    for i in range(2 * each):
        image, x, y = Image.new("L", (64, 64)), rng.randrange(5, 25), rng.randrange(5, 25)
        pen = ImageDraw.Draw(image)
        pen.ellipse((x, y, x + 33, y + 33), outline=255 - i, width=5) if i % 2 else pen.line(
            (x, y, x + 9, 60), 255 - i, 6
        )
        image.save(file := io.BytesIO(), "PNG")
        files[f"{'ring' if i % 2 else 'bar'}/{i}.png"] = file.getvalue()
    return zipped(files)
