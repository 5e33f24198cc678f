"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu, 2002)."""

from typing import Any, ClassVar, Self

import numpy as np

from evoprot import FloatArray, IntArray, stratified_folds

from .base import Classifier
from .screening import class_moments, screened

FOLDS = 5
THRESHOLDS = 30


class PAM(Classifier):
    """Shrunken centroids with uniform priors, on the features that pass a Bonferroni screen.

    Unless `threshold` is given, it is the largest with the fewest balanced errors in inner folds.
    `normalise` first divides each sample by its mean intensity. Missing values get the training
    median.
    """

    title = "PAM"
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    def __init__(
        self, threshold: float | None = None, normalise: bool = False, random_state: int | None = 0
    ) -> None:
        self.threshold = threshold
        self.normalise = normalise
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        return self._fit(X, y, groups)

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        columns = screened(X, y)
        X = X[:, columns]
        centroids = _Centroids(X, y)
        self.threshold_ = self.threshold
        if self.threshold_ is None:
            tried = np.linspace(0, np.abs(centroids.scores).max(), THRESHOLDS, endpoint=False)
            self.threshold_ = self._tuned(
                X, y, np.arange(len(y)) if groups is None else groups, tried
            )
        weights, self.intercepts_ = centroids.rule(self.threshold_)
        used = weights.any(axis=0)
        self.weights_ = weights[:, used]
        return columns[used]

    def _tuned(self, X: FloatArray, y: IntArray, subjects: IntArray, tried: FloatArray) -> float:
        n_folds = min(FOLDS, *(len(set(subjects[y == label])) for label in set(y)))
        if n_folds < 2:
            return 0.0
        errors, costs = np.zeros(len(tried)), 1 / np.bincount(y)[y]
        for train, test in stratified_folds(
            y, subjects, n_folds, np.random.default_rng(self.random_state)
        ):
            if len(set(y[train])) <= y.max():
                continue
            weights, intercepts = _Centroids(X[train], y[train]).rule(tried[:, None, None])
            sums = X[test] @ weights.reshape(-1, X.shape[1]).T
            predicted = (sums.reshape(-1, *intercepts.shape) + intercepts).argmax(axis=2)
            errors += costs[test] @ (predicted != y[test, None])
        return float(tried[np.isclose(errors, errors.min())].max())

    def _evidence(self, markers: FloatArray) -> FloatArray:
        return np.asarray(markers @ self.weights_.T + self.intercepts_)


class _Centroids:
    def __init__(self, X: FloatArray, y: IntArray) -> None:
        (means, variances), counts = class_moments(X, y), np.bincount(y)
        spread = np.sqrt(variances) + np.median(np.sqrt(variances))
        self.spread, self.centre = np.where(spread > 0, spread, 1), counts @ means / len(y)
        self.errors = np.sqrt(1 / counts - 1 / len(y))[:, None]
        self.scores = (means - self.centre) / (self.errors * self.spread)

    def rule(self, threshold: Any) -> tuple[FloatArray, FloatArray]:
        """The weights and intercepts of each class's linear discriminant, for each threshold."""
        offsets = (self.scores - self.scores.clip(-threshold, threshold)) * self.errors
        weights = offsets / self.spread
        return weights, -(weights @ self.centre) - np.einsum("...i,...i", offsets, offsets) / 2
