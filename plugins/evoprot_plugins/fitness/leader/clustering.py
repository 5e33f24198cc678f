"""Leader clustering of many panels, 16 at a time: one in each lane.

Every table below has a row of lanes for each marker, cluster or sample. A lane's arithmetic never
depends on its neighbours, so a panel gets the same result in any company.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np

from evoprot import FloatArray, IntArray, Panels, kernel

from . import lanes
from .lanes import (
    WIDTH,
    any_equal,
    if_equal,
    if_less,
    load,
    load_difference,
    splat,
    store,
    transpose,
)

SMALLEST_SPAN = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Samples:
    """Intensities column after column, with the samples in the order of clustering."""

    values: FloatArray
    y: IntArray
    n_classes: int

    @classmethod
    def of(cls, X: FloatArray, y: IntArray, order: IntArray) -> Self:
        values = np.zeros(X.size + WIDTH)  # the last load may reach past the last column
        by_column = values[: X.size].reshape(X.shape[::-1])
        step = max(1, 2**16 // len(X))
        for start in range(0, X.shape[1], step):
            by_column[start : start + step] = X[order, start : start + step].T
        # A sample's scale does not matter to the method. A power of two keeps float32 in range.
        peaks = np.maximum(by_column.max(axis=0), -by_column.min(axis=0))
        by_column *= np.ldexp(1.0, -np.frexp(peaks)[1].clip(-1000))
        return cls(values, np.array(y[order], np.intp), int(y.max()) + 1)

    def cluster(self, panels: Panels, radius: float) -> tuple[IntArray, IntArray, FloatArray]:
        """For each panel, the samples in their cluster's majority and the number of clusters.

        The third array has each sample's cluster under the last of the largest panels.
        """
        n, widest = len(self.y), panels.columns.shape[1]
        tables = _aligned_tables(
            WIDTH, WIDTH * widest, widest, n * widest, n * self.n_classes, n, n
        )
        counts = np.empty((2, len(panels)), np.intp)
        by_size = panels.sizes.astype(np.min_scalar_type(widest)).argsort(kind="stable")
        _cluster(
            self.values,
            self.y,
            self.n_classes,
            panels.columns,
            panels.sizes,
            by_size,
            radius,
            tables,
            counts,
        )
        return counts[0], counts[1], tables[-1][:, -1]


def _aligned_tables(*rows: int) -> tuple[FloatArray, ...]:
    """Tables of lanes in which no row straddles two cache lines."""
    memory = np.empty((sum(rows) + 1) * WIDTH, np.float32)
    table = memory[-memory.ctypes.data % 64 // 4 :][: sum(rows) * WIDTH].reshape(-1, WIDTH)
    return tuple(table[end - size : end] for size, end in zip(rows, accumulate(rows), strict=True))


@kernel(uses=[lanes])
def _cluster(
    values: FloatArray,
    y: IntArray,
    n_classes: int,
    columns: IntArray,
    sizes: IntArray,
    by_size: IntArray,
    radius: float,
    tables: tuple[FloatArray, ...],
    counts: IntArray,
) -> None:
    # The steps are closures, which numba inlines without counting references to the arrays.
    square, block, point, centroids, votes, members, assigned = tables
    starts, joined = np.empty((columns.shape[1], WIDTH), np.intp), np.empty(len(y) + 1, np.intp)
    zero, one, far = splat(0), splat(1), splat(np.inf)

    def fetch_block(sample: int, size: int) -> None:
        """The next 16 samples less their first marker, so that float32 loses nothing to it."""
        for j in range(size):
            for lane in range(WIDTH):
                at, base = starts[j, lane] + sample, starts[0, lane] + sample
                store(square, lane, load_difference(values, at, base))
            transpose(square, block, j, size)

    def scale_point(at: int, size: int, own_size: Any) -> None:
        """One sample from 0 to 1. A lane with a shorter panel gets zeros beyond it."""
        low = high = place = zero
        for j in range(1, size):
            x = load(block, at + j)
            low, high = if_less(x, low, x, low), if_less(high, x, x, high)
        scale = one / (high - low + splat(SMALLEST_SPAN))
        for j in range(size):
            store(point, j, if_less(place, own_size, (load(block, at + j) - low) * scale, zero))
            place = place + one

    def nearest_centroid(size: int, most: int, clusters: Any) -> tuple[Any, Any]:
        least, nearest, number = far, zero, zero
        for k in range(most):
            squared = if_less(number, clusters, zero, far)
            for j in range(size):
                gap = load(centroids, k * size + j) - load(point, j)
                squared = squared + gap * gap
            nearest = if_less(squared, least, number, nearest)
            least = if_less(squared, least, squared, least)
            number = number + one
        return nearest, least

    def clear_cluster(k: int, size: int) -> None:
        for j in range(size):
            store(centroids, k * size + j, zero)
        for label in range(n_classes):
            store(votes, k * n_classes + label, zero)
        store(members, k, zero)

    def join(chosen: Any, label: int, size: int, most: int) -> None:
        # Listing the chosen clusters first avoids a branch that no processor could predict.
        count, number, grown = 0, zero, one
        for k in range(most):
            joined[np.uintp(count)] = k
            count += any_equal(chosen, number)
            grown = if_equal(chosen, number, load(members, k) + one, grown)
            number = number + one
        share = one / grown
        for place in range(count):
            k = joined[place]
            number, tally = splat(k), k * n_classes + label
            store(votes, tally, load(votes, tally) + if_equal(chosen, number, one, zero))
            store(members, k, if_equal(chosen, number, grown, load(members, k)))
            weight = if_equal(chosen, number, share, zero)
            for j in range(size):
                old = load(centroids, k * size + j)
                store(centroids, k * size + j, old + (load(point, j) - old) * weight)

    def majorities(most: int) -> Any:
        total = zero
        for k in range(most):
            top = zero
            for label in range(n_classes):
                tally = load(votes, k * n_classes + label)
                top = if_less(top, tally, tally, top)
            total = total + top
        return total

    for first in range(0, len(by_size), WIDTH):
        rows = by_size[first : first + WIDTH]
        size: Any = np.intp(sizes[rows[-1]])
        for lane in range(WIDTH):
            row = rows[min(lane, len(rows) - 1)]
            square[0, lane] = sizes[row]
            for j in range(size):
                starts[j, lane] = len(y) * columns[row, j if j < sizes[row] else 0]
        own_size = load(square, 0)
        reach = own_size * splat(min(radius, 2.0) ** 2)
        clusters, most = zero, 0  # in each lane, and in the lane with the most

        for sample in range(len(y)):
            if sample % WIDTH == 0:
                fetch_block(sample, size)
            scale_point(sample % WIDTH * size, size, own_size)
            nearest, squared = nearest_centroid(size, most, clusters)
            chosen = if_less(reach, squared, clusters, nearest)
            clusters = if_less(reach, squared, clusters + one, clusters)
            if any_equal(chosen, splat(most)):
                clear_cluster(most, size)
                most += 1
            join(chosen, y[sample], size, most)
            store(assigned, sample, chosen)

        store(square, 0, majorities(most))
        store(square, 1, clusters)
        for lane in range(len(rows)):
            counts[0, rows[lane]], counts[1, rows[lane]] = square[0, lane], square[1, lane]
