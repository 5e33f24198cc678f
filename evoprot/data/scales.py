"""The scale on which errors and effects add: the logarithm, for a positive quantity."""

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, column_means, slices

# By this much log likelihood for each sample, a log-normal law must fit better than a normal one.
# A log-normal amount gains that if its standard deviation is 30% of its mean.
LEAST_GAIN = 0.07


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


def half_least(values: FloatArray) -> FloatArray:
    """For each column, half its least value above 0, or else 0 if it has a negative value."""
    least = np.fmin.reduce(values, axis=0, initial=np.inf)
    with_zeros = values[:, least == 0]
    least[least == 0] = np.where(with_zeros > 0, with_zeros, np.inf).min(axis=0, initial=np.inf)
    return np.where((least < 0) | np.isinf(least), 0, least / 2)


def floors_if_skewed(values: FloatArray) -> FloatArray:
    """Find the columns that are skewed as amounts are, and so are better taken as logarithms.

    This is Box and Cox's choice between a column and its logarithm, which no unit affects.

    Parameters
    ----------
    values
        Samples x columns, which may have missing values.

    Returns
    -------
    numpy.ndarray
        The `floors` for `doublings`: half of a skewed column's least value above 0, and 0 for any
        other column.
    """
    positive = np.flatnonzero(floors := half_least(values))
    for part in slices(len(positive), len(values), least=256):
        columns = positive[part]
        with np.errstate(all="ignore"):
            logs = np.log(sizes := np.maximum(values[:, columns] / floors[columns], 1))
            gains = np.log(_variances(sizes) / _variances(logs)) / 2 - column_means(logs)
        floors[columns] *= gains > LEAST_GAIN
    return floors


def _variances(values: FloatArray) -> FloatArray:
    return column_means(np.square(values - column_means(values)))


def doublings(values: FloatArray, floors: FloatArray) -> FloatArray:
    """Return a copy in which each column whose floor is above 0 is a logarithm to base 2.

    Parameters
    ----------
    values
        Samples x columns of floats.
    floors
        For each column, what its smaller values are raised to first.
    """
    is_logged = floors > 0
    # The other columns get a floor of 1 for now, since invalid logarithms are slow to take.
    logs = np.maximum(values, np.where(is_logged, floors, 1))
    np.log2(logs, out=logs)
    np.copyto(logs, values, where=~is_logged)
    return np.asarray(logs)
