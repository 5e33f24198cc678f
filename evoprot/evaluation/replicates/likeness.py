"""Samples that are copies of each other, or nearly so."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from ...core.arrays import FloatArray, IntArray, medians
from ...core.cohort import first_with_id
from ...core.errors import InputError, listing
from ...core.scales import working

GLANCE = 64  # columns that tell most rows apart
MOST_COLUMNS = 1024
FEWEST_COLUMNS, FEWEST_ROWS = 8, 10
MOST_REPLICATES = 8  # of a subject, that can be found without a name for it
SURVEYED = 500  # rows of a large cohort, which show whether to look at all
# The squared distance to a sample's last mate, over that to the next sample.
CLEAR, DOUBTFUL = 0.55, 0.7


def first_identical(values: FloatArray) -> IntArray:
    """For each row, the first with the same values, unless such coarse values agree by chance."""
    glance = first_with_id(pd.Series(_digests(values[:, :: max(1, values.shape[1] // GLANCE)])))
    first = np.arange(len(values))
    suspects = np.flatnonzero(np.bincount(glance)[glance] > 1)
    first[suspects] = suspects[first_with_id(pd.Series(_digests(values[i] for i in suspects)))]
    if not (pairs := _pairs(first)):
        return first
    part, total = values[:, :: max(1, values.shape[1] // MOST_COLUMNS)], len(values) ** 2 / 2
    # Among the distinct rows too: linked genotypes agree far more often than independent ones.
    by_chance, among_distinct = (total * _agreement(one) for one in (part, part[np.unique(first)]))
    return first if pairs > 5 * by_chance and among_distinct < 0.05 else np.arange(len(values))


def _agreement(values: FloatArray) -> float:
    """The chance that two rows agree throughout, if the columns are independent."""
    equal = np.array([_pairs(pd.factorize(one, use_na_sentinel=False)[0]) for one in values.T])
    return float(np.prod(equal / max(len(values) * (len(values) - 1) / 2, 1)))


def _pairs(codes: IntArray) -> int:
    counts = np.bincount(codes)
    return int(counts @ (counts - 1) // 2)


def _digests(rows: Any) -> Iterator[bytes]:
    for row in rows:  # NaN has many bit patterns, and zero has two
        yield hashlib.sha256(np.where(np.isnan(row), np.inf, row + 0.0).tobytes()).digest()


def as_points(values: FloatArray) -> FloatArray:
    """The samples in a space where all telling features count alike, and the level does not."""
    part = values[:, :: max(1, values.shape[1] // MOST_COLUMNS)].astype(np.float32)
    some = part[:: len(part) // SURVEYED + 1]
    spreads = np.nan_to_num(medians(np.abs(some - medians(some))))
    # In spectra, the weaker points are noise that no replicate shares.
    least = np.median(spreads) if len(spreads) > 4 * GLANCE else 0
    part, some = (one[:, (spreads >= least) & (spreads > 0)] for one in (part, some))
    is_positive = np.asarray(~(some <= 0).any(axis=0))
    part, some = working(part, is_positive), working(some, is_positive)
    with np.errstate(all="ignore"):
        points = (part - medians(some)) / medians(np.abs(some - medians(some)))
    points = np.nan_to_num(points).clip(-5, 5)
    return points - points.mean(axis=1, keepdims=True) if points.shape[1] > GLANCE / 4 else points


def near_copies(points: FloatArray, ids: pd.Index) -> IntArray:
    """For each row, the first of a set that lies far closer together than to any other sample."""
    first = np.arange(len(points))
    if len(points) < FEWEST_ROWS or points.shape[1] < FEWEST_COLUMNS:
        return first
    if len(points) > 2 * SURVEYED:
        gaps, _, chances = _gaps(points, first[:: len(points) // SURVEYED])
        if not ((gaps < DOUBTFUL) & (chances < 1e-3)).sum() > 2:
            return first
    gaps, sets, chances = _gaps(points, first)
    is_mutual = np.array([all(sets[mate] == own for mate in own) for own in sets])
    is_close = is_mutual & (gaps < DOUBTFUL)
    is_common = is_close.mean() > 0.3 and np.median(chances[is_close]) < 0.05 * is_close.mean()
    if is_common and np.median(gaps[is_close]) >= CLEAR:
        example = listing(ids[sorted(sets[np.flatnonzero(is_close)[gaps[is_close].argmin()]])])
        raise InputError(
            f"{is_close.sum():,} of {len(points):,} samples come in close sets, such as {example}. "
            "If these are replicates, give their subjects with group= (--group). If not, say so "
            "with independent= (--independent), or give each sample a group of its own."
        )
    # Where most samples have replicates, a narrower gap will do for the rest.
    is_copy = (
        gaps < 0.8 if is_common else is_mutual & (gaps < CLEAR) & (chances * len(points) < 0.01)
    )
    for row in np.flatnonzero(is_copy):
        mates = [mate for mate in sets[row] if is_mutual[row] or row in sets[mate]]
        first[np.isin(first, first[mates])] = first[mates].min()
    return first


def _gaps(points: FloatArray, rows: IntArray) -> tuple[FloatArray, list[set[int]], FloatArray]:
    """For each row: the widest gap among its neighbours, who lies within it, and its chance."""
    most = min(MOST_REPLICATES, len(points) // 4 + 1)
    count = min(3 * most, len(points) - 1)
    search = NearestNeighbors(n_neighbors=count + 1, algorithm="brute").fit(points)
    distances, neighbours = search.kneighbors(points[rows])
    logs = np.log(distances[:, 1:] + 1e-6)
    steps = np.diff(logs[:, :most], axis=1)
    widest = steps.argmax(axis=1)
    # Among independent points in D dimensions, the k-th step is exponential with the rate k * D.
    dimensions = np.log(count / most) / max(np.median(logs[:, -1] - logs[:, most - 1]), 1e-6)
    chances = np.exp(-dimensions * (widest + 1) * steps.max(axis=1))
    sets = [
        {int(row), *near[: size + 2].tolist()}
        for row, near, size in zip(rows, neighbours, widest, strict=True)
    ]
    return np.exp(-2 * steps.max(axis=1)), sets, chances
