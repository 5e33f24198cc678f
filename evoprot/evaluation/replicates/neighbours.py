"""Samples that lie far closer to each other than to any other."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from ...core.arrays import BoolArray, FloatArray, IntArray
from ...core.errors import InputError, listing

FEWEST_COLUMNS, FEWEST_ROWS = 8, 10
MOST_REPLICATES = 8  # of a subject, that are grouped without a name for it
MOST_DOUBTED = 32  # larger sets are taken for sites or subtypes
SURVEYED = 500  # rows of a large cohort, which show whether to look at all
MOST_PAIRS = 2**23  # whose distances are held at once
ROUNDING = 1e-5  # of a mean squared distance in single precision
# The squared distance to a sample's last mate, over that to the next sample.
CLEAR, DOUBTFUL = 0.55, 0.7
UNSHARED = 0.1  # of a column that only one of two samples has, it counts as between strangers
CROWDED, BEYOND_CHANCE = 2, 5  # times the usual step between neighbours, and standard errors


class Gaps(NamedTuple):
    """For each row: the widest gap among its neighbours, who lies within it, and its chance."""

    ratios: FloatArray
    sets: list[set[int]]
    chances: FloatArray

    @classmethod
    def of(cls, logs: FloatArray, neighbours: IntArray, most: int) -> Self:
        most = min(most, logs.shape[1] - 1)
        count = min(3 * most, logs.shape[1])
        steps = np.diff(logs[:, :most], axis=1)
        widest = steps.argmax(axis=1)
        # Among independent points in D dimensions, the k-th step is exponential at the rate k * D.
        reach = max(np.median(logs[:, count - 1] - logs[:, most - 1]), 1e-6)
        chances = np.exp(-np.log(count / most) / reach * (widest + 1) * steps.max(axis=1))
        sets = [
            set(near[: size + 2].tolist()) for near, size in zip(neighbours, widest, strict=True)
        ]
        return cls(np.exp(-2 * steps.max(axis=1)), sets, chances)

    def are_mutual(self) -> BoolArray:
        return np.array([all(self.sets[mate] == own for mate in own) for own in self.sets])


def near_copies(points: FloatArray, ids: pd.Index, strata: IntArray) -> IntArray:
    """Places x rows: the mates in a set that lies far closer together than to any other sample.

    A row fills its other places itself.
    """
    rows = np.arange(len(points))
    if len(points) < FEWEST_ROWS or points.shape[1] < FEWEST_COLUMNS:
        return rows[None]
    most, most_doubted = (min(one, len(points) // 4 + 1) for one in (MOST_REPLICATES, MOST_DOUBTED))
    if len(points) > 2 * SURVEYED:
        gaps = Gaps.of(*_nearest(points, rows[:: len(points) // SURVEYED]), most_doubted)
        if not ((gaps.ratios < DOUBTFUL) & (gaps.chances < 1e-3)).sum() > 2:
            return rows[None]
    logs, neighbours = _nearest(points, rows)
    ratios, sets, chances = gaps = Gaps.of(logs, neighbours, most)
    is_mutual, is_part = gaps.are_mutual(), ~_are_strata(sets, strata)
    is_close = is_mutual & is_part & (ratios < DOUBTFUL)
    is_common = is_close.mean() > 0.3 and np.median(chances[is_close]) < 0.05 * is_close.mean()
    if is_common:
        if np.median(ratios[is_close]) >= CLEAR:
            _ask(gaps, is_close, ids)
        is_copy = is_part & (ratios < 0.8)  # most have replicates, so a narrower gap will do
    else:
        is_copy = is_close & (ratios < CLEAR) & (chances * len(points) < 0.01)
        if is_close.mean() > 0.2 and _is_crowded(logs[is_part & ~is_copy], most):
            _ask(gaps, is_close, ids)
        wide = Gaps.of(logs, neighbours, most_doubted)
        is_large = np.array([len(own) > most and np.ptp(strata[[*own]]) == 0 for own in wide.sets])
        is_large &= wide.are_mutual() & (wide.ratios < CLEAR) & ~_are_strata(wide.sets, strata)
        if is_large.mean() > 0.5:
            _ask(wide, is_large, ids)
    links = np.tile(rows, (most, 1))
    for row in np.flatnonzero(is_copy).tolist():
        mates = [mate for mate in sets[row] if is_mutual[row] or row in sets[mate]]
        links[: len(mates), row] = mates
    return links


def _nearest(points: FloatArray, rows: IntArray) -> tuple[FloatArray, IntArray]:
    """The log distances to each row's nearest others, and who they are, after the row itself."""
    count, distances, neighbours = min(3 * MOST_DOUBTED + 1, len(points)), [], []
    between = _gappy_distances(points) if np.isnan(points).any() else _distances(points)
    for part in np.array_split(rows, min(len(rows) * len(points) // MOST_PAIRS + 1, len(rows))):
        means = between(part)
        means[np.arange(len(part)), part] = -np.inf
        near = np.argpartition(means, count - 1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(means, near, 1).argsort(), 1)
        neighbours.append(near)
        distances.append(np.take_along_axis(means, near[:, 1:], 1))
    return np.log(np.concatenate(distances).clip(ROUNDING)) / 2, np.concatenate(neighbours)


def _distances(points: FloatArray) -> Callable[[IntArray], FloatArray]:
    """What gives the mean squared distances of some rows to all."""
    squares = np.vecdot(points, points) / points.shape[1]

    def between(rows: IntArray) -> FloatArray:
        means: FloatArray = (-2 / points.shape[1] * points[rows]) @ points.T
        means += squares
        means += squares[rows, None]
        return means

    return between


def _gappy_distances(points: FloatArray) -> Callable[[IntArray], FloatArray]:
    """As `_distances`, over the columns that both samples have."""
    known, filled = (~np.isnan(points)).astype(points.dtype), np.nan_to_num(points)
    squares, counts = filled**2, known.sum(axis=1)
    usual = 2 * squares.sum() / max(counts.sum(), 1)

    def between(rows: IntArray) -> FloatArray:
        shared = known[rows] @ known.T
        sums = squares[rows] @ known.T + known[rows] @ squares.T - 2 * filled[rows] @ filled.T
        unshared = UNSHARED * (counts[rows, None] + counts - 2 * shared) + 1e-6
        return np.asarray((sums + usual * unshared) / (shared + unshared))

    return between


def _are_strata(sets: list[set[int]], strata: IntArray) -> BoolArray:
    """A small class that stands apart is a finding, and no subject."""
    whole = [set(np.flatnonzero(strata == one).tolist()) for one in np.unique(strata)]
    return np.array([own in whole for own in sets])


def _is_crowded(logs: FloatArray, most: int) -> bool:
    """Whether the first neighbours are too near on average. With few features no one set shows."""
    if len(logs) < FEWEST_ROWS:
        return False
    steps = np.diff(logs[:, : 2 * most], axis=1).mean(axis=0)
    steps *= np.arange(1, len(steps) + 1)
    excess = steps[: most // 2].max() / max(steps[most // 2 :].mean(), 1e-6)
    return bool(excess > max(CROWDED, 1 + BEYOND_CHANCE / np.sqrt(len(logs) / 2)))


def _ask(gaps: Gaps, is_close: BoolArray, ids: pd.Index) -> NoReturn:
    closest = gaps.sets[np.flatnonzero(is_close)[gaps.ratios[is_close].argmin()]]
    raise InputError(
        f"{is_close.sum():,} of {len(ids):,} samples come in close sets, such as "
        f"{listing(ids[sorted(closest)])}. If these are replicates, give their subjects with "
        "group= (--group). If not, say so with independent= (--independent), or give each sample "
        "a group of its own."
    )
