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
LEAST_RIDGE = 0.005  # keeps the covariance invertible whatever the rounding
SAMPLES_AT_ONCE = 256  # more are factorised in parts, so that the cost grows linearly
LANES = 32  # rows of a multiple of this length leave the kernel no scalar remainder


@dataclass(frozen=True, eq=False)
class Moments:
    """Features in rows, with unit variance within classes.

    `components` are the residuals on their principal axes. Of each axis's variance, `shares` goes
    to common factors, and the rest to the features' `own_variances`. `ridges` brings each feature's
    variance up to 1. `means` has a column for each class, and `own_effects` is the part of it that
    the factors do not explain.
    """

    components: FloatArray
    shares: FloatArray
    own_variances: FloatArray
    ridges: FloatArray
    means: FloatArray
    own_effects: FloatArray

    @classmethod
    def of(cls, X: FloatArray, y: IntArray) -> Self:
        components = normal_scores(X, y)
        means, counts = standardise_within(components, y), np.bincount(y)
        parts = np.array_split(components, -(-len(y) // SAMPLES_AT_ONCE), axis=1)
        # Where samples outnumber the features or a part's columns, less of the covariance is noise.
        noisiness = min(parts[0].shape) / len(y)
        shares = [_rotate(part, noisiness) for part in parts]
        explained = sum(
            _explained(means, part, len(parts) * share) / len(parts)
            for part, share in zip(parts, shares, strict=True)
        )
        common = np.concatenate(shares)
        own_variances = np.einsum("ij,ij,j->i", components, components, 1 - common).astype(float)
        ridges = np.maximum(1 - _squares(components), LEAST_RIDGE).astype(float)

        own = means - explained
        sampling_variance = (own_variances + ridges)[:, None] * (1 / counts - 1 / len(y))
        own *= own**2 / (own**2 + HALVED_AT**2 * sampling_variance)
        padding = (0, -len(y) % LANES)
        components, common = np.pad(components, [(0, 0), padding]), np.pad(common, padding)
        return cls(components, common, own_variances, ridges, explained + own, own)


def _rotate(residuals: FloatArray, noisiness: float) -> FloatArray:
    """Turn residuals onto their principal axes, in place, and say how much of each is no noise."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(float))
    residuals[:] = residuals @ axes.astype(np.float32)
    real = variances > 1e-6 * variances[-1]
    noise = noisiness * np.median(variances[real]) if real.any() else 1.0
    shares = (variances - NOISE_EDGE * noise) / (variances.clip(0) + DAMPING * noise)
    return np.asarray(shares.clip(0), np.float32)


def _explained(means: FloatArray, components: FloatArray, shares: FloatArray) -> FloatArray:
    """The part of the means that a shift of the factors accounts for: its posterior mean."""
    loadings = components[:, shares > 0]
    loadings *= np.sqrt(shares[shares > 0])
    spreads = np.sqrt(np.maximum(1 - _squares(loadings), LEAST_RIDGE))[:, None]
    loadings /= spreads
    precision = loadings.T @ loadings + np.eye(loadings.shape[1])
    shifts = np.linalg.solve(precision, loadings.T @ (means / spreads).astype(np.float32))
    return np.asarray(spreads * (loadings @ shifts.astype(np.float32)))


def _squares(rows: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
