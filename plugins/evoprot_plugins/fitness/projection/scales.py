"""Features as standard scores of their values, or of their logarithms. Ranks would bend a line."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FloatArray, IntArray, Terms, kernel

KNOTS = 65
BEYOND = 0.5  # of a marker's range in training: so far past it, a new value still counts in full
WIDE = 0.25  # a positive feature's spread over its mean, above which its logarithm is another scale
LEADERS = 20  # features by which the two scales are compared


@dataclass(frozen=True, eq=False)
class Scales:
    """Where a feature has a `floor` above 0, it is the logarithm of a value, or of that floor."""

    floors: FloatArray
    centres: FloatArray
    spreads: FloatArray

    @classmethod
    def of(cls, X: FloatArray, target: FloatArray) -> tuple[Self, FloatArray]:
        """And features x samples of scores, with gaps at 0.

        Amounts are logged if the best of them then follow the target more closely.
        """
        scores, floors = np.empty(X.T.shape, np.float32), np.zeros(X.shape[1])
        centres, spreads = _standardise(X, scores)
        wide = np.flatnonzero((np.fmin.reduce(X) >= 0) & (spreads > WIDE * centres) & (centres > 0))
        if len(wide):
            values = X if len(wide) == X.shape[1] else X[:, wide]
            lowest = np.min(values, axis=0, where=values > 0, initial=np.inf) / 2
            logs = np.empty(values.T.shape, np.float32)
            moments = _standardise(np.log(np.maximum(values, lowest)), logs)
            aim = target.astype(np.float32)
            if _strength(logs @ aim) > _strength((scores @ aim)[wide]):
                scores[wide], floors[wide], (centres[wide], spreads[wide]) = logs, lowest, moments
        return cls(floors, centres, spreads), scores

    def terms(self, panel: IntArray, X: FloatArray, weights: FloatArray, intercept: float) -> Terms:
        """A sum of the panel's scores. `X` has its training values."""
        knots, levels = np.zeros((2, len(panel), KNOTS))
        for row, (column, values) in enumerate(zip(panel, X.T.astype(float), strict=True)):
            if not self.spreads[column]:
                continue
            floor = self.floors[column]
            ends = np.array([np.nanmin(values), np.nanmax(values)])
            ends = np.log(ends.clip(floor)) if floor else ends
            low, high = ends + np.array([-BEYOND, BEYOND]) * np.ptp(ends)
            if floor:
                knots[row] = np.exp(places := np.linspace(max(low, np.log(floor)), high, KNOTS))
            else:
                knots[row] = places = np.where(np.arange(KNOTS), high, low)
            levels[row] = (places - self.centres[column]) / self.spreads[column]
        return Terms(knots, levels, np.zeros(len(panel)), weights[:, None], np.array([intercept]))


def _strength(products: FloatArray) -> float:
    return float(np.sort(products**2)[-LEADERS:].sum())


@kernel()
def _standardise(X: FloatArray, scores: FloatArray) -> FloatArray:
    """Fill in the scores, and return each feature's mean and spread. A constant one scores 0."""
    moments = np.zeros((2, X.shape[1]))
    for feature in range(X.shape[1]):
        origin, count, total, squares = np.nan, 0, 0.0, 0.0
        for value in X[:, feature]:
            if value == value:
                # Measuring from one of the values makes a constant feature's spread exactly 0.
                origin = origin if count else float(value)
                count, total = count + 1, total + (value - origin)
                squares += (value - origin) ** 2
        if count:
            moments[0, feature] = origin + total / count
            moments[1, feature] = np.sqrt(max(squares - total**2 / count, 0.0) / len(X))
        centre, factor = moments[0, feature], 1 / moments[1, feature] if squares else 0.0
        for row, value in enumerate(X[:, feature]):
            scores[feature, row] = (value - centre) * factor if value == value else 0.0
    return moments
