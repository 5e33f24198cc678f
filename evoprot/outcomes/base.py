"""The base classes of a kind of outcome: its values, its held-out predictions and its metrics."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.annotations import parse_column
from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError, require_length
from .metrics import HeldOut, Metrics


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each sample's outcome, as `y` in the form that a fitness gets.

    A model gives *scores*, with `n_scores` columns. `decide` makes *predictions* of them, in the
    form of `y`, and `as_given` turns those back into the user's own form.

    Attributes
    ----------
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
        The name of the headline, where higher is better, and of the error that studies compare.
    training_metrics
        The metrics that a fit may claim for itself, with that of scikit-learn's `score` first.
    link
        A sentence on how the sums of an assay sheet become scores.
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
    plots: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        """From the user's `y`, or an error that says what is wrong with it."""
        raise NotImplementedError

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Without rows, from the other fields as a saved model has them. Raises ValueError."""
        raise NotImplementedError

    def of_new(self, y: Any, n_samples: int) -> Self:
        """The outcomes of other samples, coded as this one's."""
        raise NotImplementedError

    def with_options(self, **options: Any) -> Self:
        """A copy with those options of `assess` that bear on its metrics. None changes nothing."""
        return self

    @property
    def caveat(self) -> str | None:
        """A note on what had to be assumed about the outcome, if anything."""
        return None

    def tally(self, calls: pd.Series) -> str:
        """Summarise many predictions in a few words. `calls` are in the user's form."""
        return f"{calls.isna().sum():,} without a call"

    def rule(self) -> list[tuple[str, str]]:
        """How a model's scores become a prediction, as (heading, text) lines."""
        return []

    def constants(self) -> list[dict[str, Any]]:
        """The numbers of that rule, as rows of an assay sheet."""
        return []

    def take(self, rows: IntArray | slice) -> Self:
        """Some of the rows, or a permutation of them."""
        return replace(self, y=read_only(self.y[rows]))

    def identity(self) -> list[Any]:
        """What tells it from another outcome, for a digest."""
        return [self.y]

    @property
    def strata(self) -> IntArray:
        """A number for each sample, which folds balance and by which samples are contrasted."""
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
        """What keeps these rows from being learned from or tested on, if anything."""
        raise NotImplementedError

    @property
    def n_scores(self) -> int:
        """How many scores a model gives for a sample."""
        raise NotImplementedError

    def decide(self, scores: FloatArray) -> NDArray[Any]:
        """Turn samples x scores into predictions, in the form of `y`."""
        raise NotImplementedError

    def as_given(self, predictions: NDArray[Any] | None = None) -> NDArray[Any]:
        """Predictions, or else `y` itself, as the user wrote them."""
        raise NotImplementedError

    def truth_columns(self) -> dict[str, NDArray[Any]]:
        """`y` for a table."""
        return {"truth": self.as_given()}

    def reported(self, scores: FloatArray) -> FloatArray:
        """A model's scores as tables show them, and as `HeldOut` has them."""
        return scores

    def in_use(self, scores: FloatArray) -> FloatArray:
        """A model's scores for the population in which it will be used, as `call` takes them."""
        return scores

    def sums_in_use(self, sums: FloatArray) -> FloatArray:
        """An additive model's sums, moved so that the `link` turns them into scores `in_use`."""
        return sums

    def predictions_of(self, fitted: Any, X: Any) -> NDArray[Any]:
        """What any fitted scikit-learn estimator predicts."""
        raise NotImplementedError

    def scores_of(self, fitted: Any, X: Any, predictions: NDArray[Any]) -> FloatArray:
        """Samples x scores from a fitted scikit-learn estimator, which made these `predictions`."""
        return predictions[:, None]

    def shares_assumed_by(self, fitted: Any) -> FloatArray | None:
        """Find the class shares that the probabilities of a model of this outcome assume."""
        return None

    def score_columns(self, scores: FloatArray, title: str) -> dict[str, FloatArray]:
        """Scores for a table. `title` has a {} for what each column is the score of."""
        return {}

    def regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Columns x scores of weights, and intercepts, of a plain model on a few columns."""
        slopes, intercepts = self._regress(design / (scale := spreads_of(design)), weights)
        return slopes / scale[:, None], intercepts

    def _regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        raise NotImplementedError

    def residualize(self, design: FloatArray, weights: FloatArray) -> Self:
        """The outcome less what a plain model on `design` explains, for a panel to learn."""
        return self

    def targets(self) -> FloatArray:
        """Return samples x columns of numbers, with which a marker would correlate."""
        raise NotImplementedError

    def slopes_on(self, design: FloatArray, values: FloatArray) -> FloatArray:
        """Regress samples x columns on centred covariates, and return terms x columns of slopes."""
        scale, known = spreads_of(design), self._held_fixed()
        slopes = np.linalg.lstsq(np.c_[design / scale, known], values, 1e-8)[0]
        return slopes[: len(scale)] / scale[:, None]

    def _held_fixed(self) -> FloatArray:
        return np.ones((len(self.y), 1))

    def sums_of(self, scores: FloatArray) -> FloatArray:
        """Return a model's scores on the scale on which `combine` adds them."""
        return scores

    def combine(self, scores: FloatArray | None, sums: FloatArray) -> FloatArray:
        """The scores of such a model's `sums`, with those of a panel that adds to it."""
        raise NotImplementedError

    def metrics(self, held_out: HeldOut) -> Metrics:
        """The metrics of these predictions, whose `rows` are rows of this outcome."""
        raise NotImplementedError

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        """A row for each of a variant's trials, which tested one split each: its `error` first."""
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
        """A value of the `metric` as text."""
        raise NotImplementedError

    def describe(self) -> str:
        """What is predicted, to follow "A panel for"."""
        return self.noun


def spreads_of(design: FloatArray) -> FloatArray:
    """Each centred column's standard deviation, or 1 for a column of zeros."""
    return np.where(design.any(axis=0), design.std(axis=0), 1)


FEW, MOST_NUMBERED = 10, 20  # distinct numbers: up to the first they may be grades, then codes


@dataclass(frozen=True, eq=False)
class Quantity(Outcome):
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


def complete_column(column: pd.Series, what: str, n_samples: int) -> pd.Series:
    """A part of the user's `y`, as numbers if it holds them, and without gaps."""
    require_length(column, what, n_samples)
    if (gaps := (values := parse_column(column)).isna()).any():
        raise InputError(
            f"{what} is missing (NaN) or infinite in {gaps.sum():,} of {n_samples:,} samples, "
            f"first in row {gaps.argmax()}. Leave out the samples whose outcome is unknown."
        )
    return values


def numbers_in(column: pd.Series, what: str, n_samples: int) -> FloatArray:
    values = complete_column(column, what, n_samples)
    # `parse_column` would count a date's days from 1970.
    is_text = column.astype(str).str.match(r"\d{4}-\d\d-") if column.dtype.kind in "OM" else False
    if values.dtype.kind != "f" or np.any(is_text):
        row = pd.to_numeric(column.astype(str), errors="coerce").isna().argmax()
        raise InputError(f"{what} must hold numbers, but has {column.iloc[row]!r} in row {row}.")
    return np.array(values, float)


def are_many_numbers(y: NDArray[Any]) -> bool:
    """Whether these are rather measurements than grades, or the numbers of classes.

    >>> are_many_numbers(np.arange(60) % 4), are_many_numbers(np.arange(60) % 30)
    (False, True)
    """
    if pd.api.types.infer_dtype(y) not in ("integer", "floating", "mixed-integer-float"):
        return False
    values, counts = np.unique(y[pd.notna(y)].astype(float), return_counts=True)
    if len(values) > FEW:
        are_codes = (np.diff(values) == 1).all() and counts.min() > 2
        return len(values) > MOST_NUMBERED or not are_codes
    return len(values) > max(len(y) // 2, 2 if (values != values.round()).any() else FEW // 2)
