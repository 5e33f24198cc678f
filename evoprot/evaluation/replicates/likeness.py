"""Samples that are copies of each other, and the space in which others are nearly so."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray, IntArray, medians
from ...core.cohort import first_with_id
from ...core.scales import working

GLANCE = 64  # columns that tell most rows apart
MOST_COLUMNS = 1024
MOST_ROWS = 500  # from which a column's scale is learned
COARSE = 5  # different values, as of a genotype or a score


def first_identical(values: FloatArray) -> IntArray:
    """For each row, the first with the same values, unless such coarse values agree by chance."""
    glance = first_with_id(pd.Series(_digests(values[:, :: max(1, values.shape[1] // GLANCE)])))
    first = np.arange(len(values))
    suspects = np.flatnonzero(np.bincount(glance)[glance] > 1)
    first[suspects] = suspects[first_with_id(pd.Series(_digests(values[i] for i in suspects)))]
    if not (pairs := _pairs(first)):
        return first
    part, total = values[:, :: max(1, values.shape[1] // MOST_COLUMNS)], len(values) ** 2 / 2
    # Among the distinct rows too: linked genotypes agree far more often than independent ones,
    # and then many rows agree in half of the columns.
    by_chance, among_distinct = (total * _agreement(one) for one in (part, part[np.unique(first)]))
    halves = np.array_split(part[np.unique(first)], min(2, part.shape[1]), axis=1)
    in_part = min(_pairs(first_with_id(pd.Series(_digests(half)))) for half in halves)
    is_telling = pairs > 5 * max(by_chance, in_part) and among_distinct < 0.05
    return first if is_telling else np.arange(len(values))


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
    """The samples in a space where all telling features count alike, and the level does not.

    A gap is NaN, and so is the zero of an amount.
    """
    part = values[:, :: max(1, values.shape[1] // MOST_COLUMNS)].astype(np.float32)
    rows = slice(None, None, len(part) // MOST_ROWS + 1)
    is_fine = (np.diff(np.sort(part[rows], axis=0), axis=0) > 0).sum(axis=0) >= COARSE
    is_amount = is_fine & ~(part[rows] < 0).any(axis=0)
    part[(part == 0) & is_amount] = np.nan
    spreads = np.nan_to_num(medians(np.abs(part[rows] - medians(part[rows]))))
    # In spectra, the weaker points are noise that no replicate shares.
    least = np.median(spreads) if len(spreads) > 4 * GLANCE else 0
    # On a few coarse features, strangers agree.
    is_telling = (spreads >= least) & (spreads > 0) & (is_fine | ((~is_fine).sum() > GLANCE))
    part = working(part[:, is_telling], is_amount[is_telling])
    offsets = part - medians(part[rows])
    with np.errstate(all="ignore"):
        points = (offsets / medians(np.abs(offsets[rows]))).clip(-5, 5)
    if points.shape[1] <= GLANCE / 4:
        return np.asarray(points)
    return np.asarray(points - pd.DataFrame(points).mean(axis=1).to_numpy()[:, None])
