"""A scale on which skew, outliers and units matter little, but a wide gap still counts."""

import numpy as np
from scipy.special import chdtri

from evoprot import (
    FEWEST_COLUMNS,
    GAP,
    BoolArray,
    FloatArray,
    IntArray,
    kernel,
    score_table,
    slices,
    sorted_keys,
)

LANES = 32  # rows of a multiple of this length leave the kernels no scalar remainder
CLIPPED = 0.03  # of the values at each end
LEAST_VARIANCE = 0.01  # share of a feature's variance that is always added to that within classes
CHANCE = 0.001  # of gaps so uneven between the classes, below which they mean "too low to detect"


def with_lanes(n_rows: int, n_columns: int) -> FloatArray:
    """Zeros, which `padded` can give longer rows without a copy."""
    return np.zeros((n_rows, n_columns + -n_columns % LANES), np.float32)[:, :n_columns]


def padded(rows: FloatArray) -> FloatArray:
    """With zeros after each row, up to a multiple of `LANES`."""
    shape = len(rows), rows.shape[1] + -rows.shape[1] % LANES
    if rows.base is not None and rows.base.shape == shape and rows.strides == rows.base.strides:
        return np.asarray(rows.base)
    return np.pad(rows, [(0, 0), (0, shape[1] - rows.shape[1])])


def robust_scores(X: FloatArray, y: IntArray) -> FloatArray:
    """Features x samples: the mean of each rank's normal score and of the clipped value itself.

    A missing value scores 0, as a typical one does. But where a feature is missing far more often
    in one class, absence is the signal, and ranks below every measured value.
    """
    n_samples, n_features = X.shape
    clipped = min(CLIPPED, np.bincount(y).min() / 3 / n_samples)  # a rare class is no outlier
    scores, table = with_lanes(n_features, n_samples), score_table(n_samples)
    for block in slices(n_features, n_samples, FEWEST_COLUMNS):
        missing = np.isnan(X[:, block].T)
        keys = sorted_keys(X[:, block], missing.any() and _gaps_depend_on_class(missing, y))
        _score_rows(*keys, table, clipped, padded(scores)[block])
    return scores


def standardise(residuals: FloatArray, total_squares: FloatArray) -> FloatArray:
    """Bring each row to about unit length, in place, and return its spread, which is never zero.

    `total_squares` are the rows' sums of squares before anything was taken out of them.
    """
    squares = np.vecdot(residuals, residuals) + LEAST_VARIANCE * total_squares
    spreads = np.sqrt(squares.astype(float) / residuals.shape[1] + 1e-12)
    residuals *= (residuals.shape[1] ** -0.5 / spreads[:, None]).astype(residuals.dtype)
    return np.asarray(spreads)


def weighted_squares(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """The squares of the rows times a vector or matrix of weights."""
    weights = weights.astype(rows.dtype)
    return np.concatenate([rows[one] ** 2 @ weights for one in slices(*rows.shape)], dtype=float)


def class_moments(scores: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each row, its mean in each class and its spread within them, which is never zero."""
    counts = np.bincount(y)
    means = (scores @ np.eye(len(counts), dtype=scores.dtype)[y]) / counts
    squares = np.vecdot(scores, scores) / len(y)
    within = np.maximum(squares - means**2 @ counts / len(y), 0)
    return means, np.sqrt(within + LEAST_VARIANCE * squares + 1e-12)


def _gaps_depend_on_class(missing: BoolArray, y: IntArray) -> BoolArray:
    """For each row, whether its gaps depend on the class, by Pearson's chi-squared test."""
    rate = missing.mean(1, keepdims=True)
    spread = sum(
        size * (missing[:, y == label].mean(1, keepdims=True) - rate) ** 2
        for label, size in enumerate(np.bincount(y))
    )
    return np.asarray(spread > chdtri(y.max(), CHANCE) * rate * (1 - rate))


@kernel(fastmath={"reassoc", "contract"})
def _score_rows(
    keys: IntArray, last_bits: int, table: FloatArray, clipped: float, out: FloatArray
) -> None:
    """Score each row's sorted values, but for those that are `GAP`."""
    count, untied_of = keys.shape[1], 0
    ordered, normal, untied = np.empty(count), np.empty(count), np.empty(count)
    bits = ordered.view(np.int64)
    for row in range(len(keys)):
        seen = absent = ties = 0
        for rank in range(count):
            bits[rank] = keys[row, rank] & ~last_bits
        for rank in range(count):
            seen += ordered[rank] < GAP
            absent += ordered[rank] == -GAP
        if seen == 0:
            continue
        step = len(table) / (seen + 1)
        for rank in range(seen if untied_of != seen else 0):
            untied[rank], untied_of = table[np.uintp((rank + 1) * step + 0.5)], seen
        for rank in range(seen):
            normal[rank] = untied[rank]
        for rank in range(seen - 1):
            ties += ordered[rank] == ordered[rank + 1]
        first = 0
        while ties:
            while ordered[np.uintp(first)] < ordered[np.uintp(first + 1)]:
                first += 1
            last = first + 1
            while last + 1 < seen and ordered[np.uintp(last + 1)] == ordered[first]:
                last += 1
            score = table[np.uintp(((first + last) / 2 + 1) * step + 0.5)]
            for tied in range(first, last + 1):
                normal[tied] = score
            first, ties = last + 1, ties - (last - first)

        cut = max(1, round(clipped * seen))
        low, high = ordered[min(max(cut, absent), seen - 1)], ordered[max(seen - 1 - cut, 0)]
        if low < high:
            total = squares = normal_squares = 0.0
            scale = 1 / (high - low)
            for rank in range(seen):
                ordered[rank] = share = (min(max(ordered[rank], low), high) - low) * scale
                total += share
                squares += share**2
                normal_squares += normal[rank] ** 2
            mean = total / seen
            stretch = np.sqrt(normal_squares / (squares - total * mean))
            for rank in range(seen):
                normal[rank] = (normal[rank] + stretch * (ordered[rank] - mean)) / 2
        for rank in range(seen):
            out[row, np.uintp(keys[row, rank] & last_bits)] = normal[rank]
