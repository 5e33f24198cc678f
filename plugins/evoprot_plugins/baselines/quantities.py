"""Lasso and the best single marker, for a number and for survival."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.linear_model import RidgeCV

from evoprot import Outcome, TrainingData
from evoprot.outcomes import Numbers, Survival
from evoprot.utils import FloatArray, IntArray

from .base import Learner
from .sparse import lasso_path, products, standardised

# For standardised features, these penalties run from no effect to heavy shrinkage.
RIDGES = np.logspace(-3, 3, 25)
# The lasso penalties, as shares of the one that leaves no marker. They fall in steps of 5%, so that
# markers mostly enter one at a time.
PATH = np.geomspace(0.98, 0.01, 90)


class Additive(Learner):
    """Predicts a weighted sum of its markers. A subclass learns the weights in `_fit_scaled`."""

    max_features = 1

    def _train(self, X: FloatArray, data: TrainingData) -> IntArray:
        scaled, centre, spread = standardised(X)
        columns, weights, intercept = self._fit_scaled(scaled, data.outcome)
        self.weights_ = weights / spread[columns]
        self.intercept_ = intercept - self.weights_ @ centre[columns]
        return columns

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        """Return the chosen columns, their weights and the intercept, for standardised features."""
        raise NotImplementedError

    def predict(self, X: Any) -> FloatArray:
        """Return the predicted number, or the log relative hazard, for each row of `X`."""
        return np.asarray(self._markers(X) @ self.weights_ + self.intercept_)


class BestMarkerRegression(RegressorMixin, Additive):
    """A linear model of the one feature that correlates most with the number.

    Missing values are replaced by the training median.

    Parameters
    ----------
    log_skewed : bool, default=False
        Whether to take the logarithm of each positive feature that is skewed, as amounts are.
    """

    title = "best single marker"
    outcome_type: ClassVar[type[Outcome]] = Numbers

    def __init__(self, log_skewed: bool = False) -> None:
        self.log_skewed = log_skewed

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        target = (outcome.y - outcome.y.mean()) / outcome.y.std()
        columns = np.array(lasso_path(scaled, target, self.max_features))
        ridge = RidgeCV(RIDGES).fit(scaled[:, columns].astype(float), outcome.y)
        return columns, ridge.coef_, ridge.intercept_


class LassoRegression(BestMarkerRegression):
    """Ridge regression on the first features of the lasso path.

    The features are standardised, and the ridge penalty is tuned by leave-one-out error. Missing
    values are replaced by the training median.

    Parameters
    ----------
    max_features : int, default=10
        The most features in the model.
    log_skewed : bool, default=False
        Whether to take the logarithm of each positive feature that is skewed, as amounts are.
    """

    title = "lasso"

    def __init__(self, max_features: int = 10, log_skewed: bool = False) -> None:
        self.max_features = max_features
        self.log_skewed = log_skewed


class Cox(Additive):
    """A Cox model of all the features, with a slight ridge penalty."""

    outcome_type: ClassVar[type[Outcome]] = Survival

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        weights = outcome.risk_sets().cox(np.asarray(scaled, float), ridge=1.0)
        return np.arange(scaled.shape[1]), weights, 0.0

    def score(self, X: Any, y: Any) -> float:
        """Return the concordance index of the predictions for `X` with the survival outcome `y`."""
        return Survival.of(y, len(X)).concordance(self.predict(X))


class BestMarkerCox(Cox):
    """A Cox model of the one feature along which the likelihood rises most steeply.

    Missing values are replaced by the training median.

    Parameters
    ----------
    log_skewed : bool, default=False
        Whether to take the logarithm of each positive feature that is skewed, as amounts are.
    """

    title = "best single marker"

    def __init__(self, log_skewed: bool = False) -> None:
        self.log_skewed = log_skewed

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        slopes = np.abs(products(outcome.risk_sets().martingales(), scaled))
        columns = slopes.argmax(0, keepdims=True)
        return columns, *super()._fit_scaled(scaled[:, columns], outcome)[1:]


class LassoCox(BestMarkerCox):
    """A Cox model with a lasso penalty, which is lowered as far as the cap on features allows.

    Missing values are replaced by the training median.

    Parameters
    ----------
    max_features : int, default=10
        The most features in the model.
    log_skewed : bool, default=False
        Whether to take the logarithm of each positive feature that is skewed, as amounts are.
    """

    title = "lasso Cox"

    def __init__(self, max_features: int = 10, log_skewed: bool = False) -> None:
        self.max_features = max_features
        self.log_skewed = log_skewed

    def _fit_scaled(self, scaled: FloatArray, outcome: Any) -> tuple[IntArray, FloatArray, float]:
        risk_sets, model = outcome.risk_sets(), super()._fit_scaled(scaled, outcome)
        weights = np.zeros(scaled.shape[1])
        slopes = np.abs(products(risk_sets.martingales(), scaled))
        for penalty in slopes.max() * PATH:
            candidates = np.union1d(np.flatnonzero(weights), np.flatnonzero(slopes > penalty))
            if not len(candidates):
                continue
            weights[candidates] = risk_sets.cox(
                scaled[:, candidates].astype(float), lasso=penalty, start=weights[candidates]
            )
            if len(columns := np.flatnonzero(weights)) > self.max_features:
                break
            model = (columns, weights[columns], 0.0) if len(columns) else model
            residuals = risk_sets.martingales(scaled[:, columns] @ weights[columns])
            slopes = np.abs(products(residuals, scaled))
        return model
