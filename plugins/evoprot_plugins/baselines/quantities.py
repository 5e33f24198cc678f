"""Lasso and the best single marker, for a number and for survival."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from evoprot import FloatArray, IntArray, Numbers, Outcome, Survival, TrainingData

from .base import Learner
from .lars import lasso_path, products, standardised

RIDGES = np.logspace(-3, 3, 25)
PATH = np.geomspace(0.98, 0.01, 90)  # shares of the penalty at which no marker is left


class Additive(Learner):
    """Predicts a weighted sum of its markers, whose weights `_fit_scaled` learns."""

    max_features = 1

    def _train(self, X: FloatArray, data: TrainingData) -> IntArray:
        scaled, centre, spread = standardised(X)
        columns, weights, intercept = self._fit_scaled(scaled, data.outcome)
        self.weights_ = weights / spread[columns]
        self.intercept_ = intercept - self.weights_ @ centre[columns]
        return columns

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        raise NotImplementedError

    def predict(self, X: Any) -> FloatArray:
        return np.asarray(self._markers(X) @ self.weights_ + self.intercept_)


class BestMarkerRegression(RegressorMixin, Additive):
    """A line on the feature that correlates most with the number. Gaps get the training median."""

    title = "best single marker"
    outcome_type: ClassVar[type[Outcome]] = Numbers

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        target = (outcome.y - outcome.y.mean()) / outcome.y.std()
        columns = np.array(lasso_path(scaled, target, self.max_features))
        weights = _tuned_ridge(scaled[:, columns].astype(float), outcome.y - outcome.y.mean())
        return columns, weights, outcome.y.mean()


class LassoRegression(BestMarkerRegression):
    """The first `max_features` on the lasso path of standardised features, in a tuned ridge."""

    title = "lasso"

    def __init__(self, max_features: int = 10) -> None:
        self.max_features = max_features


class Cox(Additive):
    """A Cox model of all the features, with a slight ridge."""

    outcome_type: ClassVar[type[Outcome]] = Survival

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        weights = outcome.risk_sets().cox(np.asarray(scaled, float), ridge=1.0)
        return np.arange(scaled.shape[1]), weights, 0.0

    def score(self, X: Any, y: Any) -> float:
        return Survival.of(y, len(X)).concordance(self.predict(X))


class BestMarkerCox(Cox):
    """A Cox model of the feature with the steepest likelihood. Gaps get the training median."""

    title = "best single marker"

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        columns = np.abs(products(outcome.risk_sets().martingales(), scaled)).argmax(
            0, keepdims=True
        )
        return columns, *super()._fit_scaled(scaled[:, columns], outcome)[1:]


class LassoCox(BestMarkerCox):
    """The last model with at most `max_features` on the lasso path of Cox's likelihood."""

    title = "lasso Cox"

    def __init__(self, max_features: int = 10) -> None:
        self.max_features = max_features

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        sets, found = outcome.risk_sets(), super()._fit_scaled(scaled, outcome)
        weights, slopes = np.zeros(scaled.shape[1]), np.abs(products(sets.martingales(), scaled))
        for penalty in slopes.max() * PATH:
            tried = np.union1d(np.flatnonzero(weights), np.flatnonzero(slopes > penalty))
            if not len(tried):
                continue
            weights[tried] = sets.cox(
                scaled[:, tried].astype(float), lasso=penalty, start=weights[tried]
            )
            if len(columns := np.flatnonzero(weights)) > self.max_features:
                break
            found = (columns, weights[columns], 0.0) if len(columns) else found
            residuals = sets.martingales(scaled[:, columns] @ weights[columns])
            slopes = np.abs(products(residuals, scaled))
        return found


def _tuned_ridge(X: FloatArray, y: FloatArray) -> FloatArray:
    """The weights for centred data, at the ridge with the least leave-one-out error."""
    scores, singular, axes = np.linalg.svd(X, full_matrices=False)
    kept, along = singular**2 / (singular**2 + RIDGES[:, None]), y @ scores
    leverages = kept @ (scores**2).T + 1 / len(y)
    errors = (((y - (kept * along) @ scores.T) / (1 - leverages)) ** 2).sum(axis=1)
    return np.asarray(along * singular / (singular**2 + RIDGES[errors.argmin()]) @ axes)
