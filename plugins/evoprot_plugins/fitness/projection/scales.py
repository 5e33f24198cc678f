"""Standard scores of the features or of their logarithms. Ranks would bend a linear relation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot.cohort import Adjustment
from evoprot.model import Terms
from evoprot.utils import FEWEST_COLUMNS, FloatArray, IntArray, slices

from ..linear.model import KNOTS
from ..linear.scores import padded, padded_zeros
from ..standardising import by_feature, standardise_all

# A new value counts in full up to this many training ranges beyond the training values. A line
# extrapolates a little, but a faulty value must not decide a prediction.
EXTRAPOLATION = 1
# Below this coefficient of variation, the logarithm is nearly a straight line.
MIN_VARIATION = 0.25
# A standard score above OUTLIER is very rare in normal data. Such a feature is clipped at CLIP.
OUTLIER, CLIP = 4.5, 2.0
TOP_FEATURES = 20  # Two scales are compared on their strongest features, since the rest are noise.


@dataclass(frozen=True, eq=False)
class Scales:
    """How each feature's values become scores.

    Attributes
    ----------
    floors
        If it is above 0, the feature's values are raised to at least this, and then logged.
    limits
        The least and the greatest value on that scale. They are infinite if nothing is clipped.
    centres, spreads
        The mean and the standard deviation after those steps.
    """

    floors: FloatArray
    limits: FloatArray
    centres: FloatArray
    spreads: FloatArray

    @classmethod
    def of(cls, X: FloatArray, target: FloatArray, terms: FloatArray) -> tuple[Self, FloatArray]:
        """Choose the scales, and return them with features x samples of scores.

        Amounts are logged, and outliers are clipped, each only if the strongest of the
        features that it concerns then follow the target more closely, given the design's `terms`.
        Missing values score 0.
        """
        # The target's squares have to fit single precision. A power of two rounds nothing.
        target = np.ldexp(target, -np.frexp(abs(target).max())[1]).astype(np.float32)
        count = X.shape[1]
        scores, floors = padded_zeros(*X.T.shape), np.zeros(count)
        centres, spreads = _standardise(X, scores)

        design = Adjustment.of(np.zeros(len(X), np.intp), terms)

        def strength(features: FloatArray, columns: IntArray | slice) -> float:
            explained = np.square(features @ design.basis.astype(np.float32)).sum(axis=1) / len(X)
            return _strength(((features @ target) / np.sqrt(1.001 - explained))[columns])

        def adopt_if_better(columns: IntArray, values: FloatArray) -> FloatArray | None:
            moments = _standardise(values, new := padded_zeros(*values.T.shape))
            if strength(new, slice(None)) <= strength(scores, columns):
                return None
            scores[columns] = new
            return moments

        are_amounts = (np.fmin.reduce(X) >= 0) & (centres > 0)
        if (wide := np.flatnonzero(are_amounts & (spreads > MIN_VARIATION * centres))).size:
            lowest = np.min(values := X[:, wide], axis=0, where=values > 0, initial=np.inf) / 2
            if (moments := adopt_if_better(wide, np.log(np.maximum(values, lowest)))) is not None:
                floors[wide], (centres[wide], spreads[wide]) = lowest, moments

        limits = np.full((2, count), [[-np.inf], [np.inf]])
        outlying = np.flatnonzero(np.maximum(scores.max(1), -scores.min(1)) > OUTLIER)
        clipped = scores[outlying].clip(-CLIP, CLIP).T
        if outlying.size and (moments := adopt_if_better(outlying, clipped)) is not None:
            limits[:, outlying] = centres[outlying] + np.outer([-CLIP, CLIP], spreads[outlying])
            centres[outlying] += moments[0] * spreads[outlying]
            spreads[outlying] *= moments[1]
        return cls(floors, limits, centres, spreads), scores

    def terms(self, panel: IntArray, X: FloatArray, weights: FloatArray) -> Terms:
        """Return the weighted sum of the panel's scores as curves. `X` has its training values."""
        knots, levels = np.zeros((2, len(panel), KNOTS))
        for row, (column, values) in enumerate(zip(panel, X.T.astype(float), strict=True)):
            if not self.spreads[column]:
                continue
            floor = self.floors[column]
            ends = np.array([np.nanmin(values), np.nanmax(values)])
            ends = np.log(ends.clip(floor)) if floor else ends
            ends += np.array([-EXTRAPOLATION, EXTRAPOLATION]) * np.ptp(ends)
            low, high = ends.clip(*self.limits[:, column])
            if floor:
                knots[row] = np.exp(places := np.linspace(max(low, np.log(floor)), high, KNOTS))
            else:
                knots[row] = places = np.where(np.arange(KNOTS), high, low)
            levels[row] = (places - self.centres[column]) / self.spreads[column]
        return Terms(knots, levels, np.zeros(len(panel)), weights[:, None], np.zeros(1))


def _strength(products: FloatArray) -> float:
    return float(np.sort(products**2)[-TOP_FEATURES:].sum())


def _standardise(X: FloatArray, scores: FloatArray) -> FloatArray:
    """Fill in the scores, and return each feature's mean and standard deviation."""
    return np.hstack(
        [
            standardise_all(by_feature(X[:, block]), padded(scores)[block])
            for block in slices(len(scores), len(X), FEWEST_COLUMNS)
        ]
    )
