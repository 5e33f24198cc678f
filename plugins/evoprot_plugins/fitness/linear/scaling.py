"""Normal scores of ranks: a scale on which skew, outliers and units do not matter."""

import numpy as np
from scipy.special import ndtri

from evoprot import FloatArray, IntArray, kernel

BLOCK = 2**17  # values ranked at a time, which bounds the memory beside the result


def normal_scores(X: FloatArray) -> FloatArray:
    """Features x samples. Ties share a score, and a missing value gets the median's, 0."""
    n_samples, n_features = X.shape
    scores = np.zeros((n_features, n_samples), np.float32)
    step = max(1, BLOCK // n_samples)
    for start in range(0, n_features, step):
        values = np.array(X[:, start : start + step].T, float, order="C")
        values[np.isnan(values)] = np.inf
        shares = np.full(values.shape, 0.5)
        _rank_shares(values, values.argsort(), shares)
        scores[start : start + step] = ndtri(shares)
    return scores


@kernel()
def _rank_shares(values: FloatArray, order: IntArray, shares: FloatArray) -> None:
    for row in range(len(values)):
        seen = values.shape[1]
        while seen and values[row, order[row, seen - 1]] == np.inf:
            seen -= 1
        first = 0
        for last in range(seen):
            if (
                last + 1 == seen
                or values[row, order[row, last + 1]] > values[row, order[row, last]]
            ):
                for tied in range(first, last + 1):
                    shares[row, order[row, tied]] = ((first + last) / 2 + 1) / (seen + 1)
                first = last + 1
