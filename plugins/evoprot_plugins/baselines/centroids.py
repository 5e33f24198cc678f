"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu, 2002)."""

from typing import Any, ClassVar, Self

import numpy as np

from evoprot.cohort import stratified_folds
from evoprot.utils import FloatArray, IntArray

from .base import Classifier, class_moments, screened

N_FOLDS = 5  # scikit-learn's default for cross-validation
N_THRESHOLDS = 30  # the default of the authors' R package, pamr


class PAM(Classifier):
    """Nearest shrunken centroids with uniform priors, after a Bonferroni screen of the features.

    Missing values are replaced by the training median.

    Parameters
    ----------
    threshold : float, optional
        How far the centroids are shrunk. By default it is the largest threshold with the fewest
        balanced errors in inner cross-validation.
    normalise : bool, default=False
        Whether to divide each sample by its mean intensity first.
    random_state : int or None, default=0
        The seed of the inner folds.
    log_skewed : bool, default=False
        Whether to take the logarithm of each positive feature that is skewed, as amounts are.

    Attributes
    ----------
    threshold_ : float
        The threshold that was used.
    markers_ : ndarray of int
        The columns that are left after shrinking.
    """

    title = "PAM"
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    def __init__(
        self,
        threshold: float | None = None,
        normalise: bool = False,
        random_state: int | None = 0,
        log_skewed: bool = False,
    ) -> None:
        self.threshold = threshold
        self.normalise = normalise
        self.random_state = random_state
        self.log_skewed = log_skewed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The measurements.
        y : array-like of shape (n_samples,)
            The classes.
        groups : array-like of shape (n_samples,), optional
            Each sample's subject. A subject stays whole in the inner folds.

        Returns
        -------
        self
            The fitted model.
        """
        return self._fit(X, y, groups)

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        columns = screened(X, y)
        X = X[:, columns]
        centroids = _Centroids(X, y)
        self.threshold_ = self.threshold
        if self.threshold_ is None:
            subjects = np.arange(len(y)) if groups is None else groups
            self.threshold_ = self._tune(X, y, subjects, np.abs(centroids.scores).max())
        weights, self.intercepts_ = centroids.rule(self.threshold_)
        used = weights.any(axis=0)
        self.weights_ = weights[:, used]
        return columns[used]

    def _tune(self, X: FloatArray, y: IntArray, subjects: IntArray, largest: float) -> float:
        """Return the largest threshold that has the fewest balanced errors in cross-validation."""
        thresholds = np.linspace(0, largest, N_THRESHOLDS, endpoint=False)
        n_folds = min(N_FOLDS, *(len(set(subjects[y == label])) for label in set(y)))
        if n_folds < 2:
            return 0.0
        errors, costs = np.zeros(len(thresholds)), 1 / np.bincount(y)[y]
        rng = np.random.default_rng(self.random_state)
        for train, test in stratified_folds(y, subjects, n_folds, rng):
            if len(set(y[train])) <= y.max():
                continue
            weights, intercepts = _Centroids(X[train], y[train]).rule(thresholds[:, None, None])
            sums = X[test] @ weights.reshape(-1, X.shape[1]).T
            predicted = (sums.reshape(-1, *intercepts.shape) + intercepts).argmax(axis=2)
            errors += costs[test] @ (predicted != y[test, None])
        return float(thresholds[np.isclose(errors, errors.min())].max())


class _Centroids:
    """Each class's centroid, as standardised differences from the overall centroid."""

    def __init__(self, X: FloatArray, y: IntArray) -> None:
        (means, variances), counts = class_moments(X, y), np.bincount(y)
        spread = np.sqrt(variances) + np.median(np.sqrt(variances))
        self.spread, self.centre = np.where(spread > 0, spread, 1), counts @ means / len(y)
        self.errors = np.sqrt(1 / counts - 1 / len(y))[:, None]
        self.scores = (means - self.centre) / (self.errors * self.spread)

    def rule(self, threshold: Any) -> tuple[FloatArray, FloatArray]:
        """Return the weights and intercepts of each class's discriminant, for each threshold."""
        offsets = (self.scores - self.scores.clip(-threshold, threshold)) * self.errors
        weights = offsets / self.spread
        return weights, -(weights @ self.centre) - np.einsum("...i,...i", offsets, offsets) / 2
