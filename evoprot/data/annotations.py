"""What is known of the samples beside their measurements, as numbers or as categories."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..utils.arrays import BoolArray, FloatArray
from ..utils.errors import listing
from .numerals import DASHES, MISSING, MISSING_TEXT, NUMBER, Spans, parse_numbers

EPOCH = pd.Timestamp(0, tz="UTC")
BOOLEANS = {"true": 1.0, "false": 0.0}
WORDS = BOOLEANS | {"inf": np.inf, "+inf": np.inf, "infinity": np.inf}
DIGIT = re.compile(r"\d")
HUNDREDS = re.compile(r"-?[1-9]\d\d")
THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})")
YEAR_LAST = re.compile(r"^(\d\d?)[-/](\d\d?)[-/](\d{4})")
ORDERS = {"day first": r"\3-\2-\1", "month first": r"\3-\1-\2"}
# A number with more to it, such as "31 y" or "$5". A band such as "20-29" is a category, and so is
# a name such as "12_B".
NUMBER_AND_MORE = re.compile(r"(?!\d+_|[\d.,]+\s*(?:-|\u2013|to)\s*[\d.,]+\D*$)\W*(\d[\d.,]*)")
MOST_GRADES = 5  # Stages such as "0", "2a" and "4b" start with no more different numbers.


class Notation(NamedTuple):
    """How a column's cells are meant, where one cell alone could be read in two ways.

    Attributes
    ----------
    comma
        Whether the comma in "1,206" marks "decimals" or "thousands". None leaves it open.
    dates
        Whether "01/02/2024" has the "day first" or the "month first". It is "any" for dates that
        leave this open, and None for a column that does not hold dates.
    """

    comma: str | None = None
    dates: str | None = None


def parse_column(column: pd.Series) -> pd.Series:
    """Read a column as numbers if it holds only numbers or dates, and otherwise as text.

    Parameters
    ----------
    column
        Values of any type. A date becomes the days since 1970.

    Returns
    -------
    pandas.Series
        Floats or strings, with NaN for each missing value.

    >>> parse_column(pd.Series(["1,5", "n.d.", "2"])).tolist()
    [1.5, nan, 2.0]
    >>> parse_column(pd.Series(["None", "mild", "#N/A"])).tolist()
    ['None', 'mild', nan]
    """
    numbers, is_text = numbers_of(column)
    if not is_text.any():
        return pd.Series(numbers, column.index, name=column.name)
    codes, texts = distinct_texts(column)
    missing = missing_among(texts)
    cells = [np.nan if text.casefold() in missing else text for text in texts]
    values = np.array([*cells, np.nan], object)[codes]
    return pd.Series(values, column.index, object, column.name)


def notation_of(column: pd.Series) -> Notation:
    """Learn a column's notation from those of its cells that can be read in only one way.

    >>> notation_of(pd.Series(["1,206", "864"])), notation_of(pd.Series(["1/2/2024", "1/30/2024"]))
    (Notation(comma='thousands', dates=None), Notation(comma=None, dates='month first'))
    """
    return Notation() if column.dtype.kind in "biufm" else _parse(distinct_texts(column)[1])[1]


def numbers_of(column: pd.Series, known: Notation | None = None) -> tuple[FloatArray, BoolArray]:
    """Read each cell of a column as a number or a date, as far as it is one.

    Parameters
    ----------
    column
        Values of any type. Dates and durations become days.
    known
        The notation, as far as it was learned before. The column's own cells settle the rest.

    Returns
    -------
    numbers
        The value of each cell, or NaN. An infinite number counts as missing.
    is_text
        Whether the cell is neither a number with one meaning nor a spelling of a missing value.
    """
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind in "biuf":
        numbers, is_text = column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool)
    else:
        codes, texts = distinct_texts(column)
        values = _parse(texts, known)[0]
        is_missing = np.array([text.casefold() in MISSING for text in texts], bool)
        is_other = np.isnan(values) & ~is_missing
        numbers, is_text = np.append(values, np.nan)[codes], np.append(is_other, False)[codes]
    return np.where(np.isinf(numbers), np.nan, numbers), is_text


def ambiguity_of(text: str) -> str | None:
    """Say which two meanings a text has when it stands alone, and how to settle it, if it has two.

    >>> ambiguity_of("1,206"), ambiguity_of("1,2")
    ('may have a decimal comma or a thousands separator (write it without a comma)', None)
    """

    def differ(*notations: Notation) -> bool:
        return bool(np.ptp([_parse([text], notation)[0] for notation in notations]) > 0)

    if "," in text and differ(Notation("decimals"), Notation("thousands")):
        return "may have a decimal comma or a thousands separator (write it without a comma)"
    if YEAR_LAST.match(text) and differ(*(Notation(dates=order) for order in ORDERS)):
        return "may have the day or the month first (write it as year-month-day)"
    return None


def unclear_cells(column: pd.Series) -> str | None:
    """Say why a column is neither plainly numbers nor plainly categories, if it is neither.

    The result continues a sentence that starts with the column's name.
    """
    if column.dtype.kind in "biufm":
        return None
    numbers, is_text = numbers_of(column)
    unread = distinct_texts(column[is_text])[1]
    for text in unread:
        if ambiguity := ambiguity_of(text):
            return f"has {text!r}, which {ambiguity}."
    strays = stray_texts(column) if unread else []
    if not unread and np.any(numbers * (numbers - 1) > 0):  # TRUE means 1 only beside 0 and 1.
        strays = [text for text in distinct_texts(column)[1] if text.casefold() in BOOLEANS]
    if strays:
        return (
            f"holds numbers, but also {listing(strays, 3)}. Write a number there, or leave the "
            "cell empty. If the values are categories, write each as text, such as 'grade 2'."
        )
    found = [match for text in unread if (match := NUMBER_AND_MORE.match(text))]
    if len({match[1] for match in found}) > MOST_GRADES:
        return (
            "holds numbers with a unit or other text, such as "
            f"{listing([match.string for match in found], 3)}. Write the numbers alone, in one "
            "unit, and dates as year-month-day. If the values are categories, start each with a "
            "word, such as 'grade 2'."
        )
    if not unread and (pointed := _unclear_point(column)):
        return (
            f"has {pointed!r}, whose point may mark decimals or thousands. Write it without a "
            "thousands separator, or give the column as numbers and not as text."
        )
    return None


def _unclear_point(column: pd.Series) -> str | None:
    """A text such as "1.206", beside "864" or "2,5", if no point is clearly a decimal one."""
    texts = [cell.strip() for cell in column.tolist() if isinstance(cell, str)]
    pointed = [text for text in texts if re.search(r"\.\d+$", text)]
    if pointed and all(map(THREE_DECIMALS.fullmatch, pointed)):
        return (
            pointed[0] if any("," in text or HUNDREDS.fullmatch(text) for text in texts) else None
        )
    return None


def stray_texts(column: pd.Series) -> list[str]:
    """The texts in a column that otherwise holds numbers, such as "unknown" or "<5".

    A column holds numbers if most of its cells are numbers, or most of its distinct values.

    >>> stray_texts(pd.Series(["61", "48", "ca. 70", "n/a"])), stray_texts(pd.Series(["I", "2"]))
    (['ca. 70'], [])
    """
    numbers, is_text = numbers_of(column)
    numbers, texts = numbers[~np.isnan(numbers)], distinct_texts(column[is_text])[1]
    return texts if len(numbers) > is_text.sum() or len(np.unique(numbers)) > len(texts) else []


def missing_among(texts: Collection[str]) -> frozenset[str]:
    """The spellings of a gap in a column with these texts.

    A dash means "no" where it stands beside "+", or beside one other text such as "yes".
    """
    others = {text.casefold() for text in texts} - MISSING_TEXT
    is_result = len(others) == 1 or not others.isdisjoint({"+", "++", "+++"})
    return MISSING_TEXT - DASHES if is_result else MISSING_TEXT


def distinct_texts(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's position among the column's distinct texts (-1 for NaN), and those texts."""
    cells = np.array([str(cell).strip() for cell in column.tolist()], object)
    cells[column.isna().to_numpy()] = None
    codes, texts = pd.factorize(cells)
    return codes, texts.tolist()


def _parse(texts: list[str], known: Notation | None = None) -> tuple[FloatArray, Notation]:
    """The texts as numbers or, if more of them are dates, as days. Any other text is NaN."""
    comma, order = known or Notation()
    if not any(map(DIGIT.search, texts)):  # This spares most categories the slower parsers.
        return np.array([WORDS.get(text.casefold(), np.nan) for text in texts]), Notation()
    numbers, comma = _numbers(texts, comma)
    n_dates = sum(
        any(form.match(text) for form in (YEAR_FIRST, DOTTED, YEAR_LAST)) for text in texts
    )
    if order or n_dates > np.count_nonzero(~np.isnan(numbers)):
        days, order = _days(texts, order)
        return days, Notation(dates=order)
    return numbers, Notation(comma)


def _numbers(texts: list[str], comma: str | None) -> tuple[FloatArray, str | None]:
    """Read the texts as a file's cells are read, and say what a comma was taken to mark."""
    cells = Spans.of(pa.array([text.encode(errors="replace") for text in texts], pa.large_string()))

    def parse(decimal: str) -> FloatArray:
        values, kinds = parse_numbers(cells, decimal)
        return np.where(kinds == NUMBER, values, np.nan)

    by_point = parse(".")
    has_comma = np.array(["," in text for text in texts], bool)
    by_comma = np.where(has_comma, parse(",") if has_comma.any() else 0, np.nan)
    is_open = ~np.isnan(by_point + by_comma)
    if comma is None:
        has_point = np.array(["." in text for text in texts], bool)
        with_point = (has_point & ~np.isnan(by_point)).any()
        with_comma = (~np.isnan(by_comma) & ~is_open).any()
        if with_point != with_comma:
            comma = "decimals" if with_comma else "thousands"
        # Decimals that are trimmed down to "864" would seldom all be three, as in "1,206".
        elif not with_comma and is_open.any() and any(map(HUNDREDS.fullmatch, texts)):
            comma = "thousands"
    numbers = np.fmax(by_point, by_comma)
    numbers = np.fmax(numbers, [WORDS.get(text.casefold(), np.nan) for text in texts])
    chosen = by_comma if comma == "decimals" else by_point
    numbers[is_open] = chosen[is_open] if comma else np.nan
    return numbers, comma


def _days(texts: list[str], order: str | None) -> tuple[FloatArray, str]:
    """Read the texts as days since 1970, and say which order of day and month was taken."""
    if order in ORDERS:
        return _days_in(texts, order), order
    by_day, by_month = (_days_in(texts, order) for order in ORDERS)
    needs_day = (np.isnan(by_month) & ~np.isnan(by_day)).any()
    needs_month = (np.isnan(by_day) & ~np.isnan(by_month)).any()
    if needs_day != needs_month:
        return (by_day, "day first") if needs_day else (by_month, "month first")
    return np.where(np.abs(by_day - by_month) > 0, np.nan, np.fmax(by_day, by_month)), "any"


def _days_in(texts: list[str], order: str) -> FloatArray:
    forms = {YEAR_FIRST: r"\1-\2-\3", DOTTED: ORDERS["day first"], YEAR_LAST: ORDERS[order]}
    dates = [
        next((form.sub(iso, text) for form, iso in forms.items() if form.match(text)), None)
        for text in texts
    ]
    times = pd.to_datetime(dates, errors="coerce", format="ISO8601", utc=True)
    return np.asarray((times - EPOCH) / pd.Timedelta(days=1))
