"""AdaBoost on decision stumps. Sorting each column once makes it faster than scikit-learn's."""

import numpy as np

from evoprot import kernel
from evoprot.utils import BoolArray, FloatArray, IntArray, slices

from .base import Classifier, screened

# As in scikit-learn, no sample's weight may underflow to zero.
MIN_WEIGHT = float(np.finfo(float).eps)


class Boosting(Classifier):
    """AdaBoost (SAMME) with Gini stumps, on the features that pass a Bonferroni screen.

    Missing values are replaced by the training median.

    Parameters
    ----------
    n_stumps : int, default=150
        The most rounds of boosting.
    normalise : bool, default=False
        Whether to divide each sample by its mean intensity first.
    screen : bool, default=True
        Whether to screen the features. Without that, the stumps are those of scikit-learn's
        `AdaBoostClassifier`.
    random_state : int or None, default=0
        The seed that breaks ties between features.

    Attributes
    ----------
    markers_ : ndarray of int
        The column that each stump splits.
    thresholds_ : ndarray of float
        The value at which each stump splits it.
    """

    follows_class_sizes = True  # Every sample starts with the same weight.

    def __init__(
        self,
        n_stumps: int = 150,
        normalise: bool = False,
        screen: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.n_stumps = n_stumps
        self.normalise = normalise
        self.screen = screen
        self.random_state = random_state

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        columns = screened(X, y) if self.screen else np.arange(X.shape[1])
        order, rises = _sorted(X, columns)
        # Ties are broken at random. With a fixed winner, boosting can cycle and never learn a
        # class.
        tried = np.tile(np.arange(len(columns)), (self.n_stumps, 1))
        np.random.default_rng(self.random_state).permuted(tried, axis=1, out=tried)
        splits, votes = np.zeros((len(tried), 2), int), np.zeros((len(tried), 2, y.max() + 1))
        count = _boost(order, rises, tried, y.astype(np.intp), splits, votes)
        features, last = splits[:count].T
        around = order[features, [last, np.minimum(last + 1, len(y) - 1)]]
        self.thresholds_ = X[around, columns[features]].mean(axis=0, dtype=float)
        self.votes_ = votes[:count]
        return np.asarray(columns[features])

    def _log_odds(self, markers: FloatArray) -> FloatArray:
        above = markers > self.thresholds_
        tally = ~above @ self.votes_[:, 0] + above @ self.votes_[:, 1]
        return np.asarray(2 * tally / max(self.votes_[:, 0].sum(), 1e-12))


def _sorted(X: FloatArray, columns: IntArray) -> tuple[IntArray, BoolArray]:
    """Return each column's rows in ascending order, and whether the value rises after each."""
    order, rises = (np.empty((len(columns), len(X)), kind) for kind in (np.uint32, bool))
    for block in slices(len(columns), len(X), least=16):
        values = X.T[columns[block]]
        order[block], rises[block] = values.argsort(), np.diff(np.sort(values), append=np.inf) > 0
    return order, rises


@kernel()
def _boost(
    order: IntArray,
    rises: BoolArray,
    tried: IntArray,
    y: IntArray,
    splits: IntArray,
    votes: FloatArray,
) -> int:
    """Fill in each stump's split and the votes of its two sides, and return their number."""
    count, n_classes = len(y), votes.shape[2]
    weights, excess = np.empty(count), np.empty((n_classes, count))
    sums, rest = np.empty((2, n_classes)), np.empty(n_classes)
    for row in range(count):
        weights[row] = 1 / count
    for stump in range(len(splits)):
        for label in range(n_classes):
            share, sums[0, label], sums[1, label] = 0.0, 0.0, 0.0
            for row in range(count):
                share += weights[row] * (y[row] == label)
            for row in range(count):
                excess[label, row] = weights[row] * ((y[row] == label) - share)
        feature, last = _best_split(order, rises, tried[stump], weights, excess, rest)
        rows = order[feature]
        for position in range(count):
            sums[int(position > last), y[rows[position]]] += weights[rows[position]]
        below = above = 0  # the heaviest class of each side
        for label in range(n_classes):
            below = label if sums[0, label] > sums[0, below] else below
            above = label if sums[1, label] > sums[1, above] else above
        error = 0.0
        for label in range(n_classes):
            error += sums[0, label] * (label != below) + sums[1, label] * (label != above)
        if error >= 1 - 1 / n_classes and stump:
            return stump
        odds = (n_classes - 1) * (1 - error) / error if error > 0 else np.e
        splits[stump, 0], splits[stump, 1] = feature, last
        votes[stump, 0, below] = votes[stump, 1, above] = np.log(odds)
        if error <= 0:
            return stump + 1
        total = 0.0
        for position in range(count):
            if y[rows[position]] != (above if position > last else below):
                weights[rows[position]] *= odds
            total += weights[rows[position]]
        for row in range(count):
            weights[row] = max(weights[row] / total, MIN_WEIGHT)
    return len(splits)


@kernel(inline="always")
def _best_split(
    order: IntArray,
    rises: BoolArray,
    tried: IntArray,
    weights: FloatArray,
    excess: FloatArray,
    rest: FloatArray,
) -> tuple[int, int]:
    """Return the feature, and its last position on the left, that lower Gini impurity most.

    The decrease is the sum of each class's squared excess on the left, divided by the product of
    the weights of the two sides.
    """
    best, found = 0.0, (0, len(weights) - 1)
    # With two classes, the excess of one is the deficit of the other, so one is enough.
    counted = len(excess) if len(excess) > 2 else 1
    for feature in tried:
        left, first = 0.0, 0.0
        for label in range(counted):
            rest[label] = 0.0
        for position in range(len(weights) - 1):
            row = order[feature, position]
            left += weights[row]
            first += excess[0, row]
            squares = first * first
            for label in range(1, counted):
                rest[label] += excess[label, row]
                squares += rest[label] * rest[label]
            spread = left * (1.0 - left) + 1e-13
            if squares > best * spread and rises[feature, position]:
                # The margin lets the first of equal splits win, whatever the rounding.
                best, found = squares / spread * (1 + 1e-9), (int(feature), position)
    return found
