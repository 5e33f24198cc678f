"""The columns that hold an outcome, in the ways that people write numbers and events."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import BoolArray, FloatArray
from ..utils.errors import InputError, require_length
from .annotations import parse_column

# These words say whether the event happened, whatever their column is called.
HAD = {"dead", "deceased", "died", "death", "event", "relapse", "relapsed", "recurred"}
HAD |= {"recurrence", "progressed", "progression", "recurred/progressed"}
HAD_NOT = {"alive", "living", "censored", "no event", "diseasefree", "disease free"}
HAD_NOT |= {f"no {word}" for word in HAD}
# These only answer their column's title, which may ask the opposite, as "censored" does.
YES, NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false"}
OPPOSITE = re.compile(r"cens|cnsr|alive|living|survived|survivor|free$", re.IGNORECASE)
# An outcome with up to 10 distinct numbers may be a grade. Up to 20 may be the codes of classes, if
# they are consecutive. More are taken for measurements.
MAX_GRADES, MAX_CLASS_CODES = 10, 20


def events_in(column: pd.Series, n_samples: int) -> BoolArray:
    """Return whether each sample had the event, from any of the usual ways to write that."""
    values = complete_column(column, "The event", n_samples)
    codes, found = pd.factorize(values)
    # cBioPortal writes "1:DECEASED".
    words = [re.sub(r"^\d:|\.0$", "", str(value)).casefold() for value in found]
    is_plain = not OPPOSITE.search(str(column.name))
    if not (set(words) <= HAD | HAD_NOT or (is_plain and set(words) <= YES | NO)):
        ways = " or ".join(
            f"'{column.name}={value}'" for value in sorted(map(str, set(column)))[:4]
        )
        raise InputError(
            f"{column.name!r} leaves open who had the event. When reading, say which value means "
            f"that it happened with event= (--event) {ways}. Or give True for an event and False "
            "for a censored time."
        )
    return np.asarray(np.isin(words, list(HAD | YES))[codes])


def complete_column(column: pd.Series, what: str, n_samples: int) -> pd.Series:
    """Parse a column of the user's `y`, and refuse it if a value is missing."""
    require_length(column, what, n_samples)
    if (gaps := (values := parse_column(column)).isna()).any():
        raise InputError(
            f"{what} is missing (NaN) or infinite in {gaps.sum():,} of {n_samples:,} samples, "
            f"first in {_place(column, gaps.argmax())}. Leave out the samples whose outcome is "
            "unknown."
        )
    return values


def numbers_in(column: pd.Series, what: str, n_samples: int) -> FloatArray:
    """Return a column of the user's `y` as floats, or name the first cell that is no number."""
    values = complete_column(column, what, n_samples)
    # `parse_column` would count a date's days from 1970.
    is_text = column.astype(str).str.match(r"\d{4}-\d\d-") if column.dtype.kind in "OM" else False
    if values.dtype.kind != "f" or np.any(is_text):
        row = pd.to_numeric(column.astype(str), errors="coerce").isna().argmax()
        cell = f"{column.iloc[row]!r} in {_place(column, row)}"
        raise InputError(f"{what} must hold numbers, but has {cell}.")
    return np.array(values, float)


def _place(column: pd.Series, row: int) -> str:
    return f"the sample {name!r}" if isinstance(name := column.index[row], str) else f"row {row}"


def are_many_numbers(y: NDArray[Any]) -> bool:
    """Tell whether these are measurements, and not grades or the codes of classes.

    >>> are_many_numbers(np.arange(60) % 4), are_many_numbers(np.arange(60) % 30)
    (False, True)
    """
    if pd.api.types.infer_dtype(y) not in ("integer", "floating", "mixed-integer-float"):
        return False
    values, counts = np.unique(y[pd.notna(y)].astype(float), return_counts=True)
    if len(values) > MAX_GRADES:
        are_codes = (np.diff(values) == 1).all() and counts.min() > 2
        return len(values) > MAX_CLASS_CODES or not are_codes
    return len(values) > max(
        len(y) // 2, 2 if (values != values.round()).any() else MAX_GRADES // 2
    )
