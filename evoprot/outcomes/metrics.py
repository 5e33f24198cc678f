"""What all metrics share: confidence intervals, held-out predictions and counts of pairs.

The functions give 95% intervals for one fixed model, from the number of subjects that tested it.
What cross-validation adds to them is in `HeldOut`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.compiling import kernel

TAIL = 0.025  # The chance that the truth lies beyond either end of an interval.
Z = 1.959964  # The normal quantile that leaves that tail.


class Estimate(NamedTuple):
    """A value with its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.3f} ({self.low:.3f} to {self.high:.3f})"


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def complement(of: Estimate) -> Estimate:
    """One less the estimate, which turns an accuracy into an error and back."""
    return Estimate(1 - of.estimate, 1 - of.high, 1 - of.low)


def as_table(rows: Mapping[str, Any]) -> pd.DataFrame:
    """A table with a row for each metric, and the columns `estimate`, `low` and `high`."""
    index = pd.Index(rows, name="metric")
    return pd.DataFrame(np.array(list(rows.values())), index, Estimate._fields)


def wilson(rate: float, size: float) -> Estimate:
    """Wilson's score interval for a `rate` that was seen among `size` independent subjects.

    >>> [round(value, 3) for value in wilson(0.9, 20)]
    [0.9, 0.699, 0.972]
    """
    pull = Z**2 / size
    centre, half = rate + pull / 2, (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return Estimate(rate, min(max(low, 0.0), rate), max(min(high, 1.0), rate))


def mean_interval(rates: ArrayLike, counts: ArrayLike) -> Estimate:
    """The interval of the plain mean of `rates`, each seen on its own count of subjects."""
    size = np.size(counts) ** 2 / np.reciprocal(counts, dtype=float).sum()
    return wilson(float(np.asarray(rates).mean()), float(size))


def area_interval(area: float, cases: float, controls: float) -> Estimate:
    """The interval of an AUC, with Hanley and McNeil's variance in Newcombe's symmetric form."""
    shape = (1 - area) / (2 - area) + area / (1 + area)
    return wilson(area, cases * controls / (1 + ((cases + controls) / 2 - 1) * shape))


def threshold_interval(
    curve: Callable[[float], float], alarms: float, cases: float, controls: float
) -> Estimate:
    """The interval of the sensitivity that a ROC `curve` has at a rate of false `alarms`.

    The cases leave the sensitivity in doubt, and the controls the threshold. The two doubts are
    independent, and add in quadrature.
    """
    hits, low, high = wilson(curve(alarms), cases)
    _, strict, lenient = wilson(alarms, controls)
    # The curve shows nothing beyond the highest control. A threshold that may lie further out is
    # taken to lose cases as it would if both classes were normal, with one spread.
    beyond = max(ndtri(1 / (controls + 1)) - ndtri(strict), 0)
    last = (curve(strict) * cases + 0.5) / (cases + 1)
    unseen = last - ndtr(ndtri(last) - beyond)
    below = np.linalg.norm([hits - low, hits - curve(strict), unseen])
    above = np.hypot(high - hits, curve(lenient) - hits)
    return Estimate(hits, max(float(hits - below), 0.0), min(float(hits + above), 1.0))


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
    assumed_shares
        For each entry, the shares of the classes that its probabilities assume. None means equal
        shares, and NaN that they are unknown.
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
    assumed_shares: FloatArray | None = None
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

    def count(self, among: BoolArray | slice = slice(None)) -> int:
        """The number of subjects, `among` some of the entries."""
        return int(np.count_nonzero(np.bincount(self.held.subjects[among])))

    def error(self) -> Estimate:
        """The outcome's `error`."""
        return complement(self.headline())

    def statistic(self) -> tuple[float, ...]:
        """What the permutation test ranks by. Later values break ties."""
        return (self.headline().estimate,)

    @abstractmethod
    def headline(self) -> Estimate:
        """The estimate of the outcome's main `metric`, such as the balanced accuracy."""

    @abstractmethod
    def adjusted_for(self, design: FloatArray) -> Estimate:
        """The headline among samples that are alike in `design`, which has a row for each entry.

        NaN if the outcome follows from that alone.
        """

    @abstractmethod
    def within_subjects(self) -> Estimate:
        """How often two samples of one subject with different outcomes are ranked rightly."""

    @abstractmethod
    def secondary(self) -> dict[str, float]:
        """What stands beside the headline of a baseline."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Each metric with its interval. `assess`, `validate` and the reports show every row."""

    @abstractmethod
    def in_subgroup(self) -> dict[str, tuple[Estimate, int]]:
        """The metrics that these entries allow, though they may lack some outcomes.

        Each comes with the number of subjects that limits it, such as those of the rarer class.
        """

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
    """Return weights with which each subject counts once: one over its number of samples.

    Parameters
    ----------
    subjects
        The number of each sample's subject, from 0.
    """
    return 1 / np.bincount(subjects)[subjects]


def pair_counts(
    time: FloatArray, event: BoolArray, risk: FloatArray, weights: FloatArray, blocks: IntArray
) -> tuple[FloatArray, FloatArray]:
    """For each sample, the weight of its concordant pairs and of all its comparable ones.

    A pair lies within one block, and is comparable if one sample had an event and the other was
    followed for longer, or was censored at that time. Equal risks count half.
    """
    steps = 2 * _ranks(time) + ~event
    as_first = _against_later(steps, risk, weights, blocks) * event
    as_second = _against_later(-steps, -risk, weights * event, blocks)
    concordant, comparable = weights * (as_first + as_second)
    return concordant, comparable


def concordance(
    held: HeldOut,
    time: FloatArray,
    event: BoolArray,
    risk: FloatArray,
    blocks: IntArray,
    weights: FloatArray | float = 1.0,
) -> Estimate:
    """Harrell's index, with Wilson's interval at the size that the subjects' jackknife gives.

    Each array has a value for each entry of `held`. Pairs are taken within `blocks`, and each
    counts by the product of its `weights`. The result is NaN if no pair is comparable.
    """
    counts = pair_counts(time, event, risk, weights * subject_weights(held.subjects), blocks)
    concordant, comparable = (np.bincount(held.subjects, count) for count in counts)
    if not comparable.sum() > 0:
        return UNKNOWN
    index = float(np.clip(concordant.sum() / comparable.sum(), 0, 1))
    variance = np.square(2 * (concordant - index * comparable) / comparable.sum()).sum()
    # A few subjects may agree by luck, so their number is capped at what it would be for guesses.
    most = min(3 * len(np.unique(held.subjects[event])), 2.25 * np.count_nonzero(comparable))
    size = 1 / max(variance / (index * (1 - index) + 1e-12), 1 / most)
    return wilson(index, held.effective_sample_fraction * size)


def within_subjects(
    held: HeldOut, time: FloatArray, event: BoolArray, risk: FloatArray
) -> Estimate:
    """How often the `risk` puts two samples of one subject in the order of their times."""
    blocks = held.subjects * (held.repeats.max() + 1) + held.repeats
    counts = pair_counts(time, event, risk, np.ones(len(risk)), blocks)
    concordant, comparable = (np.bincount(held.subjects, count) for count in counts)
    return mean_share(held, concordant[comparable > 0] / comparable[comparable > 0])


def mean_share(held: HeldOut, shares: FloatArray) -> Estimate:
    """The mean of each subject's share of concordant pairs, with its interval."""
    if not len(shares):
        return UNKNOWN
    size = held.effective_sample_fraction * len(shares)
    return held.with_learning_gain(wilson(float(shares.mean()), size))


def _ranks(values: FloatArray | IntArray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]


def _against_later(
    steps: IntArray, risk: FloatArray, weights: FloatArray, blocks: IntArray
) -> FloatArray:
    """Of the samples at later steps, the weight of those with a lower risk, and of all."""
    blocks = _ranks(blocks)
    # Later blocks rank higher, so that their samples never count as lower.
    levels = _ranks(blocks * len(risk) + _ranks(risk))
    return _sweep(np.lexsort((steps, blocks))[::-1].copy(), steps, levels, weights, blocks)


@kernel()
def _sweep(
    order: IntArray, steps: IntArray, levels: IntArray, weights: FloatArray, blocks: IntArray
) -> FloatArray:
    """Go back from the last step, summing the weights passed by level of risk in a Fenwick tree."""
    found, tree = np.zeros((2, len(order))), np.zeros(len(order) + 1)
    at_level, total, added = np.zeros(len(order)), 0.0, 0
    for position, row in enumerate(order):
        previous = order[added]
        if blocks[row] != blocks[previous]:
            total, added = 0.0, position
        elif steps[row] != steps[previous]:
            for passed in order[added:position]:
                total += weights[passed]
                at_level[levels[passed]] += weights[passed]
                node = levels[passed] + 1
                while node < len(tree):
                    tree[node] += weights[passed]
                    node += node & -node
            added = position
        node = levels[row]
        found[0, row], found[1, row] = at_level[node] / 2, total
        while node > 0:
            found[0, row] += tree[node]
            node -= node & -node
    return found
