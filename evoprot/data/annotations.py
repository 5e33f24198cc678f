"""What is known of the samples beside their measurements, as numbers or as categories."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import BoolArray, FloatArray
from .numerals import MISSING, MISSING_TEXT

EPOCH = pd.Timestamp(0, tz="UTC")
BOOLEANS = {"true": "1", "false": "0"}
DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")
# How a date may start, and the ways to read that as year, month and day.
DATES = {
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)": [r"\1-\2-\3"],
    r"^(\d\d?)\.(\d\d?)\.(\d{4})": [r"\3-\2-\1"],
    r"^(\d\d?)[-/](\d\d?)[-/](\d{4})": [r"\3-\2-\1", r"\3-\1-\2"],
}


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


def numbers_of(column: pd.Series) -> tuple[FloatArray, BoolArray]:
    """Read each cell of a column as a number or a date, as far as it is one.

    Returns
    -------
    numbers
        The value of each cell, or NaN. An infinite number counts as missing.
    is_text
        Whether the cell is neither a number nor a spelling of a missing value.
    """
    if column.dtype.kind in "biuf":
        numbers, is_text = column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool)
    else:
        codes, texts = distinct_texts(column)
        values = _parse(texts)
        is_missing = np.array([text.casefold() in MISSING for text in texts], bool)
        is_other = np.isnan(values) & ~is_missing
        numbers, is_text = np.append(values, np.nan)[codes], np.append(is_other, False)[codes]
    return np.where(np.isinf(numbers), np.nan, numbers), is_text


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
    return MISSING_TEXT - {"-", "--"} if is_result else MISSING_TEXT


def distinct_texts(column: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's position among the column's distinct texts (-1 for NaN), and those texts."""
    cells = np.array([str(cell).strip() for cell in column.tolist()], object)
    cells[column.isna().to_numpy()] = None
    codes, texts = pd.factorize(cells)
    return codes, texts.tolist()


def _parse(texts: list[str]) -> FloatArray:
    """The texts as numbers or, if more of them are dates, as days. Any other text is NaN."""
    spelt = [BOOLEANS.get(text.casefold()) or DECIMAL_COMMA.sub(r"\1.\2", text) for text in texts]
    numbers = np.asarray(pd.to_numeric(np.array(spelt, object), "coerce"), float)
    for form, replacements in DATES.items():
        dates = [text if re.match(form, text) else None for text in texts]
        if len(dates) - dates.count(None) > np.count_nonzero(~np.isnan(numbers)):
            days = _days(pd.Series(dates), form, replacements)
            return numbers if days is None else days
    return numbers


def _days(dates: pd.Series, form: str, replacements: list[str]) -> NDArray[Any] | None:
    """The days since 1970, or None unless exactly one order of day and month fits every date."""
    spelt = (dates.str.replace(form, order, regex=True) for order in replacements)
    read = (pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True) for text in spelt)
    fits = [times for times in read if times.count() == dates.count()]
    return np.asarray((fits[0] - EPOCH) / pd.Timedelta(days=1)) if len(fits) == 1 else None
