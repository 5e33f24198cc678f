"""Features as standard scores of their values, or of their logarithms. Ranks would bend a line."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FEWEST_COLUMNS, FloatArray, IntArray, Terms, kernel, slices

from ..linear.scaling import padded, with_lanes

KNOTS = 65
BEYOND = 1  # of a marker's range in training: so far past it, a new value still counts in full
WIDE = 0.25  # a positive feature's spread over its mean, above which its logarithm is another scale
SKEWED = 1.75  # times as far above the mean as below it, the values of such a feature reach
WILD, TAME = 4.5, 2.0  # standard scores: that show an outlier, and to which it is pulled in
COMMON = 0.1  # of the features must have one: a normal feature of many samples may too
LEADERS = 20  # features by which the two scales are compared


@dataclass(frozen=True, eq=False)
class Scales:
    """Where a feature has a `floor` above 0, it is the logarithm of a value, or of that floor."""

    floors: FloatArray
    limits: FloatArray  # the least and the greatest on that scale, or infinite
    centres: FloatArray
    spreads: FloatArray

    @classmethod
    def of(cls, X: FloatArray, target: FloatArray) -> tuple[Self, FloatArray]:
        """And features x samples of scores, with gaps at 0.

        Skewed amounts are logged, and outliers pulled in, each if the best of the features that
        it concerns then follow the target more closely.
        """
        count, aim = X.shape[1], target.astype(np.float32)
        scores, floors = with_lanes(*X.T.shape), np.zeros(count)
        centres, spreads = _standardise(X, scores)

        def if_better(columns: IntArray, values: FloatArray) -> FloatArray | None:
            moments = _standardise(values, new := with_lanes(*values.T.shape))
            if _strength(new @ aim) <= _strength((scores @ aim)[columns]):
                return None
            scores[columns] = new
            return moments

        low, high = np.fmin.reduce(X), np.fmax.reduce(X)
        wide = np.flatnonzero((low >= 0) & (spreads > WIDE * centres) & (centres > 0))
        if 2 * np.count_nonzero((high - centres > SKEWED * (centres - low))[wide]) > len(wide):
            lowest = np.min(values := X[:, wide], axis=0, where=values > 0, initial=np.inf) / 2
            if (moments := if_better(wide, np.log(np.maximum(values, lowest)))) is not None:
                floors[wide], (centres[wide], spreads[wide]) = lowest, moments

        limits = np.full((2, count), [[-np.inf], [np.inf]])
        wild = np.flatnonzero(np.maximum(scores.max(1), -scores.min(1)) > WILD)
        are_common = len(wild) > COMMON * count
        if (
            are_common
            and (moments := if_better(wild, scores[wild].clip(-TAME, TAME).T)) is not None
        ):
            limits[:, wild] = centres[wild] + np.outer([-TAME, TAME], spreads[wild])
            centres[wild] += moments[0] * spreads[wild]
            spreads[wild] *= moments[1]
        return cls(floors, limits, centres, spreads), scores

    def terms(self, panel: IntArray, X: FloatArray, weights: FloatArray, intercept: float) -> Terms:
        """A sum of the panel's scores. `X` has its training values."""
        knots, levels = np.zeros((2, len(panel), KNOTS))
        for row, (column, values) in enumerate(zip(panel, X.T.astype(float), strict=True)):
            if not self.spreads[column]:
                continue
            floor = self.floors[column]
            ends = np.array([np.nanmin(values), np.nanmax(values)])
            ends = np.log(ends.clip(floor)) if floor else ends
            ends += np.array([-BEYOND, BEYOND]) * np.ptp(ends)
            low, high = ends.clip(*self.limits[:, column])
            if floor:
                knots[row] = np.exp(places := np.linspace(max(low, np.log(floor)), high, KNOTS))
            else:
                knots[row] = places = np.where(np.arange(KNOTS), high, low)
            levels[row] = (places - self.centres[column]) / self.spreads[column]
        return Terms(knots, levels, np.zeros(len(panel)), weights[:, None], np.array([intercept]))


def _strength(products: FloatArray) -> float:
    return float(np.sort(products**2)[-LEADERS:].sum())


def _standardise(X: FloatArray, scores: FloatArray) -> FloatArray:
    """Fill in the scores, and return each feature's mean and spread. A constant one scores 0."""
    return np.hstack(
        [
            _standardise_rows(np.array(X[:, block].T, float, order="C"), padded(scores)[block])
            for block in slices(len(scores), len(X), FEWEST_COLUMNS)
        ]
    )


@kernel(fastmath={"reassoc", "contract"})
def _standardise_rows(rows: FloatArray, scores: FloatArray) -> FloatArray:
    moments, size = np.zeros((2, len(rows))), rows.shape[1]
    for feature, values in enumerate(rows):
        # Measuring from one of the values makes a constant feature's spread exactly 0.
        origin, count, total, squares = 0.0, 0, 0.0, 0.0
        for origin in values:
            if origin == origin:
                break
        for at in range(size):
            is_known = values[at] == values[at]
            offset = values[at] - origin if is_known else 0.0
            count, total, squares = count + is_known, total + offset, squares + offset * offset
        if count:
            moments[0, feature] = origin + total / count
            moments[1, feature] = np.sqrt(max(squares - total**2 / count, 0.0) / size)
        centre, factor = moments[0, feature], 1 / moments[1, feature] if squares else 0.0
        for at in range(size):
            scores[feature, at] = (values[at] - centre) * factor if values[at] == values[at] else 0
    return moments
