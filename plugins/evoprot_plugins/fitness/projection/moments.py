"""The moments by which a panel scores the share of the target that it would explain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FloatArray, IntArray, TrainingData

from ..linear.factors import SAMPLES_AT_ONCE
from ..linear.moments import Moments
from ..linear.scaling import padded
from ..linear.separation import Geometry
from ..linear.subjects import Subjects
from .evidence import feature_tests
from .reference import reference
from .scales import Scales

ALIKE = 0.5  # of the target's variance: with less within subjects, their samples are replicates
FEWEST_AVERAGED = 4
RIDGE, MODEL_RIDGE = 20, 2  # in the search and in the model, times the noise over the whole signal
FAINTEST = 0.02  # share of the target that the reference is taken to explain
LEAST_RIDGE = 1e-5  # keeps the covariance invertible whatever the rounding
LEAST_WORTH, LARGEST = 1 / 8, 4  # a larger group, such as a site, counts as one of this size
TEMPER = 3  # the power of the design effect: a subject's errors are more alike than its features
SPREAD = 2.5  # the power of a feature's spread, by which it is likelier to matter
MIXED_UNITS = 4  # the factor between the spreads' quartiles, from which they say nothing
TRUST = 0.7  # the power of its effect in the reference, by which a feature's ridge falls
LEADERS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Moments):
    """`components` are the subjects' scores at unit length, and all their covariance is believed.

    `means` has each feature's covariance with the reference, beside a column of zeros. `aims` is
    that with the standardised target, and `model_ridges` are those of the final weights.
    `certain` is the share of the reference that a few evident markers make up.
    """

    scales: Scales
    aims: FloatArray
    model_ridges: FloatArray
    certain: float

    @classmethod
    def onto(cls, data: TrainingData, target: FloatArray) -> Self:
        scales, scores = Scales.of(data.X, target - target.mean())
        subjects, groups = _units(data, target)
        scores, within = subjects.average(scores)
        target = subjects.average(target[None])[0][0]
        if len(target) < len(data.y):
            scores -= scores.mean(1, keepdims=True)
        size, spread, include = len(target), target.std() + 1e-300, np.array(data.include, np.intp)
        target, worth = (target - target.mean()) / spread, _worth(scores, groups)
        fitted, effects, noise, certain = reference(
            scores, target, _priors(scales), include, worth, data.rng()
        )
        # The more samples, the less luck there is in the target itself.
        fitted += max(1 - SAMPLES_AT_ONCE / (worth * size), 0) * (target - fitted)
        aims, covariances = (scores @ np.array([target, fitted], np.float32).T).T / size

        # A feature that the reference has no use for gets a stronger ridge.
        effects = np.abs(effects) + 1e-30
        trust = ((effects / np.sort(effects)[-LEADERS:].mean()).clip(1e-4)) ** TRUST
        trust[include] = 1
        unsure = noise / (worth * size) / max(fitted.var(), FAINTEST)
        tests, ones = feature_tests(scores, target, groups), np.ones(len(scores))
        components = padded(np.multiply(scores, size**-0.5, out=scores))
        shares = np.ones(components.shape[1], np.float32)
        ridges = RIDGE * unsure / trust + within + LEAST_RIDGE
        return cls(
            data,
            Geometry(components, shares, ones, ones, ridges, np.c_[covariances, 0 * ones]),
            np.c_[effects, 0 * ones],
            tests,
            scales=scales,
            aims=aims,
            certain=certain,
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


def _units(data: TrainingData, target: FloatArray) -> tuple[Subjects, IntArray | None]:
    """Replicates are averaged. Repeated measures stay apart, and their groups are returned."""
    rows = np.arange(len(target))
    groups = rows if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    means = np.bincount(groups, target) / np.bincount(groups)
    within = np.square(target - means[groups]).sum() / max(len(rows) - len(means), 1)
    if within < ALIKE * target.var() and len(means) >= FEWEST_AVERAGED:
        return Subjects.numbered(groups, rows), None
    return Subjects.numbered(rows, rows), groups


def _worth(scores: FloatArray, groups: IntArray | None) -> float:
    """What a repeated measure counts for, by how alike a subject's are in the typical feature."""
    if groups is None or len(groups) == groups.max() + 1:
        return 1.0
    size = len(groups) / (groups.max() + 1)
    within = Subjects.numbered(groups, groups).average(scores[:: len(scores) // 200 + 1])[1]
    alike = np.clip(1 - np.median(within) / (1 - 1 / size), 0, 1)
    return max(float(1 + (min(size, LARGEST) - 1) * alike) ** -TEMPER, LEAST_WORTH)


def _priors(scales: Scales) -> FloatArray:
    """Among features of one unit, those that vary most are less often mere noise of measurement."""
    varies = scales.spreads > 0
    low, usual, high = np.quantile(scales.spreads[varies] if varies.any() else 1, [0.25, 0.5, 0.75])
    ratios = (scales.spreads / usual).clip(1 / 3, 3) if high < MIXED_UNITS * low else 1
    return np.asarray(varies * ratios**SPREAD + 1e-12)
