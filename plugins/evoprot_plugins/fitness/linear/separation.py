"""The compiled score of a panel, which is how far apart the classes lie, and of all its swaps.

A swap replaces one marker with a column from a pool. All swaps are scored at once from the inverse
of the panel's covariance. Loops over the pool are innermost and in single precision, so that they
vectorise. Plain loops also compile far sooner than NumPy's methods, and `np.square` sooner than a
power, which matters to a first run.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from evoprot import kernel
from evoprot.utils import FloatArray, IntArray

# Errors fall as this power of the squared distance, since real classes have heavy tails. The
# kernels rely on its value: they square twice, or take two square roots.
TAIL = 4
FAST = {"reassoc", "contract"}  # These fast-math flags allow vectorising, and keep infinities.


class Geometry(NamedTuple):
    """The features' covariance and class means, in units of their spread within a class.

    Attributes
    ----------
    components, shares, own_variances
        The factor model, as in `Factors`.
    stretches
        For new samples, these multiply the part of each feature that the factors leave.
    ridges
        These are added to the features' variances.
    means
        Features x classes of posterior means.
    """

    components: FloatArray
    shares: FloatArray
    own_variances: FloatArray
    stretches: FloatArray
    ridges: FloatArray
    means: FloatArray


def separations(columns: IntArray, geometry: Geometry) -> FloatArray:
    """Return the score of each row of `columns`, which ends at its first -1.

    For two classes it is the Mahalanobis distance between their means. For more, it is a soft
    minimum over the pairs: the one distance that has their mean bound on the error. That is
    Bhattacharyya's, exp(-d^2 / 8), with a heavier tail, so that distant pairs still count.
    """
    bounds = _bounds(np.require(columns, np.int32, ["C", "W"]), geometry)
    return np.asarray(np.sqrt(8 * TAIL * np.maximum(bounds ** (-1 / TAIL) - 1, 0)))


@kernel(fastmath=FAST, forceinline=True, no_cpython_wrapper=True)
def covariance(geometry: Geometry, first: int, second: int) -> float:
    """Return the covariance of two features, without the ridge."""
    components, shares, own_variances, stretches, _, _ = geometry
    i, j, total, common = np.uintp(first), np.uintp(second), np.float32(0), np.float32(0)
    for axis in range(len(shares)):
        product = components[i, axis] * components[j, axis]
        total += product
        common += product * shares[axis]
    # The fifth power of the remaining correlation removes chance correlations, but keeps a copy's.
    # Unlike a threshold, it leaves the matrix positive definite.
    own = float(total - common)
    squared = np.square(own) / (own_variances[i] * own_variances[j] + 1e-12)
    return float(common + own * stretches[i] * stretches[j] * np.square(min(squared, 1.0)))


@kernel(fastmath=FAST, inline="always")
def _error_bound(squared: Any) -> Any:
    """Return the bound for a squared distance, in the same precision."""
    return np.square(np.square(np.float32(8 * TAIL) / (np.float32(8 * TAIL) + squared)))


@kernel(fastmath=FAST)
def _bounds(columns: IntArray, geometry: Geometry) -> FloatArray:
    """Return each panel's error bound, by a Cholesky factor that grows marker by marker."""
    (count, width), means = columns.shape, geometry.means
    n_classes = means.shape[1]
    bounds, inverse_diagonal = np.empty(count), np.empty(width)
    factor, whitened = np.empty((width, width)), np.empty((n_classes, width))
    for row in range(count):
        # The markers with which the previous panel also began need no new work.
        size = 0
        while row > 0 and size < width and 0 <= columns[row, size] == columns[row - 1, size]:
            size += 1
        while size < width and columns[row, size] >= 0:
            new = np.uintp(columns[row, size])
            for j in range(size + 1):
                factor[size, j] = covariance(geometry, columns[row, size], columns[row, j])
            variance = factor[size, size]
            for j in range(size):
                rest = factor[size, j]
                for m in range(j):
                    rest -= factor[size, m] * factor[j, m]
                factor[size, j] = rest * inverse_diagonal[j]
                variance -= np.square(factor[size, j])
            inverse_diagonal[size] = 1 / np.sqrt(max(variance, 0.0) + geometry.ridges[new])
            for label in range(n_classes):
                rest = means[new, label]
                for m in range(size):
                    rest -= factor[size, m] * whitened[label, m]
                whitened[label, size] = rest * inverse_diagonal[size]
            size += 1

        total = 0.0
        for label in range(n_classes):
            for other in range(label):
                squared = 0.0
                for m in range(size):
                    squared += np.square(whitened[label, m] - whitened[other, m])
                total += _error_bound(squared)
        bounds[row] = total / (n_classes * (n_classes - 1) / 2)
    return bounds


class Pool(NamedTuple):
    """The columns that may be swapped into a panel, with a cache of their covariances.

    Attributes
    ----------
    columns, variances, means
        The columns, their variances, and classes x columns of their means.
    rows, used
        The first `used[0]` rows hold the columns' covariances with markers that were met before.
    row_of
        For each feature, its row in `rows`, or -1.
    """

    columns: IntArray
    variances: FloatArray
    means: FloatArray
    rows: FloatArray
    used: IntArray
    row_of: IntArray

    @classmethod
    def of(cls, geometry: Geometry, columns: IntArray, n_rows: int) -> Self:
        row_of = np.full(len(geometry.means), -1, np.int32)
        means = np.array(geometry.means.take(columns, axis=0).T, np.float32, order="C")
        rows = np.empty((n_rows + 1, len(columns)), np.float32)
        used = np.zeros(1, np.int32)
        return cls(columns.astype(np.int32), rows[0], means, rows[1:], used, row_of)


def neighbour_scores(panel: IntArray, slots: range, geometry: Geometry, pool: Pool) -> FloatArray:
    """Return slots x the pool's columns: the score with that column in that slot.

    The slot after the panel's last stands for adding a column. The score of a column that the
    panel holds means nothing.
    """
    scores = np.empty((len(slots), len(pool.columns)), np.float32)
    _try_slots(np.asarray(panel, np.int32), slots.start, slots.stop, geometry, pool, scores)
    return scores


@kernel(fastmath=FAST)
def _try_slots(
    panel: IntArray,
    first: int,
    stop: int,
    geometry: Geometry,
    pool: Pool,
    scores: FloatArray,
) -> None:
    """Fill `scores` with a row for each slot from `first` to `stop`.

    Each column is regressed on the panel, which leaves residual `variances` and `gaps` between the
    class means. Removing a marker gives some of both back, and the new gap adds to the distance.
    """
    size, count, single = len(panel), len(pool.columns), np.float32
    _fill_rows(panel, geometry, pool)
    slopes = np.empty((size + 2, count), np.float32)
    inverse, variances, gaps = _inverse(panel, geometry), slopes[-1], slopes[-2]
    for c in range(count):
        variances[c] = pool.variances[c]
    for i in range(size):
        slope, row = slopes[i], pool.rows[pool.row_of[panel[i]]]
        for c in range(count):
            slope[c] = 0
        for j in range(size):
            weight, other = single(inverse[i, j]), pool.rows[pool.row_of[panel[j]]]
            for c in range(count):
                slope[c] += weight * other[c]
        for c in range(count):
            variances[c] -= slope[c] * row[c]

    for i in range(first, stop):
        for c in range(count):
            scores[i - first, c] = 0
    means = geometry.means
    n_pairs = means.shape[1] * (means.shape[1] - 1) // 2
    for label in range(means.shape[1]):
        for other_label in range(label):
            squared, weights = 0.0, np.empty(size + 1)
            for c in range(count):
                gaps[c] = pool.means[label, c] - pool.means[other_label, c]
            weights[size] = 0
            for i in range(size):
                weights[i] = 0
                for j in range(size):
                    weights[i] += inverse[i, j] * (
                        means[panel[j], label] - means[panel[j], other_label]
                    )
                squared += weights[i] * (means[panel[i], label] - means[panel[i], other_label])
                weight, row = single(weights[i]), pool.rows[pool.row_of[panel[i]]]
                for c in range(count):
                    gaps[c] -= weight * row[c]
            for i in range(first, stop):
                unique, slope = (1 / inverse[i, i], slopes[i]) if i < size else (0.0, gaps)
                base = single(max(squared - np.square(weights[i]) * unique, 0.0))
                shift, spread, out = single(weights[i] * unique), single(unique), scores[i - first]
                for c in range(count):
                    variance = max(variances[c] + spread * slope[c] * slope[c], single(1e-6))
                    gap = gaps[c] + shift * slope[c]
                    distance = base + gap * gap / variance
                    if n_pairs == 1:
                        out[c] = np.sqrt(distance)
                    else:
                        out[c] += _error_bound(distance)
    for i in range(len(scores) if n_pairs > 1 else 0):
        out = scores[i]
        for c in range(count):  # Two square roots undo the power TAIL, and they vectorise.
            root = np.sqrt(np.sqrt(single(n_pairs) / out[c]))
            out[c] = np.sqrt(single(8 * TAIL) * max(root - single(1), single(0)))


@kernel(fastmath=FAST, no_cpython_wrapper=True)
def _inverse(panel: IntArray, geometry: Geometry) -> FloatArray:
    """Invert the panel's covariance by Gauss-Jordan elimination, which needs no pivoting here."""
    size = len(panel)
    matrix = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = covariance(geometry, panel[i], panel[j])
        matrix[i, i] += geometry.ridges[panel[i]]
    for pivot in range(size):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1
        for j in range(size):
            matrix[pivot, j] *= scale
        for i in range(size):
            if i != pivot:
                weight, matrix[i, pivot] = matrix[i, pivot], 0
                for j in range(size):
                    matrix[i, j] -= weight * matrix[pivot, j]
    return matrix


@kernel(fastmath=FAST, no_cpython_wrapper=True)
def _fill_rows(panel: IntArray, geometry: Geometry, pool: Pool) -> None:
    """Cache the pool's covariances with the panel's markers. A full cache is emptied first."""
    if pool.used[0] + len(panel) > len(pool.rows):
        for feature in range(len(pool.row_of)):
            pool.row_of[feature] = -1
        pool.used[0] = 0
    start, count, new = pool.used[0], 0, np.empty(len(panel), np.int32)
    for marker in panel:
        if pool.row_of[marker] < 0:
            pool.row_of[marker], new[count] = start + count, marker
            count += 1
    pool.used[0] += count
    # The pool is the outer loop, so that its values are read from memory only once.
    for place in range(len(pool.columns) if count or not start else 0):
        column = pool.columns[place]
        if not start:
            pool.variances[place] = covariance(geometry, column, column) + geometry.ridges[column]
        for i in range(count):
            pool.rows[start + i, place] = covariance(geometry, new[i], column)
