"""The linear discriminant with a shrunken covariance."""

import numpy as np

from evoprot.utils import FloatArray


def discriminant_weights(
    effects: FloatArray, residuals: FloatArray, n_subjects: int | None = None
) -> FloatArray:
    """Solve for `effects` with Ledoit and Wolf's estimate of the residuals' covariance.

    The covariance matrix is never formed, since a panel may have thousands of markers.

    Parameters
    ----------
    effects : ndarray of shape (n_markers, n_classes)
        The class means.
    residuals : ndarray of shape (n_markers, n_samples)
        The samples less their class means, scaled to a mean variance of about 1.
    n_subjects : int, optional
        The number of independent samples, if some are replicates.

    Returns
    -------
    ndarray of shape (n_markers, n_classes)
        The weights of the discriminant.
    """
    n_markers, n_samples = residuals.shape
    n_subjects = n_subjects or n_samples
    axes, singular, _ = np.linalg.svd(residuals, full_matrices=False)
    variances = singular**2 / n_samples
    squares = (variances**2).sum()
    error = (((residuals**2).sum(0) ** 2).mean() - squares) / n_subjects
    distance = squares - variances.sum() ** 2 / n_markers
    shrinkage = np.clip(error / max(distance, 1e-12), 1 / n_subjects, 1)
    kept = (1 - shrinkage) * variances
    correlated = (axes * (kept / (kept + shrinkage))) @ (axes.T @ effects)
    return np.asarray((effects - correlated) / shrinkage)
