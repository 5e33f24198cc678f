"""The class means and the covariance that score a panel, each regularised with all features' help.

A search tries so many panels that it finds those whose sample moments are lucky. What many features
share can be estimated from few samples and is kept. What is peculiar to one or two is shrunk. For
classes, this did better on most cohorts than fitting the predictions of a model of all features, as
`projection` does for numbers.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from evoprot import Adjustment, FloatArray, IntArray, TrainingData, slices, with_several

from .covariance import Factors
from .scores import normalise_residuals, padded, robust_scores, weighted_squares
from .separation import Geometry
from .shrinkage import shrinkage_factors

# The scores' short tails make large statistics likelier, as if these degrees of freedom were lost.
CLIPPING_FREEDOM = 2
# A contrast that the design all but hides is scaled up as if this share of it were left, and no
# further, since its noise grows with it.
MIN_EFFICIENCY = 0.1


@dataclass(frozen=True, eq=False)
class Moments:
    """All that is needed to score panels, computed once for each run.

    `own_effects` is the part of the class means that no factor explains. `cache` keeps the pools
    and smaller panels of the local search.
    """

    data: TrainingData
    geometry: Geometry
    own_effects: FloatArray
    cache: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        """Estimate the moments from the training data.

        Effects are estimated within batches and pairs, where nothing confounds them. But a new
        sample comes from an unknown batch and without its pair, so the covariance counts what those
        differ by as noise. Only its covariates are known.
        """
        scores, within_subjects = data.units.average(robust_scores(data.X, data.y))
        y, total_squares = data.y[data.units.first_rows], np.vecdot(scores, scores)
        design = _design_of(data)
        is_plain = design.freedom == len(y) - 1
        compared = design.residuals(scores, out=scores if is_plain else None)
        effects, own, spreads, factors = _effects(compared, y, design, total_squares, data.include)
        if not is_plain:
            del compared, factors
            known = Adjustment.of(y, data.units.means(covariate_terms(data).T).T)
            new_spreads = normalise_residuals(known.residuals(scores, scores), total_squares)
            ratios, spreads = spreads / new_spreads, new_spreads
            effects, own = effects * ratios[:, None], own * ratios[:, None]
            factors = Factors.of(scores, max(known.freedom, 1))

        inflations = factors.inflations
        geometry = Geometry(
            padded(factors.components),
            padded(factors.shares[None])[0],
            factors.own_variances,
            np.sqrt(inflations),
            factors.ridges * inflations + within_subjects / spreads**2,
            effects,
        )
        return cls(data, geometry, own)


def covariate_terms(data: TrainingData) -> FloatArray:
    """Return samples x the terms that are known of a new sample too: its covariates."""
    return np.empty((len(data.y), 0)) if data.covariates is None else data.covariates


def _design_of(data: TrainingData) -> Adjustment:
    """Each group with several classes is a stratum, and all other subjects form one more."""
    strata = np.zeros(len(data.y), np.intp)
    if data.groups is not None:
        strata = np.where(with_several(data.y, data.groups), data.groups, -1)
    return Adjustment.of(strata[data.units.first_rows], data.design_terms(data.units))


class _Effects(NamedTuple):
    """Features x classes of posterior means, with and without the factors, in `spreads`."""

    total: FloatArray
    own: FloatArray
    spreads: FloatArray
    factors: Factors


def _effects(
    scores: FloatArray,
    y: IntArray,
    design: Adjustment,
    total_squares: FloatArray,
    include: tuple[int, ...],
) -> _Effects:
    """Estimate the class means from scores that the `design` has left. It overwrites them."""
    counts = np.bincount(y).astype(float)
    members = np.eye(len(counts))[:, y] / np.sqrt(counts)[:, None]
    classes, singular, contrasts = np.linalg.svd(design.residuals(members), full_matrices=False)
    is_estimable = singular > 1e-6
    classes, singular, contrasts = (
        classes[:, is_estimable],
        singular[is_estimable],
        contrasts[is_estimable],
    )
    terms, freedom = max(len(contrasts), 1), max(design.freedom - len(contrasts), 1)

    sums = scores @ (contrasts := contrasts.astype(np.float32)).T
    for block in slices(*scores.shape):
        scores[block] -= sums[block] @ contrasts
    spreads = normalise_residuals(scores, total_squares)
    # These means have the noise that plain class means have. A design that goes with the classes
    # has made them too small, which is undone once they have been shrunk.
    means = sums @ (classes.T / np.sqrt(counts)) / spreads[:, None]
    gains = 1 / np.maximum(singular, MIN_EFFICIENCY**0.5)
    rescaling = (classes * gains) @ classes.T * np.sqrt(counts[:, None] / counts)

    # The pooled variance understates that of a mean if the samples that decide it vary most.
    leverages = np.square(contrasts).sum(0)
    weights = leverages / np.maximum(1 - leverages - design.leverages, 0.1) * freedom / terms
    variance_inflation = 1 + weighted_squares(scores, weights - 1).clip(0)

    factors = Factors.of(scores, freedom)
    explained, shrunk, correction = factors.explain(means, counts, terms)
    own = means - explained
    statistics = own**2 @ counts / variance_inflation / factors.new_variances
    own_freedom = max(factors.own_freedom - CLIPPING_FREEDOM, 1)
    shrinkage, varies = np.zeros(len(own)), spreads > 1e-5
    shrinkage[varies] = shrinkage_factors(statistics[varies], terms, own_freedom)
    # Included markers were named beforehand, so only their own statistics shrink them.
    included = statistics[list(include)]
    shrinkage[list(include)] = included / (included + terms)
    own *= (shrinkage * correction)[:, None]
    return _Effects((shrunk + own) @ rescaling, own @ rescaling, spreads, factors)
