"""The small panels that need no search: lasso's, and the best single marker."""

from itertools import chain, zip_longest

import numpy as np

from evoprot import FloatArray, IntArray

from ..discriminant import discriminant_weights
from .base import Classifier
from .lars import lasso_path, standardised
from .screening import class_moments, f_statistics, strongest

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
        columns = np.array(list(dict.fromkeys(in_turn))[: self.max_features])
        weights, intercepts = _discriminant(scaled[:, columns].astype(float), y)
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
        shortlist = strongest(f_statistics(X, y), SHORTLIST)
        ranks = _ranks(X.T[shortlist]).T / len(y)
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


def _ranks(rows: FloatArray) -> FloatArray:
    """Within each row, with ties sharing their mean. SciPy's stable sort is far slower."""
    order, ranks = rows.argsort(), np.empty(rows.shape)
    starts = np.flatnonzero(np.diff(np.sort(rows), prepend=-np.inf))
    ties = np.diff(starts, append=rows.size)
    shared = np.repeat(starts % rows.shape[1] + (ties + 1) / 2, ties)
    np.put_along_axis(ranks, order, shared.reshape(rows.shape), axis=1)
    return ranks


def _discriminant(X: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Weights and intercepts of a linear discriminant with uniform priors, shrunk as needed."""
    means, _ = class_moments(X, y)
    residuals = (X - means[y]).T
    variance = np.mean(residuals**2) + 1e-6
    weights = discriminant_weights(means.T, residuals / variance**0.5).T / variance
    return weights, -(weights * means).sum(axis=1) / 2
