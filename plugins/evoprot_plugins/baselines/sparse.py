"""The small panels that need no search: lasso's, and the best single marker."""

import warnings
from itertools import chain, zip_longest

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from evoprot import FloatArray, IntArray

from ..discriminant import discriminant_weights
from .base import Classifier, class_moments, f_statistics

SHORTLIST = 200


class Lasso(Classifier):
    """The first `max_features` on the lasso path of standardised features, in a shrinkage LDA.

    Several classes each have a path against the rest, and take turns to add a marker. Missing
    values get the training median.
    """

    def __init__(self, max_features: int = 10) -> None:
        self.max_features = max_features

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        scaled, centre, spread = standardised(X)
        labels = range(y.max() + 1) if y.max() > 1 else [1]
        paths = [
            lasso_path(scaled, (y == one) - np.mean(y == one), self.max_features) for one in labels
        ]
        in_turn = [one for one in chain(*zip_longest(*paths)) if one is not None]
        columns = np.array(list(dict.fromkeys(in_turn))[: self.max_features] or [0])
        weights, intercepts = _discriminant(scaled[:, columns], y)
        self.weights_ = weights / spread[columns]
        self.intercepts_ = intercepts - self.weights_ @ centre[columns]
        return columns

    def _evidence(self, markers: FloatArray) -> FloatArray:
        return np.asarray(markers @ self.weights_.T + self.intercepts_)


class BestMarker(Classifier):
    """The one feature whose ranks differ most between the classes, and the nearest mean rank.

    Only the 200 with the largest F statistic are ranked. Missing values get the training median.
    """

    title = "best single marker"

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        shortlist = np.argsort(-f_statistics(X, y), kind="stable")[:SHORTLIST]
        ranks = rankdata(X[:, shortlist], axis=0) / len(y)
        best = f_statistics(ranks, y).argmax()
        self.values_, first = np.unique(X[:, shortlist[best]], return_index=True)
        self.ranks_ = ranks[first, best]
        self.weights_, self.intercepts_ = _discriminant(ranks[:, [best]], y)
        return shortlist[[best]]

    def _evidence(self, markers: FloatArray) -> FloatArray:
        ranks = np.interp(markers, self.values_, self.ranks_)
        return np.asarray(ranks @ self.weights_.T + self.intercepts_)

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def standardised(X: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    centre = X.mean(axis=0, dtype=float)
    scaled = np.subtract(X, centre, order="F")
    spread = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / len(X))
    spread[spread <= 1e-10 * np.abs(centre)] = np.inf
    scaled /= spread
    return scaled, centre, spread


def lasso_path(scaled: FloatArray, target: FloatArray, size: int) -> list[int]:
    steps, active = size, list[int]()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # about copies of a column
        while len(active) < size:
            _, active, _, taken = lars_path(
                scaled, target, method="lasso", max_iter=steps, return_n_iter=True
            )
            if taken < steps:
                break
            steps += size - len(active)  # a step may drop a marker
    return active


def _discriminant(X: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Weights and intercepts of a linear discriminant with uniform priors, shrunk as needed."""
    means, _ = class_moments(X, y)
    residuals = (X - means[y]).T
    variance = np.mean(residuals**2) + 1e-6
    weights = discriminant_weights(means.T, residuals / variance**0.5).T / variance
    return weights, -(weights * means).sum(axis=1) / 2
