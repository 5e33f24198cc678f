"""The predictor: a linear discriminant on the normal scores of a panel's markers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from evoprot import FloatArray, IntArray, Model

from .scaling import normal_scores

KNOTS = 33


@dataclass(eq=False)
class LinearModel(Model):
    """Each marker's value is mapped through its `knots` to `levels`, and these are weighed."""

    name = "linear"

    knots: FloatArray
    levels: FloatArray
    weights: FloatArray
    intercepts: FloatArray

    @classmethod
    def fit(cls, X: FloatArray, y: IntArray) -> Self:
        scores = normal_scores(X).astype(float)
        seen = np.maximum((~np.isnan(X)).sum(0), 1)
        ranks = np.linspace(0, seen - 1, KNOTS).round().astype(int)
        rows = np.take_along_axis(X.argsort(0), ranks, 0)
        knots = np.nan_to_num(np.take_along_axis(X, rows, 0).T.astype(float))
        means = np.array([scores[:, y == label].mean(1) for label in range(y.max() + 1)])
        residuals = (scores.T - means[y]) / np.sqrt(len(y))
        _, singular, axes = np.linalg.svd(residuals, full_matrices=False)
        ridge, centred = 10 / len(y), means - means.mean(0)
        weights = (
            centred - centred @ axes.T * (singular**2 / (singular**2 + ridge)) @ axes
        ) / ridge
        intercepts = -(weights * (means + means.mean(0))).sum(1) / 2
        return cls(knots, np.take_along_axis(scores, rows.T, 1), weights, intercepts)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        scores = np.array(list(map(np.interp, X.T, self.knots, self.levels))).T
        scores[np.isnan(X)] = 0
        return np.asarray(softmax(scores @ self.weights.T + self.intercepts, axis=1))

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        return {
            "weight": np.ptp(self.weights, axis=0),
            "direction": [f"higher in {classes[label]}" for label in self.weights.argmax(0)],
        }
