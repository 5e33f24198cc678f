"""An outcome that is a measurement, and its metrics, in which every subject weighs alike."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from sklearn.utils.validation import column_or_1d

from ..data.outcome_columns import numbers_in
from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError
from ..utils.ranks import normal_scores
from ..utils.wording import counted
from .base import Quantity
from .metrics import (
    TAIL,
    UNKNOWN,
    Estimate,
    HeldOut,
    Metrics,
    Z,
    as_table,
    subject_weights,
    within_subjects,
)
from .regression import Likelihood, linear

# An annotation that leaves less than this share of the outcome's variance only restates it.
LEAST_UNEXPLAINED = 0.05
COVERED = 0.95  # The share of the samples that a prediction interval holds.
# A log-normal distribution's sigma is about this multiple of its L-skewness.
SIGMA_PER_SKEWNESS = 2 * (np.pi / 3) ** 0.5
STEPS = 30  # These settle a score interval's bound to well within what is printed.


@dataclass(frozen=True, eq=False)
class NumberMetrics(Metrics):
    """The metrics of a predicted number. `truth` has the value of each entry of `held`."""

    truth: FloatArray

    @property
    def residuals(self) -> FloatArray:
        return np.asarray(self.truth - self.held.predicted)

    def headline(self) -> Estimate:
        """R², which is one less the ratio of the squared error to the outcome's variance."""
        errors, variances = self._squared_errors, self._squares(self._centred(self.truth))
        ratio = float(errors.mean() / variances.mean()) + 1e-300
        margin = self._student_margin(errors / errors.mean() - variances / variances.mean())
        best, worst = (self._score_bound(ratio, margin, side) for side in (-1, 1))
        # An error that no subject showed would add as much to the outcome's variance.
        unseen = ratio * self._unseen_error
        worst = max(worst, (worst + unseen) / (1 + unseen))
        return self.held.with_learning_gain(Estimate(1 - ratio, 1 - worst, 1 - best))

    def rmse(self) -> Estimate:
        """The root of the mean squared error."""
        held, errors = self.held, self._squared_errors
        # A few errors may be alike by luck, so they count as varying at least as normal ones do.
        normal = Z * np.sqrt(2 / self._size)
        margin = max(self._student_margin(errors / errors.mean() - 1), normal)
        best = np.exp(-margin) * (1 - held.held_out_share * held.overfitting)
        worst = max(np.exp(margin), np.exp(normal) + self._unseen_error)
        return Estimate(*np.sqrt(errors.mean() * np.array([1, best, worst])))

    def spearman(self) -> Estimate:
        """The rank correlation, with Bonett and Wright's interval."""
        truth, predicted = map(self._centred, rankdata([self.truth, self.held.predicted], axis=1))
        spreads = np.sqrt((self.weights @ truth**2) * (self.weights @ predicted**2))
        rho = float(np.clip(self.weights @ (truth * predicted) / (spreads + 1e-9), -1, 1))
        size = self.held.effective_sample_fraction * (self.weights.sum() - 3)
        margin = Z * np.sqrt((1 + rho**2 / 2) / max(size, 0.1))
        low, high = np.tanh(np.arctanh(rho * (1 - 1e-12)) + np.array([-margin, margin]))
        found = Estimate(rho, min(low, rho), max(high, rho))
        return self.held.with_learning_gain(found, "spearman")

    def prediction_interval(self) -> tuple[float, float]:
        """What to add to a prediction: the held-out errors' quantiles, or a normal's if wider."""
        size, tails = self.weights.sum(), np.array([1 - COVERED, 1 + COVERED]) / 2
        found = np.quantile(self.residuals, tails, weights=self.weights, method="inverted_cdf")
        normal = stdtrit(max(size - 1, 1), tails) * self.rmse().estimate
        return float(min(found[0], normal[0])), float(max(found[1], normal[1]))

    def adjusted_for(self, design: FloatArray) -> Estimate:
        """R² of what the design explains of neither the outcome nor the predictions."""
        truth, predicted = unexplained(self.truth, design), unexplained(self.held.predicted, design)
        if truth.var() < LEAST_UNEXPLAINED * self.truth.var():
            return UNKNOWN
        return NumberMetrics(replace(self.held, predicted=predicted), truth).headline()

    def within_subjects(self) -> Estimate:
        is_known = np.ones(len(self.truth), bool)
        return within_subjects(self.held, self.truth, is_known, -self.held.predicted)

    def secondary(self) -> dict[str, float]:
        return {"spearman": self.spearman().estimate}

    def summary(self) -> pd.DataFrame:
        return as_table({"r2": self.headline(), "rmse": self.rmse(), "spearman": self.spearman()})

    def in_subgroup(self) -> dict[str, tuple[Estimate, int]]:
        """R² also falls where a group's outcomes vary less, so the RMSE comes first."""
        explained = self.headline() if np.ptp(self.truth) else UNKNOWN
        return {"rmse": (self.rmse(), self.count()), "r2": (explained, self.count())}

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
            "unit, and allow for the unseen tail of a skewed outcome. The prediction interval is "
            f"that of the errors on samples not trained on.{self.held.method()}"
        )

    def _centred(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - np.average(values, weights=self.weights))

    def _squares(self, values: FloatArray) -> FloatArray:
        """Each subject's mean square, kept above zero so that ratios are defined."""
        subjects = np.unique(self.held.subjects, return_inverse=True)[1]
        return np.bincount(subjects, self.weights * values**2) + 1e-300

    @cached_property
    def _squared_errors(self) -> FloatArray:
        return self._squares(self.residuals)

    @cached_property
    def _size(self) -> float:
        """How many independent subjects the degrees of freedom count for."""
        return self.held.effective_sample_fraction * max(len(self._squared_errors) - 1, 1)

    def _student_margin(self, influences: FloatArray) -> float:
        """Half the interval of a logarithm, from each subject's influence on it (delta method).

        Where a few subjects have most of the influence, its spread is itself unsure. The degrees of
        freedom are Satterthwaite's, which fall as the kurtosis rises.
        """
        variance = np.mean(influences**2) + 1e-100
        kurtosis = np.mean(influences**4) / variance**2
        freedom = max(2 * len(influences) / max(kurtosis - 1, 2), 2)
        return float(stdtrit(freedom, 1 - TAIL) * np.sqrt(variance / self._size))

    def _score_bound(self, ratio: float, margin: float, side: int) -> float:
        """The ratio's lower (-1) or upper (1) bound, at least `margin` away in its logarithm.

        Where the predictions hardly vary, neither do the influences, however few the subjects. So,
        as in Wilson's interval, the variance that holds at the bound counts too. For normal values,
        that of log(1 - R²) is 4 R² over the number of subjects.
        """
        for _ in range(STEPS):
            explained = -math.expm1(-abs(math.log(ratio) + side * margin))
            if (wider := Z * math.sqrt(4 * explained / self._size)) <= margin:
                break
            margin = wider
        return ratio * math.exp(side * margin)

    @cached_property
    def _unseen_error(self) -> float:
        """What rare errors that no subject showed may add, as a multiple of the squared error.

        Most of a skewed outcome's squared error comes from a tail that a cohort often misses. It
        misses, with the chance `TAIL`, a tail in which 3.7 of its subjects were to be expected.
        These are given the largest error seen, one standard deviation further out on the log-normal
        curve that has the outcome's skewness. For a symmetric outcome that adds nothing.
        """
        # Distinct values are taken, since a floor of zeros makes a skew but no long tail.
        values, errors = np.unique(self.truth), self._squared_errors
        sigma = SIGMA_PER_SKEWNESS * abs(l_skewness(values))
        return float(-np.log(TAIL) * np.expm1(2 * sigma) * errors.max() / errors.sum())


def l_skewness(ordered: FloatArray) -> float:
    """Hosking's skewness of distinct values in rising order, which a few outliers do not sway.

    SciPy's `lmoment` gives the same, but would take most of the time of an estimate.
    """
    if (count := len(ordered)) < 3:
        return 0.0
    below, centred = np.arange(count) / (count - 1), ordered - ordered.mean()
    two_below = below * (np.arange(count) - 1) / (count - 2)
    return float(3 * (two_below - below) @ centred / (below @ centred))


def unexplained(values: FloatArray, design: FloatArray) -> FloatArray:
    """The residuals of `values` after a least-squares fit on the columns of `design`."""
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])


def most_even_cut(values: FloatArray) -> float:
    """The value that parts those up to it from those above it most evenly, despite any ties.

    >>> most_even_cut(np.array([1, 2, 3, 4, 5])), most_even_cut(np.array([1, 1, 2, 2, 2, 2, 3]))
    (3.0, 1.0)
    """
    distinct, counts = np.unique(values, return_counts=True)
    imbalance = np.abs(2 * counts.cumsum() - len(values))
    return float(distinct[imbalance == imbalance.min()][-1])


def has_thin_stratum(sizes: Sequence[int], fewest: int) -> bool:
    """Whether a stratum has under `fewest` samples, or under a tenth of them all.

    The share matters where there are replicates, since several samples may then be one subject.
    """
    return min(sizes) < max(fewest, sum(sizes) / 10)


FEWEST_IN_A_THIRD = 5  # so that each of the five usual folds has a sample of it
STRATA = {1: ["lower values", "upper values"], 2: ["bottom third", "middle third", "top third"]}


@dataclass(frozen=True, eq=False)
class Numbers(Quantity):
    """An outcome that is a measurement, which a model's one score predicts.

    Attributes
    ----------
    y
        Each sample's value.
    edges
        The values that cut the samples into strata: thirds, or halves in a small cohort.
    """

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
    plain_model, effect = "linear regression", "difference"
    directions = ("a lower outcome", "a higher outcome")
    plots = ("agreement",)

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        values = _values(y, n_samples)
        if values.min() == values.max():
            raise InputError(
                f"The outcome is constant: it is {values[0]:g} in {counted(n_samples, 'sample')}. "
                "There is nothing to predict."
            )
        edges = np.quantile(values, [1 / 3, 2 / 3], method="lower")
        sizes = np.bincount(np.searchsorted(edges, values), minlength=3).tolist()
        if has_thin_stratum(sizes, FEWEST_IN_A_THIRD):  # as ties cause, such as many zeros
            edges = np.array([most_even_cut(values)])
        return cls(values, edges)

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

    def _likelihood(self, design: FloatArray, weights: FloatArray) -> Likelihood:
        return linear(design, self.y, weights)

    def formula(self, sums: list[str], intercepts: FloatArray) -> str:
        return f"prediction = {intercepts[0]:.7g} {sums[0]}"

    def residualize(self, design: FloatArray, weights: FloatArray) -> Self:
        slopes, intercepts = self.regress(design, weights)
        return self.of(self.y - design @ slopes[:, 0] - intercepts, len(design))

    def metrics(self, held_out: HeldOut) -> NumberMetrics:
        return NumberMetrics(held_out, self.y[held_out.rows])

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        # The variance is that of the whole cohort, since that of a small split is unsteady.
        squares = [
            np.average((held.predicted - self.y[held.rows]) ** 2, 0, subject_weights(held.subjects))
            for held in trials
        ]
        return pd.DataFrame({self.error: squares / self.y.var(), "rmse": np.sqrt(squares)})


def _values(y: Any, n_samples: int) -> FloatArray:
    column = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(np.asarray(y), warn=True))
    return read_only(numbers_in(column, "y", n_samples))
