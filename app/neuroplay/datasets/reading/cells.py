"""Numbers, dates and gaps, as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

MISSING = {"", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—", "."}
NOT_A_NUMBER = MISSING | {"none", "nil", "missing", "unknown", "#div/0!", "#value!", "#num!", "#ref!", "inf", "-inf"}

PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
GROUPED = r"[1-9]\d{{0,2}}(?:[{0} '’]\d{{2,3}})*[{0} '’]\d{{3}}"
STYLES = {
    mark: re.compile(
        rf"[-+]?(?:(?:{GROUPED.format(other)}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?", re.ASCII
    )
    for mark, other in (".,", ",.")
}
SIGNS = str.maketrans({"−": "-", "–": "-"} | dict.fromkeys("$€£¥₹%"))
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DATE = re.compile(
    r"(?:[a-z]{3,9},? (?=\w+[ -]\w+,?[ -]\d{4}))?"  # the day of the week
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]+(\d{1,4})(?:[t, ]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(am|pm)? ?(?:z|utc|[-+]\d\d:?\d\d)?)?",
    re.ASCII,
)


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def label_key(cell: str) -> str:
    """What is left of a label without its case, its spacing and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")


def bare(cell: str) -> str:
    """Without a currency or per cent sign, and with an accountant's brackets as a minus."""
    cell = unicodedata.normalize("NFKC", cell).translate(SIGNS).strip().removeprefix("'")
    return f"-{cell[1:-1].strip()}" if cell[:1] + cell[-1:] == "()" else cell.replace("- ", "-")


def number(cell: str, mark: str) -> float:
    """With `mark` as the decimal mark; NaN if it is not a number that way."""
    if not STYLES[mark].fullmatch(cell := bare(cell)):
        return np.nan
    value = float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
    return value if abs(value) < 1e100 else np.nan


def numbers(texts: Sequence[str], mark: str) -> NDArray[np.float64]:
    plain = PLAIN.fullmatch if mark == "." else re.compile(r"-?[0-9]+").fullmatch
    values = np.array([float(text) if plain(text) else number(text, mark) for text in texts], np.float64)
    return np.where(np.abs(values) < 1e100, values, np.nan)


def day(cell: str, day_first: bool) -> float:
    """Days since 1970; NaN if it is no date. A year that comes first is always followed by the month."""
    if not (match := DATE.fullmatch(cell.casefold())):
        return np.nan
    a, b, c, hour, minute, second, half = match.groups("")
    if a.isdigit() and len(a) == 4:
        year, month, of_month = a, b, c
    else:
        year, month, of_month = (c, b, a) if b.isalpha() or (day_first and a.isdigit()) else (c, a, b)
    try:
        full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900)
        when = date(full_year, int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1, int(of_month))
    except ValueError:
        return np.nan
    hours = int(hour or 0) % (12 if half else 24) + 12 * (half == "pm")
    days = (when - date(1970, 1, 1)).days + (hours + (int(minute or 0) + int(second or 0) / 60) / 60) / 24
    return days if len(year) in (2, 4) else np.nan


def is_value(cell: str) -> bool:
    return not np.isnan([number(cell, "."), number(cell, ","), day(cell, True), day(cell, False)]).all()


def mostly_values(column: Sequence[str]) -> bool:
    given = [cell for cell in column if cell.casefold() not in NOT_A_NUMBER]
    return sum(map(is_value, given)) > 0.6 * len(given)
