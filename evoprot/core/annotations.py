"""What is known of the samples beside their measurements, as numbers or as categories."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

EPOCH = pd.Timestamp(0, tz="UTC")
NO_VALUE = {"", "na", "n/a", "nan", "<na>", "null", "?", "missing"}
NUMBERS = {r"^(-?\d+),(\d+)$": r"\1.\2", r"(?i)^true$": "1", r"(?i)^false$": "0"}
WORDS = {"true", "false", "inf", "infinity"}  # that are numbers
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
        cells = [
            None if gap else str(one)
            for one, gap in zip(column, column.isna().tolist(), strict=True)
        ]
        codes, texts = pd.factorize(np.array(cells, object))
        values = np.append(_read(texts), np.nan)[codes]
    return pd.Series(values, column.index, values.dtype, column.name)


def _read(texts: NDArray[Any]) -> NDArray[Any]:
    """Each distinct text is read once."""
    cells = [np.nan if one.strip().casefold() in NO_VALUE else one.strip() for one in texts]
    text = pd.Series(cells, dtype=object)
    if any(isinstance(one, str) and one.isalpha() and one.casefold() not in WORDS for one in cells):
        return np.asarray(text)
    numbers = pd.to_numeric(text.replace(NUMBERS, regex=True), errors="coerce")
    if numbers.count() == text.count():
        return np.asarray(typed(numbers.astype(float)))
    dates = _dates(text)
    return np.asarray(text if dates is None else (dates - EPOCH) / pd.Timedelta(days=1))


def _dates(text: pd.Series) -> pd.Series | None:
    """None unless all are dates, and only one order of day and month fits them all."""
    for form, replacements in DATES.items():
        if text.dropna().str.match(form).all():
            spelt = (text.str.replace(form, one, regex=True) for one in replacements)
            read = (
                pd.to_datetime(one, errors="coerce", format="ISO8601", utc=True) for one in spelt
            )
            fitting = [dates for dates in read if dates.count() == text.count()]
            return fitting[0] if len(fitting) == 1 else None
    return None
