"""What is known of the samples beside their measurements, as numbers or as categories."""

import numpy as np
import pandas as pd

NO_VALUE = {"", "na", "n/a", "nan", "<na>", "null", "?", "missing"}


def typed(column: pd.Series) -> pd.Series:
    """Floats if it holds numbers or dates, and else text. A gap is NaN."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    text = column.astype(object).map(lambda one: str(one).strip(), na_action="ignore")
    text = text.mask(text.map(lambda one: str(one).casefold()).isin(NO_VALUE)).astype(object)
    numbers = pd.to_numeric(text.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True), errors="coerce")
    if numbers.count() == text.count():
        return numbers.astype(float).replace([np.inf, -np.inf], np.nan)
    if text.dropna().str.match(r"\d{4}-\d\d-\d\d").all():  # other orders of a date are ambiguous
        dates = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
        if dates.count() == text.count():
            return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return text
