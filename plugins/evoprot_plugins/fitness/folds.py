"""The inner cross-validation on which a fitness tests a panel, and its metrics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from evoprot import TrainingData
from evoprot.cohort import Split
from evoprot.utils import FloatArray, IntArray

from .standardising import by_feature

FoldCount = Annotated[int, Field(ge=2)]

ACCURACIES = ("accuracy", "balanced_accuracy")


@dataclass(frozen=True, eq=False)
class FoldedData:
    """The data and folds of a compiled learner. `n_tested` counts held-out samples by class."""

    features: FloatArray
    y: IntArray
    splits: list[Split]
    n_tested: IntArray

    @classmethod
    def of(cls, data: TrainingData, n_folds: int) -> Self:
        splits = data.folds(n_folds)
        return cls(by_feature(data.X), data.y, splits, held_out_counts(data.y, splits))


def held_out_counts(y: IntArray, splits: Iterable[Split]) -> IntArray:
    """Return how many samples of each class are held out over all the folds."""
    tested = np.concatenate([y[test] for _, test in splits])
    return np.bincount(tested, minlength=y.max() + 1)


def balanced_mean(sums: FloatArray, counts: IntArray) -> FloatArray:
    """Turn sums by class (the last axis) into a mean that weighs all tested classes equally."""
    mean: FloatArray = (sums / np.maximum(counts, 1)).sum(axis=-1) / np.count_nonzero(counts)
    return mean


def accuracies(hits: FloatArray, counts: IntArray) -> dict[str, FloatArray]:
    """Return the metrics in `ACCURACIES`, given the correct predictions in each class."""
    return {
        "accuracy": hits.sum(axis=-1) / counts.sum(),
        "balanced_accuracy": balanced_mean(hits, counts),
    }
