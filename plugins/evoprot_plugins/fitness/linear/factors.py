"""Common factors: the variation that many features share, which few samples can estimate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FloatArray, IntArray, slices

from .scaling import weighted_squares
from .shrinkage import kept_of_all

NOISE_EDGE = 1.2  # times the median eigenvalue: a factor below it is dropped
DAMPING = 0.5  # times the median eigenvalue: the factors above the edge fade in over this range
LEAST_RIDGE = 0.005  # keeps the covariance invertible whatever the rounding
SAMPLES_AT_ONCE = 256  # more are factorised in parts, so that the cost grows linearly
SMALLER_FROM, SMALLEST_PART = 512, 64  # samples


@dataclass(frozen=True, eq=False)
class Factors:
    """Residuals of about unit length, a feature in each row, on their principal axes.

    Of each axis's variance, `shares` goes to the factors, and the rest to the features'
    `own_variances`. `ridges` brings each feature's variance up to 1. The factors fit these samples
    better than new ones, in which they leave `new_variances`. The residuals have `freedom` degrees
    of freedom, and those variances `own_freedom`.
    """

    components: FloatArray
    shares: FloatArray
    own_variances: FloatArray
    ridges: FloatArray
    new_variances: FloatArray
    freedom: int
    own_freedom: float

    @classmethod
    def of(cls, residuals: FloatArray, freedom: int) -> Self:
        """Rotates `residuals`, which have `freedom` degrees of freedom, in place."""
        n_samples, parts = residuals.shape[1], _parts(residuals)
        deal_samples(residuals, len(parts))
        # Where samples outnumber the features or a part's columns, less of the covariance is noise.
        noisiness = min(parts[0].shape) / n_samples
        shares = np.concatenate([_rotate(part, noisiness) for part in parts])
        left = 1 - shares
        whole, own, twice = weighted_squares(residuals, np.vander(left, 3, increasing=True)).T
        ridges = np.maximum(1 - whole, LEAST_RIDGE)

        # Generalised cross-validation, with the factors as a smoother of the samples.
        spanned = np.sort(left)[:freedom].astype(float)
        new = (twice / spanned.mean() ** 2 + ridges) * n_samples / freedom
        own_freedom = spanned.sum() ** 2 / (spanned**2).sum()
        return cls(residuals, shares, own.copy(), ridges, new, freedom, own_freedom)

    @property
    def inflations(self) -> FloatArray:
        """For each feature, its own variance in new samples over that in these."""
        excess = (self.new_variances / (self.own_variances + self.ridges) - 1).clip(0)
        return np.asarray(1 + excess / len(_parts(self.components)))

    def explain(
        self, effects: FloatArray, counts: FloatArray, terms: int
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The part of `effects` that shifts of the factors explain, and as much of it as is real.

        The factors also take some of a feature's own effect. The third result multiplies what they
        leave, so that it makes up for as much of that as is not believed.

        Each column of effects is a mean of `counts` samples, and `terms` columns are free.
        """
        parts = _parts(self.components)
        explained, real = np.zeros((2, *effects.shape))
        taken, believed = np.zeros((2, len(effects)))
        for part, shares in zip(parts, _parts(self.shares), strict=True):
            first = np.count_nonzero(shares == 0)  # they ascend
            loadings = part[:, first:] * np.sqrt(len(parts) * shares[first:])
            common = np.vecdot(loadings, loadings)
            spreads = np.sqrt(np.maximum(1 - common, LEAST_RIDGE))[:, None]
            loadings *= 1 / spreads
            precisions, axes = np.linalg.eigh((loadings.T @ loadings).astype(float))
            precisions = precisions.clip(1e-9)[:, None]
            loadings = loadings @ axes.astype(np.float32)
            shifts = loadings.T @ (effects / spreads).astype(np.float32) / (precisions + 1)
            statistics = shifts**2 * (1 + 1 / precisions) @ counts * self.freedom / len(self.shares)
            kept = kept_of_all(statistics, terms, self.freedom)
            found = spreads * (loadings @ shifts.astype(np.float32)) / len(parts)
            leverages = loadings**2 @ (1 / (precisions[:, 0] + 1)).astype(np.float32) / len(parts)
            explained, real = explained + found, real + kept * found
            taken, believed = taken + leverages, believed + kept * leverages
        return explained, real, (1 - believed) / np.maximum(1 - taken, LEAST_RIDGE)


def in_parts(columns: FloatArray, most: int = SAMPLES_AT_ONCE) -> list[FloatArray]:
    return np.array_split(columns, -(-columns.shape[-1] // most), axis=-1)


def deal_samples(rows: FloatArray, n_parts: int) -> IntArray:
    """Reorder features x samples in place, so that its parts are alike, and return the order.

    Samples are dealt in turn by their distance from the centre. So it does not matter how the
    table was sorted, as by site or by class.
    """
    if n_parts == 1:
        return np.arange(rows.shape[1])
    blocks = slices(*rows.shape)
    by_distance = np.sum([np.square(rows[block]).sum(0) for block in blocks], 0, float).argsort()
    order = np.concatenate([by_distance[part::n_parts] for part in range(n_parts)])
    for block in blocks:
        rows[block] = rows[block].take(order, axis=1)
    return order


def _parts(columns: FloatArray) -> list[FloatArray]:
    """Among thousands of samples little is noise, and small parts find it at less cost."""
    most = SAMPLES_AT_ONCE * SMALLER_FROM // max(columns.shape[-1], SMALLER_FROM)
    return in_parts(columns, max(most, SMALLEST_PART))


def _rotate(residuals: FloatArray, noisiness: float) -> FloatArray:
    """Turn residuals onto their principal axes, in place, and say how much of each is no noise."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(float))
    axes = axes.astype(np.float32)
    for rows in slices(*residuals.shape):
        residuals[rows] = residuals[rows] @ axes
    real = variances > 1e-6 * variances[-1]
    noise = noisiness * np.median(variances[real]) if real.any() else 1.0
    shares = (variances - NOISE_EDGE * noise) / (variances.clip(0) + DAMPING * noise)
    return np.asarray(shares.clip(0, 0.9999), np.float32)
