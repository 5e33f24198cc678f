"""An outcome that is a measurement."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.utils.validation import column_or_1d

from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError
from ..utils.ranks import normal_scores
from ..utils.wording import counted
from .base import HeldOut, subject_weights
from .number_metrics import NumberMetrics
from .quantity import Quantity, numbers_in

FEWEST_FOR_THIRDS = 15
STRATA = {1: ["lower values", "upper values"], 2: ["bottom third", "middle third", "top third"]}


@dataclass(frozen=True, eq=False)
class Numbers(Quantity):
    """`y` holds the values, and a model's one score predicts them. `edges` part the strata."""

    edges: FloatArray

    kind = "number"
    noun = "a number"
    stratum_noun = "part of the outcome's range"
    default_fitness = "least_squares"
    default_baselines = ("lasso_regression", "best_marker_regression")
    metric, metric_name, chance = "r2", "R²", 0.0
    error = "unexplained_variance"
    training_metrics = ("r2",)
    link = "The sum is the prediction."
    plots = ("agreement",)

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        values = _values(y, n_samples)
        if values.min() == values.max():
            raise InputError(
                f"The outcome is constant: it is {values[0]:g} in {counted(n_samples, 'sample')}. "
                "There is nothing to predict."
            )
        shares = [1 / 3, 2 / 3] if n_samples >= FEWEST_FOR_THIRDS else [1 / 2]
        edges = np.quantile(values, shares, method="lower")
        return cls(values, np.unique(edges.clip(max=values[values < values.max()].max())))

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        outcome = cls(np.empty(0), **state)
        if outcome.edges.shape not in ((1,), (2,)) or not np.isfinite(outcome.edges).all():
            raise ValueError("the edges of its strata are unsound")
        return outcome

    def of_new(self, y: Any, n_samples: int) -> Self:
        return replace(self, y=_values(y, n_samples))

    @property
    def strata(self) -> IntArray:
        return np.searchsorted(self.edges, self.y)

    @property
    def stratum_names(self) -> list[str]:
        return STRATA[len(self.edges)]

    def lacking(self, rows: IntArray) -> str | None:
        return None if len(np.unique(self.y[rows])) > 1 else "no spread of the outcome"

    def targets(self) -> FloatArray:
        """Scores of the ranks, so that a few extreme values do not decide a test."""
        return normal_scores(self.y[:, None]).T.astype(float)

    def _regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        fit = Ridge().fit(design, self.y, weights)
        return fit.coef_[:, None], np.array([fit.intercept_])

    def residualize(self, design: FloatArray, weights: FloatArray) -> Self:
        slopes, intercepts = self.regress(design, weights)
        return self.of(self.y - design @ slopes[:, 0] - intercepts, len(design))

    def metrics(self, held_out: HeldOut) -> NumberMetrics:
        return NumberMetrics(held_out, self.y[held_out.rows])

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        """Over the variance of the whole cohort, since that of a small split is unsteady."""
        squares = [
            np.average((one.predicted - self.y[one.rows]) ** 2, 0, subject_weights(one.subjects))
            for one in trials
        ]
        return pd.DataFrame({self.error: squares / self.y.var(), "rmse": np.sqrt(squares)})


def _values(y: Any, n_samples: int) -> FloatArray:
    column = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(np.asarray(y), warn=True))
    return read_only(numbers_in(column, "y", n_samples))
