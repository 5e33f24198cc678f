"""Ranks of many features at once, and an order of the samples that only their ranks decide."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .arrays import FloatArray, IntArray, slices
from .compiling import kernel

FEWEST_COLUMNS = 16  # Ranking fewer at a time would waste most of each cache line.
GAP = 2.0**1023  # A missing value is sorted as this, above or below all others.
STEPS_PER_RANK = 8  # The table of scores is finer than the ranks, for ties and for gaps.


def normal_scores(X: FloatArray, gaps_are_low: bool = False) -> FloatArray:
    """Replace each value by the normal quantile of its rank in its column.

    Parameters
    ----------
    X
        Samples x features. Equal values share their middle rank.
    gaps_are_low
        Whether a missing value ranks below all others. Otherwise it scores 0, as the median does.

    Returns
    -------
    Features x samples, in single precision.

    >>> normal_scores(np.array([[5.0], [np.nan], [1.0], [70.0]])).astype(float).round(2).tolist()
    [[0.0, 0.0, -0.67, 0.67]]
    """
    scores = np.zeros(X.shape[::-1], np.float32)
    for block in slices(len(scores), len(X), FEWEST_COLUMNS):
        rank_columns(X[:, block], gaps_are_low, scores[block])
    return scores


def rank_columns(
    X: FloatArray, gaps_are_low: ArrayLike, scores: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Write the `normal_scores` of a few columns, and return the values that were ranked.

    Parameters
    ----------
    X
        Samples x features.
    gaps_are_low
        Whether missing values rank first: one bool, or a column of one for each feature.
    scores
        Features x samples of zeros in single precision, C-ordered. Rows may have padding.

    Returns
    -------
    values, ordered
        Features x samples: first in the order of the samples, and then ascending. Their last bits
        are cleared, and a missing value is `GAP`, or minus that if it ranks first.
    """
    values, keys, row_bits = sorted_keys(X, gaps_are_low)
    _score_ranks(keys, row_bits, keys.view(float), _score_table(len(X)), scores)
    return values, keys.view(float)


@lru_cache(4)
def _score_table(n_samples: int) -> FloatArray:
    """Tabulate normal quantiles at even steps of probability, from 0 up to but not including 1."""
    steps = STEPS_PER_RANK * (n_samples + 1)
    return np.asarray(ndtri(np.arange(steps) / steps), np.float32)


def sorted_keys(X: FloatArray, gaps_are_low: ArrayLike) -> tuple[FloatArray, IntArray, int]:
    """Sort each column, with every value's row number written into its last bits.

    This is far faster than `argsort`, and values that differ only by rounding become ties. It
    returns the values without those bits and the sorted keys, both as features x samples, and the
    mask of the bits. Missing values sort last, unless `gaps_are_low`.
    """
    values, row_bits = np.array(X.T, float, order="C"), (1 << len(X).bit_length()) - 1
    if (missing := np.isnan(values)).any():
        values = np.where(missing, np.where(gaps_are_low, -GAP, GAP), values)
    bits = values.view(np.int64)
    bits &= ~row_bits
    keys = bits | np.arange(len(X))
    keys.view(float).sort()
    return values, keys, row_bits


@kernel()
def _score_ranks(
    keys: IntArray, row_bits: int, ordered: FloatArray, table: FloatArray, scores: FloatArray
) -> None:
    """Score the rows that `keys` name, and clear those bits. `ordered` is the same memory."""
    rows = np.empty(keys.shape[1], np.uintp)
    for feature in range(len(keys)):
        bits, values, out, measured = keys[feature], ordered[feature], scores[feature], 0
        for rank in range(len(rows)):
            rows[rank] = bits[rank] & row_bits
            bits[rank] &= ~row_bits
        for rank in range(len(rows)):
            measured += values[rank] < GAP
        first, step = 0, len(table) / (measured + 1)
        for last in range(measured):
            if last + 1 == measured or values[last] < values[np.uintp(last + 1)]:
                score = table[np.uintp(np.intp(((first + last) / 2 + 1) * step + 0.5))]
                out[rows[last]] = score
                while first < last:
                    out[rows[np.uintp(first)]] = score
                    first += 1
                first += 1


def sample_keys(scores: FloatArray) -> IntArray:
    """Return a hash of each sample's `normal_scores`, which no order of rows or columns changes.

    Random draws that are handed out in the order of these keys reach the same samples however the
    table is sorted. Samples with few distinct values may share a key at first. Each further round
    also tells the features apart, by the keys of the samples that have each value.
    """
    keys: IntArray = np.zeros(scores.shape[1], np.uint64)
    n_distinct = 0
    while n_distinct < (n_distinct := len(np.unique(keys))) < len(keys):
        old, keys = keys, np.zeros_like(keys)
        _refine_keys(scores.view(np.uint32), old, keys)
    return keys


@kernel(inline="always")
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return word ^ (word >> np.uint64(29))


@kernel()
def _refine_keys(bits: IntArray, keys: IntArray, refined: IntArray) -> None:
    for feature in range(len(bits)):
        signature = np.uint64(0)
        for sample in range(len(keys)):
            signature += _mix(np.uint64(bits[feature, sample]) + keys[sample])
        for sample in range(len(keys)):
            refined[sample] += _mix(np.uint64(bits[feature, sample]) + signature)
