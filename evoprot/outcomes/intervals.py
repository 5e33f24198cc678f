"""95% confidence intervals for one fixed model, from the number of subjects that tested it.

What cross-validation adds to them is in `HeldOut`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

TAIL = 0.025  # The chance that the truth lies beyond either end of an interval.
Z = 1.959964  # The normal quantile that leaves that tail.


class Estimate(NamedTuple):
    """A value with its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.3f} ({self.low:.3f} to {self.high:.3f})"


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def complement(of: Estimate) -> Estimate:
    """One less the estimate, which turns an accuracy into an error and back."""
    return Estimate(1 - of.estimate, 1 - of.high, 1 - of.low)


def as_table(rows: Mapping[str, Any]) -> pd.DataFrame:
    """A table with a row for each metric, and the columns `estimate`, `low` and `high`."""
    index = pd.Index(rows, name="metric")
    return pd.DataFrame(np.array(list(rows.values())), index, Estimate._fields)


def wilson(rate: float, size: float) -> Estimate:
    """Wilson's score interval for a `rate` that was seen among `size` independent subjects.

    >>> [round(value, 3) for value in wilson(0.9, 20)]
    [0.9, 0.699, 0.972]
    """
    pull = Z**2 / size
    centre, half = rate + pull / 2, (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return Estimate(rate, min(max(low, 0.0), rate), max(min(high, 1.0), rate))


def mean_interval(rates: ArrayLike, counts: ArrayLike) -> Estimate:
    """The interval of the plain mean of `rates`, each seen on its own count of subjects."""
    size = np.size(counts) ** 2 / np.reciprocal(counts, dtype=float).sum()
    return wilson(float(np.asarray(rates).mean()), float(size))


def area_interval(area: float, cases: float, controls: float) -> Estimate:
    """The interval of an AUC, with Hanley and McNeil's variance in Newcombe's symmetric form."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    return wilson(area, cases * controls / (1 + ((cases + controls) / 2 - 1) * shape))


def threshold_interval(
    curve: Callable[[float], float], alarms: float, cases: float, controls: float
) -> Estimate:
    """The interval of the sensitivity that a ROC `curve` has at a rate of false `alarms`.

    The cases leave the sensitivity in doubt, and the controls the threshold. The two doubts are
    independent, and add in quadrature.
    """
    hits, low, high = wilson(curve(alarms), cases)
    _, strict, lenient = wilson(alarms, controls)
    # The curve shows nothing beyond the highest control. A threshold that may lie further out is
    # taken to lose cases as it would if both classes were normal, with one spread.
    beyond = max(ndtri(1 / (controls + 1)) - ndtri(strict), 0)
    last = (curve(strict) * cases + 0.5) / (cases + 1)
    unseen = last - ndtr(ndtri(last) - beyond)
    below = np.linalg.norm([hits - low, hits - curve(strict), unseen])
    above = np.hypot(high - hits, curve(lenient) - hits)
    return Estimate(hits, max(float(hits - below), 0.0), min(float(hits + above), 1.0))
