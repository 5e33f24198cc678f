"""Samples that are copies of each other, and the space in which others are nearly so."""

import hashlib

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray, IntArray, medians, slices
from ...core.cohort import first_with_id
from ...core.scales import working

GLANCE = 64  # columns that tell most rows apart
MOST_COLUMNS = 1024
MOST_ROWS = 500  # from which a column's scale is learned
COARSE = 5  # different values, as of a genotype or a score
NEGLIGIBLE = 1e-30


def first_identical(values: FloatArray) -> IntArray:
    """For each row, the first with the same values, unless such coarse values agree by chance."""
    first, glance = np.arange(len(values)), _first_equal(_spaced(values, GLANCE))
    suspects = np.flatnonzero(np.bincount(glance)[glance] > 1)
    first[suspects] = suspects[_first_equal(values, suspects)]
    if not (pairs := _pairs(first)):
        return first
    part, distinct = _spaced(values, MOST_COLUMNS), np.unique(first)
    # Among the distinct rows too: linked genotypes agree far more often than independent ones,
    # and then many rows agree in half of the columns.
    by_chance, among_distinct = (
        len(values) ** 2 / 2 * _agreement(part, rows) for rows in (np.arange(len(part)), distinct)
    )
    halves = np.array_split(part, min(2, part.shape[1]), axis=1)
    in_part = min(_pairs(_first_equal(half, distinct)) for half in halves)
    is_telling = pairs > 5 * max(by_chance, in_part) and among_distinct < 0.05
    return first if is_telling else np.arange(len(values))


def _spaced(values: FloatArray, least: int) -> FloatArray:
    return values[:, :: max(1, values.shape[1] // least)]


def _first_equal(values: FloatArray, rows: IntArray | None = None) -> IntArray:
    """For each of these rows, the position among them of the first that equals it."""
    rows, digests = np.arange(len(values)) if rows is None else rows, []
    for part in slices(len(rows), values.shape[1]):
        block = np.add(values[rows[part]], 0.0, order="C")  # zero has two bit patterns
        block[np.isnan(block)] = np.inf  # and NaN many
        digests += [hashlib.sha256(row.data).digest() for row in block]
    return first_with_id(np.array(digests, object))


def _agreement(values: FloatArray, rows: IntArray) -> float:
    """The chance that two of these rows agree throughout, if the columns are independent."""
    chance, total = 1.0, max(len(rows) * (len(rows) - 1) / 2, 1)
    for column in values.T:
        chance *= _pairs(pd.factorize(column[rows], use_na_sentinel=False)[0]) / total
        if chance < NEGLIGIBLE:
            break
    return chance


def _pairs(codes: IntArray) -> int:
    counts = np.bincount(codes)
    return int(counts @ (counts - 1) // 2)


def as_points(values: FloatArray) -> FloatArray:
    """The samples in a space where all telling features count alike, and the level does not.

    A gap is NaN, and so is the zero of an amount.
    """
    values = _spaced(values, MOST_COLUMNS)
    sample = values[:: len(values) // MOST_ROWS + 1].astype(np.float32)
    is_fine = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0) >= COARSE
    is_amount = is_fine & ~(sample < 0).any(axis=0)
    sample[(sample == 0) & is_amount] = np.nan
    spreads = np.nan_to_num(medians(np.abs(sample - medians(sample))))
    # In spectra, the weaker points are noise that no replicate shares.
    least = np.median(spreads) if len(spreads) > 4 * GLANCE else 0
    # On a few coarse features, strangers agree.
    is_telling = (spreads >= least) & (spreads > 0) & (is_fine | ((~is_fine).sum() > GLANCE))
    is_amount = is_amount[is_telling]
    centres = medians(sample := working(sample[:, is_telling], is_amount))
    spreads = medians(np.abs(sample - centres))
    points = np.empty((len(values), len(centres)), np.float32)
    for rows in slices(*values.shape):
        part = working(values[rows, is_telling].astype(np.float32), is_amount)
        with np.errstate(all="ignore"):
            part = ((part - centres) / spreads).clip(-5, 5)
            if len(centres) > GLANCE / 4:
                part -= (np.nansum(part, axis=1) / (~np.isnan(part)).sum(axis=1))[:, None]
        points[rows] = part
    return points
