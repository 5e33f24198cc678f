"""The class means and the covariance that score a panel, each cleaned with all features' help.

A search tries so many panels that it finds those whose sample moments are lucky. What many features
share can be estimated from few samples and is kept. What is peculiar to one or two is shrunk.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FloatArray, IntArray

from .scaling import normal_scores, standardise_within

NOISE_EDGE = 1.3  # times the median eigenvalue: a factor below it is dropped
DAMPING = 2.0  # times the median eigenvalue: the factors above the edge fade in over this range
HALVED_AT = 2.0  # standard errors: a feature's own effect of this size counts half
LEAST_OWN_VARIANCE = 0.005  # keeps the covariance invertible whatever the rounding
SAMPLES_AT_ONCE = 256  # more are factorised in parts, so that the cost grows linearly
LANES = 32  # rows of a multiple of this length leave the kernel no scalar remainder


@dataclass(frozen=True, eq=False)
class Moments:
    """Features in rows, with unit variance within classes.

    The covariance is `loadings @ loadings.T + diag(ridges)`. `means` has a column for each class,
    and `own_effects` is the part of it that the factors do not explain.
    """

    loadings: FloatArray
    ridges: FloatArray
    means: FloatArray
    own_effects: FloatArray

    @classmethod
    def of(cls, X: FloatArray, y: IntArray) -> Self:
        residuals = normal_scores(X, y)
        means, counts = standardise_within(residuals, y), np.bincount(y)
        parts = np.array_split(residuals, -(-len(y) // SAMPLES_AT_ONCE), axis=1)
        # Where samples outnumber the features or a part's columns, less of the covariance is noise.
        noisiness, shared, rank = min(parts[0].shape) / len(y), np.zeros_like(means), 0
        for part in parts:
            loadings = _factors(part, noisiness)
            shared += _explained(means, loadings * len(parts) ** 0.5) / len(parts)
            # These columns are spent, and their memory takes the result.
            residuals[:, rank : rank + loadings.shape[1]] = loadings
            rank += loadings.shape[1]
        loadings = np.pad(residuals[:, :rank], [(0, 0), (0, -rank % LANES)])
        ridges, own = _own_variances(loadings).astype(float), means - shared
        sampling_variance = ridges[:, None] * (1 / counts - 1 / len(y))
        own *= own**2 / (own**2 + HALVED_AT**2 * sampling_variance)
        return cls(np.ascontiguousarray(loadings), ridges, shared + own, own)


def _factors(residuals: FloatArray, noisiness: float) -> FloatArray:
    """The loadings of the principal components, each shrunk by its nearness to the noise."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(float))
    real = variances > 1e-6 * variances[-1]
    noise = noisiness * np.median(variances[real]) if real.any() else 0.0
    kept = real & (variances > NOISE_EDGE * noise)
    shares = (variances[kept] - NOISE_EDGE * noise) / (variances[kept] + DAMPING * noise)
    return np.asarray(residuals @ (axes[:, kept] * np.sqrt(shares)).astype(np.float32))


def _own_variances(loadings: FloatArray) -> FloatArray:
    return np.asarray(np.maximum(1 - np.einsum("ij,ij->i", loadings, loadings), LEAST_OWN_VARIANCE))


def _explained(means: FloatArray, loadings: FloatArray) -> FloatArray:
    """The part of the means that a shift of the factors accounts for: its posterior mean."""
    spreads = np.sqrt(_own_variances(loadings))[:, None]
    weighted = loadings / spreads
    precision = weighted.T @ weighted + np.eye(loadings.shape[1])
    shifts = np.linalg.solve(precision, weighted.T @ (means / spreads).astype(np.float32))
    return np.asarray(loadings @ shifts.astype(np.float32))
