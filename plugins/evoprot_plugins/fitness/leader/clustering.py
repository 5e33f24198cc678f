"""Leader clustering of many panels, 16 at a time."""

from dataclasses import dataclass
from typing import Self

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

    @classmethod
    def of(cls, X: FloatArray, y: IntArray, order: IntArray) -> Self:
        values = np.zeros(X.size + WIDTH)  # the last load may reach past the last column
        by_column = values[: X.size].reshape(X.shape[::-1])
        step = max(1, 2**16 // len(X))
        for start in range(0, X.shape[1], step):
            by_column[start : start + step] = X[order, start : start + step].T
        # A sample's scale does not matter to the method. An exact one keeps float32 in range.
        peaks = np.maximum(by_column.max(axis=0), -by_column.min(axis=0))
        by_column *= np.ldexp(1.0, -np.frexp(peaks)[1].clip(-1000))
        return cls(values, np.array(y[order], np.intp))

    def cluster(self, panels: Panels, radius: float) -> tuple[IntArray, IntArray, IntArray]:
        """For each panel, the samples in their cluster's majority and the number of clusters.

        The third array has each sample's cluster under the largest panel.
        """
        count, widest, classes = len(self.y), panels.columns.shape[1], int(self.y.max()) + 1
        correct, clusters = np.empty((2, len(panels)), np.intp)
        rows = (WIDTH, WIDTH * widest, 2 * widest, count * widest, count * classes, count, count)
        scratch = _aligned_tables(rows)
        order = np.argsort(
            panels.sizes.astype(np.uint16, copy=False) if widest < 2**16 else panels.sizes,
            kind="stable",
        )
        _cluster(
            self.values,
            self.y,
            classes,
            panels.columns,
            panels.sizes,
            order,
            radius,
            scratch,
            correct,
            clusters,
        )
        return correct, clusters, scratch[-1][:, -1].astype(np.intp)


def _aligned_tables(rows: tuple[int, ...]) -> tuple[FloatArray, ...]:
    """Tables of lanes in which no row straddles two cache lines."""
    memory = np.empty((sum(rows) + 1) * WIDTH, np.float32)
    table = memory[-memory.ctypes.data % 64 // 4 :][: sum(rows) * WIDTH].reshape(-1, WIDTH)
    ends = np.cumsum(rows).tolist()
    return tuple(table[end - size : end] for size, end in zip(rows, ends, strict=True))


@kernel(uses=[lanes])
def _cluster(values, y, classes, columns, sizes, order, radius, scratch, correct, clusters):
    square, block, point, centroids, votes, members, assigned = scratch
    n = len(y)
    zero, one, far = splat(0), splat(1), splat(np.inf)
    starts = np.empty((columns.shape[1], WIDTH), np.intp)
    for first in range(0, len(order), WIDTH):
        last = min(first + WIDTH, len(order)) - 1
        size = np.intp(sizes[order[last]])
        for lane in range(WIDTH):
            row = order[min(first + lane, last)]
            square[0, lane] = sizes[row]
            for j in range(size):
                starts[j, lane] = n * columns[row, j if j < sizes[row] else 0]
        own_size = load(square, 0)
        limit = own_size * splat(radius * radius)
        count, most = zero, 0
        for i in range(n):
            at = i % WIDTH * size
            if at == 0:
                for j in range(1, size):
                    for lane in range(WIDTH):
                        store(
                            square,
                            lane,
                            load_difference(values, starts[j, lane] + i, starts[0, lane] + i),
                        )
                    transpose(square, block, j, size)
            low = high = zero
            for j in range(1, size):
                x = load(block, at + j)
                low, high = if_less(x, low, x, low), if_less(high, x, x, high)
            store(block, at, zero)
            scale = one / (high - low + splat(SMALLEST_SPAN))
            place = zero
            for j in range(size):
                store(point, j, if_less(place, own_size, (load(block, at + j) - low) * scale, zero))
                place = place + one
            # VARIANT
            least, near, number = far, zero, zero
            for k in range(most):
                distance = if_less(number, count, zero, far)
                for j in range(size):
                    gap = load(centroids, k * size + j) - load(point, j)
                    distance = distance + gap * gap
                near = if_less(distance, least, number, near)
                least = if_less(distance, least, distance, least)
                number = number + one
            near = if_less(limit, least, count, near)
            count = if_less(limit, least, count + one, count)
            if any_equal(near, number):
                for j in range(size):
                    store(centroids, most * size + j, zero)
                for label in range(classes):
                    store(votes, most * classes + label, zero)
                store(members, most, zero)
                most += 1
            store(assigned, i, near)
            number = zero
            for k in range(most):
                if any_equal(near, number):
                    hit = if_equal(near, number, one, zero)
                    store(votes, k * classes + y[i], load(votes, k * classes + y[i]) + hit)
                    total = load(members, k) + hit
                    store(members, k, total)
                    weight = if_equal(near, number, one / total, zero)
                    for j in range(size):
                        old = load(centroids, k * size + j)
                        store(centroids, k * size + j, old + (load(point, j) - old) * weight)
                number = number + one
            # END
        right = zero
        for k in range(most):
            top = zero
            for label in range(classes):
                v = load(votes, k * classes + label)
                top = if_less(top, v, v, top)
            right = right + top
        store(square, 0, right)
        store(square, 1, count)
        for lane in range(last - first + 1):
            correct[order[first + lane]], clusters[order[first + lane]] = (
                square[0, lane],
                square[1, lane],
            )
