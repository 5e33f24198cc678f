"""How well a number was predicted. Every subject weighs alike."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import rankdata

from ..arrays import FloatArray
from .base import Metrics
from .concordance import within_subjects
from .intervals import UNKNOWN, Estimate, Z, as_table, complement

LEAST_LEFT = 0.05  # of the outcome's variance, by an annotation that it can be told from
LUCK = 2.0  # over the number of subjects: by so much the log of an error may be off in any case
COVERED = 0.95  # of the samples, by the prediction interval


@dataclass(frozen=True, eq=False)
class NumberMetrics(Metrics):
    """`truth` has the value of each entry of `held`."""

    truth: FloatArray

    @property
    def residuals(self) -> FloatArray:
        return np.asarray(self.truth - self.held.predicted)

    def headline(self) -> Estimate:
        return complement(self.error())

    def error(self) -> Estimate:
        """The squared error over the variance."""
        return self._ratio(self.residuals**2, self._centred(self.truth) ** 2)

    def rmse(self) -> Estimate:
        return Estimate(*np.sqrt(self._ratio(self.residuals**2, np.ones(len(self.truth)))))

    def spearman(self) -> Estimate:
        """With Bonett and Wright's interval."""
        one, other = (self._centred(rankdata(one)) for one in (self.truth, self.held.predicted))
        spreads = np.sqrt((self.weights @ one**2) * (self.weights @ other**2))
        rho = float(np.clip(self.weights @ (one * other) / (spreads + 1e-9), -1, 1))
        size = self.held.worth * self.weights.sum() * np.array([1, self.held.worth_above**2])
        margins = [-Z, Z] * np.sqrt((1 + rho**2 / 2) / np.maximum(size - 3, 0.1))
        low, high = np.tanh(np.arctanh(rho * (1 - 1e-12)) + margins)
        return Estimate(rho, min(low, rho), max(high, rho))

    def prediction_interval(self) -> tuple[float, float]:
        """What to add to a prediction: the held-out errors' quantiles, or a normal's if wider."""
        size, tails = self.weights.sum(), np.array([1 - COVERED, 1 + COVERED]) / 2
        found = np.quantile(self.residuals, tails, weights=self.weights, method="inverted_cdf")
        normal = stdtrit(max(size - 1, 1), tails) * self.rmse().estimate
        return float(min(found[0], normal[0])), float(max(found[1], normal[1]))

    def given(self, design: FloatArray) -> Estimate:
        truth, predicted = (unexplained(one, design) for one in (self.truth, self.held.predicted))
        if truth.var() < LEAST_LEFT * self.truth.var():
            return UNKNOWN
        return NumberMetrics(replace(self.held, predicted=predicted), truth).headline()

    def within_subjects(self) -> Estimate:
        is_known = np.ones(len(self.truth), bool)
        return within_subjects(self.held, self.truth, is_known, -self.held.predicted)

    def secondary(self) -> dict[str, float]:
        return {"spearman": self.spearman().estimate}

    def summary(self) -> pd.DataFrame:
        return as_table({"r2": self.headline(), "rmse": self.rmse(), "spearman": self.spearman()})

    def details(self) -> dict[str, Any]:
        table = pd.DataFrame({"observed": self.truth, "predicted": self.held.predicted})
        return {
            "agreement": table.groupby(self.held.rows).first().rename_axis("row"),
            "prediction_interval": self.prediction_interval(),
        }

    def describe(self) -> list[tuple[str, str]]:
        low, high = self.prediction_interval()
        return [
            ("R²", str(self.headline())),
            ("RMSE", "{:.4g} ({:.4g} to {:.4g})".format(*self.rmse())),
            ("Spearman", str(self.spearman())),
            ("Prediction interval", f"{low:+.3g} to {high:+.3g}, for {COVERED:.0%} of samples"),
        ]

    def method(self) -> str:
        return (
            "R² is one less the squared error over the outcome's variance. Its 95% interval and "
            "that of the RMSE are Student's on the logarithm of the error, with the subject as the "
            "unit. The prediction interval is that of the errors on samples not trained on."
        )

    def _centred(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - np.average(values, weights=self.weights))

    def _ratio(self, above: FloatArray, below: FloatArray) -> Estimate:
        """Of two means of squares, by the delta method on their logarithms."""
        subjects = np.unique(self.held.subjects, return_inverse=True)[1]
        above, below = (
            np.bincount(subjects, self.weights * one) + 1e-300 for one in (above, below)
        )
        ratio, count = float(above.mean() / below.mean()), len(above)
        spread = np.std(above / above.mean() - below / below.mean())
        error = np.hypot(spread / np.sqrt(self.held.worth * max(count - 1, 1)), LUCK / count)
        # Squares have long tails, so their spread is itself less sure than a normal's.
        margin = stdtrit(max(count / 3, 2), 0.975) * error
        # Folds also differ in the markers that they find, and the model of all samples finds more.
        down, up = margin / self.held.worth_above, margin / self.held.worth_above**0.5
        return Estimate(ratio, ratio / np.exp(down), ratio * np.exp(up))


def unexplained(values: FloatArray, design: FloatArray) -> FloatArray:
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])
