"""Other ways to choose ten markers, as classifiers that `PanelSearch` can be compared with."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import SelectFwe
from sklearn.linear_model import lars_path
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

SIZE = 10


def boosting():
    return make_pipeline(SelectFwe(), AdaBoostClassifier(n_estimators=150, random_state=0))


def standardised(train, X):
    return ((X - train.mean(0)) / (train.std(0) + 1e-9)).astype(float)


def ranks(train, X):
    """Normal scores of each value's rank among the training values."""
    from scipy.special import ndtri

    twice = [
        ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
        for ordered, values in zip(np.sort(train.T.copy()), X.T.copy(), strict=True)
    ]
    return ndtri((np.transpose(twice) / 2 + 0.5) / (len(train) + 1))


def lasso(Z, y):
    """The last point of the path with ten markers. More classes take turns, each against all."""
    if y.max() == 1:
        path = lars_path(Z, y - y.mean(), method="lasso", max_iter=4 * SIZE)[2]
        return np.flatnonzero(path[:, np.flatnonzero((path != 0).sum(0) <= SIZE)[-1]])
    targets = [(y == label) - np.mean(y == label) for label in np.unique(y)]
    entered = [lars_path(Z, target, method="lasso", max_iter=4 * SIZE)[1] for target in targets]
    return list(dict.fromkeys(np.ravel(list(zip(*entered, strict=False)))))[:SIZE]


def abess(Z, y):
    from abess import LogisticRegression, MultinomialRegression

    kind = LogisticRegression if y.max() == 1 else MultinomialRegression
    weights = kind(support_size=SIZE, alpha=[0.01]).fit(Z, y).coef_
    return np.flatnonzero(weights.reshape(Z.shape[1], -1).any(1))


def svm_rfe(Z, y):
    kept = np.arange(Z.shape[1])
    while len(kept) > SIZE:
        columns = Z[:, kept]
        gram, weights = columns @ columns.T, 0
        for label in np.unique(y) if y.max() > 1 else [1]:
            svm = SVC(kernel="precomputed").fit(gram, y == label)
            weights += (svm.dual_coef_ @ columns[svm.support_])[0] ** 2
        kept = kept[np.argsort(-weights)[: max(SIZE, int(len(kept) * 0.8))]]
    return kept


class Rival(ClassifierMixin, BaseEstimator):
    """Impute medians, scale, select, and predict by shrinkage LDA with equal priors."""

    def __init__(self, select, scale):
        self.select, self.scale = select, scale

    def fit(self, X, y):
        self.medians_ = np.ma.median(np.ma.masked_invalid(X), 0).filled(0)
        X = np.where(np.isnan(X), self.medians_, X)
        varying = np.flatnonzero(np.ptp(X, axis=0) > 0)  # abess refuses constants
        Z = self.scale(X[:, varying], X[:, varying])
        chosen = self.select(Z, y)
        self.panel_, priors = varying[chosen], np.full(y.max() + 1, 1 / (y.max() + 1))
        self.train_ = X[:, self.panel_]
        self.model_ = LinearDiscriminantAnalysis("lsqr", "auto", priors).fit(Z[:, chosen], y)
        return self

    def predict(self, X):
        X = np.where(np.isnan(X), self.medians_, X)[:, self.panel_]
        return self.model_.predict(self.scale(self.train_, X))
