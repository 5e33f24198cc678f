"""A factor model of the covariance: what many features share can be estimated from few samples.

The eigenvalues decide how many factors there are. A fixed number does not serve: five suit
expression data, but tripled the error on spectra. A plain ridge in place of the factors was behind
the lasso on ranks on most simulated cohorts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoprot import FloatArray, IntArray, slices

from .scores import weighted_squares
from .shrinkage import common_shrinkage_factor

# The median eigenvalue stands for noise. An axis becomes a factor above NOISE_EDGE times that, and
# DAMPING fades it in, so that no result jumps at the edge. Both were tuned on held-out error.
NOISE_EDGE, DAMPING = 1.2, 0.5
MIN_RIDGE = 0.005  # This keeps the covariance invertible whatever the rounding.
SAMPLES_AT_ONCE = 256  # More samples are factorised in parts, so that the cost grows linearly.
# Beyond SMALLER_FROM samples there is little noise to remove, so the parts shrink towards
# SMALLEST_PART samples, which is cheaper.
SMALLER_FROM, SMALLEST_PART = 512, 64


@dataclass(frozen=True, eq=False)
class Factors:
    """The principal components of the residuals, split into common factors and the rest.

    Attributes
    ----------
    components
        Features x principal axes. Each row has about unit length.
    shares
        The share of each axis's variance that belongs to the common factors.
    own_variances
        The variance of each feature that the factors leave in the training samples.
    ridges
        What brings each feature's total variance up to 1.
    new_variances
        The variance that the factors would leave in new samples, which they fit less well.
    freedom, own_freedom
        The degrees of freedom of the residuals, and of the features' own variances.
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
        """Fit to `residuals` with `freedom` degrees of freedom. They are rotated in place."""
        n_samples, parts = residuals.shape[1], _parts(residuals)
        interleave_samples(residuals, len(parts))
        # Where samples outnumber the features or a part's columns, less of the covariance is noise.
        noisiness = min(parts[0].shape) / n_samples
        shares = np.concatenate([_rotate(part, noisiness) for part in parts])
        left = 1 - shares
        total, own, residual = weighted_squares(residuals, np.vander(left, 3, increasing=True)).T
        ridges = np.maximum(1 - total, MIN_RIDGE)

        # Generalised cross-validation, with the factors as a smoother of the samples.
        spanned = np.sort(left)[:freedom].astype(float)
        new = (residual / spanned.mean() ** 2 + ridges) * n_samples / freedom
        own_freedom = spanned.sum() ** 2 / (spanned**2).sum()
        return cls(residuals, shares, own.copy(), ridges, new, freedom, own_freedom)

    @property
    def inflations(self) -> FloatArray:
        """Each feature's own variance in new samples, over that in the training samples."""
        excess = (self.new_variances / (self.own_variances + self.ridges) - 1).clip(0)
        return np.asarray(1 + excess / len(_parts(self.components)))

    def explain(
        self, effects: FloatArray, counts: FloatArray, terms: int
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Regress features x classes of `effects` on the factors.

        Each column is a mean of `counts` samples, and `terms` columns are free. Returns the fitted
        part, that part after shrinkage, and a correction for each feature. The fit absorbs some of
        a feature's own effect, and multiplying the residual by the correction restores what
        shrinking the fit would lose of it.
        """
        parts = _parts(self.components)
        explained, shrunk = np.zeros((2, *effects.shape))
        leverage, shrunk_leverage = np.zeros((2, len(effects)))
        for part, shares in zip(parts, _parts(self.shares), strict=True):
            first = np.count_nonzero(shares == 0)  # The shares are in ascending order.
            loadings = part[:, first:] * np.sqrt(len(parts) * shares[first:])
            common = np.vecdot(loadings, loadings)
            spreads = np.sqrt(np.maximum(1 - common, MIN_RIDGE))[:, None]
            loadings *= 1 / spreads
            precisions, axes = np.linalg.eigh((loadings.T @ loadings).astype(float))
            precisions = precisions.clip(1e-9)[:, None]
            loadings = loadings @ axes.astype(np.float32)
            shifts = loadings.T @ (effects / spreads).astype(np.float32) / (precisions + 1)
            statistics = shifts**2 * (1 + 1 / precisions) @ counts * self.freedom / len(self.shares)
            shrinkage = common_shrinkage_factor(statistics, terms, self.freedom)
            fitted = spreads * (loadings @ shifts.astype(np.float32)) / len(parts)
            leverages = loadings**2 @ (1 / (precisions[:, 0] + 1)).astype(np.float32) / len(parts)
            explained, shrunk = explained + fitted, shrunk + shrinkage * fitted
            leverage += leverages
            shrunk_leverage += shrinkage * leverages
        return explained, shrunk, (1 - shrunk_leverage) / np.maximum(1 - leverage, MIN_RIDGE)


def split_samples(columns: FloatArray, max_size: int = SAMPLES_AT_ONCE) -> list[FloatArray]:
    """Split the last axis into nearly equal parts of at most `max_size` samples."""
    return np.array_split(columns, -(-columns.shape[-1] // max_size), axis=-1)


def interleave_samples(rows: FloatArray, n_parts: int) -> IntArray:
    """Reorder features x samples in place, so that its parts are alike, and return the order.

    Samples go to the parts in turn, by their distance from the centre. So it does not matter how
    the table was sorted, as by site or by class.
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
    """Split the samples into the parts that are factorised separately."""
    max_size = SAMPLES_AT_ONCE * SMALLER_FROM // max(columns.shape[-1], SMALLER_FROM)
    return split_samples(columns, max(max_size, SMALLEST_PART))


def _rotate(residuals: FloatArray, noisiness: float) -> FloatArray:
    """Rotate residuals onto their principal axes, in place, and return each factor's share."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(float))
    axes = axes.astype(np.float32)
    for rows in slices(*residuals.shape):
        residuals[rows] = residuals[rows] @ axes
    is_nonzero = variances > 1e-6 * variances[-1]
    noise = noisiness * np.median(variances[is_nonzero]) if is_nonzero.any() else 1.0
    shares = (variances - NOISE_EDGE * noise) / (variances.clip(0) + DAMPING * noise)
    return np.asarray(shares.clip(0, 0.9999), np.float32)
