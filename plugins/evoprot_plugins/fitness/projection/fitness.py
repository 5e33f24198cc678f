"""The fitnesses `least_squares` and `cox`, and their model.

A panel scores by how well a ridge regression on it reproduces a reference model of all the
features. This is known as projection predictive feature selection.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from evoprot import PanelContext, Panels, SearchSpace, TrainingData
from evoprot.cohort import Adjustment, Units, variance_ratio
from evoprot.outcomes import Survival, subject_weights
from evoprot.utils import BoolArray, FloatArray, IntArray

from ..linear.contrasts import correlations
from ..linear.fitness import MomentFitness, choose_size
from ..linear.model import Additive
from ..linear.moments import (
    SAMPLES_AT_ONCE,
    Moments,
    covariate_terms,
    interleave_samples,
    split_samples,
)
from ..linear.scores import padded
from ..linear.separation import Geometry, separations
from .reference import fit_reference
from .scales import Scales

# The size penalty relative to classification, for dense and for sparse signals. Where the signal is
# spread over many features, each further marker still helps.
SIZE_PENALTIES = 0.02, 0.7
SIGNAL_SCALE = 10  # A tenth of the signal that tells classes apart is still worth having.

# These multiply the ratio of noise to signal. The search has the stronger ridge, since it tries
# many panels and would overfit. Both were tuned on held-out error.
SEARCH_RIDGE, MODEL_RIDGE = 20, 2
MIN_EXPLAINED = 0.02  # This floor on the signal keeps the ridge finite on pure noise.
MIN_RIDGE = 1e-5  # This keeps the covariance invertible whatever the rounding.

# A subject's samples are replicates if subjects account for most of the target's variance.
REPLICATE_CORRELATION = 0.5
MIN_SUBJECTS = 4  # Averaging to fewer would leave too few rows to fit.
# The design effect of repeated measures is raised to this power, since a subject's errors are more
# alike than its features.
DESIGN_EFFECT_POWER = 3
# A large group is more likely a site than a subject. These limits keep its samples from counting
# for next to nothing.
MAX_GROUP_SIZE, MIN_EFFECTIVE_FRACTION = 4, 1 / 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Moments):
    """The moments by which a panel scores the share of the reference that it explains.

    The geometry has the plain sample covariance. Its `means` are each feature's covariance with the
    reference beside a column of zeros, so that the distance between these two "classes" is the
    multiple correlation.

    Attributes
    ----------
    scales
        How values become scores.
    target_covariances
        Each feature's covariance with the standardised target.
    model_ridges
        Each feature's ridge penalty in the final model.
    sparsity
        The share of the reference that a few evident markers make up.
    spread
        The standard deviation of the target, adjusted for the design.
    """

    scales: Scales
    target_covariances: FloatArray
    model_ridges: FloatArray
    sparsity: float
    spread: float

    @classmethod
    def onto(cls, data: TrainingData, target: FloatArray) -> Self:
        """Fit the reference to the target, and work out the moments."""
        rows = np.arange(len(target))
        groups = Units.of(rows if data.groups is None else data.groups)
        is_averaged = _are_replicates(target, groups)
        subjects = groups if is_averaged else Units.of(rows)
        design = Adjustment.of(np.zeros(len(subjects), np.intp), data.design_terms(subjects))
        target = design.residuals(subjects.means(target[None]))[0]
        scales, scores = Scales.of(data.X, target[subjects.of_rows], design.basis[subjects.of_rows])
        scores, within = subjects.average(scores)
        if design.freedom < len(data.y) - 1:
            # What batches differ by is noise in a new sample, whose batch is not known.
            known = Adjustment.of(design.strata.of_rows, subjects.means(covariate_terms(data).T).T)
            before = np.vecdot(known.residuals(scores, scores), scores) / max(known.freedom, 1)
            after = np.vecdot(design.residuals(scores, scores), scores) / max(design.freedom, 1)
            within += (before - after).clip(0)
            if design.basis.size:
                # A marker is no less likely to matter because the design explains much of it.
                spreads = np.where(after > MIN_RIDGE, np.sqrt(after), np.inf)
                scores /= spreads[:, None]
                within /= spreads**2
                scales = replace(scales, spreads=scales.spreads * np.nan_to_num(spreads, posinf=0))
        size, spread, include = len(target), target.std() + 1e-300, np.array(data.include, np.intp)
        fraction = 1.0 if is_averaged else _effective_sample_fraction(scores, groups)
        target = target[interleave_samples(scores, len(split_samples(target)))] / spread
        fitted, effects, noise, sparsity = fit_reference(
            scores, target, include, fraction, data.rng()
        )
        # The more samples, the less a search can overfit the target itself.
        fitted += max(1 - SAMPLES_AT_ONCE / (fraction * size), 0) * (target - fitted)
        target_covariances, covariances = (
            scores @ np.array([target, fitted], np.float32).T
        ).T / size

        # A feature that the reference has no use for gets a stronger ridge, which keeps false
        # markers out. With the square root, the held-out error is as low as without this.
        effects = np.abs(effects) + 1e-30
        relevance = np.sqrt((effects / effects.max()).clip(1e-4))
        relevance[include] = 1
        noise_ratio = noise / (fraction * size) / max(fitted.var(), MIN_EXPLAINED)
        ones = np.ones(len(scores))
        components = padded(np.multiply(scores, size**-0.5, out=scores))
        shares = np.ones(components.shape[1], np.float32)
        ridges = SEARCH_RIDGE * noise_ratio / relevance + within + MIN_RIDGE
        return cls(
            data,
            Geometry(components, shares, ones, ones, ridges, np.c_[covariances, 0 * ones]),
            np.c_[effects, 0 * ones],
            scales=scales,
            target_covariances=target_covariances,
            sparsity=sparsity,
            spread=float(spread),
            model_ridges=MODEL_RIDGE * noise_ratio + within + MIN_RIDGE,
        )

    def weights(self, panel: IntArray) -> FloatArray:
        """Return the ridge coefficients of the panel's scores, for the standardised target."""
        rows, ridges = self.geometry.components[panel].astype(float), self.model_ridges[panel]
        covariances = self.geometry.means[panel, 0]
        if len(panel) <= rows.shape[1]:
            return np.linalg.solve(rows @ rows.T + np.diag(ridges), covariances)
        scaled = rows.T / ridges  # by Woodbury's identity, since a panel may have thousands
        inner = np.linalg.solve(scaled @ rows + np.eye(len(scaled)), scaled @ covariances)
        return np.asarray(covariances / ridges - inner @ scaled)


# Other fitnesses borrow the model, for several panels of the same data.
_borrowed: WeakKeyDictionary[TrainingData, Projection] = WeakKeyDictionary()


@dataclass(eq=False)
class SumModel(Additive):
    """A weighted sum of scores, which is the predicted number or the log hazard ratio.

    Parameters
    ----------
    knots, levels : ndarray of shape (n_markers, n_knots)
        Values of each marker, and their standard scores. Other values are interpolated.
    fills : ndarray of shape (n_markers,)
        The score of a missing value.
    weights : ndarray of shape (n_markers, 1)
        The change in the sum for one unit of score.
    intercepts : ndarray of shape (1,)
        The sum where all scores are 0.
    """

    name = "sum"

    def scores(self, X: FloatArray) -> FloatArray:
        return self.sums(X)

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        """`weight` is for one standard deviation of the marker."""
        signs = np.sign(self.weights[:, 0]).astype(int)
        directions = np.array(["none", "high predicts more", "high predicts less"])[signs]
        return {"weight": self.weights[:, 0], "direction": directions.tolist()}


class LeastSquares(MomentFitness):
    """How well a ridge regression on the markers predicts a number, as a correlation."""

    outcomes = ("number",)

    def prepare(self, data: TrainingData) -> Projection:
        return Projection.onto(data, self._target(data))

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> SumModel:
        data, panel, moments = context.data, context.panel, context.prepared
        if not isinstance(moments, Projection):
            if data not in _borrowed:
                _borrowed[data] = self.prepare(replace(data))  # A copy lets the key be freed.
            moments = _borrowed[data]
        weights = moments.weights(panel)
        terms = moments.scales.terms(panel, X, weights)
        observed = max(weights @ moments.target_covariances[panel], 1e-12)
        shrinkage = weights @ moments.geometry.means[panel, 0] / observed
        shares = np.ones(len(y)) if data.groups is None else subject_weights(data.groups)
        sums = terms.scores(X) @ weights
        slope, intercept = self._calibration_line(
            sums, moments, shares, float(np.clip(shrinkage, 0, 1))
        )
        intercept -= slope * np.average(sums, weights=shares)
        return SumModel(*terms[:3], slope * terms.weights, np.array([intercept]))

    def choose_panel(
        self, panels: Sequence[IntArray], prepared: Moments, space: SearchSpace
    ) -> IntArray:
        explained = separations(Panels.of(panels).columns, prepared.geometry) ** 2
        signals = SIGNAL_SCALE * explained / np.maximum(1 - explained, 1e-3)
        assert isinstance(prepared, Projection)
        penalty = np.interp(prepared.sparsity**2, (0, 1), SIZE_PENALTIES)
        return choose_size(panels, signals, space, penalty)

    def cancels_noise(self, panel: IntArray, prepared: Moments) -> BoolArray:
        """Return which weights are over twice the marker's weight alone, or of opposite sign."""
        assert isinstance(prepared, Projection)
        weights = prepared.weights(panel)
        return np.asarray(weights**2 > 2 * weights * prepared.target_covariances[panel])

    def univariate_columns(self, panel: IntArray, data: TrainingData) -> dict[str, Any]:
        return {"correlation": correlations(panel, self._target(data), data)}

    def _target(self, data: TrainingData) -> FloatArray:
        return np.asarray(data.y, float)

    def _calibration_line(
        self, sums: FloatArray, moments: Projection, shares: FloatArray, shrinkage: float
    ) -> tuple[float, float]:
        """Return the slope from the sums to the model's output, and the output at their mean.

        Of their covariance with the target in these samples, the share `shrinkage` holds in new
        ones.
        """
        return moments.spread, float(np.average(moments.data.y, weights=shares))


class Cox(LeastSquares):
    """How well a ridge regression on the markers predicts survival, by martingale residuals."""

    outcomes = ("survival",)

    def _target(self, data: TrainingData) -> FloatArray:
        assert isinstance(data.outcome, Survival)
        return data.outcome.risk_sets().martingales()

    def _calibration_line(
        self, sums: FloatArray, moments: Projection, shares: FloatArray, shrinkage: float
    ) -> tuple[float, float]:
        data = moments.data
        design = np.c_[sums, data.design_terms(Units.of(np.arange(len(sums))))]
        slopes, _ = data.outcome.regress(design - design.mean(axis=0), shares)
        return shrinkage * max(float(slopes[0, 0]), 0.0), 0.0


def _are_replicates(target: FloatArray, groups: Units) -> bool:
    """Whether a group's samples share their outcome. If not, they are repeated measures."""
    correlation = _intraclass_correlation(target[None] / (target.std() + 1e-300), groups)
    return correlation > REPLICATE_CORRELATION and len(groups) >= MIN_SUBJECTS


def _effective_sample_fraction(scores: FloatArray, groups: Units) -> float:
    """Return the share of an independent sample that a repeated measure counts for."""
    # About 200 features are enough to show how alike a subject's samples are.
    correlation = _intraclass_correlation(scores[:: len(scores) // 200 + 1], groups)
    design_effect = 1 + (min(float(groups.sizes.mean()), MAX_GROUP_SIZE) - 1) * correlation
    return max(design_effect**-DESIGN_EFFECT_POWER, MIN_EFFECTIVE_FRACTION)


def _intraclass_correlation(values: FloatArray, groups: Units) -> float:
    """Return the share of the variance of features x samples that lies between the groups."""
    n_samples = values.shape[1]
    if not 1 < len(groups) < n_samples:
        return 0.0
    centring = Adjustment.of(np.zeros(n_samples, np.intp), np.empty((n_samples, 0)))
    excess = max(variance_ratio(values, groups, centring) - 1, 0)
    return float(excess / (excess + n_samples / len(groups)))
