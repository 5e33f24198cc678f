"""The base classes of a kind of outcome: its values, its held-out predictions and its metrics."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import FloatArray, IntArray, read_only
from .intervals import Estimate, complement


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

    def metrics(self, held_out: "HeldOut") -> "Metrics":
        """The metrics of these predictions, whose `rows` are rows of this outcome."""
        raise NotImplementedError

    def split_errors(self, trials: Iterable["HeldOut"]) -> pd.DataFrame:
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


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for samples that a model did not learn from, with an entry for each test.

    The defaults describe one fixed model. Cross-validation tests other models than the final one,
    which learns from every subject, and the last three fields let the intervals allow for that.

    Attributes
    ----------
    rows, subjects, repeats
        For each entry, its row of the cohort, its subject, and its repeat of the cross-validation.
    predicted, scores
        For each entry, the model's prediction and the scores behind it.
    folds
        For each entry, which model made it, if there were several.
    overfitting
        The share of the held-out error that the models do not make on their own training rows. It
        is near 0 where the cohort is ample, and 1 where a model learns its rows by heart.
    on_training
        By metric, the models' mean value on their own training rows, where that was measured.
    held_out_share
        The share of the subjects that a model did not learn from.
    """

    rows: IntArray
    subjects: IntArray
    repeats: IntArray
    predicted: NDArray[Any]
    scores: FloatArray = field(default_factory=lambda: np.empty(0))
    folds: IntArray | None = None
    overfitting: float = 0.0
    on_training: Mapping[str, float] = field(default_factory=dict)
    held_out_share: float = 0.0

    @property
    def effective_sample_fraction(self) -> float:
        """How many independent subjects one subject counts for.

        In cross-validation each of two subjects helps to predict the other, so the luck of a pair
        counts twice. That doubles the variance for a model that is made of such luck alone, and
        leaves it as it is for a model that no single subject sways.
        """
        return 1 / (1 + self.overfitting)

    def with_learning_gain(self, found: Estimate, metric: str = "") -> Estimate:
        """Raise an upper bound by what the final model may gain from its additional subjects.

        A model's shortfall from the best possible one shrinks about as one over its number of
        subjects, and the best possible is no better than a model seems on its training rows. So the
        gain is at most the held-out share of the gap between those rows and the held-out ones.

        Parameters
        ----------
        found
            The estimate of a metric whose best value is 1.
        metric
            Its name. If it was not measured on the training rows, it overfits as the headline does.
        """
        gap = self.overfitting * (1 - found.estimate)
        if metric in self.on_training:
            gap = np.fmax(self.on_training[metric] - found.estimate, 0)
        return found._replace(high=float(np.minimum(found.high + self.held_out_share * gap, 1)))

    def method(self) -> str:
        """A sentence on how the intervals allow for cross-validation, with a space before it."""
        if not self.held_out_share:
            return ""
        return (
            f" To allow for cross-validation, each subject counted as "
            f"{self.effective_sample_fraction:.2f} of an independent one, and upper bounds were "
            f"raised by {self.held_out_share:.0%} of the gap between training and held-out samples."
        )

    def take(self, entries: Any) -> "HeldOut":
        """Some of the entries, given as a mask or as positions."""
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **{name: array[entries] for name, array in arrays.items()})


@dataclass(frozen=True, eq=False)
class Metrics(ABC):
    """Estimates from held-out predictions, in which every subject weighs alike."""

    held: HeldOut

    @cached_property
    def weights(self) -> FloatArray:
        """Each entry's share of its subject."""
        return subject_weights(self.held.subjects)

    def error(self) -> Estimate:
        """The outcome's `error`."""
        return complement(self.headline())

    def statistic(self) -> tuple[float, ...]:
        """What the permutation test ranks by. Later values break ties."""
        return (self.headline().estimate,)

    @abstractmethod
    def headline(self) -> Estimate:
        """The outcome's `metric`."""

    @abstractmethod
    def adjusted_for(self, design: FloatArray) -> Estimate:
        """The headline among samples that are alike in `design`, which has a row for each entry.

        NaN if the outcome follows from that alone.
        """

    @abstractmethod
    def within_subjects(self) -> Estimate:
        """How often two samples of one subject with different outcomes are put in order."""

    @abstractmethod
    def secondary(self) -> dict[str, float]:
        """What stands beside the headline of a baseline."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Each metric with its interval."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Further attributes of an `Assessment`."""

    @abstractmethod
    def describe(self) -> list[tuple[str, str]]:
        """The summary as (heading, text) lines."""

    @abstractmethod
    def method(self) -> str:
        """How the estimates were made, for the methods of a report."""


def subject_weights(subjects: IntArray) -> FloatArray:
    """For each row, its share of its subject."""
    return 1 / np.bincount(subjects)[subjects]


def spreads_of(design: FloatArray) -> FloatArray:
    """Each centred column's standard deviation, or 1 for a column of zeros."""
    return np.where(design.any(axis=0), design.std(axis=0), 1)
