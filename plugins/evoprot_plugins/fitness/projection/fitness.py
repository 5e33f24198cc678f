"""The fitnesses `least_squares` and `cox`, and their model."""

from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from evoprot import (
    BoolArray,
    FloatArray,
    IntArray,
    PanelContext,
    Panels,
    SearchSpace,
    Survival,
    TrainingData,
    Units,
    subject_weights,
)

from ..linear.fitness import ByMoments
from ..linear.model import Additive
from ..linear.moments import Moments
from ..linear.separation import separations
from ..linear.size import worth_their_price
from .moments import Projection

# Against that for classes: where the signal is spread thinly, and where a few markers have it all.
PRICES = 0.02, 0.7
GAIN = 10  # a tenth of the signal that tells classes apart is still worth having


_borrowed: WeakKeyDictionary[TrainingData, Projection] = WeakKeyDictionary()


@dataclass(eq=False)
class SumModel(Additive):
    """The sum is the predicted number, or the log hazard ratio."""

    name = "sum"

    def scores(self, X: FloatArray) -> FloatArray:
        return self.sums(X)

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        """`weight` is for one standard deviation of the marker."""
        signs = np.sign(self.weights[:, 0]).astype(int)
        directions = np.array(["none", "high predicts more", "high predicts less"])[signs]
        return {"weight": self.weights[:, 0], "direction": directions.tolist()}


class LeastSquares(ByMoments):
    """The correlation that a ridge on the markers has with a number, as all the features tell."""

    outcomes = ("number",)

    def prepare(self, data: TrainingData) -> Projection:
        return Projection.onto(data, self._target(data))

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> SumModel:
        data, panel, moments = context.data, context.panel, context.prepared
        if not isinstance(moments, Projection):
            # Other fitnesses borrow the model, for several panels of the same data.
            if data not in _borrowed:
                _borrowed[data] = self.prepare(replace(data))  # a copy, which keeps no key alive
            moments = _borrowed[data]
        terms = moments.scales.terms(panel, X, weights := moments.weights(panel), 0.0)
        real = (
            weights @ moments.geometry.means[panel, 0] / max(weights @ moments.aims[panel], 1e-12)
        )
        shares = np.ones(len(y)) if data.groups is None else subject_weights(data.groups)
        sums = terms.scores(X) @ weights
        slope, intercept = self._line(sums, moments, shares, float(np.clip(real, 0, 1)))
        intercept -= slope * np.average(sums, weights=shares)
        return SumModel(*terms[:3], slope * terms.weights, np.array([intercept]))

    def final_panel(self, best: IntArray, prepared: Moments, space: SearchSpace) -> IntArray:
        panels = [*self.smaller_panels(best, prepared, space), best]
        explained = separations(Panels.of(panels).columns, prepared.geometry) ** 2
        signals = GAIN * explained / np.maximum(1 - explained, 1e-3)
        assert isinstance(prepared, Projection)
        return worth_their_price(
            panels, signals, space, np.interp(prepared.certain**2, (0, 1), PRICES)
        )

    def cancels_noise(self, panel: IntArray, prepared: Moments) -> BoolArray:
        """Those that weigh over twice what they would alone, or the other way."""
        assert isinstance(prepared, Projection)
        weights = prepared.weights(panel)
        return np.asarray(weights**2 > 2 * weights * prepared.aims[panel])

    def alone(self, panel: IntArray, data: TrainingData) -> dict[str, Any]:
        values = pd.DataFrame(np.c_[data.X[:, panel], self._target(data)])
        return {"correlation": values.corr("spearman").to_numpy()[-1, :-1]}

    def _target(self, data: TrainingData) -> FloatArray:
        return np.asarray(data.y, float)

    def _line(
        self, sums: FloatArray, moments: Projection, shares: FloatArray, real: float
    ) -> tuple[float, float]:
        """From the sums to the model's output, as a slope and the output at their mean.

        Of their covariance with the target in these samples, the share `real` holds in new ones.
        """
        return moments.spread, float(np.average(moments.data.y, weights=shares))


class Cox(LeastSquares):
    """The same for survival, with each sample's events less those expected by its time."""

    outcomes = ("survival",)

    def _target(self, data: TrainingData) -> FloatArray:
        assert isinstance(data.outcome, Survival)
        return data.outcome.risk_sets().martingales()

    def _line(
        self, sums: FloatArray, moments: Projection, shares: FloatArray, real: float
    ) -> tuple[float, float]:
        data = moments.data
        design = np.c_[sums, data.design_terms(Units.of(np.arange(len(sums))))]
        slopes, _ = data.outcome.regress(design - design.mean(axis=0), shares)
        return real * max(float(slopes[0, 0]), 0.0), 0.0
