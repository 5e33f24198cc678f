"""Kaplan and Meier's curve, and Cox's model with Breslow's handling of ties."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import Bounds, minimize

from ..utils.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Who is still followed at each of the distinct `times`. `steps` has each sample's own."""

    times: FloatArray
    steps: IntArray
    event: BoolArray
    weights: FloatArray

    @classmethod
    def of(cls, time: FloatArray, event: BoolArray, weights: FloatArray | None = None) -> Self:
        times, steps = np.unique(time, return_inverse=True)
        return cls(times, steps, event, np.ones(len(time)) if weights is None else weights)

    def at_risk(self, risk: FloatArray | float = 0.0) -> FloatArray:
        leaving = np.bincount(self.steps, self.weights * np.exp(risk))
        return np.asarray(leaving[::-1].cumsum()[::-1] + 1e-300)

    def hazards(self, risk: FloatArray | float = 0.0) -> FloatArray:
        """At each time, that of a sample whose log hazard ratio, or `risk`, is 0."""
        return np.asarray(np.bincount(self.steps, self.weights * self.event) / self.at_risk(risk))

    def kaplan_meier(self) -> FloatArray:
        return np.cumprod(1 - self.hazards()).clip(0)

    def martingales(self, risk: FloatArray | float = 0.0) -> FloatArray:
        """Each sample's events, less those expected of it."""
        return np.asarray(self.event - np.exp(risk) * self.hazards(risk).cumsum()[self.steps])

    def cox(
        self, X: FloatArray, ridge: float = 0.0, lasso: float = 0.0, start: FloatArray | None = None
    ) -> FloatArray:
        """The weights of the columns that maximise the partial likelihood, less the penalties."""
        # Each weight is the difference of two positive ones, on which the lasso is smooth.
        X = np.hstack([X, -X])

        def loss(weights: FloatArray) -> tuple[float, FloatArray]:
            risk = X @ weights
            risk = (risk - risk.max()).clip(-600)
            fit = (self.weights * self.event) @ (risk - np.log(self.at_risk(risk))[self.steps])
            slopes = (self.weights * self.martingales(risk)) @ X
            return weights @ (lasso + ridge * weights / 2) - fit, lasso + ridge * weights - slopes

        start = np.zeros(X.shape[1]) if start is None else np.r_[start, -start].clip(0)
        found = minimize(loss, start, jac=True, bounds=Bounds(0), tol=1e-10).x
        return np.asarray(np.subtract(*np.split(found, 2)))


def stepwise(times: FloatArray, levels: FloatArray, at: FloatArray, first: float) -> FloatArray:
    """A curve that is `first` until it steps to each of `levels` at its time."""
    return np.asarray(np.r_[first, levels][np.searchsorted(times, at, "right")])
