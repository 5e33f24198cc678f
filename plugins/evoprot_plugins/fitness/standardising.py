"""Compiled standard scores (z-scores), whose mean and scale come from the training rows alone."""

import numpy as np

from evoprot import kernel
from evoprot.utils import FloatArray, IntArray

_MAX_SCORE = 1e6  # Clipping here keeps an extreme new value from overflowing float32.


def by_feature(X: FloatArray) -> FloatArray:
    """Transpose to features x samples, in the array type for which the kernels are compiled."""
    return np.array(X.T, np.float64, order="C")


def select_all(X: FloatArray) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the kernel arguments `features, panel, rows` that select all of `X`."""
    return by_feature(X), np.arange(X.shape[1], dtype=np.int32), np.arange(len(X))


@kernel(fastmath={"reassoc", "contract"})
def _mean_and_std(values: FloatArray) -> tuple[float, float]:
    """Return the mean and the standard deviation. A missing value counts as the mean."""
    # Measuring from one of the values makes a constant feature's deviation exactly 0.
    origin, count, total, squares = 0.0, 0, 0.0, 0.0
    for origin in values:
        if not np.isnan(origin):
            break
    for i in range(len(values)):
        is_measured = not np.isnan(values[i])
        offset = values[i] - origin if is_measured else 0.0
        count, total, squares = count + is_measured, total + offset, squares + offset * offset
    if not count:
        return 0.0, 0.0
    return origin + total / count, np.sqrt(max(squares - total**2 / count, 0.0) / len(values))


@kernel()
def learn_scaling(features: FloatArray, panel: IntArray, rows: IntArray) -> FloatArray:
    """Return each marker's mean and 1 / standard deviation, which is 0 for a constant marker."""
    scaling, values = np.empty((len(panel), 2)), np.empty(len(rows))
    for marker in range(len(panel)):
        feature = features[panel[marker]]
        for i in range(len(rows)):
            values[i] = feature[np.uint64(rows[i])]
        mean, std = _mean_and_std(values)
        scaling[marker, 0], scaling[marker, 1] = mean, 1 / std if std else 0.0
    return scaling


@kernel()
def standardise(
    features: FloatArray, panel: IntArray, rows: IntArray, scaling: FloatArray, height: int
) -> FloatArray:
    """Return markers x samples of float32 scores, padded with rows of ones up to `height`."""
    scaled = np.empty((height, len(rows)), np.float32)
    for marker in range(len(panel)):
        values, mean, factor = features[panel[marker]], scaling[marker, 0], scaling[marker, 1]
        for i in range(len(rows)):
            value = (values[np.uint64(rows[i])] - mean) * factor
            scaled[marker, i] = min(max(value, -_MAX_SCORE), _MAX_SCORE)
    for extra in range(len(panel), height):
        for i in range(len(rows)):
            scaled[extra, i] = 1
    return scaled


@kernel(fastmath={"reassoc", "contract"})
def standardise_all(features: FloatArray, out: FloatArray) -> FloatArray:
    """Write all standard scores to `out`, and return the means and the standard deviations.

    Missing values and constant features score 0.
    """
    moments = np.empty((2, len(features)))
    for feature, values in enumerate(features):
        mean, std = _mean_and_std(values)
        moments[0, feature], moments[1, feature], factor = mean, std, 1 / std if std else 0.0
        for i in range(len(values)):
            out[feature, i] = 0 if np.isnan(values[i]) else (values[i] - mean) * factor
    return moments
