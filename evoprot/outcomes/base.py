"""The base classes of the kinds of outcome."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError
from .metrics import HeldOut, Metrics
from .regression import Likelihood, Regression


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each sample's outcome, as `y` in the form that a fitness gets.

    A model gives *scores*, as samples x `n_scores`. `decide` makes *predictions* of them, in the
    form of `y`, and `as_given` turns those back into the user's own form.

    Attributes
    ----------
    y
        The outcome of each sample.
    kind
        The name by which files and options refer to this kind of outcome.
    noun, stratum_noun, strata_noun
        Words for messages, as in "a panel for {noun}", "in each {stratum_noun}" and "it tells the
        {strata_noun} apart".
    is_compared_in_pairs
        Whether a search looks only within subjects, where these have several outcomes.
    default_fitness, default_baselines
        Registered names. The default fitness's model also serves a fitness that has none.
    metric, error
        The name of the main metric (the *headline*), where higher is better, and of the error that
        studies compare.
    training_metrics
        The metrics that a fit may claim for itself, with that of scikit-learn's `score` first.
    link
        A sentence on how the sums of an assay sheet become scores.
    plain_model, effect
        The name of the plain model, and of what its slopes say, such as "odds ratio".
    directions
        What a lower and a higher score predict, if the outcome has a single direction.
    plots
        The functions in `evoprot.plots` that apply. Each draws the detail that has its name.
    """

    y: NDArray[Any]

    kind: ClassVar[str]
    noun: ClassVar[str]
    stratum_noun: ClassVar[str]
    strata_noun: ClassVar[str] = "outcomes"
    is_compared_in_pairs: ClassVar[bool] = False
    default_fitness: ClassVar[str]
    default_baselines: ClassVar[tuple[str, ...]]
    metric: ClassVar[str]
    error: ClassVar[str]
    training_metrics: ClassVar[tuple[str, ...]]
    link: ClassVar[str]
    plain_model: ClassVar[str]
    effect: ClassVar[str]
    directions: ClassVar[tuple[str, ...]] = ()
    plots: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        """Return the outcome in a user's `y`, which must have `n_samples`, or raise an error."""
        raise NotImplementedError

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Return a saved model's outcome, which has no rows, or raise a `ValueError`.

        `state` holds its fields other than `y`.
        """
        raise NotImplementedError

    def of_new(self, y: Any, n_samples: int) -> Self:
        """Do as `of` does for `n_samples` other samples, and code their `y` as these are coded."""
        raise NotImplementedError

    def with_options(self, **options: Any) -> Self:
        """Return a copy with the options of `assess` that bear on the metrics.

        Parameters
        ----------
        **options
            `positive`, `specificity`, `prevalence` or `horizon`. None changes nothing.
        """
        return self

    @property
    def caveat(self) -> str | None:
        """A note on what had to be assumed about the outcome, if anything."""
        return None

    def tally(self, calls: pd.Series) -> str:
        """Sum up many `calls` in a few words. They are in the user's form, and NaN is no call."""
        return f"{calls.isna().sum():,} without a call"

    def rule(self) -> list[tuple[str, str]]:
        """How a model's scores become a prediction, as (heading, text) lines."""
        return []

    def constants(self) -> list[dict[str, Any]]:
        """The numbers of that rule, as rows of an assay sheet."""
        return []

    def take(self, rows: IntArray | slice) -> Self:
        """Return the outcome of the samples at the positions `rows`, in that order."""
        return replace(self, y=read_only(self.y[rows]))

    def identity(self) -> list[Any]:
        """Return the arrays that tell this outcome from another in a checksum."""
        return [self.y]

    @property
    def strata(self) -> IntArray:
        """The number of each sample's class, or of its range of values or of survival times.

        Folds balance the strata, and the audit compares them.
        """
        raise NotImplementedError

    @property
    def stratum_names(self) -> list[str]:
        """The name of each of the `strata`."""
        raise NotImplementedError

    @property
    def case_stratum(self) -> int | None:
        """The stratum that a test is to detect, if there is one. Effects are of it."""
        return None

    def lacking(self, rows: IntArray) -> str | None:
        """Say what the samples at `rows` lack to be learned from or tested on, or return None."""
        raise NotImplementedError

    def makeup(self) -> dict[str, float]:
        """The share of the samples that are of each class, or that had an event."""
        return {}

    @property
    def n_scores(self) -> int:
        """How many scores a model gives for a sample."""
        raise NotImplementedError

    def decide(self, scores: FloatArray) -> NDArray[Any]:
        """Turn `scores` into predictions in the form of `y`."""
        raise NotImplementedError

    def as_given(self, predictions: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return `predictions`, or by default `y`, in the user's form, such as names of classes."""
        raise NotImplementedError

    def truth_columns(self) -> dict[str, NDArray[Any]]:
        """Return `y` as named columns for a table."""
        return {"truth": self.as_given()}

    def reported(self, scores: FloatArray) -> FloatArray:
        """Return a model's `scores` as tables show them and as the metrics take them."""
        return scores

    def in_use(self, scores: FloatArray) -> FloatArray:
        """Return a model's `scores` adjusted to the prevalence, if there is one, as in `call`."""
        return scores

    def sums_in_use(self, sums: FloatArray) -> FloatArray:
        """Shift an additive model's `sums`, one a score, so that `link` gives those `in_use`."""
        return sums

    def predictions_of(self, fitted: Any, X: Any) -> NDArray[Any]:
        """Return what any `fitted` estimator predicts for the samples `X`, in the form of `y`."""
        raise NotImplementedError

    def scores_of(self, fitted: Any, X: Any, predictions: NDArray[Any]) -> FloatArray:
        """Return a `fitted` estimator's scores for `X`, given its `predictions` for them."""
        return predictions[:, None]

    def shares_assumed_by(self, fitted: Any) -> FloatArray | None:
        """Return the class shares assumed by an estimator `fitted` on this outcome, or None."""
        return None

    def score_columns(self, scores: FloatArray, title: str) -> dict[str, FloatArray]:
        """Return `scores` as columns for a table, named by a `title` such as "p({})"."""
        return {}

    def regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Fit a linear, logistic or Cox model. Return columns x scores of slopes, and intercepts.

        Parameters
        ----------
        design, weights
            Samples x centred columns, such as covariates, and each sample's weight.
        """
        slopes, intercepts = self._regress(design / (scale := spreads_of(design)), weights)
        return slopes / scale[:, None], intercepts

    def _regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        raise NotImplementedError

    def regression(self, design: FloatArray, weights: FloatArray, ridge: float = 0) -> Regression:
        """Fit a linear, logistic or Cox model with slopes for the `contrasts`.

        Parameters
        ----------
        design, weights
            Samples x columns, and each sample's weight.
        ridge
            The penalty on the slopes of the standardised columns.
        """
        # Measuring from one of its values keeps rounding from giving a constant column a spread.
        centred = design - design[0]
        spreads = spreads_of(centred := centred - centred.mean(axis=0))
        likelihood = self._likelihood(centred / spreads, weights)
        return Regression.of(likelihood, ridge, spreads, self.contrasts()[1])

    def _likelihood(self, design: FloatArray, weights: FloatArray) -> Likelihood:
        raise NotImplementedError

    def contrasts(self) -> tuple[list[str], FloatArray]:
        """Name each slope that a marker has, and give contrasts x scores of what it adds to."""
        return [""], np.ones((1, 1))

    def balanced(self, weights: FloatArray) -> FloatArray:
        """Scale the samples' `weights`, so that every class has the same total."""
        return weights

    def formula(self, sums: list[str], intercepts: FloatArray) -> str:
        """Write the prediction as a line for a spreadsheet.

        Parameters
        ----------
        sums, intercepts
            The text of each contrast's sum, which begins with a sign, and a number for each score.
        """
        raise NotImplementedError

    def residualize(self, design: FloatArray, weights: FloatArray) -> Self:
        """Return the outcome less what `regress` explains with this `design` and these `weights`.

        Only a number is changed.
        """
        return self

    def targets(self) -> FloatArray:
        """Return samples x columns of numbers, with which a marker would correlate."""
        raise NotImplementedError

    def slopes_on(self, design: FloatArray, values: FloatArray) -> FloatArray:
        """Return terms x columns of the slopes of some features on the covariates.

        Parameters
        ----------
        design, values
            Samples x centred terms of the covariates, and samples x features.
        """
        scale, known = spreads_of(design), self._held_fixed()
        slopes = np.linalg.lstsq(np.c_[design / scale, known], values, 1e-8)[0]
        return slopes[: len(scale)] / scale[:, None]

    def _held_fixed(self) -> FloatArray:
        return np.ones((len(self.y), 1))

    def sums_of(self, scores: FloatArray) -> FloatArray:
        """Return a model's `scores` on the scale on which `combine` adds them."""
        return scores

    def combine(self, scores: FloatArray | None, sums: FloatArray) -> FloatArray:
        """Return the scores of the covariates and a panel together.

        Parameters
        ----------
        scores, sums
            The panel's scores, or None, and the linear predictor of the covariates.
        """
        raise NotImplementedError

    def metrics(self, held_out: HeldOut) -> Metrics:
        """Return the metrics of `held_out` predictions, whose `rows` are rows of this outcome."""
        raise NotImplementedError

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        """Return a table of errors with a row for each trial, and `error` as its first column.

        Parameters
        ----------
        trials
            The predictions of one variant on each split of a study.
        """
        raise NotImplementedError

    @property
    def chance(self) -> float:
        """The `metric` of guessing."""
        raise NotImplementedError

    @property
    def metric_name(self) -> str:
        """The `metric` in words."""
        return self.metric.replace("_", " ")

    def shown(self, value: float, rough: bool = False) -> str:
        """Return a `value` of the `metric` as text, with fewer digits if `rough`."""
        raise NotImplementedError

    def describe(self) -> str:
        """What is predicted, to follow "A panel for"."""
        return self.noun


def spreads_of(design: FloatArray) -> FloatArray:
    """Each centred column's standard deviation, or 1 for a column of zeros."""
    return np.where(design.any(axis=0), design.std(axis=0), 1)


@dataclass(frozen=True, eq=False)
class Quantity(Outcome):
    """What numbers and survival times share: a model gives one score, which orders the samples."""

    def with_options(self, **options: Any) -> Self:
        for name in ("positive", "prevalence", "horizon"):
            if options.get(name) is not None:
                raise InputError(f"{name}= (--{name}) means nothing for {self.noun}.")
        return self

    @property
    def n_scores(self) -> int:
        return 1

    def decide(self, scores: FloatArray) -> FloatArray:
        return scores[:, 0]

    def as_given(self, predictions: FloatArray | None = None) -> NDArray[Any]:
        return self.y if predictions is None else predictions

    def predictions_of(self, fitted: Any, X: Any) -> FloatArray:
        return np.asarray(fitted.predict(X), float).ravel()

    def combine(self, scores: FloatArray | None, sums: FloatArray) -> FloatArray:
        return sums if scores is None else scores + sums

    def tally(self, calls: pd.Series) -> str:
        known = calls.dropna()
        parts = [f"from {known.min():.4g} to {known.max():.4g}"] if len(known) else []
        return ", ".join([*parts, super().tally(calls)] if calls.isna().any() else parts)

    def shown(self, value: float, rough: bool = False) -> str:
        return f"{round(value, 2):zg}" if rough else f"{value:z.2f}"
