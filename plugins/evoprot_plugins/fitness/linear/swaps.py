"""Scoring every swap of a panel's markers at once, from the inverse of its covariance.

Loops over the pool's columns are innermost, and in single precision, so that they vectorise.
Plain loops also compile far sooner than NumPy's methods, which a first run waits for.
"""

from typing import NamedTuple, Self

import numpy as np

from evoprot import FloatArray, IntArray, kernel

from . import separation
from .separation import FAST, TAIL, Geometry, covariance

SURE_GAIN = 1e-6  # of the bound: less may be rounding


class Pool(NamedTuple):
    """`columns` to swap into panels, with their `variances`, and their `means` in each class.

    The first `used[0]` of `rows` keep their covariances with markers that were met before.
    `places` and `row_of` lead from a feature to its place in the pool and to its row, or are -1.
    """

    columns: IntArray
    variances: FloatArray
    means: FloatArray
    rows: FloatArray
    used: IntArray
    places: IntArray
    row_of: IntArray

    @classmethod
    def of(cls, geometry: Geometry, columns: IntArray, n_rows: int) -> Self:
        places, row_of = np.full((2, len(geometry.means)), -1, np.int32)
        places[columns] = np.arange(len(columns))
        means = np.array(geometry.means[columns].T, np.float32, order="C")
        rows = np.empty((n_rows + 1, len(columns)), np.float32)
        used = np.zeros(1, np.int32)
        return cls(columns.astype(np.int32), rows[0], means, rows[1:], used, places, row_of)


def climbed(
    panels: IntArray, size: int, fixed: int, geometry: Geometry, pool: Pool
) -> tuple[IntArray, int]:
    """Each row, filled to `size` by the best additions, and then improved by the best swaps.

    The first `fixed` markers stay. Also says how many panels were scored.
    """
    ends = np.full((len(panels), size), -1, np.int32)
    ends[:, : panels.shape[1]] = panels
    slopes, bounds = _room(size, pool)
    # Positive floats are ordered as their bits are, whose minimum vectorises.
    return ends, _climb(ends, fixed, geometry, pool, slopes, bounds, bounds.view(np.int32))


def swap_bounds(panel: IntArray, geometry: Geometry, pool: Pool) -> FloatArray:
    """Markers x columns: the bound on the error with that column in that marker's place."""
    slopes, bounds = _room(len(panel), pool)
    _try_slots(panel.astype(np.int32), 0, len(panel), geometry, pool, slopes, bounds)
    return bounds


def _room(size: int, pool: Pool) -> tuple[FloatArray, FloatArray]:
    count = len(pool.columns)
    return np.empty((size + 2, count), np.float32), np.empty((size, count), np.float32)


@kernel(uses=[separation])
def _climb(
    panels: IntArray,
    fixed: int,
    geometry: Geometry,
    pool: Pool,
    slopes: FloatArray,
    bounds: FloatArray,
    bits: IntArray,
) -> int:
    (size, count), scored = bounds.shape, 0
    for row in range(len(panels)):
        panel = panels[row]
        held, slot, place, left, before = 0, 0, 0, -1, np.inf
        while held < size and panel[held] >= 0:
            held += 1
        while fixed < size:
            first, stop = (held, held + 1) if held < size else (fixed, size)
            own = _try_slots(panel[:held], first, stop, geometry, pool, slopes, bounds)
            if left >= 0 and not own < before:  # single precision misjudged the last swap
                panel[slot] = left
                break
            scored += (stop - first) * count
            lowest = np.int32(2**31 - 1)
            for i in range(first, stop):
                low = lowest
                for c in range(count):
                    low = min(low, bits[i, c])
                if low < lowest:
                    lowest, slot = low, i
            for place in range(count):
                if bits[slot, place] == lowest:
                    break
            if not bounds[slot, place] < (np.inf if held < size else own * (1 - SURE_GAIN)):
                break
            before, left, held = own, panel[slot], max(held, slot + 1)
            panel[slot] = pool.columns[place]
    return scored


@kernel(fastmath=FAST, uses=[separation])
def _try_slots(
    panel: IntArray,
    first: int,
    stop: int,
    geometry: Geometry,
    pool: Pool,
    slopes: FloatArray,
    bounds: FloatArray,
) -> float:
    """Fill these rows of `bounds`, and return the panel's own. The slot after its last is empty.

    A column is regressed on the panel, which leaves `variances` and `gaps` between the class means.
    Taking a marker out gives some of both back, and the new gap adds to the distance.
    """
    size, count, single = len(panel), len(pool.columns), np.float32
    _fill_rows(panel, geometry, pool)
    inverse, variances, gaps = _inverse(panel, geometry), slopes[-1], slopes[-2]
    for c in range(count):
        variances[c] = pool.variances[c]
    for i in range(size):
        slope, row = slopes[i], pool.rows[pool.row_of[panel[i]]]
        for c in range(count):
            slope[c] = 0
        for j in range(size):
            times, other = single(inverse[i, j]), pool.rows[pool.row_of[panel[j]]]
            for c in range(count):
                slope[c] += times * other[c]
        for c in range(count):
            variances[c] -= slope[c] * row[c]

    for i in range(first, stop):
        for c in range(count):
            bounds[i, c] = 0
    own, means = 0.0, geometry.means
    for one in range(means.shape[1]):
        for two in range(one):
            squared, weights = 0.0, np.empty(size + 1)
            for c in range(count):
                gaps[c] = pool.means[one, c] - pool.means[two, c]
            weights[size] = 0
            for i in range(size):
                weights[i] = 0
                for j in range(size):
                    weights[i] += inverse[i, j] * (means[panel[j], one] - means[panel[j], two])
                squared += weights[i] * (means[panel[i], one] - means[panel[i], two])
                times, row = single(weights[i]), pool.rows[pool.row_of[panel[i]]]
                for c in range(count):
                    gaps[c] -= times * row[c]
            own += (1 + squared / (8 * TAIL)) ** -TAIL
            for i in range(first, stop):
                alone, slope = (1 / inverse[i, i], slopes[i]) if i < size else (0.0, gaps)
                base = single(8 * TAIL + squared - weights[i] ** 2 * alone)
                shift, spread, out = single(weights[i] * alone), single(alone), bounds[i]
                for c in range(count):
                    variance = max(variances[c] + spread * slope[c] * slope[c], single(1e-6))
                    gap = gaps[c] + shift * slope[c]
                    out[c] += (single(8 * TAIL) * variance / (base * variance + gap * gap)) ** TAIL
    for marker in panel:
        for i in range(first, stop if pool.places[marker] >= 0 else first):
            bounds[i, pool.places[marker]] = np.inf
    return own


@kernel(fastmath=FAST, uses=[separation], no_cpython_wrapper=True)
def _inverse(panel: IntArray, geometry: Geometry) -> FloatArray:
    """Of the panel's covariance, by Gauss and Jordan: it is positive definite, so in any order."""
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
                times, matrix[i, pivot] = matrix[i, pivot], 0
                for j in range(size):
                    matrix[i, j] -= times * matrix[pivot, j]
    return matrix


@kernel(fastmath=FAST, uses=[separation], no_cpython_wrapper=True)
def _fill_rows(panel: IntArray, geometry: Geometry, pool: Pool) -> None:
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
    for place in range(len(pool.columns) if count or not start else 0):  # one pass over memory
        column = pool.columns[place]
        if not start:
            pool.variances[place] = covariance(geometry, column, column) + geometry.ridges[column]
        for i in range(count):
            pool.rows[start + i, place] = covariance(geometry, new[i], column)
