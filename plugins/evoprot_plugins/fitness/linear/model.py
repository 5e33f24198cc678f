"""The predictor: a shrunken linear discriminant on the normal scores of a panel's markers."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from evoprot import FloatArray, IntArray, Model, Terms

from ...discriminant import discriminant_weights
from .scaling import class_moments, normal_scores

KNOTS = 65
CAUTION = (
    3  # the power of `_reliability` that gave the lowest held-out log loss on development splits
)


@dataclass(eq=False)
class LinearModel(Model):
    """Maps each marker's value to a normal score, and adds these up with weights for each class.

    A marker's row of `knots` holds training quantiles, and its row of `levels` their scores.
    `fills` are the scores of missing values. The classes are taken to be equally likely.
    """

    name = "linear"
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

    @classmethod
    def fit(cls, X: FloatArray, y: IntArray, n_candidates: int) -> Self:
        """Fit to a panel's columns, which were chosen among `n_candidates` features."""
        scores, missing = normal_scores(X, y).astype(float), np.isnan(X).T
        means, spreads = class_moments(scores, y)
        centre = means.mean(1)
        effects = (means - centre[:, None]) / spreads[:, None]
        weights = discriminant_weights(effects, (scores - means[:, y]) / spreads[:, None])
        weights *= _reliability(effects, weights, np.bincount(y), n_candidates)
        intercepts = -(weights * (effects / 2 + (centre / spreads)[:, None])).sum(0)

        last = np.maximum((~missing).sum(1) - 1, 0)
        ranks = np.linspace(0, last, min(KNOTS, len(y)), axis=1).round().astype(int)
        rows = np.take_along_axis(X.T.argsort(), ranks, 1)
        knots = np.nan_to_num(np.take_along_axis(X.T, rows, 1).astype(float))
        fills = (scores * missing).min(1)
        levels = np.take_along_axis(scores, rows, 1)
        return cls(knots, levels, fills, weights / spreads[:, None], intercepts)

    def terms(self) -> Terms:
        return Terms(self.knots, self.levels, self.fills, self.weights, self.intercepts)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return np.asarray(softmax(self.terms().scores(X) @ self.weights + self.intercepts, axis=1))

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        """`weight` is in log odds for a unit of normal score, of the two most opposed classes."""
        weights = np.ptp(self.weights, axis=1)
        favoured = [f"high favours {classes[label]}" for label in self.weights.argmax(1)]
        return {"weight": weights, "direction": np.where(weights > 0, favoured, "none").tolist()}


def _reliability(
    effects: FloatArray, weights: FloatArray, counts: IntArray, n_candidates: int
) -> float:
    """The share of the log odds to keep, given how far apart chosen noise would set the classes."""
    n_markers = len(effects)
    found = (effects * weights).sum()
    gain = 1 + 2 * np.log(max(n_candidates / n_markers, 1))
    by_luck = n_markers * gain * (1 - 1 / len(counts)) * (1 / counts).sum()
    return float(found / (found + by_luck)) ** CAUTION
