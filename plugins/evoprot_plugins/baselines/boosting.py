"""AdaBoost on stumps, with each column sorted once."""

import numpy as np

from evoprot import FloatArray, IntArray, kernel

from .base import Classifier, screened


class Boosting(Classifier):
    """AdaBoost (SAMME) with Gini stumps, on the features that pass a Bonferroni screen.

    `normalise` first divides each sample by its mean intensity. Missing values get the training
    median. With `screen=False`, the stumps are those of scikit-learn's `AdaBoostClassifier`.
    """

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
        values = np.array(X.T[columns], float, order="C")
        order = values.argsort().astype(np.uint32)
        members, weights = np.eye(y.max() + 1)[y], np.full(len(y), 1 / len(y))
        features, thresholds, votes = [], [], list[FloatArray]()
        rng = np.random.default_rng(self.random_state)
        for _ in range(self.n_stumps):
            # For two classes, one's excess is the other's deficit.
            excess = (weights[:, None] * (members - weights @ members))[:, members.shape[1] == 2 :]
            # Ties fall at random: the same winner each time can cycle and never learn a class.
            tried = rng.permutation(len(columns))
            feature, last = _best_split(values, order, tried, weights, excess.copy())
            threshold = values[feature, order[feature, last : last + 2]].mean()
            above = values[feature] > threshold
            sides = np.array([((above == side) * weights) @ members for side in (0, 1)]).argmax(1)
            wrong = sides[above.astype(int)] != y
            error, rivals = weights @ wrong, members.shape[1] - 1
            if error >= rivals / (rivals + 1) and votes:
                break
            say = np.log(rivals * (1 - error) / error) if error > 0 else 1.0
            features.append(columns[feature])
            thresholds.append(threshold)
            votes.append(say * np.eye(rivals + 1)[sides])
            if error <= 0:
                break
            weights = weights * np.exp(say * wrong)
            weights = np.maximum(weights / weights.sum(), np.finfo(float).eps)
        self.thresholds_, self.votes_ = np.array(thresholds), np.array(votes)
        return np.array(features)

    def _evidence(self, markers: FloatArray) -> FloatArray:
        above = markers > self.thresholds_
        tally = ~above @ self.votes_[:, 0] + above @ self.votes_[:, 1]
        return np.asarray(2 * tally / max(self.votes_[:, 0].sum(), 1e-12))


@kernel()
def _best_split(
    values: FloatArray, order: IntArray, tried: IntArray, weights: FloatArray, excess: FloatArray
) -> tuple[int, int]:
    """The feature, and the last sorted position on the left, that lower Gini's impurity most.

    That fall is the squared excess of each class on the left, over left weight x right weight.
    """
    best, found = 0.0, (0, 0)
    rest = np.zeros(excess.shape[1])
    for feature in tried:
        rows, left, first = order[feature], 0.0, 0.0
        for label in range(len(rest)):
            rest[label] = 0.0
        for position in range(len(rows) - 1):
            row = rows[position]
            left += weights[row]
            first += excess[row, 0]
            squares = first * first
            for label in range(1, len(rest)):
                rest[label] += excess[row, label]
                squares += rest[label] * rest[label]
            spread = left * (1.0 - left) + 1e-13
            if (
                squares > best * spread
                and values[feature, rows[position + 1]] > values[feature, row]
            ):
                # The margin lets the first of equal splits win, whatever the rounding.
                best, found = squares / spread * (1 + 1e-9), (feature, position)
    return found
