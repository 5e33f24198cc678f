"""The class means and the covariance that score a panel, each cleaned with all features' help.

A search tries so many panels that it finds those whose sample moments are lucky. What many features
share can be estimated from few samples and is kept. What is peculiar to one or two is shrunk.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from evoprot import FloatArray, IntArray, TrainingData

from .evidence import FTest
from .factors import Factors
from .scaling import padded, robust_scores, standardise_within, weighted_squares
from .separation import Geometry
from .shrinkage import kept_of_each, kept_unsearched
from .subjects import Subjects

CLIPPING_COSTS = 2  # degrees of freedom: the scores' short tails make large statistics likelier


@dataclass(frozen=True, eq=False)
class Moments:
    """What scores panels, and what more is known of each feature.

    `own_effects` is the part of the class means that the factors do not explain. `tests` are of
    each feature alone, and given the factors.
    """

    data: TrainingData
    geometry: Geometry
    own_effects: FloatArray
    tests: tuple[FTest, FTest]
    found: dict[object, Any] = field(default_factory=dict)  # what `neighbours` has worked out

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        subjects = Subjects.of(data)
        residuals, within_subjects = subjects.average(robust_scores(data.X, data.y))
        y, counts = subjects.y, np.bincount(subjects.y)
        means, spreads = standardise_within(residuals, y)
        terms, freedom = len(counts) - 1, max(len(y) - len(counts), 1)
        unevenness = _unevenness(residuals, y)
        factors = Factors.of(residuals, freedom)

        explained, real, restored = factors.explain(means, counts.astype(float), terms)
        own = means - explained
        squares = own**2 @ counts / unevenness
        statistics = means**2 @ counts / unevenness * freedom / len(y)
        alone = FTest(statistics, terms, max(freedom - CLIPPING_COSTS, 1))
        own_freedom = max(factors.own_freedom - CLIPPING_COSTS, 1)
        given_factors = FTest(squares / factors.new_variances, terms, own_freedom)

        kept, varies = np.zeros(len(own)), spreads > 1e-5
        kept[varies] = kept_of_each(given_factors.statistics[varies], terms, own_freedom)
        included = list(data.include)
        kept[included] = kept_unsearched(given_factors.statistics[included], terms)
        own *= (kept * restored)[:, None]

        components, inflations = padded(factors.components), factors.inflations
        geometry = Geometry(
            components,
            padded(factors.shares[None])[0],
            factors.own_variances,
            np.sqrt(inflations),
            factors.ridges * inflations + within_subjects / spreads**2,
            real + own,
        )
        return cls(data, geometry, own, (alone, given_factors))


def _unevenness(residuals: FloatArray, y: IntArray) -> FloatArray:
    """By how much the pooled variance understates that of the class means, if it does.

    It does where a small class varies most, as when a feature's few high values fall into it.
    """
    counts = np.bincount(y)
    weights = (len(y) - counts) / np.maximum(counts - 1, 1) / (len(counts) - 1)
    weights *= (len(y) - len(counts)) / len(y)
    return np.asarray(1 + weighted_squares(residuals, weights[y] - 1).clip(0))
