"""Robust scores: a scale on which skew, outliers and units matter little, but a wide gap counts."""

import numpy as np
from scipy.special import chdtri

from evoprot import kernel
from evoprot.utils import (
    FEWEST_COLUMNS,
    GAP,
    BoolArray,
    FloatArray,
    IntArray,
    score_table,
    slices,
    sorted_keys,
)

ROW_MULTIPLE = 32  # Rows of a multiple of this length leave the kernels no scalar remainder.
CLIPPED = 0.03  # This share of the values is clipped at each end, to limit the pull of outliers.
# This share of a feature's total variance is added to its variance within the classes, so that a
# feature that is constant within them has a finite effect size.
VARIANCE_FLOOR = 0.01
# Below this p-value, missing values that depend on the class mean "too low to detect". It is strict
# because every feature is tested.
MISSINGNESS_ALPHA = 0.001


def robust_scores(X: FloatArray, y: IntArray) -> FloatArray:
    """Return features x samples: the mean of each rank's normal score and of the clipped value.

    Ranks remove skew, and the value keeps a wide gap between classes. In tuning, ranks alone gave
    12% more error than this mean, and clipped values alone 4% more. The logarithm in place of the
    value was no better overall, and worse on metabolites.

    A missing value scores 0, as a typical one does. But where a feature is missing far more often
    in one class, absence is the signal, and ranks below every measured value.
    """
    n_samples, n_features = X.shape
    clipped = min(CLIPPED, np.bincount(y).min() / 3 / n_samples)  # A rare class is no outlier.
    scores, table = padded_zeros(n_features, n_samples), score_table(n_samples)
    for block in slices(n_features, n_samples, FEWEST_COLUMNS):
        missing = np.isnan(X[:, block].T)
        keys = sorted_keys(X[:, block], missing.any() and _missingness_depends_on_class(missing, y))
        _score_rows(*keys, table, clipped, padded(scores)[block])
    return scores


def normalise_residuals(residuals: FloatArray, total_squares: FloatArray) -> FloatArray:
    """Scale each row to about unit length, in place, and return its standard deviation.

    That includes `VARIANCE_FLOOR`, so it is never zero. `total_squares` are the rows' sums of
    squares before any mean was subtracted.
    """
    squares = np.vecdot(residuals, residuals) + VARIANCE_FLOOR * total_squares
    spreads = np.sqrt(squares.astype(float) / residuals.shape[1] + 1e-12)
    residuals *= (residuals.shape[1] ** -0.5 / spreads[:, None]).astype(residuals.dtype)
    return np.asarray(spreads)


def weighted_squares(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `rows**2 @ weights`, without a full copy of the rows."""
    weights = weights.astype(rows.dtype)
    return np.concatenate(
        [rows[block] ** 2 @ weights for block in slices(*rows.shape)], dtype=float
    )


def padded_zeros(n_rows: int, n_columns: int) -> FloatArray:
    """Return a matrix of zeros that `padded` can widen without a copy."""
    return np.zeros((n_rows, n_columns + -n_columns % ROW_MULTIPLE), np.float32)[:, :n_columns]


def padded(rows: FloatArray) -> FloatArray:
    """Return the rows with zeros appended, up to a multiple of `ROW_MULTIPLE`."""
    shape = len(rows), rows.shape[1] + -rows.shape[1] % ROW_MULTIPLE
    if rows.base is not None and rows.base.shape == shape and rows.strides == rows.base.strides:
        return np.asarray(rows.base)
    return np.pad(rows, [(0, 0), (0, shape[1] - rows.shape[1])])


def _missingness_depends_on_class(missing: BoolArray, y: IntArray) -> BoolArray:
    """Test whether each row's missing values depend on the class (Pearson's chi-squared)."""
    rate = missing.mean(1, keepdims=True)
    spread = sum(
        size * (missing[:, y == label].mean(1, keepdims=True) - rate) ** 2
        for label, size in enumerate(np.bincount(y))
    )
    return np.asarray(spread > chdtri(y.max(), MISSINGNESS_ALPHA) * rate * (1 - rate))


@kernel(fastmath={"reassoc", "contract"})
def _score_rows(
    keys: IntArray, last_bits: int, table: FloatArray, clipped: float, out: FloatArray
) -> None:
    """Write the scores of each row of `sorted_keys` to `out`. Values of `GAP` are skipped."""
    count, untied_count = keys.shape[1], 0
    ordered, normal, untied = np.empty(count), np.empty(count), np.empty(count)
    bits = ordered.view(np.int64)
    for row in range(len(keys)):
        measured = absent = ties = 0
        for rank in range(count):
            bits[rank] = keys[row, rank] & ~last_bits
        for rank in range(count):
            measured += ordered[rank] < GAP
            absent += ordered[rank] == -GAP
        if measured == 0:
            continue
        # Rows with the same number of measured values reuse the normal scores of the ranks.
        step = len(table) / (measured + 1)
        for rank in range(measured if untied_count != measured else 0):
            untied[rank], untied_count = table[np.uintp((rank + 1) * step + 0.5)], measured
        for rank in range(measured):
            normal[rank] = untied[rank]
        for rank in range(measured - 1):
            ties += ordered[rank] == ordered[rank + 1]
        first = 0  # Each run of ties gets the score of its mean rank.
        while ties:
            while ordered[np.uintp(first)] < ordered[np.uintp(first + 1)]:
                first += 1
            last = first + 1
            while last + 1 < measured and ordered[np.uintp(last + 1)] == ordered[first]:
                last += 1
            score = table[np.uintp(((first + last) / 2 + 1) * step + 0.5)]
            for tied in range(first, last + 1):
                normal[tied] = score
            first, ties = last + 1, ties - (last - first)

        # Clip the values, scale them to the normal scores' variance, and average the two.
        cut = max(1, round(clipped * measured))
        low, high = (
            ordered[min(max(cut, absent), measured - 1)],
            ordered[max(measured - 1 - cut, 0)],
        )
        if low < high:
            total = squares = normal_squares = 0.0
            scale = 1 / (high - low)
            for rank in range(measured):
                ordered[rank] = share = (min(max(ordered[rank], low), high) - low) * scale
                total += share
                squares += share**2
                normal_squares += normal[rank] ** 2
            mean = total / measured
            stretch = np.sqrt(normal_squares / (squares - total * mean))
            for rank in range(measured):
                normal[rank] = (normal[rank] + stretch * (ordered[rank] - mean)) / 2
        for rank in range(measured):
            out[row, np.uintp(keys[row, rank] & last_bits)] = normal[rank]
