"""95% intervals: Wilson's, on a number of subjects that allows for cross-validation.

Folds share their training rows, so held-out hits are not independent. The shares below are set by
simulation (`tests/benchmarks/calibration.py`).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z = 1.959964
WORTH = 0.8  # of a cross-validated subject, in independent ones
WORTH_IN_ONE_CLASS = 1.0


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float


def wilson(rate: float, size: float) -> Estimate:
    """Wilson's score interval.

    >>> [round(value, 3) for value in wilson(0.9, 20)]
    [0.9, 0.699, 0.972]
    """
    pull = Z**2 / size
    centre, half = rate + pull / 2, (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return Estimate(rate, min(max(low, 0.0), rate), max(min(high, 1.0), rate))


def mean_interval(rates: ArrayLike, counts: ArrayLike, one_class: bool = False) -> Estimate:
    """For the plain mean of rates, each seen on its own count of subjects."""
    size = np.size(counts) ** 2 / np.reciprocal(counts, dtype=float).sum()
    worth = WORTH_IN_ONE_CLASS if one_class else WORTH
    return wilson(float(np.asarray(rates).mean()), float(worth * size))


def area_interval(area: float, cases: int, controls: int) -> Estimate:
    """For an AUC, with Hanley and McNeil's variance in Newcombe's symmetric form."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    return wilson(area, WORTH * cases * controls / (1 + ((cases + controls) / 2 - 1) * shape))


def threshold_interval(
    curve: Callable[[float], float], alarms: float, cases: int, controls: int
) -> Estimate:
    """For a point of a ROC curve: the cases' doubt and the threshold's add in quadrature."""
    hits, low, high = mean_interval(curve(alarms), cases, one_class=True)
    _, strict, lenient = mean_interval(alarms, controls, one_class=True)
    below = np.hypot(hits - low, hits - curve(strict))
    above = np.hypot(high - hits, curve(lenient) - hits)
    return Estimate(hits, max(float(hits - below), 0.0), min(float(hits + above), 1.0))
