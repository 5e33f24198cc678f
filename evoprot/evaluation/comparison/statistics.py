"""Tests on paired differences."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from ...core.arrays import FloatArray

ALPHA = 0.05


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
    # With ties SciPy would enumerate up to 8,192 sign patterns for each pair of variants.
    # Its exact table is instant, and then rounds towards a larger p.
    method = "exact" if len(untied) <= 50 else "approx"
    p_value = float(stats.wilcoxon(untied, method=method).pvalue)
    agrees = direction == np.sign(result.difference)
    return result._replace(p_value=p_value, direction=direction if agrees else 0)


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
    """The p-value that the columns rank alike in independent rows. It takes three columns."""
    if len(table) < 2 or table.shape[1] < 3:
        return math.nan
    return float(stats.friedmanchisquare(*table.T).pvalue) if np.ptp(table, axis=1).any() else 1.0
