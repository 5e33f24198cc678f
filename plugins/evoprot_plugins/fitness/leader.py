"""The fitness of Petricoin et al. (2002), with the penalties of Jeffries (2004), and its model.

The kernel clusters 8 or 16 panels at a time, one in each lane of a vector (see `lanes`). Each of
its tables has a row of lanes for each marker, cluster or sample. A lane's arithmetic never depends
on the other lanes, so a panel gets the same result in any batch.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist

from evoprot import Fitness, Model, NonNegative, PanelContext, Panels, TrainingData, kernel
from evoprot.utils import BoolArray, FloatArray, IntArray, slices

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

SMALLEST_SPAN = float(np.finfo(np.float32).tiny)  # A sample of equal values is divided by this.


class LeaderClustering(Fitness):
    """Training accuracy of leader clusters, less a penalty for each cluster and each marker.

    A sample's N intensities are scaled from 0 to 1. It joins the nearest centroid within reach, or
    starts a new cluster. Each cluster predicts its majority class. Give this fitness raw
    intensities.

    Parameters
    ----------
    cluster_penalty, marker_penalty : float
        What is subtracted from the accuracy for each cluster, and for each marker.
    radius : float
        A sample joins a centroid within `radius` times the square root of N.
    shuffle : bool
        The order of the samples affects the clusters. If True, it is drawn once for each run. If
        False, it is the order of X.
    """

    metrics = ("accuracy", "clusters", "markers")
    prepare_reads = ("shuffle",)
    needs_raw = True
    poor_score = True  # Two markers scale only to (0, 1) or (1, 0).

    cluster_penalty: NonNegative = 0.005
    marker_penalty: NonNegative = 0.001
    radius: NonNegative = 0.1
    shuffle: bool = True

    def prepare(self, data: TrainingData) -> "Samples":
        return Samples.of(data.X, data.y, self._order(data))

    def score_all(self, panels: Panels, prepared: "Samples") -> dict[str, Any]:
        correct, clusters, _ = prepared.cluster(panels, self.radius)
        accuracy = correct / len(prepared.y)
        score = accuracy - self.cluster_penalty * clusters - self.marker_penalty * panels.sizes
        return {"score": score, "accuracy": accuracy, "clusters": clusters, "markers": panels.sizes}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> "LeaderModel":
        order, size = self._order(context.data), X.shape[1]
        *_, cluster = Samples.of(X, y, order).cluster(Panels.of([np.arange(size)]), self.radius)
        membership = np.arange(cluster.max() + 1)[:, None] == cluster
        votes = membership @ np.eye(context.data.n_classes, dtype=int)[y[order]]
        centroids = membership @ _min_max_scaled(X[order]) / membership.sum(axis=1, keepdims=True)
        return LeaderModel(centroids, votes, self.radius * size**0.5)

    def _order(self, data: TrainingData) -> IntArray:
        return data.rng().permutation(len(data.y)) if self.shuffle else np.arange(len(data.y))


@dataclass(eq=False)
class LeaderModel(Model):
    """Predicts the majority class of the nearest centroid.

    Parameters
    ----------
    centroids : ndarray of shape (n_clusters, n_markers)
        The mean of each cluster's scaled samples.
    votes : ndarray of shape (n_clusters, n_classes)
        How many training samples of each class are in each cluster.
    radius : float
        A sample farther than this from every centroid is unknown.
    """

    name = "leader_clustering"
    shapes: ClassVar = {"centroids": "clusters markers", "votes": "clusters scores", "radius": ""}
    centroids: FloatArray
    votes: IntArray
    radius: float

    @property
    def follows_class_sizes(self) -> bool:
        return True

    def predict_proba(self, X: FloatArray) -> FloatArray:
        # Add-one smoothing keeps the probabilities of a small cluster away from 0 and 1.
        votes = self.votes[self._distances(X).argmin(axis=1)] + 1.0
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes)
        if self.votes.min() < 0:
            raise ValueError("a cluster has a negative number of members")

    def unknown(self, X: FloatArray) -> BoolArray:
        """Whether each sample lies beyond the radius of every cluster."""
        return np.asarray(self._distances(X).min(axis=1) > self.radius)

    def describe(self, classes: list[str]) -> dict[str, Any]:
        table = {
            "cluster": np.arange(1, len(self.votes) + 1),
            "class": np.array(classes)[self.votes.argmax(axis=1)],
        }
        return table | {f"n {label}": self.votes[:, i] for i, label in enumerate(classes)}

    def _distances(self, X: FloatArray) -> FloatArray:
        return np.asarray(cdist(_min_max_scaled(X), self.centroids))


def _min_max_scaled(X: FloatArray) -> FloatArray:
    """Scale each sample from 0 to 1 by its own extremes. Equal values give zeros."""
    halves = np.asarray(X, float) / 2  # Differences of halves cannot overflow.
    lifted = halves - halves.min(axis=1, keepdims=True)
    span = lifted.max(axis=1, keepdims=True)
    return np.asarray(lifted / np.where(span > 0, span, 1))


@dataclass(frozen=True)
class Samples:
    """The intensities, feature after feature, with the samples in the order of clustering."""

    values: FloatArray
    y: IntArray
    n_classes: int

    @classmethod
    def of(cls, X: FloatArray, y: IntArray, order: IntArray) -> Self:
        length = -(-len(X) // 8) * 8  # Each column then starts a cache line.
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
        """Cluster the samples on each panel.

        Returns each panel's number of correctly classified samples and its number of clusters. If
        there is only one panel, the third array has each sample's cluster.
        """
        n, widest = len(self.y), panels.columns.shape[1]
        rows = [WIDTH, WIDTH * widest, 2 * widest, (n + 3) * widest, n + 3, n + 3]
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
    """Return zeros that start at a cache line, so that no row of lanes straddles two."""
    memory = np.zeros(rows * length + 64 // np.dtype(dtype).itemsize, dtype)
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
    zeros, ones, infinity, tiny = splat(0), splat(1), splat(np.inf), splat(SMALLEST_SPAN)

    def fetch_block(sample: int, size: int) -> None:
        """Load WIDTH samples, less their first marker, so that an offset costs no precision."""
        for at in range(WIDTH):
            store(block, at * size, zeros)
        for j in range(1, size):
            for lane in range(WIDTH):
                at, base = starts[j, lane] + sample, starts[0, lane] + sample
                store(square, lane, load_difference(values, at, base))
            transpose(square, block, j, size)

    def scale_points(at: int, size: int, own_size: Any) -> None:
        """Scale two samples from 0 to 1. A lane with a shorter panel is padded with zeros."""
        low = high = low_2 = high_2 = place = zeros
        for j in range(1, size):
            x, x_2 = load(block, at + j), load(block, at + size + j)
            low, high = if_less(x, low, x, low), if_less(high, x, x, high)
            low_2, high_2 = if_less(x_2, low_2, x_2, low_2), if_less(high_2, x_2, x_2, high_2)
        scale, scale_2 = ones / (high - low + tiny), ones / (high_2 - low_2 + tiny)
        for j in range(size):
            x, x_2 = load(block, at + j) - low, load(block, at + size + j) - low_2
            store(points, 2 * j, if_less(place, own_size, x * scale, zeros))
            store(points, 2 * j + 1, if_less(place, own_size, x_2 * scale_2, zeros))
            place = place + ones

    def closer(squared: Any, number: Any, nearest: Any, least: Any) -> tuple[Any, Any]:
        return if_less(squared, least, number, nearest), if_less(squared, least, squared, least)

    def add_squares(total: Any, total_2: Any, centre: Any, x: Any, x_2: Any) -> tuple[Any, Any]:
        return total + (centre - x) * (centre - x), total_2 + (centre - x_2) * (centre - x_2)

    def nearest_to_first(size: int, n_slots: int) -> tuple[Any, Any]:
        """Find the first point's nearest centroid, and measure the second in the same pass."""
        nearest, least, number = zeros, infinity, zeros
        # Four centroids at a time give eight sums, enough that none waits for its last step.
        for k in range(0, n_slots, 4):
            a, b, c, d = (
                load(vacant, k),
                load(vacant, k + 1),
                load(vacant, k + 2),
                load(vacant, k + 3),
            )
            a_2, b_2, c_2, d_2 = a, b, c, d
            for j in range(size):
                x, x_2, at = load(points, 2 * j), load(points, 2 * j + 1), k * size + j
                a, a_2 = add_squares(a, a_2, load(centroids, at), x, x_2)
                b, b_2 = add_squares(b, b_2, load(centroids, at + size), x, x_2)
                c, c_2 = add_squares(c, c_2, load(centroids, at + 2 * size), x, x_2)
                d, d_2 = add_squares(d, d_2, load(centroids, at + 3 * size), x, x_2)
            for i in range(4):
                nearest, least = closer((a, b, c, d)[i], number, nearest, least)
                store(squares, k + i, (a_2, b_2, c_2, d_2)[i])
                number = number + ones
        return nearest, least

    def nearest_to_second(n_slots: int) -> tuple[Any, Any]:
        least, nearest, number = infinity, zeros, zeros
        for k in range(n_slots):
            nearest, least = closer(load(squares, k), number, nearest, least)
            number = number + ones
        return nearest, least

    def clear_cluster(k: int, size: int) -> None:
        for j in range(size):
            store(centroids, k * size + j, zeros)
        for label in range(n_classes):
            store(votes, k * n_classes + label, zeros)
        store(members, k, zeros)
        for ahead in range(4):
            store(vacant, k + ahead, infinity)

    def join(is_second: int, chosen: Any, label: int, size: int, n_slots: int) -> None:
        """Move each chosen centroid. After the first point, measure it anew from the second."""
        first, bits = 0, bits_of(chosen)
        while bits or first + 64 < n_slots:
            if not bits:
                first += 64
                bits = bits_of(chosen - splat(first))
                continue
            k, bits = first + lowest_bit(bits), bits & (bits - 1)
            joins, tally = if_equal(chosen, splat(k), ones, zeros), k * n_classes + label
            store(votes, tally, load(votes, tally) + joins)
            store(members, k, load(members, k) + joins)
            weight = joins / if_less(zeros, joins, load(members, k), ones)
            squared = if_less(zeros, joins, zeros, load(vacant, k))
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

    def majorities(n_slots: int) -> Any:
        total = zeros
        for k in range(n_slots):
            top = zeros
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
        # Each lane has a count of clusters and a next free slot. `n_slots` are in use by any lane.
        clusters, free, n_slots = zeros, zeros, 0

        for sample in range(len(y)):
            if sample % WIDTH == 0:
                fetch_block(sample, size)
            if sample % 2 == 0:
                scale_points(sample % WIDTH * size, size, own_size)
                nearest, squared = nearest_to_first(size, n_slots)
            else:
                nearest, squared = nearest_to_second(n_slots)
            # Where most samples start a cluster, all lanes use the top slot, so fewer slots need
            # updating.
            if sample >= 8 and 4 * n_slots > 3 * sample:
                free = if_less(free, splat(n_slots - 1), splat(n_slots - 1), free)
            chosen = if_less(reach, squared, free, nearest)
            founded = if_less(reach, squared, ones, zeros)
            clusters, free = clusters + founded, free + founded
            if any_equal(chosen, splat(n_slots)):
                clear_cluster(n_slots, size)
                n_slots += 1
            join(sample % 2, chosen, y[sample], size, n_slots)
            store(assigned, sample, chosen)

        store(square, 0, majorities(n_slots))
        store(square, 1, clusters)
        for lane in range(len(rows)):
            counts[0, rows[lane]], counts[1, rows[lane]] = square[0, lane], square[1, lane]
