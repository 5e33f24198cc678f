"""The moments by which a panel scores the share of the target that it would explain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import Adjustment, FloatArray, IntArray, TrainingData, Units

from ..linear.factors import SAMPLES_AT_ONCE, deal_samples, in_parts
from ..linear.moments import Moments, known_terms
from ..linear.scaling import padded
from ..linear.separation import Geometry
from .reference import reference
from .scales import Scales

ALIKE = 0.5  # of the target's variance: with less within subjects, their samples are replicates
FEWEST_AVERAGED = 4
RIDGE, MODEL_RIDGE = 20, 2  # in the search and in the model, times the noise over the whole signal
FAINTEST = 0.02  # share of the target that the reference is taken to explain
LEAST_RIDGE = 1e-5  # keeps the covariance invertible whatever the rounding
LEAST_WORTH, LARGEST = 1 / 8, 4  # a larger group, such as a site, counts as one of this size
TEMPER = 3  # the power of the design effect: a subject's errors are more alike than its features
TRUST = 0.7  # the power of its effect in the reference, by which a feature's ridge falls
LEADERS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Moments):
    """`components` are the subjects' scores at unit length, and all their covariance is believed.

    `means` has each feature's covariance with the reference, beside a column of zeros. `aims` is
    that with the standardised target, and `model_ridges` are those of the final weights.
    `certain` is the share of the reference that a few evident markers make up. `spread` is the
    standard deviation of what the design leaves of the target.
    """

    scales: Scales
    aims: FloatArray
    model_ridges: FloatArray
    certain: float
    spread: float

    @classmethod
    def onto(cls, data: TrainingData, target: FloatArray) -> Self:
        subjects, groups = _units(data, target)
        design = Adjustment.of(np.zeros(len(subjects), np.intp), data.design_terms(subjects))
        target = design.residuals(subjects.means(target[None]))[0]
        scales, scores = Scales.of(data.X, target[subjects.of_rows])
        scores, within = subjects.average(scores)
        if design.freedom < len(data.y) - 1:
            # What batches differ by is noise in a new sample, whose batch is not known.
            known = Adjustment.of(design.strata.of_rows, subjects.means(known_terms(data).T).T)
            before = np.vecdot(known.residuals(scores, scores), scores) / max(known.freedom, 1)
            after = np.vecdot(design.residuals(scores, scores), scores) / max(design.freedom, 1)
            within += (before - after).clip(0)
        size, spread, include = len(target), target.std() + 1e-300, np.array(data.include, np.intp)
        worth = _worth(scores, groups)
        target = target[deal_samples(scores, len(in_parts(target)))] / spread
        fitted, effects, noise, certain = reference(
            scores, target, (scales.spreads > 0) + 1e-12, include, worth, data.rng()
        )
        # The more samples, the less luck there is in the target itself.
        fitted += max(1 - SAMPLES_AT_ONCE / (worth * size), 0) * (target - fitted)
        aims, covariances = (scores @ np.array([target, fitted], np.float32).T).T / size

        # A feature that the reference has no use for gets a stronger ridge.
        effects = np.abs(effects) + 1e-30
        trust = ((effects / np.sort(effects)[-LEADERS:].mean()).clip(1e-4)) ** TRUST
        trust[include] = 1
        unsure = noise / (worth * size) / max(fitted.var(), FAINTEST)
        ones = np.ones(len(scores))
        components = padded(np.multiply(scores, size**-0.5, out=scores))
        shares = np.ones(components.shape[1], np.float32)
        ridges = RIDGE * unsure / trust + within + LEAST_RIDGE
        return cls(
            data,
            Geometry(components, shares, ones, ones, ridges, np.c_[covariances, 0 * ones]),
            np.c_[effects, 0 * ones],
            scales=scales,
            aims=aims,
            certain=certain,
            spread=float(spread),
            model_ridges=MODEL_RIDGE * unsure + within + LEAST_RIDGE,
        )

    def weights(self, panel: IntArray) -> FloatArray:
        """Of the panel's scores, for the standardised target."""
        rows, ridges = self.geometry.components[panel].astype(float), self.model_ridges[panel]
        aims = self.geometry.means[panel, 0]
        if len(panel) <= rows.shape[1]:
            return np.linalg.solve(rows @ rows.T + np.diag(ridges), aims)
        scaled = rows.T / ridges  # by Woodbury's identity, since a panel may have thousands
        inner = np.linalg.solve(scaled @ rows + np.eye(len(scaled)), scaled @ aims)
        return np.asarray(aims / ridges - inner @ scaled)


def _units(data: TrainingData, target: FloatArray) -> tuple[Units, IntArray | None]:
    """Replicates are averaged. Repeated measures stay apart, and their groups are returned."""
    rows = np.arange(len(target))
    groups = rows if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    means = np.bincount(groups, target) / np.bincount(groups)
    within = np.square(target - means[groups]).sum() / max(len(rows) - len(means), 1)
    if within < ALIKE * target.var() and len(means) >= FEWEST_AVERAGED:
        return Units.of(groups), None
    return Units.of(rows), groups


def _worth(scores: FloatArray, groups: IntArray | None) -> float:
    """What a repeated measure counts for, by how alike a subject's are in the typical feature."""
    if groups is None or len(groups) == groups.max() + 1:
        return 1.0
    size = len(groups) / (groups.max() + 1)
    within = Units.of(groups).average(scores[:: len(scores) // 200 + 1])[1]
    alike = np.clip(1 - np.median(within) / (1 - 1 / size), 0, 1)
    return max(float(1 + (min(size, LARGEST) - 1) * alike) ** -TEMPER, LEAST_WORTH)
