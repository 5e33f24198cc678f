"""What a number and a survival time share: a model gives one value, which orders the samples."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.annotations import typed
from ..utils.arrays import FloatArray
from ..utils.errors import InputError, require_length
from .base import Outcome

FEW, MOST_NUMBERED = 10, 20  # distinct numbers: up to the first they may be grades, then codes


@dataclass(frozen=True, eq=False)
class Quantity(Outcome):
    def with_options(self, **options: Any) -> Self:
        for name in ("positive", "prevalence", "horizon"):
            if options.get(name) is not None:
                raise InputError(f"{name}= (--{name}) means nothing for {self.noun}.")
        return self

    @property
    def n_scores(self) -> int:
        return 1

    def decide(self, scores: FloatArray) -> FloatArray:
        return scores[:, 0]

    def as_given(self, predictions: FloatArray | None = None) -> NDArray[Any]:
        return self.y if predictions is None else predictions

    def predictions_of(self, fitted: Any, X: Any) -> FloatArray:
        return np.asarray(fitted.predict(X), float).ravel()

    def combine(self, scores: FloatArray | None, sums: FloatArray) -> FloatArray:
        return sums if scores is None else scores + sums

    def tally(self, calls: pd.Series) -> str:
        known = calls.dropna()
        parts = [f"from {known.min():.4g} to {known.max():.4g}"] if len(known) else []
        return ", ".join([*parts, super().tally(calls)] if calls.isna().any() else parts)

    def shown(self, value: float, rough: bool = False) -> str:
        return f"{round(value, 2):zg}" if rough else f"{value:z.2f}"


def present(column: pd.Series, what: str, n_samples: int) -> pd.Series:
    """A part of the user's `y`, as numbers if it holds them, and without gaps."""
    require_length(column, what, n_samples)
    if (gaps := (values := typed(column)).isna()).any():
        raise InputError(
            f"{what} is missing (NaN) or infinite in {gaps.sum():,} of {n_samples:,} samples, "
            f"first in row {gaps.argmax()}. Leave out the samples whose outcome is unknown."
        )
    return values


def numbers_in(column: pd.Series, what: str, n_samples: int) -> FloatArray:
    values = present(column, what, n_samples)
    # `typed` would count a date's days from 1970.
    is_text = column.astype(str).str.match(r"\d{4}-\d\d-") if column.dtype.kind in "OM" else False
    if values.dtype.kind != "f" or np.any(is_text):
        row = pd.to_numeric(column.astype(str), errors="coerce").isna().argmax()
        raise InputError(f"{what} must hold numbers, but has {column.iloc[row]!r} in row {row}.")
    return np.array(values, float)


def are_many_numbers(y: NDArray[Any]) -> bool:
    """Whether these are rather measurements than grades, or the numbers of classes.

    >>> are_many_numbers(np.arange(60) % 4), are_many_numbers(np.arange(60) % 30)
    (False, True)
    """
    if pd.api.types.infer_dtype(y) not in ("integer", "floating", "mixed-integer-float"):
        return False
    values, counts = np.unique(y[pd.notna(y)].astype(float), return_counts=True)
    if len(values) > FEW:
        are_codes = (np.diff(values) == 1).all() and counts.min() > 2
        return len(values) > MOST_NUMBERED or not are_codes
    return len(values) > max(len(y) // 2, 2 if (values != values.round()).any() else FEW // 2)
