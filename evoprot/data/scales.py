"""The scale on which errors and effects add: the logarithm, for a positive quantity."""

import numpy as np

from ..utils.arrays import BoolArray, FloatArray


def are_positive(values: FloatArray) -> BoolArray:
    """Whether each column of `values` is a positive quantity: never negative, and mostly not 0."""
    if not (are := ~(values < 0).any(axis=0)).any():
        return np.asarray(are)
    return np.asarray(are & (2 * (values > 0).sum(axis=0) > (values >= 0).sum(axis=0)))


def log_if_positive(values: FloatArray, is_positive: BoolArray) -> FloatArray:
    """`values` with the logarithm of each column that `is_positive`, where a zero becomes NaN."""
    if not is_positive.any():
        return values
    with np.errstate(all="ignore"):
        return np.where(is_positive, np.log(np.where(values > 0, values, np.nan)), values)


def exp_if_positive(moved: FloatArray, original: FloatArray, is_positive: BoolArray) -> FloatArray:
    """Undo `log_if_positive` on values that were `moved` from the `original`. Zeros stay zeros."""
    with np.errstate(over="ignore"):
        return np.where(is_positive, np.where(original <= 0, original, np.exp(moved)), moved)
