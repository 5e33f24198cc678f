"""Standardising a panel's columns by the training rows alone, for the compiled learners."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FloatArray, IntArray, Split, TrainingData, kernel

from .folds import held_out_counts

_FARTHEST = 1e6  # standard deviations; keeps a wild new value from overflowing float32


@dataclass(frozen=True, eq=False)
class FoldedData:
    """What a compiled learner prepares once a run. `n_tested` counts held-out samples by class."""

    features: FloatArray
    y: IntArray
    splits: list[Split]
    n_tested: IntArray

    @classmethod
    def of(cls, data: TrainingData, n_folds: int) -> Self:
        splits = data.folds(n_folds)
        return cls(by_feature(data.X), data.y, splits, held_out_counts(data.y, splits))


def by_feature(X: FloatArray) -> FloatArray:
    """Features x samples, in the one array type for which the kernels are compiled."""
    return np.array(X.T, np.float64, order="C")


def whole(X: FloatArray) -> tuple[FloatArray, IntArray, IntArray]:
    """The kernels' `features, panel, rows` that stand for all of `X`."""
    return by_feature(X), np.arange(X.shape[1], dtype=np.int32), np.arange(len(X))


@kernel(fastmath=True)
def learn_scaling(features: FloatArray, panel: IntArray, rows: IntArray) -> FloatArray:
    """Each marker's mean and 1 / standard deviation, which is 0 for a constant marker."""
    scaling = np.empty((len(panel), 2))
    for marker in range(len(panel)):
        values = features[panel[marker]]
        # Measuring from one of the values makes a constant marker's spread exactly 0.
        origin = values[rows[0]]
        total, squares = 0.0, 0.0
        for i in range(len(rows)):
            offset = values[np.uint64(rows[i])] - origin
            total += offset
            squares += offset * offset
        mean = total / len(rows)
        variance = squares / len(rows) - mean * mean
        scaling[marker, 0] = origin + mean
        scaling[marker, 1] = variance**-0.5 if variance > 0 else 0.0
    return scaling


@kernel()
def standardise(
    features: FloatArray, panel: IntArray, rows: IntArray, scaling: FloatArray, height: int
) -> FloatArray:
    """Markers x samples as float32, with rows of ones below them up to `height`."""
    scaled = np.empty((height, len(rows)), np.float32)
    for marker in range(len(panel)):
        values, mean, factor = features[panel[marker]], scaling[marker, 0], scaling[marker, 1]
        for i in range(len(rows)):
            value = (values[np.uint64(rows[i])] - mean) * factor
            scaled[marker, i] = min(max(value, -_FARTHEST), _FARTHEST)
    for extra in range(len(panel), height):
        for i in range(len(rows)):
            scaled[extra, i] = 1
    return scaled
