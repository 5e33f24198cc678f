"""A scale on which skew, outliers and units matter little, but a wide gap still counts."""

import numpy as np
from scipy.special import chdtri, ndtri

from evoprot import BoolArray, FloatArray, IntArray, kernel, slices

FEWEST_COLUMNS = 16  # ranked at a time: fewer would waste most of each cache line
LANES = 32  # rows of a multiple of this length leave the kernels no scalar remainder
STEPS_PER_RANK = 8  # of the table of scores, in which columns with gaps fall between the ranks
CLIPPED = 0.03  # of the values at each end
LEAST_VARIANCE = 0.01  # share of a feature's variance that is always added to that within classes
CHANCE = 0.001  # of gaps so uneven between the classes, below which they mean "too low to detect"
GAP = 2.0**1023  # stands for a missing value, above or below all others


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
    steps = STEPS_PER_RANK * (n_samples + 1)
    table = ndtri(np.arange(steps) / steps).astype(np.float32)
    clipped = min(CLIPPED, np.bincount(y).min() / 3 / n_samples)  # a rare class is no outlier
    scores, last_bits = with_lanes(n_features, n_samples), (1 << n_samples.bit_length()) - 1
    for block in slices(n_features, n_samples, FEWEST_COLUMNS):
        values = np.array(X[:, block].T, float, order="C")
        if (missing := np.isnan(values)).any():
            gaps = np.where(_gaps_depend_on_class(missing, y), -GAP, GAP)
            values = np.where(missing, gaps, values)
        # Each value carries its sample in its last bits, since `sort` is far faster than `argsort`.
        bits = values.view(np.int64)
        bits &= ~last_bits
        bits |= np.arange(n_samples)
        values.sort()
        _score_rows(bits, last_bits, table, clipped, padded(scores)[block])
    return scores


def standardise_within(scores: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Turn each row, in place, into residuals of about unit length.

    Returns the class means about their centre, in units of the spread within classes, and that.
    """
    means, spreads = class_moments(scores, y)
    members = np.eye(means.shape[1], dtype=np.float32)[:, y]
    for rows in slices(*scores.shape):
        scores[rows] -= means[rows].astype(np.float32) @ members
        scores[rows] *= (len(y) ** -0.5 / spreads[rows, None]).astype(np.float32)
    return (means - means @ np.bincount(y)[:, None] / len(y)) / spreads[:, None], spreads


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
