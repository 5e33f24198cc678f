"""Scores over the inner folds on which a fitness tests a panel."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from evoprot import FloatArray, IntArray, Split

FoldCount = Annotated[int, Field(ge=2)]

ACCURACIES = ("accuracy", "balanced_accuracy")


def held_out_counts(y: IntArray, splits: Iterable[Split]) -> IntArray:
    """How many samples of each class are tested."""
    tested = np.concatenate([y[test] for _, test in splits])
    return np.bincount(tested, minlength=y.max() + 1)


def balanced_mean(sums: FloatArray, counts: IntArray) -> FloatArray:
    """From sums by class along the last axis, the mean in which each tested class weighs alike."""
    mean: FloatArray = (sums / np.maximum(counts, 1)).sum(axis=-1) / np.count_nonzero(counts)
    return mean


def accuracies(hits: FloatArray, counts: IntArray) -> dict[str, FloatArray]:
    """The metrics `ACCURACIES`, from the number of right predictions in each class."""
    return {
        "accuracy": hits.sum(axis=-1) / counts.sum(),
        "balanced_accuracy": balanced_mean(hits, counts),
    }
