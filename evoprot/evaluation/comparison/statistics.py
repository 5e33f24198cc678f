"""Tests on paired differences."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import stats

from ...core.arrays import FloatArray

ALPHA = 0.05
MOST_PERMUTED_ROWS = 15


class Paired(NamedTuple):
    """The mean difference with its 95% interval, that mean in standard deviations, and the test."""

    difference: float
    low: float
    high: float
    effect_size: float
    p_value: float
    direction: int  # the sign that the test speaks for, or 0


def corrected_t(differences: FloatArray, test_share: float, step: float = 0.0) -> Paired:
    """The t-test of Nadeau and Bengio (2003), for one difference from each resampled split.

    `test_share` is n_test / n_train; 0 gives the plain t-test. Differences that come in multiples
    of `step` can all be equal by chance, so their spread is then taken as half a step.
    """
    count = len(differences)
    mean = float(differences.mean()) if count else math.nan
    if count < 2:
        return Paired(mean, math.nan, math.nan, math.nan, math.nan, 0)
    is_constant = np.ptp(differences) <= 1e-12 * np.abs(differences).max()
    spread = step / 2 if is_constant else float(differences.std(ddof=1))
    if not spread:
        return Paired(mean, mean, mean, math.nan if mean else 0.0, math.nan if mean else 1.0, 0)
    error = spread * math.sqrt(1 / count + test_share)
    margin = float(stats.t.isf(ALPHA / 2, count - 1)) * error
    p_value = float(2 * stats.t.sf(abs(mean) / error, count - 1))
    return Paired(mean, mean - margin, mean + margin, mean / spread, p_value, int(np.sign(mean)))


def signed_rank(differences: FloatArray) -> Paired:
    """Wilcoxon's test, for independent differences. The interval is the t interval of the mean."""
    result, untied = corrected_t(differences, 0.0), differences[differences != 0]
    if len(differences) < 2 or not len(untied):
        return result
    ranks = stats.rankdata(np.abs(untied))
    direction = int(np.sign(ranks @ np.sign(untied)))
    p_value = _wilcoxon(tuple(np.sort(ranks * np.sign(untied))))
    agrees = direction == np.sign(result.difference)
    return result._replace(p_value=p_value, direction=direction if agrees else 0)


@lru_cache(4096)
def _wilcoxon(signed_ranks: tuple[float, ...]) -> float:
    """Cached, since SciPy tries every pattern of signs where a few ranks tie."""
    return float(stats.wilcoxon(signed_ranks).pvalue) if len(signed_ranks) > 1 else 1.0


def holm(p_values: FloatArray) -> FloatArray:
    """Holm's adjustment. A missing value stays missing, and does not count as a test.

    >>> holm(np.array([0.04, 0.01, np.nan, 0.03])).tolist()
    [0.06, 0.03, nan, 0.06]
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)


def friedman(table: FloatArray) -> float:
    """The p-value that three or more columns rank alike in independent rows.

    It is exact for the smallest tables, and by permutation while the chi-squared law is poor.
    """
    if len(table) < 2 or table.shape[1] < 3:
        return math.nan
    if not np.ptp(table, axis=1).any():
        return 1.0
    if len(table) > MOST_PERMUTED_ROWS:
        return float(stats.friedmanchisquare(*table.T).pvalue)
    ranks = stats.rankdata(table, axis=1)
    result = stats.permutation_test(
        tuple(ranks.T[np.lexsort(ranks)]),  # so that the order of the columns changes nothing
        lambda *columns, axis: sum(column.sum(axis) ** 2 for column in columns),
        permutation_type="samples",
        alternative="greater",
        rng=0,
    )
    return float(result.pvalue)


def rank_error(n_rows: int, n_columns: int) -> float:
    """The standard error of a difference between two of Friedman's mean ranks."""
    return math.sqrt(n_columns * (n_columns + 1) / (6 * n_rows))


def mean_rank_p(gap: float, n_rows: int, n_columns: int) -> float:
    """The test after Friedman's, of two mean ranks that are `gap` apart (Demšar, 2006)."""
    return float(2 * stats.norm.sf(abs(gap) / rank_error(n_rows, n_columns)))


def critical_difference(n_rows: int, n_columns: int) -> float:
    """Nemenyi's least difference in mean rank that counts, among all pairs.

    >>> round(critical_difference(14, 4), 2)
    1.25
    """
    return _range_of_normals(n_columns) / math.sqrt(2) * rank_error(n_rows, n_columns)


@cache
def _range_of_normals(count: int) -> float:
    return float(stats.studentized_range.isf(ALPHA, count, np.inf))
