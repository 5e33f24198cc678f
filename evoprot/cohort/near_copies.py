"""Finding replicates that have no name, by how close their values lie."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError, listing

SAMPLED_ROWS = 500  # Distances and scales are estimated from about so many rows, to bound the time.
# With fewer columns or rows, unrelated samples lie close together by chance.
MIN_COLUMNS, MIN_ROWS = 8, 10
# Unnamed sets of up to 8 are grouped. Up to 32, the user is asked. Larger ones are taken for sites
# or subtypes, since a subject is hardly measured so often.
MAX_REPLICATES, MAX_DOUBTFUL_REPLICATES = 8, 32
MAX_PAIRS = 2**23  # the distances that are held at once, which take 32 MiB
ROUNDING = 1e-5  # smaller mean squared distances are rounding errors of float32
# Limits on the squared distance to a sample's last mate over that to the next sample. Without
# replicates that ratio is near 1. Below the first the set is clear, and below the second doubtful.
CLEAR_RATIO, DOUBTFUL_RATIO = 0.55, 0.7
# A column that only one of two samples has counts as between strangers, with this weight.
# Otherwise two nearly empty samples would look like copies.
UNSHARED_WEIGHT = 0.1
# Without replicates, the scaled steps between neighbours are equal. An early one must exceed the
# later ones by this factor and this many standard errors to raise a doubt.
MIN_STEP_RATIO, MIN_STEP_Z = 2, 5


class NeighbourGaps(NamedTuple):
    """For each row, the widest gap in the distances to its nearest neighbours."""

    ratios: FloatArray  # the squared distance before the gap over that after it
    sets: list[set[int]]  # the row itself and its neighbours before the gap
    chances: FloatArray  # the probability of such a gap among unrelated samples

    @classmethod
    def of(cls, log_distances: FloatArray, neighbours: IntArray, max_size: int) -> Self:
        max_size = min(max_size, log_distances.shape[1] - 1)
        count = min(3 * max_size, log_distances.shape[1])
        steps = np.diff(log_distances[:, :max_size], axis=1)
        widest = steps.argmax(axis=1)
        # Among independent points in D dimensions, the k-th step is exponential at the rate k * D.
        reach = max(np.median(log_distances[:, count - 1] - log_distances[:, max_size - 1]), 1e-6)
        chances = np.exp(-np.log(count / max_size) / reach * (widest + 1) * steps.max(axis=1))
        sets = [
            set(near[: size + 2].tolist()) for near, size in zip(neighbours, widest, strict=True)
        ]
        return cls(np.exp(-2 * steps.max(axis=1)), sets, chances)

    def are_mutual(self) -> BoolArray:
        """For each row, tell whether all the members of its set have the same set."""
        return np.array([all(self.sets[mate] == own for mate in own) for own in self.sets])


def near_copies(points: FloatArray, ids: pd.Index, strata: IntArray) -> IntArray:
    """Find sets of samples that lie far closer to each other than to any other sample.

    Column i of the result lists the mates of row i, padded with i itself.
    """
    rows = np.arange(len(points))
    if len(points) < MIN_ROWS or points.shape[1] < MIN_COLUMNS:
        return rows[None]
    max_size = min(MAX_REPLICATES, len(points) // 4 + 1)
    max_doubtful = min(MAX_DOUBTFUL_REPLICATES, len(points) // 4 + 1)
    # In a large cohort, a sample of the rows shows whether all the pairs are worth computing.
    if len(points) > 2 * SAMPLED_ROWS:
        sampled = rows[:: len(points) // SAMPLED_ROWS]
        gaps = NeighbourGaps.of(*_nearest(points, sampled), max_doubtful)
        if not ((gaps.ratios < DOUBTFUL_RATIO) & (gaps.chances < 1e-3)).sum() > 2:
            return rows[None]
    log_distances, neighbours = _nearest(points, rows)
    ratios, sets, chances = gaps = NeighbourGaps.of(log_distances, neighbours, max_size)
    is_mutual, is_not_class = gaps.are_mutual(), ~_are_strata(sets, strata)
    is_close = is_mutual & is_not_class & (ratios < DOUBTFUL_RATIO)
    is_common = is_close.mean() > 0.3 and np.median(chances[is_close]) < 0.05 * is_close.mean()
    if is_common:
        if np.median(ratios[is_close]) >= CLEAR_RATIO:
            _raise_doubt(gaps, is_close, ids)
        # Most samples have replicates, so a narrower gap is enough for the others.
        is_copy = is_not_class & (ratios < 0.8)
    else:
        is_copy = is_close & (ratios < CLEAR_RATIO) & (chances * len(points) < 0.01)
        if is_close.mean() > 0.2 and _is_crowded(log_distances[is_not_class & ~is_copy], max_size):
            _raise_doubt(gaps, is_close, ids)
        wide = NeighbourGaps.of(log_distances, neighbours, max_doubtful)
        is_large = wide.are_mutual() & (wide.ratios < CLEAR_RATIO) & ~_are_strata(wide.sets, strata)
        is_large &= [len(own) > max_size and np.ptp(strata[[*own]]) == 0 for own in wide.sets]
        if is_large.mean() > 0.5:
            _raise_doubt(wide, is_large, ids)
    links = np.tile(rows, (max_size, 1))
    for row in np.flatnonzero(is_copy).tolist():
        mates = [mate for mate in sets[row] if is_mutual[row] or row in sets[mate]]
        links[: len(mates), row] = mates
    return links


def _nearest(points: FloatArray, rows: IntArray) -> tuple[FloatArray, IntArray]:
    """Return the log distances to each row's neighbours, and the row followed by those."""
    count, distances, neighbours = min(3 * MAX_DOUBTFUL_REPLICATES + 1, len(points)), [], []
    between = _distances_with_missing(points) if np.isnan(points).any() else _distances(points)
    for part in np.array_split(rows, min(len(rows) * len(points) // MAX_PAIRS + 1, len(rows))):
        means = between(part)
        means[np.arange(len(part)), part] = -np.inf
        near = np.argpartition(means, count - 1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(means, near, 1).argsort(), 1)
        neighbours.append(near)
        distances.append(np.take_along_axis(means, near[:, 1:], 1))
    return np.log(np.concatenate(distances).clip(ROUNDING)) / 2, np.concatenate(neighbours)


def _distances(points: FloatArray) -> Callable[[IntArray], FloatArray]:
    """Return a function that gives the mean squared distances from some rows to all."""
    squares = np.vecdot(points, points) / points.shape[1]

    def between(rows: IntArray) -> FloatArray:
        means: FloatArray = (-2 / points.shape[1] * points[rows]) @ points.T
        means += squares
        means += squares[rows, None]
        return means

    return between


def _distances_with_missing(points: FloatArray) -> Callable[[IntArray], FloatArray]:
    """Like `_distances`, for data with missing values."""
    present, filled = (~np.isnan(points)).astype(points.dtype), np.nan_to_num(points)
    squares, counts = filled**2, present.sum(axis=1)
    usual = 2 * squares.sum() / max(counts.sum(), 1)

    def between(rows: IntArray) -> FloatArray:
        shared = present[rows] @ present.T
        sums = squares[rows] @ present.T + present[rows] @ squares.T - 2 * filled[rows] @ filled.T
        unshared = UNSHARED_WEIGHT * (counts[rows, None] + counts - 2 * shared) + 1e-6
        return np.asarray((sums + usual * unshared) / (shared + unshared))

    return between


def _are_strata(sets: list[set[int]], strata: IntArray) -> BoolArray:
    """Mark the sets that are a whole class. A small class that stands apart is not a subject."""
    whole = [set(np.flatnonzero(strata == stratum).tolist()) for stratum in np.unique(strata)]
    return np.array([own in whole for own in sets])


def _is_crowded(log_distances: FloatArray, max_size: int) -> bool:
    """Tell whether the first neighbours are too near on average.

    With few features, replicates show only in this way, and not as single clear sets.
    """
    if len(log_distances) < MIN_ROWS:
        return False
    steps = np.diff(log_distances[:, : 2 * max_size], axis=1).mean(axis=0)
    steps *= np.arange(1, len(steps) + 1)
    excess = steps[: max_size // 2].max() / max(steps[max_size // 2 :].mean(), 1e-6)
    return bool(excess > max(MIN_STEP_RATIO, 1 + MIN_STEP_Z / np.sqrt(len(log_distances) / 2)))


def _raise_doubt(gaps: NeighbourGaps, is_close: BoolArray, ids: pd.Index) -> NoReturn:
    """Raise the error that asks the user whether the close sets are replicates."""
    closest = gaps.sets[np.flatnonzero(is_close)[gaps.ratios[is_close].argmin()]]
    raise InputError(
        f"{is_close.sum():,} of {len(ids):,} samples come in close sets, such as "
        f"{listing(ids[sorted(closest)])}. If these are replicates, give their subjects with "
        "group= (--group). If not, say so with independent= (--independent), or give each sample "
        "a group of its own."
    )
