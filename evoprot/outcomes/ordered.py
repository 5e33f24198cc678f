"""An outcome of classes that have an order, such as stages, and the metrics that respect it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import FloatArray, IntArray, read_only
from .class_metrics import ClassMetrics
from .classes import Classes
from .metrics import Estimate, HeldOut, as_table, complement, concordance, wilson, within_subjects

GRADE = re.compile(
    r"(?i)((stage|grade|[gtf])\W*)?(\d|i{1,3}|iv)[a-c]?|low|medium|high|mild|moderate|severe"
)


def has_order(y: Any) -> bool:
    """Whether `y` is an ordered pandas Categorical with at least three classes."""
    return bool(getattr(getattr(y, "dtype", None), "ordered", False)) and len(pd.unique(y)) > 2


def order_hint(outcome: Any) -> str | None:
    """Suggest giving an order to classes whose names look like grades. Names decide nothing."""
    if type(outcome) is Classes and sum(map(bool, map(GRADE.fullmatch, outcome.stratum_names))) > 2:
        return "If these classes have an order, give it with order= (--order), and it will be used."
    return None


@dataclass(frozen=True, eq=False)
class OrderedMetrics(ClassMetrics):
    """The metrics of classes, led by those that tell a near miss from a far one."""

    def headline(self) -> Estimate:
        """How often two subjects of different classes are called in their order. A tie is half."""
        return self._concordance(self.held.repeats)

    def _concordance(self, blocks: IntArray) -> Estimate:
        called, is_known = self.held.predicted, np.ones(len(self.truth), bool)
        found = concordance(self.held, 1.0 * self.truth, is_known, -1.0 * called, blocks)
        return self.held.with_learning_gain(found)

    def mean_error(self) -> Estimate:
        """By how many classes a call is off, with the classes that are present weighed alike."""
        most = len(self.labels) - 1
        is_present, sizes = self.tally[1] > 0, self.tally[1]
        shares = self.confusion[is_present] / sizes[is_present, None]
        distances = abs(np.arange(most + 1) - np.flatnonzero(is_present)[:, None]) / most
        means, sizes = (shares * distances).sum(axis=1), sizes[is_present]
        # A few subjects may err alike by luck, so each class gets one more who is off by a class.
        variances = (shares * distances**2).sum(axis=1) - means**2 + most**-2 / sizes
        variance, mean = (variances / sizes).mean() / len(sizes), float(means.mean())
        size = max(mean * (1 - mean) / variance, len(sizes) ** 2 / (1 / sizes).sum())
        right = wilson(1 - mean, self.held.effective_sample_fraction * size)
        return Estimate(
            *(most * bound for bound in complement(self.held.with_learning_gain(right)))
        )

    def adjusted_for(self, design: FloatArray) -> Estimate:
        """Pairs are taken within the categories, which are the design's first columns.

        No trend is taken off the calls, since that would break their many ties against it.
        """
        alike = self.held.repeats * design.shape[1] + (design == 1).argmax(axis=1)
        return self._concordance(alike)

    def within_subjects(self) -> Estimate:
        is_known = np.ones(len(self.truth), bool)
        return within_subjects(self.held, 1.0 * self.truth, is_known, -1.0 * self.held.predicted)

    def secondary(self) -> dict[str, float]:
        return {"mean_error": self.mean_error().estimate}

    def summary(self) -> pd.DataFrame:
        own = as_table({"c_index": self.headline(), "mean_error": self.mean_error()})
        return pd.concat([own, super().summary()])

    def in_subgroup(self) -> dict[str, tuple[Estimate, int]]:
        found = {"mean_error": (self.mean_error(), self.count())}
        if len(np.unique(self.truth)) > 1:
            others = self.truth != self.tally[1].argmax()
            found["c_index"] = self.headline(), self.count(others)
        return found

    def method(self) -> str:
        return (
            f"The classes had the order {', '.join(map(str, self.labels))}. Concordance is how "
            "often two subjects of different classes were called in their order, with a tie as "
            f"half. The mean error is in classes, each weighed alike. {super().method()}"
        )


@dataclass(frozen=True, eq=False)
class Ordered(Classes):
    """Classes with an order, which `labels` follow. A user gives them as an ordered Categorical."""

    metric, metric_name, chance = "c_index", "concordance", 0.5
    metrics_type = OrderedMetrics
    error = "discordance"
    training_metrics = ("accuracy", "c_index")
    plain_model = "logistic regression of adjacent categories"
    directions = ("an earlier class", "a later class")

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        outcome, place = super().of(y, n_samples), pd.Categorical(y).categories.get_indexer
        order = np.argsort(place(outcome.labels))
        return cls(read_only(np.argsort(order)[outcome.y]), outcome.labels[order])

    def as_given(self, predictions: IntArray | None = None) -> Any:
        # The order travels with the training outcomes, through any Pipeline.
        if predictions is None:
            return pd.Categorical.from_codes(self.y, self.labels, ordered=True)
        return super().as_given(predictions)

    def truth_columns(self) -> dict[str, NDArray[Any]]:
        return {"truth": self.labels[self.y]}

    def decide(self, scores: FloatArray) -> IntArray:
        """Without a cut-off the call is the median class, which is least far off on average."""
        if self.cutoff is not None:
            return super().decide(scores)
        return np.asarray((scores.cumsum(axis=1) >= scores.sum(axis=1)[:, None] / 2).argmax(axis=1))

    def _usual_call(self) -> str:
        return "the first class at which the probabilities, added in order, reach a half"

    def contrasts(self) -> tuple[list[str], FloatArray]:
        """One slope serves every step from a class to the next: the adjacent-category model."""
        return ["next class"], np.arange(self.n_scores, dtype=float)[None]

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        errors = [
            {self.error: own.error()[0], **own.secondary()} for own in map(self.metrics, trials)
        ]
        # A split with a single class counts as a guess, and so favours no variant.
        return pd.DataFrame(errors).fillna(self.chance)

    def shown(self, value: float, rough: bool = False) -> str:
        return f"{round(value, 2):zg}" if rough else f"{value:z.2f}"

    def describe(self) -> str:
        return f"{len(self.labels)} ordered classes"
