"""Leader clustering of many panels, 16 at a time: one in each lane.

Every table below has a row of lanes for each marker, cluster or sample. A lane's arithmetic never
depends on its neighbours, so a panel gets the same result in any company.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from evoprot import FloatArray, IntArray, Panels, kernel, slices

from . import lanes
from .lanes import (
    WIDTH,
    any_equal,
    bits_of,
    if_equal,
    if_less,
    load,
    load_difference,
    lowest_bit,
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
        length = -(-len(X) // 8) * 8  # so that each column starts a cache line
        # The last load may reach past the last column.
        values = _aligned_zeros(X.shape[1] + 1, length, np.float64)
        by_column = values[:-1, : len(X)]
        for block in slices(X.shape[1], len(X)):
            by_column[block] = X[order, block].T
        # A sample's scale does not matter to the method. A power of two keeps float32 in range.
        peaks = np.maximum(by_column.max(axis=0), -by_column.min(axis=0))
        by_column *= np.ldexp(1.0, -np.frexp(peaks)[1].clip(-1000))
        return cls(values, np.array(y[order], np.intp), int(y.max()) + 1)

    def cluster(self, panels: Panels, radius: float) -> tuple[IntArray, IntArray, FloatArray]:
        """For each panel, the samples in their cluster's majority and the number of clusters.

        The third array has each sample's cluster, if there is but one panel.
        """
        n, widest = len(self.y), panels.columns.shape[1]
        rows = [WIDTH, WIDTH * widest, 2 * widest, (n + 1) * widest, n + 1, n + 1]
        rows += [n * self.n_classes, n, n]
        memory = _aligned_zeros(sum(rows), WIDTH, np.float32)
        tables = tuple(memory[start:end] for start, end in pairwise([0, *accumulate(rows)]))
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


def _aligned_zeros(rows: int, length: int, dtype: Any) -> FloatArray:
    """They start a cache line, so that no row of lanes straddles two."""
    memory = np.zeros(rows * length + WIDTH, dtype)
    return memory[-memory.ctypes.data % 64 // memory.itemsize :][: rows * length].reshape(
        rows, length
    )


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
    # `vacant` is infinite where a lane does not use a slot for a cluster, and otherwise zero.
    square, block, points, centroids, vacant, squares, votes, members, assigned = tables
    starts, length = np.empty((columns.shape[1], WIDTH), np.intp), values.shape[1]
    zero, one, far, tiny = splat(0), splat(1), splat(np.inf), splat(SMALLEST_SPAN)

    def fetch_block(sample: int, size: int) -> None:
        """The next 16 samples less their first marker, so that float32 loses nothing to it."""
        for at in range(WIDTH):
            store(block, at * size, zero)
        for j in range(1, size):
            for lane in range(WIDTH):
                at, base = starts[j, lane] + sample, starts[0, lane] + sample
                store(square, lane, load_difference(values, at, base))
            transpose(square, block, j, size)

    def scale_points(at: int, size: int, own_size: Any) -> None:
        """Two samples from 0 to 1. A lane with a shorter panel gets zeros beyond it."""
        low = high = low_2 = high_2 = place = zero
        for j in range(1, size):
            x, x_2 = load(block, at + j), load(block, at + size + j)
            low, high = if_less(x, low, x, low), if_less(high, x, x, high)
            low_2, high_2 = if_less(x_2, low_2, x_2, low_2), if_less(high_2, x_2, x_2, high_2)
        scale, scale_2 = one / (high - low + tiny), one / (high_2 - low_2 + tiny)
        for j in range(size):
            x, x_2 = load(block, at + j) - low, load(block, at + size + j) - low_2
            store(points, 2 * j, if_less(place, own_size, x * scale, zero))
            store(points, 2 * j + 1, if_less(place, own_size, x_2 * scale_2, zero))
            place = place + one

    def closer(squared: Any, number: Any, nearest: Any, least: Any) -> tuple[Any, Any]:
        return if_less(squared, least, number, nearest), if_less(squared, least, squared, least)

    def nearest_to_first(size: int, most: int) -> tuple[Any, Any]:
        """It measures from the second point too, so that each centroid is loaded half as often."""
        nearest, least, number = zero, far, zero
        for k in range(0, most, 2):
            a = b = load(vacant, k)
            c = d = load(vacant, k + 1)
            for j in range(size):
                centre, other = load(centroids, k * size + j), load(centroids, k * size + size + j)
                x, x_2 = load(points, 2 * j), load(points, 2 * j + 1)
                a, b = a + (centre - x) * (centre - x), b + (centre - x_2) * (centre - x_2)
                c, d = c + (other - x) * (other - x), d + (other - x_2) * (other - x_2)
            nearest, least = closer(a, number, nearest, least)
            nearest, least = closer(c, number + one, nearest, least)
            number = number + splat(2)
            store(squares, k, b)
            store(squares, k + 1, d)
        return nearest, least

    def nearest_to_second(most: int) -> tuple[Any, Any]:
        least, nearest, number = far, zero, zero
        for k in range(most):
            nearest, least = closer(load(squares, k), number, nearest, least)
            number = number + one
        return nearest, least

    def clear_cluster(k: int, size: int) -> None:
        for j in range(size):
            store(centroids, k * size + j, zero)
        for label in range(n_classes):
            store(votes, k * n_classes + label, zero)
        store(members, k, zero)
        store(vacant, k, far)
        store(vacant, k + 1, far)

    def join(is_second: int, chosen: Any, label: int, size: int, most: int) -> None:
        """Move each chosen centroid. After the first point, measure it anew from the second."""
        first, bits = 0, bits_of(chosen)
        while bits or first + 64 < most:
            if not bits:
                first += 64
                bits = bits_of(chosen - splat(first))
                continue
            k, bits = first + lowest_bit(bits), bits & (bits - 1)
            comes, tally = if_equal(chosen, splat(k), one, zero), k * n_classes + label
            store(votes, tally, load(votes, tally) + comes)
            store(members, k, load(members, k) + comes)
            weight = comes / if_less(zero, comes, load(members, k), one)
            squared = if_less(zero, comes, zero, load(vacant, k))
            store(vacant, k, squared)
            if is_second:
                for j in range(size):
                    old = load(centroids, k * size + j)
                    store(centroids, k * size + j, old + (load(points, 2 * j + 1) - old) * weight)
                continue
            for j in range(size):
                old = load(centroids, k * size + j)
                new = old + (load(points, 2 * j) - old) * weight
                store(centroids, k * size + j, new)
                gap = new - load(points, 2 * j + 1)
                squared = squared + gap * gap
            store(squares, k, squared)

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
            square[0, lane] = own = sizes[row]
            for j in range(size):
                starts[j, lane] = length * columns[row, j if j < own else 0]
        own_size = load(square, 0)
        reach = own_size * splat(min(radius, 2.0) ** 2)
        clusters, free, most = zero, zero, 0  # each lane's count and next slot; the slots in use

        for sample in range(len(y)):
            if sample % WIDTH == 0:
                fetch_block(sample, size)
            if sample % 2 == 0:
                scale_points(sample % WIDTH * size, size, own_size)
                nearest, squared = nearest_to_first(size, most)
            else:
                nearest, squared = nearest_to_second(most)
            # Where most samples start a cluster, all lanes put it in the top slot: fewer to move.
            if sample >= 8 and 4 * most > 3 * sample:
                free = if_less(free, splat(most - 1), splat(most - 1), free)
            chosen = if_less(reach, squared, free, nearest)
            founded = if_less(reach, squared, one, zero)
            clusters, free = clusters + founded, free + founded
            if any_equal(chosen, splat(most)):
                clear_cluster(most, size)
                most += 1
            join(sample % 2, chosen, y[sample], size, most)
            store(assigned, sample, chosen)

        store(square, 0, majorities(most))
        store(square, 1, clusters)
        for lane in range(len(rows)):
            counts[0, rows[lane]], counts[1, rows[lane]] = square[0, lane], square[1, lane]
