"""The compiled score: how far apart the classes lie on a panel."""

from typing import NamedTuple

import numpy as np

from evoprot import FloatArray, IntArray, kernel

TAIL = 4  # errors fall as this power of the squared distance: real classes have heavy tails
FAST = {"reassoc", "contract"}


class Geometry(NamedTuple):
    """Features in rows, with unit variance between the subjects of a class.

    `components`, `shares` and `own_variances` are those of `Factors`. For a new sample, what is a
    feature's own is multiplied by `stretches`, and `ridges` is added to its variance. `means` has
    the posterior mean of each class.
    """

    components: FloatArray
    shares: FloatArray
    own_variances: FloatArray
    stretches: FloatArray
    ridges: FloatArray
    means: FloatArray


def separations(columns: IntArray, geometry: Geometry) -> FloatArray:
    """The score of each row of `columns`, which ends at its first -1.

    For two classes it is the Mahalanobis distance between their means. For more, it is a soft
    minimum over the pairs: the one distance that has their mean bound on the error. That is
    Bhattacharyya's, exp(-d^2 / 8), with a heavier tail, so that distant pairs still count.
    """
    bounds = _bounds(np.require(columns, np.int32, ["C", "W"]), geometry)
    return np.asarray(np.sqrt(8 * TAIL * np.maximum(bounds ** (-1 / TAIL) - 1, 0)))


@kernel(fastmath=FAST, inline="always")
def covariance(geometry: Geometry, one: int, other: int) -> float:
    """Of two features, without the ridge."""
    components, shares, own_variances, stretches, _, _ = geometry
    i, j, whole, common = np.uintp(one), np.uintp(other), np.float32(0), np.float32(0)
    for axis in range(len(shares)):
        product = components[i, axis] * components[j, axis]
        whole += product
        common += product * shares[axis]
    # The fifth power of the remaining correlation wipes out what chance gives, but not a copy's.
    # Unlike a threshold, it leaves the matrix positive definite.
    own = float(whole - common)
    squared = own**2 / (own_variances[i] * own_variances[j] + 1e-12)
    return float(common + own * stretches[i] * stretches[j] * min(squared, 1.0) ** 2)


@kernel(fastmath=FAST)
def _bounds(columns: IntArray, geometry: Geometry) -> FloatArray:
    """Whitens the class means by a Cholesky factor, which grows by a row for each marker."""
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
                variance -= factor[size, j] ** 2
            inverse_diagonal[size] = 1 / np.sqrt(max(variance, 0.0) + geometry.ridges[new])
            for label in range(n_classes):
                rest = means[new, label]
                for m in range(size):
                    rest -= factor[size, m] * whitened[label, m]
                whitened[label, size] = rest * inverse_diagonal[size]
            size += 1

        total = 0.0
        for one in range(n_classes):
            for other in range(one):
                squared = 0.0
                for m in range(size):
                    squared += (whitened[one, m] - whitened[other, m]) ** 2
                total += (1 + squared / (8 * TAIL)) ** -TAIL
        bounds[row] = total / (n_classes * (n_classes - 1) / 2)
    return bounds
