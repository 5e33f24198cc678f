"""Estimates from held-out predictions, in which every subject weighs alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import BoolArray, FloatArray, IntArray
from ..errors import InputError
from .cohort import Cohort
from .folds import Fold
from .intervals import (
    Estimate,
    area_interval,
    mean_interval,
    overall_interval,
    threshold_interval,
    wilson,
    worth,
)

Curve = tuple[FloatArray, FloatArray]  # 1 - specificity, sensitivity


@dataclass(frozen=True, eq=False)
class HeldOut:
    """An entry for each time that a sample was tested."""

    truth: IntArray
    subjects: IntArray
    repeats: IntArray
    predicted: IntArray
    n_classes: int
    worth: float = 1.0  # of a subject, in independent ones

    @classmethod
    def of(cls, cohort: Cohort, folds: Sequence[Fold], predicted: Sequence[IntArray]) -> Self:
        """From the predicted class numbers of each fold's test rows."""
        rows = np.concatenate([fold.test for fold in folds])
        repeats = np.repeat([fold.repeat for fold in folds], [len(fold.test) for fold in folds])
        truth, count = cohort.codes[rows], len(cohort.classes)
        if not (tested := np.bincount(truth, minlength=count)).all():
            raise InputError(f"No fold tests the class {str(cohort.classes[tested.argmin()])!r}.")
        each = worth(len(rows) / len(np.unique(rows)))
        return cls(truth, cohort.subjects[rows], repeats, np.concatenate(predicted), count, each)

    def rate(self, hits: BoolArray, among: BoolArray) -> tuple[float, float]:
        """The mean over subjects of their share of hits, and what those subjects count for."""
        weights = _weights(self.subjects[among])
        return float(np.average(hits[among], weights=weights)), self._size(among)

    @cached_property
    def recalls(self) -> list[tuple[float, float]]:
        right = self.predicted == self.truth
        return [self.rate(right, self.truth == label) for label in range(self.n_classes)]

    def balanced_accuracy(self) -> Estimate:
        rates, counts = np.transpose(self.recalls)
        # A subject with samples in several classes is still one subject.
        return mean_interval(rates, counts / counts.sum() * self._size(self.truth >= 0))

    def accuracy(self) -> Estimate:
        return overall_interval(*self.rate(self.predicted == self.truth, self.truth >= 0))

    def sensitivity(self, positive: int) -> Estimate:
        return wilson(*self.recalls[positive])

    def specificity(self, positive: int) -> Estimate:
        return wilson(*self.rate(self.predicted != positive, self.truth != positive))

    def confusion(self) -> FloatArray:
        """True x predicted classes, in subjects."""
        table = np.zeros((self.n_classes, self.n_classes))
        weights = _weights(self.subjects * self.n_classes + self.truth)
        np.add.at(table, (self.truth, self.predicted), weights)
        return table

    def curves(self, scores: FloatArray, positive: int) -> list[Curve]:
        """The ROC curve of each repeat, whose folds are pooled: a small one may hold one class."""
        is_case = self.truth == positive
        parts = [self.repeats == repeat for repeat in np.unique(self.repeats)]
        parts = [part for part in parts if 0 < is_case[part].mean() < 1] or [self.repeats >= 0]
        return [
            _curve(scores[part, positive], is_case[part], self.subjects[part]) for part in parts
        ]

    def auc(self, scores: FloatArray, positive: int | None) -> float:
        """The area under the ROC curve. Without a positive class, each is positive in turn."""
        labels = range(self.n_classes) if positive is None else [positive]
        areas = [
            np.mean([np.trapezoid(hits, alarms) for alarms, hits in self.curves(scores, label)])
            for label in labels
        ]
        return min(float(np.mean(areas)), 1.0)

    def ranking(
        self, scores: FloatArray, positive: int, specificity: float
    ) -> tuple[Estimate, Estimate]:
        """The AUC, and the sensitivity at that specificity."""
        curves, is_case = self.curves(scores, positive), self.truth == positive
        cases, controls = self._size(is_case), self._size(~is_case)
        return area_interval(self.auc(scores, positive), cases, controls), threshold_interval(
            lambda alarms: float(mean_curve(curves, alarms)), 1 - specificity, cases, controls
        )

    def summary(self, scores: FloatArray, positive: int | None, specificity: float) -> pd.DataFrame:
        """Each metric with its interval. Without a positive class, each is positive in turn."""
        labels = range(self.n_classes) if positive is None else [positive]
        each = [
            (self.sensitivity(one), self.specificity(one), *self.ranking(scores, one, specificity))
            for one in labels
        ]
        rows = {"balanced_accuracy": self.balanced_accuracy(), "accuracy": self.accuracy()}
        names = ("sensitivity", "specificity", "auc", "sensitivity_at_specificity")
        rows |= dict(zip(names, np.mean(each, axis=0), strict=True))
        if positive is None:
            rows["sensitivity"] = rows["balanced_accuracy"]
        return pd.DataFrame(
            np.array(list(rows.values())), pd.Index(rows, name="metric"), Estimate._fields
        )

    def _size(self, among: BoolArray) -> float:
        return self.worth * len(np.unique(self.subjects[among]))


def mean_curve(curves: Sequence[Curve], alarms: FloatArray | float) -> FloatArray:
    """The mean sensitivity at these rates of false alarms; on a vertical step, its top."""
    return np.asarray(np.mean([np.interp(alarms + 1e-12, *curve) for curve in curves], axis=0))


def _weights(units: IntArray) -> FloatArray:
    return 1 / np.bincount(units)[units]


def _curve(scores: FloatArray, is_case: BoolArray, subjects: IntArray) -> Curve:
    weights = _weights(2 * subjects + is_case)
    _, level = np.unique(-scores, return_inverse=True)
    alarms, hits = (
        np.r_[0, np.bincount(level, weights * side).cumsum()] for side in (~is_case, is_case)
    )
    return alarms / alarms[-1], hits / hits[-1]
