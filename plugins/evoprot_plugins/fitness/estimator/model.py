"""Predictions and probabilities from any fitted scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from evoprot import Model, Outcome
from evoprot.outcomes import Survival
from evoprot.utils import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    """A fitted scikit-learn estimator that tells classes apart.

    Without `predict_proba`, the probabilities are a softmax of the decision function or of a
    regressor's output, which ranks samples but is not calibrated. Failing that they are 0 and 1.
    """

    name = "estimator"

    estimator: Any
    labels: NDArray[Any]
    regresses: bool

    @property
    def follows_class_sizes(self) -> bool:
        params = self.estimator.get_params().items()
        return not any(key.endswith("class_weight") and value for key, value in params)

    def predict(self, X: FloatArray) -> IntArray:
        """The number of the class that the estimator itself predicts."""
        predicted = np.ravel(self.estimator.predict(X))
        if self.regresses:
            return (predicted > 0.5).astype(np.intp)
        numbers: IntArray = (predicted[:, None] == self.labels).argmax(axis=1)
        return numbers

    def predict_proba(self, X: FloatArray) -> FloatArray:
        predicted = self.predict(X)
        shares = np.array(self._shares(X, predicted), np.float64)
        # An estimator with a threshold of its own may overrule its probabilities. Its word stands.
        overruled = np.flatnonzero(shares.argmax(axis=1) != predicted)
        chosen = overruled, predicted[overruled]
        shares[chosen] = shares[overruled].max(axis=1) + 1e-6 * (1 + shares[chosen])
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def _shares(self, X: FloatArray, predicted: IntArray) -> Any:
        columns = self.labels.argsort().argsort()  # the estimator lists its classes sorted
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)[:, columns]
        margins = self._margins(X)
        if margins.shape[1] == 1:
            margins = np.hstack([np.zeros_like(margins), margins])
        if margins.shape[1] == len(self.labels):
            return softmax(margins, axis=1)[:, columns]
        return np.eye(len(self.labels))[predicted]

    def _margins(self, X: FloatArray) -> FloatArray:
        """Samples x classes; one column for two classes, and none if the estimator gives none."""
        if self.regresses:
            # This slope makes the probability equal to the output near the boundary.
            return 4 * (np.reshape(self.estimator.predict(X), (-1, 1)) - 0.5)
        if hasattr(self.estimator, "decision_function"):
            return np.reshape(self.estimator.decision_function(X), (len(X), -1))
        return np.empty((len(X), 0))


@dataclass(frozen=True, eq=False)
class QuantityModel(Model):
    """A fitted regressor, or a survival model whose output a line turns into a log hazard ratio."""

    name = "quantity_estimator"

    estimator: Any
    centre: float = 0.0
    slope: float = 1.0

    @classmethod
    def of(cls, fitted: Any, X: FloatArray, outcome: Outcome) -> Self:
        if not isinstance(outcome, Survival):
            return cls(fitted)
        output = cls(fitted).scores(X)
        slopes, _ = outcome.regress(output - output.mean(), np.ones(len(X)))
        return cls(fitted, output.mean(), slopes.item())

    def scores(self, X: FloatArray) -> FloatArray:
        output = np.asarray(self.estimator.predict(X), float).reshape(-1, 1)
        return np.asarray((output - self.centre) * self.slope)
