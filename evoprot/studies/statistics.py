"""Tests on paired differences."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..utils.arrays import FloatArray

ALPHA = 0.05
# Up to this many rows, the chi-squared approximation to Friedman's statistic is poor.
MAX_PERMUTED_ROWS = 15


class PairedTest(NamedTuple):
    """The mean difference, its 95% confidence interval, Cohen's d, and the test's result."""

    difference: float
    low: float
    high: float
    effect_size: float
    p_value: float
    direction: int  # The sign of the difference that the test supports, or 0.


def corrected_t(differences: FloatArray, test_to_train: float, step: float = 0.0) -> PairedTest:
    """Apply the t-test of Nadeau and Bengio (2003) to one difference from each resampled split.

    `test_to_train` is n_test / n_train, and 0 gives the plain t-test. Differences that come in
    multiples of `step` can all be equal by chance, so their standard deviation is then taken to be
    half a step.
    """
    count = len(differences)
    mean = float(differences.mean()) if count else math.nan
    if count < 2:
        return PairedTest(mean, math.nan, math.nan, math.nan, math.nan, 0)
    is_constant = np.ptp(differences) <= 1e-12 * np.abs(differences).max()
    std = step / 2 if is_constant else float(differences.std(ddof=1))
    if not std:
        return PairedTest(mean, mean, mean, math.nan if mean else 0.0, math.nan if mean else 1.0, 0)
    standard_error = std * math.sqrt(1 / count + test_to_train)
    margin = float(stats.t.isf(ALPHA / 2, count - 1)) * standard_error
    p_value = float(2 * stats.t.sf(abs(mean) / standard_error, count - 1))
    return PairedTest(mean, mean - margin, mean + margin, mean / std, p_value, int(np.sign(mean)))


def signed_rank(differences: FloatArray) -> PairedTest:
    """Apply Wilcoxon's test to independent differences. The interval is the mean's t interval."""
    result, nonzero = corrected_t(differences, 0.0), differences[differences != 0]
    if len(differences) < 2 or not len(nonzero):
        return result
    ranks = stats.rankdata(np.abs(nonzero))
    direction = int(np.sign(ranks @ np.sign(nonzero)))
    p_value = _wilcoxon(tuple(np.sort(ranks * np.sign(nonzero))))
    agrees = direction == np.sign(result.difference)
    return result._replace(p_value=p_value, direction=direction if agrees else 0)


@lru_cache(4096)
def _wilcoxon(signed_ranks: tuple[float, ...]) -> float:
    """Return the p-value. It is cached, since SciPy tries every pattern of signs if ranks tie."""
    return float(stats.wilcoxon(signed_ranks).pvalue) if len(signed_ranks) > 1 else 1.0


def holm(p_values: FloatArray) -> FloatArray:
    """Adjust p-values by Holm's method, which SciPy lacks. NaN does not count as a test.

    >>> holm(np.array([0.04, 0.01, np.nan, 0.03])).tolist()
    [0.06, 0.03, nan, 0.06]
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)


def friedman(table: FloatArray) -> float:
    """Return Friedman's p-value that three or more columns rank alike in independent rows.

    It is exact for the smallest tables, and found by permutation for other small ones.
    """
    if len(table) < 2 or table.shape[1] < 3:
        return math.nan
    if not np.ptp(table, axis=1).any():
        return 1.0
    if len(table) > MAX_PERMUTED_ROWS:
        return float(stats.friedmanchisquare(*table.T).pvalue)
    ranks = stats.rankdata(table, axis=1)
    result = stats.permutation_test(
        tuple(ranks.T[np.lexsort(ranks)]),  # Sorted, so the columns' order has no effect.
        lambda *columns, axis: sum(column.sum(axis) ** 2 for column in columns),
        permutation_type="samples",
        alternative="greater",
        rng=0,
    )
    return float(result.pvalue)


def _rank_standard_error(n_rows: int, n_columns: int) -> float:
    """Return the standard error of a difference between two of Friedman's mean ranks."""
    return math.sqrt(n_columns * (n_columns + 1) / (6 * n_rows))


def mean_rank_p(gap: float, n_rows: int, n_columns: int) -> float:
    """Return the post-hoc p-value of two mean ranks that are `gap` apart (Demšar, 2006)."""
    return float(2 * stats.norm.sf(abs(gap) / _rank_standard_error(n_rows, n_columns)))


def critical_difference(n_rows: int, n_columns: int) -> float:
    """Return the smallest difference in mean rank that Nemenyi's test finds significant.

    >>> round(critical_difference(14, 4), 2)
    1.25
    """
    return _studentized_range(n_columns) / math.sqrt(2) * _rank_standard_error(n_rows, n_columns)


@cache
def _studentized_range(count: int) -> float:
    return float(stats.studentized_range.isf(ALPHA, count, np.inf))
