"""The predictor: a shrunken linear discriminant on the markers' scores, with Platt scaling."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from evoprot import Model, TrainingData
from evoprot.model import Terms
from evoprot.utils import FloatArray, IntArray

from ...discriminant import discriminant_weights
from .moments import balancing_weights
from .scores import normalise_residuals, robust_scores

KNOTS = 65  # A marker's curve has 64 straight pieces, so a model does not grow with the data.


@dataclass(eq=False)
class Additive(Model):
    """Maps each marker's value to a score along a curve, and adds the scores up with weights."""

    shapes: ClassVar = {
        "knots": "markers knots",
        "levels": "markers knots",
        "fills": "markers",
        "weights": "markers scores",
        "intercepts": "scores",
    }

    knots: FloatArray
    levels: FloatArray
    fills: FloatArray
    weights: FloatArray
    intercepts: FloatArray

    def terms(self) -> Terms:
        return Terms(self.knots, self.levels, self.fills, self.weights, self.intercepts)

    def sums(self, X: FloatArray) -> FloatArray:
        return self.terms().sums(X)


@dataclass(eq=False)
class LinearModel(Additive):
    """A linear discriminant. Its sums are log odds, with all classes taken to be equally likely.

    Parameters
    ----------
    knots, levels : ndarray of shape (n_markers, n_knots)
        Training values of each marker, and their scores. Other values are interpolated.
    fills : ndarray of shape (n_markers,)
        The score of a missing value.
    weights : ndarray of shape (n_markers, n_classes)
        The log odds for one unit of score.
    intercepts : ndarray of shape (n_classes,)
        The log odds where all scores are 0.
    """

    name = "linear"

    @classmethod
    def fit(cls, X: FloatArray, data: TrainingData, effects: FloatArray, n_candidates: int) -> Self:
        """Fit to a panel's columns, which were chosen among `n_candidates` features.

        `effects` are the shrunken class means, in units of the spread between subjects. The
        covariance is Ledoit and Wolf's, since the search's factor model predicted little better.
        """
        return cls.fit_scores(X, robust_scores(X, data.y), data, effects, n_candidates)[0]

    @classmethod
    def fit_scores(
        cls,
        X: FloatArray,
        scores: FloatArray,
        data: TrainingData,
        effects: FloatArray,
        n_candidates: int,
        balanced: bool = False,
    ) -> tuple[Self, FloatArray, FloatArray]:
        """Fit as `fit` does, to these markers x samples of `scores`.

        The covariance is pooled over the subjects, or over the classes if it is `balanced`. It also
        returns the training samples' log odds: as they are, and as poor as those of new samples.
        """
        y, subjects, n_subjects = data.y, data.units, len(data.units)
        scores, missing = scores.astype(float), np.isnan(X).T
        measured = scores
        if data.covariates is not None:
            # The predictor takes the same part out of this model's sums for a new sample.
            slopes = data.outcome.slopes_on(data.covariates, scores.T)
            scores = scores - (data.covariates @ slopes).T
        averages, within_subjects = subjects.average(scores)
        classes = y[subjects.first_rows]
        means = averages @ np.eye(data.n_classes)[classes] / np.bincount(classes)
        emphasis = balancing_weights(classes) if balanced else np.ones(n_subjects)
        between_subjects, emphasised = (
            normalise_residuals(
                (averages - means[:, classes]) * factors, np.vecdot(averages, averages)
            )
            for factors in (1, np.sqrt(emphasis))
        )
        spreads = np.sqrt(emphasised**2 + within_subjects)[:, None]
        effects = (effects - effects.mean(1, keepdims=True)) * between_subjects[:, None] / spreads
        residuals = (scores - means[:, y]) / spreads
        row_weights = subjects.weights * emphasis[subjects.of_rows]
        weighted = residuals * np.sqrt(row_weights / row_weights.mean())
        weights = discriminant_weights(effects, weighted, n_subjects)
        intercepts = -(weights * effects).sum(0) / 2

        observed = (means - means.mean(1, keepdims=True)) / spreads
        noise = out_of_sample_noise(residuals, observed - effects, weights, data, n_candidates)
        scale = platt_scale(as_if_new := effects.T[y] @ weights + intercepts + noise, data)
        weights, intercepts = scale * weights / spreads, scale * intercepts
        intercepts -= means.mean(1) @ weights

        rows = np.array([knot_rows(*marker) for marker in zip(X.T, measured, strict=True)])
        knots = np.nan_to_num(np.take_along_axis(X.T, rows, 1).astype(float))
        fills = (measured * missing).min(1)
        levels = np.take_along_axis(measured, rows, 1)
        return (
            cls(knots, levels, fills, weights, intercepts),
            scores.T @ weights + intercepts,
            scale * as_if_new,
        )

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return np.asarray(softmax(self.sums(X), axis=1))

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        """`weight` is in log odds for a unit of score, of the two most opposed classes."""
        weights = np.ptp(self.weights, axis=1)
        favoured = [f"high favours {classes[label]}" for label in self.weights.argmax(1)]
        return {"weight": weights, "direction": np.where(weights > 0, favoured, "none").tolist()}


def knot_rows(values: FloatArray, scores: FloatArray) -> IntArray:
    """Return measured rows in ascending order: all if few, else at even steps of the score."""
    rows = values.argsort()[: max(np.count_nonzero(~np.isnan(values)), 1)]
    if len(rows) <= KNOTS:
        places = np.linspace(0, len(rows) - 1, min(KNOTS, len(values))).round().astype(int)
    else:
        steps = np.linspace(scores[rows[0]], scores[rows[-1]], KNOTS)
        places = np.searchsorted(scores[rows], steps).clip(max=len(rows) - 1)
    return np.asarray(rows[places])


def out_of_sample_noise(
    residuals: FloatArray,
    shrunk_away: FloatArray,
    weights: FloatArray,
    data: TrainingData,
    n_candidates: int,
) -> FloatArray:
    """Return rows x classes of the model's residuals, widened to their variance in new samples.

    Choosing k of p features fits about k log(p / k) degrees of freedom of noise. The part of each
    observed effect that was `shrunk_away` is noise too, which the residuals lack.
    """
    (n_markers, n_scores), n_subjects = weights.shape, len(data.units)
    selection_freedom = n_markers * np.log(max(n_candidates / n_markers, 1))
    inflation = (n_subjects + selection_freedom) / max(n_subjects - n_scores, 1)
    noise = residuals.T @ weights
    variance = np.average((noise**2).sum(1), weights=data.units.weights)
    lost_variance = (shrunk_away[:, data.y[data.units.first_rows]] ** 2).mean(1) @ (weights**2).sum(
        1
    )
    return np.asarray(noise * np.sqrt(inflation + lost_variance / (variance + 1e-300)))


def balanced_targets(data: TrainingData) -> FloatArray:
    """Return samples x classes of weights for a log loss, in which every class counts as 1.

    A prior of half an error (Jeffreys's) keeps the probabilities away from 0 and 1.
    """
    y, counts = data.y, np.bincount(data.y[data.units.first_rows])
    smoothing = 0.5 / (len(data.units) + 1)
    targets = np.where(np.eye(len(counts))[y], 1 - smoothing, smoothing / (len(counts) - 1))
    return np.asarray(targets * (data.units.weights / counts[y])[:, None])


def platt_scale(log_odds: FloatArray, data: TrainingData) -> float:
    """Return the factor, up to 1, that gives the `log_odds` the least balanced log loss.

    This is Platt scaling.
    """
    targets = balanced_targets(data)
    below_top = np.ascontiguousarray((log_odds - log_odds.max(1, keepdims=True)).T)
    weights, target_sum = targets.sum(1), (targets.T * below_top).sum()
    found = minimize_scalar(
        lambda scale: weights @ np.log(np.exp(scale * below_top).sum(0)) - scale * target_sum,
        bounds=(0, 1),
        options={"xatol": 1e-3},
    )
    return float(found.x)
