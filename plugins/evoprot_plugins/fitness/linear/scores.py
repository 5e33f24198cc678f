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

from .separation import FAST

ROW_MULTIPLE = 32  # Rows of a multiple of this length leave the kernels no scalar remainder.
CLIPPED = 0.03  # This share of the values is clipped at each end, to limit the pull of outliers.
# This share of a feature's total variance is added to its variance within the classes, so that a
# feature that is constant within them has a finite effect size.
VARIANCE_FLOOR = 0.01
# Below this p-value, missing values that depend on the class mean "too low to detect". It is strict
# because every feature is tested.
MISSINGNESS_ALPHA = 0.001
# To replace the mean of rank and value, another scale must raise the chi-squared statistic of the
# classes by this much. With no margin, the error on real cohorts was 2% higher.
SCALE_MARGIN = 1.0
SKEWED = 1 / 3  # To save time, logarithms are tried only if the mean lies this low in the range.


def robust_scores(X: FloatArray, y: IntArray, adapts: bool = False) -> FloatArray:
    """Return features x samples: the mean of each rank's normal score and of the clipped value.

    Ranks remove skew, and the value keeps a wide gap between classes. In tuning, ranks alone gave
    12% more error than this mean, and clipped values alone 4% more. The logarithm in place of the
    value was no better overall, and worse on metabolites. If the scale `adapts`, a feature gets
    its ranks alone, its values alone or their logarithms, where these part the classes better.

    A missing value scores 0, as a typical one does. But where a feature is missing far more often
    in one class, absence is the signal, and ranks below every measured value.
    """
    n_samples, n_features = X.shape
    clipped = min(CLIPPED, np.bincount(y).min() / 3 / n_samples)  # A rare class is no outlier.
    scores, table = padded_zeros(n_features, n_samples), score_table(n_samples)
    labels, sums = np.array(y, np.intp), np.empty((y.max() + 1, 6))
    for block in slices(n_features, n_samples, FEWEST_COLUMNS):
        missing = np.isnan(X[:, block].T)
        keys = sorted_keys(X[:, block], missing.any() and _missingness_depends_on_class(missing, y))
        _score_rows(*keys, table, clipped, labels, adapts, sums, padded(scores)[block])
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


@kernel(fastmath=FAST)
def _score_rows(
    keys: IntArray,
    last_bits: int,
    table: FloatArray,
    clipped: float,
    y: IntArray,
    adapts: bool,
    sums: FloatArray,
    out: FloatArray,
) -> None:
    """Write the scores of each row of `sorted_keys` to `out`. Values of `GAP` are skipped."""
    count, untied_count = keys.shape[1], 0
    ordered, normal, untied = np.empty(count), np.empty(count), np.empty(count)
    bits, labels, spare = ordered.view(np.int64), np.empty(count, np.intp), np.empty(count)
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

        # Clip the values, scale them to the normal scores' variance, and blend the two.
        cut = max(1, round(clipped * measured))
        low, high = (
            ordered[min(max(cut, absent), measured - 1)],
            ordered[max(measured - 1 - cut, 0)],
        )
        if low < high:
            squares = 0.0
            for rank in range(measured):
                ordered[rank] = (min(max(ordered[rank], low), high) - low) / (high - low)
                squares += normal[rank] ** 2
            values, blend = ordered[:measured], 0.5
            if adapts:
                for rank in range(measured):
                    labels[rank] = y[np.uintp(keys[row, rank] & last_bits)]
                blend = _adapt(normal, values, labels, squares, cut, spare[:measured], sums)
            else:
                _standardise(values, squares)
            for rank in range(measured):
                normal[rank] = (1 - blend) * normal[rank] + blend * values[rank]
        for rank in range(measured):
            out[row, np.uintp(keys[row, rank] & last_bits)] = normal[rank]


@kernel(fastmath=FAST, no_cpython_wrapper=True)
def _standardise(values: FloatArray, squares: float) -> None:
    """Centre the values, and give them this sum of `squares`."""
    total = own_squares = 0.0
    for rank in range(len(values)):
        total += values[rank]
        own_squares += values[rank] ** 2
    mean = total / len(values)
    stretch = np.sqrt(squares / (own_squares - total * mean))
    for rank in range(len(values)):
        values[rank] = stretch * (values[rank] - mean)


@kernel(fastmath=FAST, no_cpython_wrapper=True)
def _adapt(
    normal: FloatArray,
    values: FloatArray,
    labels: IntArray,
    squares: float,
    cut: int,
    logs: FloatArray,
    sums: FloatArray,
) -> float:
    """Standardise ascending `values` from 0 to 1, or their logarithms, and return their share."""
    count, floored, total = len(values), 0, 0.0
    for rank in range(count):
        floored += values[rank] == 0
        total += values[rank]
    is_skewed = total < SKEWED * count
    if is_skewed:
        # The logarithm is of the height above the floor, so it needs no true zero. A small height
        # is added first, so that the floor is no outlier.
        step = np.float32(max(values[min(floored + cut, (floored + count - 1) // 2)], 1e-30))
        for rank in range(count):
            logs[rank] = np.log(np.float32(1) + np.float32(values[rank]) / step)
        _standardise(logs, squares)
    _standardise(values, squares)
    blend, left = _best_blend(normal, values, labels, sums, 0.0)
    if is_skewed:
        log_blend, log_left = _best_blend(normal, logs, labels, sums, SCALE_MARGIN)
        if log_left < left:
            blend = log_blend
            for rank in range(count):
                values[rank] = logs[rank]
    return blend


@kernel(fastmath=FAST, no_cpython_wrapper=True)
def _best_blend(
    normal: FloatArray, values: FloatArray, labels: IntArray, sums: FloatArray, even_margin: float
) -> tuple[float, float]:
    """Return the values' share that leaves the least variance within the classes, and how much.

    That is a share of the whole variance, with all classes counting alike, and it is raised by the
    margin that the blend has to clear. `sums` is room for six numbers of each class.
    """
    for row in range(len(sums)):
        for column in range(6):
            sums[row, column] = 0
    for rank in range(len(values)):
        label, base, change = np.uintp(labels[rank]), normal[rank], values[rank] - normal[rank]
        sums[label, 0] += 1
        sums[label, 1] += base
        sums[label, 2] += change
        sums[label, 3] += base * base
        sums[label, 4] += base * change
        sums[label, 5] += change * change
    best, least = 0.5, np.inf
    for blend, margin in ((0.5, even_margin), (0.0, SCALE_MARGIN), (1.0, SCALE_MARGIN)):
        means = squared_means = squares = 0.0
        for row in range(len(sums)):
            size = max(sums[row, 0], 1.0)
            mean = (sums[row, 1] + blend * sums[row, 2]) / size
            means += mean
            squared_means += mean**2
            squares += (sums[row, 3] + 2 * blend * sums[row, 4] + blend**2 * sums[row, 5]) / size
        left = (squares - squared_means) / (squares - means**2 / len(sums)) + VARIANCE_FLOOR
        left *= 1 + margin / len(values)
        if left < least:
            best, least = blend, left
    return best, least
