"""Small panels for classes that need no search: the lasso path, and the best single marker."""

from itertools import chain, zip_longest

import numpy as np
from scipy.stats import rankdata

from evoprot.utils import FloatArray, IntArray

from ..discriminant import discriminant_weights
from .base import Classifier, class_moments, f_statistics, strongest

# Ranking every column would be slow, and the best by ranks is seldom far down by F statistic.
SHORTLIST = 200

# Within this relative tolerance, a column is a copy of others or the path is at its end. It is well
# above the rounding error of float32.
TOLERANCE = 1e-5


class Lasso(Classifier):
    """Shrinkage LDA on the first features of the lasso path.

    The features are standardised. With several classes, each has its own path against the rest, and
    they take turns to add a marker. Missing values are replaced by the training median.

    Parameters
    ----------
    max_features : int, default=10
        The most features in the model.
    log_skewed : bool, default=False
        Whether to take the logarithm of each positive feature that is skewed, as amounts are.

    Attributes
    ----------
    markers_ : ndarray of int
        The chosen columns, in their order of entry.
    """

    def __init__(self, max_features: int = 10, log_skewed: bool = False) -> None:
        self.max_features = max_features
        self.log_skewed = log_skewed

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        scaled, centre, spread = standardised(X)
        labels = range(y.max() + 1) if y.max() > 1 else [1]
        targets = ((y == label) - np.mean(y == label) for label in labels)
        paths = [lasso_path(scaled, target, self.max_features) for target in targets]
        in_turn = [column for column in chain(*zip_longest(*paths)) if column is not None]
        columns = np.array(list(dict.fromkeys(in_turn))[: self.max_features])
        weights, intercepts = _discriminant(scaled[:, columns].astype(float), y)
        self.weights_ = weights / spread[columns]
        self.intercepts_ = intercepts - self.weights_ @ centre[columns]
        return columns


class BestMarker(Classifier):
    """Classifies by the one feature whose ranks differ most between the classes.

    A sample gets the class with the nearest mean rank. Only the 200 features with the largest F
    statistic are ranked. Missing values are replaced by the training median.

    Attributes
    ----------
    markers_ : ndarray of int
        The chosen column.
    """

    title = "best single marker"

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        shortlist = strongest(f_statistics(X, y), SHORTLIST)
        ranks = rankdata(X.T[shortlist], axis=1).astype(float, copy=False).T / len(y)
        best = f_statistics(ranks, y).argmax()
        self.values_, first = np.unique(X[:, shortlist[best]], return_index=True)
        self.ranks_ = ranks[first, best]
        self.weights_, self.intercepts_ = _discriminant(ranks[:, [best]], y)
        return shortlist[[best]]

    def _log_odds(self, markers: FloatArray) -> FloatArray:
        return super()._log_odds(np.interp(markers, self.values_, self.ranks_))

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def _discriminant(X: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the weights and intercepts of a shrinkage LDA with uniform priors."""
    means, _ = class_moments(X, y)
    residuals = (X - means[y]).T
    variance = np.mean(residuals**2) + 1e-6
    weights = discriminant_weights(means.T, residuals / variance**0.5).T / variance
    return weights, -(weights * means).sum(axis=1) / 2


def standardised(X: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return a standardised copy of X, with its means and standard deviations.

    A constant column becomes zero. This takes a third of the time of `StandardScaler`.
    """
    (centre,), variance = class_moments(X, np.zeros(len(X), int))
    spread = np.sqrt(variance * (1 - 1 / len(X)))
    spread[spread <= 1e-10 * np.abs(centre)] = np.inf
    scaled = X - centre.astype(X.dtype)
    scaled /= spread.astype(X.dtype)
    return scaled, centre, spread


def products(vector: FloatArray, scaled: FloatArray) -> FloatArray:
    """Multiply a vector with each column. A plain `@` would copy a float32 matrix to float64."""
    return np.asarray(vector.astype(scaled.dtype) @ scaled, float)


def lasso_path(scaled: FloatArray, target: FloatArray, size: int) -> list[int]:
    """Return the first `size` columns on the lasso path, in their order of entry.

    This is least angle regression (Efron and others, 2004). scikit-learn's version copies the
    matrix for each path, and cannot stop at a number of features. If the path ends early, there are
    fewer columns.
    """
    correlations = products(target, scaled)
    active, weights = [int(np.abs(correlations).argmax())], np.zeros(1)
    level = start = abs(correlations[active[0]])  # the correlation that active columns share
    for _ in range(100 * size):  # bounded, since ties could make it cycle
        columns, signs = scaled[:, active].astype(float), np.sign(correlations[active])
        direction = np.linalg.lstsq(columns.T @ columns, signs, rcond=None)[0]
        slopes = products(columns @ direction, scaled)
        joins = np.minimum(
            _reached(level - correlations, 1 - slopes, TOLERANCE),
            _reached(level + correlations, 1 + slopes, TOLERANCE),
        )
        joins[active] = np.inf
        leaves = _reached(weights * signs, -direction * signs, 0)
        step = min(joins.min(), leaves.min())
        if (level := level - step) <= TOLERANCE * start:
            break
        correlations -= step * slopes
        weights += step * direction
        if leaves.min() <= step:
            del active[leaves.argmin()]
            weights = np.delete(weights, leaves.argmin())
        elif len(active) < size:
            active.append(int(joins.argmin()))
            weights = np.append(weights, 0)
        else:
            break
    return active


def _reached(gaps: FloatArray, speeds: FloatArray, least_speed: float) -> FloatArray:
    """Return the step at which each gap closes, or infinity if it never does."""
    times = np.full(len(gaps), np.inf)
    np.divide(np.maximum(gaps, 0), speeds, out=times, where=speeds > least_speed)
    return times
