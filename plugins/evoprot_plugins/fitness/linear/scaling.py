"""A scale on which skew, outliers and units matter little, but a wide gap still counts."""

import numpy as np
from scipy.special import chdtri, ndtri

from evoprot import BoolArray, FloatArray, IntArray, kernel

BLOCK = 2**16  # values ranked at a time, which keeps them in the cache and bounds the memory
STEPS_PER_RANK = 8  # of the table of scores, in which columns with gaps fall between the ranks
CLIPPED = 0.03  # of the values at each end
LEAST_VARIANCE = 0.01  # share of a feature's variance that is always added to that within classes
CHANCE = 0.001  # of gaps so uneven between the classes, below which they mean "too low to detect"


def robust_scores(X: FloatArray, y: IntArray) -> FloatArray:
    """Features x samples: the mean of each rank's normal score and of the clipped value itself.

    A missing value scores 0, as a typical one does. But where a feature is missing far more often
    in one class, absence is the signal, and ranks below every measured value.
    """
    n_samples, n_features = X.shape
    steps = STEPS_PER_RANK * (n_samples + 1)
    table = ndtri(np.arange(steps) / steps).astype(np.float32)
    clipped = min(CLIPPED, np.bincount(y).min() / 3 / n_samples)  # a rare class is no outlier
    scores = np.zeros((n_features, n_samples), np.float32)
    width = max(1, BLOCK // n_samples)
    for start in range(0, n_features, width):
        values = np.array(X[:, start : start + width].T, float, order="C")
        if (missing := np.isnan(values)).any():
            values = np.where(
                missing, np.where(_gaps_depend_on_class(missing, y), -np.inf, np.inf), values
            )
        _score_rows(values, values.argsort(), table, clipped, scores[start : start + width])
    return scores


def standardise_within(scores: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Turn each row, in place, into residuals of about unit length.

    Returns the class means about their centre, in units of the spread within classes, and that.
    """
    means, spreads = class_moments(scores, y)
    width = max(1, BLOCK // len(y))
    for start in range(0, len(scores), width):
        rows = slice(start, start + width)
        scores[rows] -= means[rows].astype(np.float32)[:, y]
        scores[rows] /= (spreads[rows, None] * len(y) ** 0.5).astype(np.float32)
    return (means - means @ np.bincount(y)[:, None] / len(y)) / spreads[:, None], spreads


def class_moments(scores: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each row, its mean in each class and its spread within them, which is never zero."""
    counts = np.bincount(y)
    means = (scores @ np.eye(len(counts), dtype=scores.dtype)[y]) / counts
    squares = np.einsum("ij,ij->i", scores, scores) / len(y)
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
    values: FloatArray, order: IntArray, table: FloatArray, clipped: float, out: FloatArray
) -> None:
    """Score each row's values, but for those that are plus infinity."""
    ordered = np.empty(values.shape[1])
    normal = np.empty(values.shape[1])
    for row in range(len(values)):
        place, seen, absent = order[row], 0, 0
        for rank in range(len(place)):
            ordered[rank] = value = values[row, np.uintp(place[rank])]
            seen += value < np.inf
            absent += value == -np.inf
        if seen == 0:
            continue
        first, step = 0, len(table) / (seen + 1)
        for last in range(seen):
            if last + 1 == seen or ordered[last + 1] > ordered[last]:
                score = table[np.uintp(((first + last) / 2 + 1) * step + 0.5)]
                for tied in range(first, last + 1):
                    normal[tied] = score
                first = last + 1

        cut = max(1, round(clipped * seen))
        low, high = ordered[min(max(cut, absent), seen - 1)], ordered[max(seen - 1 - cut, 0)]
        if low < high:
            total = squares = normal_squares = 0.0
            for rank in range(seen):
                ordered[rank] = share = (min(max(ordered[rank], low), high) - low) / (high - low)
                total += share
                squares += share**2
                normal_squares += normal[rank] ** 2
            mean = total / seen
            stretch = np.sqrt(normal_squares / (squares - total * mean))
            for rank in range(seen):
                normal[rank] = (normal[rank] + stretch * (ordered[rank] - mean)) / 2
        for rank in range(seen):
            out[row, np.uintp(place[rank])] = normal[rank]
