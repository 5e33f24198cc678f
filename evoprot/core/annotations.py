"""What is known of the samples beside their measurements, as numbers or as categories."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

EPOCH = pd.Timestamp(0, tz="UTC")
NO_VALUE = {"", "na", "n/a", "nan", "<na>", "null", "?", "missing"}
WORDS = {"true": "1", "false": "0"}
COMMA = re.compile(r"^(-?\d+),(\d+)$")
# How a date may start, and the ways to read that as year, month and day.
DATES = {
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)": [r"\1-\2-\3"],
    r"^(\d\d?)\.(\d\d?)\.(\d{4})": [r"\3-\2-\1"],
    r"^(\d\d?)[-/](\d\d?)[-/](\d{4})": [r"\3-\2-\1", r"\3-\1-\2"],
}


def typed(column: pd.Series) -> pd.Series:
    """Floats if it holds numbers or dates, and else text. A gap is NaN."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
        values = np.where(np.isinf(values), np.nan, values)
    else:
        cells = np.array([str(one).strip() for one in column.tolist()], object)
        cells[column.isna().to_numpy()] = None
        codes, texts = pd.factorize(cells)
        values = np.append(_read(texts.tolist()), np.nan)[codes]
    return pd.Series(values, column.index, values.dtype, column.name)


def _read(texts: list[str]) -> NDArray[Any]:
    """Distinct texts, as numbers, days or themselves."""
    cells = np.array([np.nan if one.casefold() in NO_VALUE else one for one in texts], object)
    is_known = pd.notna(cells)
    spelt = [WORDS.get(one.casefold()) or COMMA.sub(r"\1.\2", one) for one in cells[is_known]]
    if not np.isnan(numbers := pd.to_numeric(np.array(spelt, object), "coerce")).any():
        cells[is_known] = np.where(np.isinf(numbers), np.nan, numbers)
        return cells.astype(float)
    for form, replacements in DATES.items():
        if all(re.match(form, one) for one in cells[is_known]):
            days = _days(pd.Series(cells), form, replacements)
            return cells if days is None else days
    return cells


def _days(text: pd.Series, form: str, replacements: list[str]) -> NDArray[Any] | None:
    """None unless all are dates, and only one order of day and month fits them all."""
    spelt = (text.str.replace(form, one, regex=True) for one in replacements)
    read = (pd.to_datetime(one, errors="coerce", format="ISO8601", utc=True) for one in spelt)
    fits = [one for one in read if one.count() == text.count()]
    return np.asarray((fits[0] - EPOCH) / pd.Timedelta(days=1)) if len(fits) == 1 else None
