"""95% intervals: Wilson's, on a number of subjects that allows for cross-validation."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Z = 1.959964
# Of the subjects, for an upper bound: the model of them all tends to beat those of the folds.
WORTH_ABOVE = 0.6


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.3f} ({self.low:.3f} to {self.high:.3f})"


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def complement(of: Estimate) -> Estimate:
    return Estimate(1 - of.estimate, 1 - of.high, 1 - of.low)


def as_table(rows: Mapping[str, Any]) -> pd.DataFrame:
    index = pd.Index(rows, name="metric")
    return pd.DataFrame(np.array(list(rows.values())), index, Estimate._fields)


def worth(rounds: float) -> float:
    """How many independent subjects one counts for, if cross-validation tests it `rounds` times.

    Folds share their training rows, so hits vary more than a binomial's, and repeats average out
    only the luck of the split. The constants come from `tests/benchmarks/calibration.py`.
    """
    return 1 / (1.05 + 0.4 / rounds)


def wilson(rate: float, size: float) -> Estimate:
    """Wilson's score interval.

    >>> [round(value, 3) for value in wilson(0.9, 20)]
    [0.9, 0.699, 0.972]
    """
    pull = Z**2 / size
    centre, half = rate + pull / 2, (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return Estimate(rate, min(max(low, 0.0), rate), max(min(high, 1.0), rate))


def overall_interval(rate: float, size: float, above: float) -> Estimate:
    """For its upper bound, only the share `above` of the subjects counts."""
    return wilson(rate, size)._replace(high=wilson(rate, above * size).high)


def mean_interval(rates: ArrayLike, counts: ArrayLike, above: float) -> Estimate:
    """For the plain mean of rates, each seen on its own count of subjects."""
    size = np.size(counts) ** 2 / np.reciprocal(counts, dtype=float).sum()
    return overall_interval(float(np.asarray(rates).mean()), float(size), above)


def area_interval(area: float, cases: float, controls: float, above: float) -> Estimate:
    """For an AUC, with Hanley and McNeil's variance in Newcombe's symmetric form."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    return overall_interval(
        area, cases * controls / (1 + ((cases + controls) / 2 - 1) * shape), above
    )


def threshold_interval(
    curve: Callable[[float], float], alarms: float, cases: float, controls: float
) -> Estimate:
    """For a point of a ROC curve: the cases' doubt and the threshold's add in quadrature."""
    hits, low, high = wilson(curve(alarms), cases)
    _, strict, lenient = wilson(alarms, controls)
    below = np.hypot(hits - low, hits - curve(strict))
    above = np.hypot(high - hits, curve(lenient) - hits)
    return Estimate(hits, max(float(hits - below), 0.0), min(float(hits + above), 1.0))
