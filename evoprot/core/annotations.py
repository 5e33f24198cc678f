"""What is known of the samples beside their measurements, as numbers or as categories."""

import numpy as np
import pandas as pd

NO_VALUE = {"", "na", "n/a", "nan", "<na>", "null", "?", "missing"}
NUMBERS = {r"^(-?\d+),(\d+)$": r"\1.\2", r"(?i)^true$": "1", r"(?i)^false$": "0"}
# How a date may start, and the ways to read that as year, month and day.
DATES = {
    r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)": [r"\1-\2-\3"],
    r"^(\d\d?)\.(\d\d?)\.(\d{4})": [r"\3-\2-\1"],
    r"^(\d\d?)[-/](\d\d?)[-/](\d{4})": [r"\3-\2-\1", r"\3-\1-\2"],
}


def typed(column: pd.Series) -> pd.Series:
    """Floats if it holds numbers or dates, and else text. A gap is NaN."""
    if column.dtype.kind in "biuf":
        return column.astype(float).replace([np.inf, -np.inf], np.nan)
    text = column.astype(object).map(lambda one: str(one).strip(), na_action="ignore")
    text = text.mask(text.map(lambda one: str(one).casefold()).isin(NO_VALUE)).astype(object)
    numbers = pd.to_numeric(text.replace(NUMBERS, regex=True), errors="coerce")
    if numbers.count() == text.count():
        return numbers.astype(float).replace([np.inf, -np.inf], np.nan)
    dates = _dates(text)
    return text if dates is None else (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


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
