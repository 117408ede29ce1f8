"""From a file to a folder that labs can load."""

import re
import unicodedata
from pathlib import Path

import charset_normalizer
import numpy as np

from neuroplay.datasets.reading import archives, grids, tables
from neuroplay.datasets.reading.summary import MAX_ALPHABET, MAX_BYTES, MIN_CHARACTERS, Options, Summary
from neuroplay.errors import Refused, TooLarge

WORKBOOKS, TABLES = (".xlsx", ".xlsm", ".xls", ".ods"), (".csv", ".tsv", ".tab", ".data")


def prepare(source: Path, name: str, options: Options, folder: Path) -> Summary:
    """Read `source`, which its owner calls `name`, into `folder`."""
    if source.stat().st_size > MAX_BYTES:
        raise TooLarge(f"The file is larger than the limit of {MAX_BYTES // 10**6} MB.")
    folder.mkdir(parents=True)
    suffix = Path(name).suffix.lower()
    if options.kind == "images" or suffix == ".zip":
        summary = archives.read(source, folder)
    elif suffix in WORKBOOKS:
        summary = tables.read(grids.of_workbook(source, options), options, folder)
    else:
        text = decode(source.read_bytes(), options.encoding)
        tabs = {line.count("\t") for line in text[:5000].split("\n")[2:-1] if line.strip()}  # Excel's "Unicode text"
        looks_tabular = suffix in TABLES or (len(tabs) == 1 and tabs != {0} and "\n\t" not in text[:5000])
        if options.kind == "table" or (options.kind is None and looks_tabular):
            summary = tables.read(grids.of_text(text, options), options, folder)
        else:
            summary = read_text(text, options, folder)
    (folder / "summary.json").write_text(summary.model_dump_json(), encoding="utf-8")
    return summary


def decode(data: bytes, encoding: str | None) -> str:
    try:
        match = (
            None
            if encoding
            else charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        )
        text = data.decode(encoding) if encoding else str(match or "\0")
        text.encode()  # some codecs let half of a surrogate pair through
    except (LookupError, ValueError) as error:
        raise Refused({"encoding": f"The file cannot be read as {encoding}: {error}."}) from None
    if "\0" in text:
        fix = "Send a table (CSV, TSV, xlsx), a text or a zip of pictures, or name its encoding."
        raise Refused({"file": f"This is not text in UTF-8, UTF-16 or Windows-1252. {fix}"})
    return unicodedata.normalize("NFC", text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n"))


def read_text(text: str, options: Options, folder: Path) -> Summary:
    items = [line.strip() for line in text.split("\n") if line.strip()]
    lines = options.lines
    if lines is None:  # short lines that do not end like sentences or code
        head = items[:2000]
        lines = len(head) >= 20 and sum(
            len(i) <= 40 and not re.search(r"[.,:;!?(){}。、]$", i) for i in head
        ) > 0.95 * len(head)
    notes = ["Read as running text, in order."]
    if lines:
        distinct = sorted(set(items))
        notes = [f"Read as a list of {len(distinct):,} items, one a line, and shuffled."]
        notes += [f"{len(items) - len(distinct):,} repeats were left out, so that none is in two splits."] * (
            len(items) > len(distinct)
        )
        text = "".join(distinct[i] + "\n" for i in np.random.RandomState(0).permutation(len(distinct)))
    else:
        text = text.strip("\n") + "\n"
    if len(text) < MIN_CHARACTERS:
        raise Refused(
            {"file": f"The text has {len(text) - 1} characters. The least to learn from is {MIN_CHARACTERS}."}
        )
    if len(alphabet := "".join(sorted(set(text)))) > MAX_ALPHABET:
        raise TooLarge(f"The text has {len(alphabet):,} different characters. The limit is {MAX_ALPHABET:,}.")
    symbols = text.translate({ord(letter): i for i, letter in enumerate(alphabet)}).encode("utf-16-le")
    np.save(folder / "symbols.npy", np.frombuffer(symbols, "<i2"))
    return Summary(kind="text", rows=len(text), notes=notes, sample=[[text[:600]]], alphabet=alphabet)
