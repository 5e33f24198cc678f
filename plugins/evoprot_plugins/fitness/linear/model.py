"""The predictor: a shrunken linear discriminant on the scores of a panel's markers."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from evoprot import FloatArray, IntArray, Model, Terms, TrainingData

from ...discriminant import discriminant_weights
from .calibration import new_noise, platt_scale
from .scaling import class_moments, robust_scores

KNOTS = 65


@dataclass(eq=False)
class Additive(Model):
    """Maps each marker's value to a score, and adds these up with weights for each output.

    A marker's row of `knots` holds training values, and its row of `levels` their scores.
    `fills` are the scores of missing values.
    """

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
        return np.asarray(self.terms().scores(X) @ self.weights + self.intercepts)


@dataclass(eq=False)
class LinearModel(Additive):
    """The sums are log odds, with the classes taken to be equally likely."""

    name = "linear"

    @classmethod
    def fit(cls, X: FloatArray, data: TrainingData, effects: FloatArray, n_candidates: int) -> Self:
        """Fit to a panel's columns, which were chosen among `n_candidates` features.

        `effects` are the class means to believe, in units of the spread between subjects.
        """
        y, subjects, n_subjects = data.y, data.units, len(data.units)
        scores, missing = robust_scores(X, y).astype(float), np.isnan(X).T
        measured = scores
        if data.covariates is not None:
            # The predictor takes the same part out of this model's sums for a new sample.
            scores = (
                scores - (data.covariates @ data.outcome.slopes_on(data.covariates, scores.T)).T
            )
        averages, within_subjects = subjects.average(scores)
        means, between_subjects = class_moments(averages, y[subjects.first_rows])
        spreads = np.sqrt(between_subjects**2 + within_subjects)[:, None]
        effects = (effects - effects.mean(1, keepdims=True)) * between_subjects[:, None] / spreads
        residuals = (scores - means[:, y]) / spreads
        weighted = residuals * np.sqrt(subjects.weights / subjects.weights.mean())
        weights = discriminant_weights(effects, weighted, n_subjects)
        intercepts = -(weights * effects).sum(0) / 2

        observed = (means - means.mean(1, keepdims=True)) / spreads
        noise = new_noise(residuals, observed - effects, weights, data, n_candidates)
        scale = platt_scale(effects.T[y] @ weights + intercepts + noise, data)
        weights, intercepts = scale * weights / spreads, scale * intercepts
        intercepts -= means.mean(1) @ weights

        rows = np.array([_knot_rows(*marker) for marker in zip(X.T, measured, strict=True)])
        knots = np.nan_to_num(np.take_along_axis(X.T, rows, 1).astype(float))
        fills = (measured * missing).min(1)
        return cls(knots, np.take_along_axis(measured, rows, 1), fills, weights, intercepts)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return np.asarray(softmax(self.sums(X), axis=1))

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        """`weight` is in log odds for a unit of score, of the two most opposed classes."""
        weights = np.ptp(self.weights, axis=1)
        favoured = [f"high favours {classes[label]}" for label in self.weights.argmax(1)]
        return {"weight": weights, "direction": np.where(weights > 0, favoured, "none").tolist()}


def _knot_rows(values: FloatArray, scores: FloatArray) -> IntArray:
    """Measured rows in ascending order: all of a few, or else at even steps of the score."""
    rows = values.argsort()[: max(np.count_nonzero(~np.isnan(values)), 1)]
    if len(rows) <= KNOTS:
        places = np.linspace(0, len(rows) - 1, min(KNOTS, len(values))).round().astype(int)
    else:
        steps = np.linspace(scores[rows[0]], scores[rows[-1]], KNOTS)
        places = np.searchsorted(scores[rows], steps).clip(max=len(rows) - 1)
    return np.asarray(rows[places])
