"""The class means and the covariance that score a panel, each cleaned with all features' help.

A search tries so many panels that it finds those whose sample moments are lucky. What many features
share can be estimated from few samples and is kept. What is peculiar to one or two is shrunk.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from evoprot import Adjustment, FloatArray, IntArray, TrainingData, slices, with_several

from .factors import Factors
from .scaling import padded, robust_scores, standardise, weighted_squares
from .separation import Geometry
from .shrinkage import kept_of_each, kept_unsearched

CLIPPING_COSTS = 2  # degrees of freedom: the scores' short tails make large statistics likelier
LEAST_EFFICIENCY = 0.1  # A contrast that the design all but hides is not blown up beyond this.


@dataclass(frozen=True, eq=False)
class Moments:
    """What scores panels. `own_effects` is the part of the class means that no factor explains."""

    data: TrainingData
    geometry: Geometry
    own_effects: FloatArray
    found: dict[object, Any] = field(default_factory=dict)  # what `neighbours` has worked out

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        """Effects are estimated within batches and pairs, where nothing confounds them.

        But a new sample comes from an unknown batch and without its pair, so the covariance counts
        what those differ by as noise. Only its covariates are known.
        """
        scores, within_subjects = data.units.average(robust_scores(data.X, data.y))
        y, total_squares = data.y[data.units.first_rows], np.vecdot(scores, scores)
        design = _design_of(data)
        is_plain = design.freedom == len(y) - 1
        compared = design.residuals(scores, out=scores if is_plain else None)
        effects, own, spreads, factors = _effects(compared, y, design, total_squares, data.include)
        if not is_plain:
            del compared, factors
            known = Adjustment.of(y, data.units.means(known_terms(data).T).T)
            ratios = spreads / (
                spreads := standardise(known.residuals(scores, scores), total_squares)
            )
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


def known_terms(data: TrainingData) -> FloatArray:
    """Return samples x the terms that are known of a new sample too: its covariates."""
    return np.empty((len(data.y), 0)) if data.covariates is None else data.covariates


def _design_of(data: TrainingData) -> Adjustment:
    """Each group with several classes is a stratum, and all other subjects form one more."""
    strata = np.zeros(len(data.y), np.intp)
    if data.groups is not None:
        strata = np.where(with_several(data.y, data.groups), data.groups, -1)
    return Adjustment.of(strata[data.units.first_rows], data.design_terms(data.units))


class _Effects(NamedTuple):
    """Features x classes of posterior means, whole and without the factors, in units of spread."""

    whole: FloatArray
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
    """Estimate the class means from scores without the `design`, which become the factors."""
    counts = np.bincount(y).astype(float)
    members = np.eye(len(counts))[:, y] / np.sqrt(counts)[:, None]
    classes, visible, contrasts = np.linalg.svd(design.residuals(members), full_matrices=False)
    is_seen = visible > 1e-6
    classes, visible, contrasts = classes[:, is_seen], visible[is_seen], contrasts[is_seen]
    terms, freedom = max(len(contrasts), 1), max(design.freedom - len(contrasts), 1)

    sums = scores @ (contrasts := contrasts.astype(np.float32)).T
    for block in slices(*scores.shape):
        scores[block] -= sums[block] @ contrasts
    spreads = standardise(scores, total_squares)
    # These means have the noise that plain class means have. A design that goes with the classes
    # has made them too small, which is undone once they have been shrunk.
    means = sums @ (classes.T / np.sqrt(counts)) / spreads[:, None]
    gains = 1 / np.maximum(visible, LEAST_EFFICIENCY**0.5)
    undoing = (classes * gains) @ classes.T * np.sqrt(counts[:, None] / counts)

    # The pooled variance understates that of a mean if the samples that decide it vary most.
    leverages = np.square(contrasts).sum(0)
    weights = leverages / np.maximum(1 - leverages - design.leverages, 0.1) * freedom / terms
    unevenness = 1 + weighted_squares(scores, weights - 1).clip(0)

    factors = Factors.of(scores, freedom)
    explained, real, restored = factors.explain(means, counts, terms)
    own = means - explained
    statistics = own**2 @ counts / unevenness / factors.new_variances
    own_freedom = max(factors.own_freedom - CLIPPING_COSTS, 1)
    kept, varies = np.zeros(len(own)), spreads > 1e-5
    kept[varies] = kept_of_each(statistics[varies], terms, own_freedom)
    kept[list(include)] = kept_unsearched(statistics[list(include)], terms)
    own *= (kept * restored)[:, None]
    return _Effects((real + own) @ undoing, own @ undoing, spreads, factors)
