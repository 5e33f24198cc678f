"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu, 2002)."""

from typing import Any, ClassVar, Self

import numpy as np

from evoprot import FloatArray, IntArray, stratified_folds

from .base import Classifier, class_moments, screened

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
            centroids, held_out = _Centroids(X[train], y[train]), X[test]
            for number, (weights, intercepts) in enumerate(map(centroids.rule, tried)):
                predicted = (held_out @ weights.T + intercepts).argmax(axis=1)
                errors[number] += costs[test] @ (predicted != y[test])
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

    def rule(self, threshold: float) -> tuple[FloatArray, FloatArray]:
        """The weights and intercepts of each class's linear discriminant."""
        offsets = (self.scores - self.scores.clip(-threshold, threshold)) * self.errors
        weights = offsets / self.spread
        return weights, -(weights @ self.centre) - (offsets**2).sum(axis=1) / 2
