"""A test for what a sum of markers misses: markers that count only together, or not monotonically.

Each feature gives two factors, its rank's normal score and that score's distance from the centre.
A product of two factors is an interaction or a curve, and it is tested against the residuals of a
linear model. For a feature with three values, such as a genotype, the products span every table of
a pair.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, expit, logit

from ..utils.arrays import FloatArray, IntArray, slices
from ..utils.ranks import normal_scores
from .evidence import CONFIRMED_AT, Level, levels_of
from .fitness import TrainingData

# A small ridge keeps the linear model finite where it separates the classes. It converges within
# these Newton steps, or else leaves residuals that are too small to matter.
RIDGE, NEWTON_STEPS = 0.5, 6
# As evidence, this test gets only this share of the false confirmations that the main one may make.
SHARE_OF_ERRORS = 0.1
MOST_TESTED = 100  # The pairs of a larger panel would take long to test.
ROWS_AT_ONCE = 256  # In bands of this height, the products below the diagonal are mostly skipped.


@dataclass(frozen=True, eq=False)
class Interactions:
    """Score tests of every product of two factors, for each class against the rest.

    Attributes
    ----------
    factors
        Factors x samples: a constant, each feature's score, and its distance from the centre.
    variances
        Classes x samples: the variance of each class's indicator under the linear model.
    statistics, classes
        Factors x factors: the z-score of each product for the class in which it is largest, and
        that class. A product stands once, above the diagonal or on it, and the rest is 0.
    """

    factors: FloatArray
    variances: FloatArray
    statistics: FloatArray
    classes: IntArray

    @classmethod
    def of(cls, data: TrainingData, scores: FloatArray, given: FloatArray) -> Self:
        """Test the products of some features, as the study's design allows.

        Parameters
        ----------
        data
            Training data whose outcome is classes.
        scores
            Features x samples of values, of which only the ranks count.
        given
            Features x samples of standardised values, for the linear model.
        """
        factors = np.ones((1 + 2 * len(scores), len(data.y)), np.float32)
        centred, distances = np.split(factors[1:], 2)
        for block in slices(*scores.shape):
            centred[block] = _standardised(normal_scores(scores[block].T))
            distances[block] = _standardised(abs(centred[block]))
        residuals, variances, weights = _linear_residuals(data, given)
        statistics = np.zeros((len(factors), len(factors)), np.float32)
        classes, squares = np.zeros(statistics.shape, np.int16), factors**2
        # The observed squares make the test hold for unequal variances, and the expected ones
        # for products that few samples decide.
        spreads, residuals = np.maximum(residuals**2, variances) * weights, residuals * weights
        for first, label in product(range(0, len(factors), ROWS_AT_ONCE), range(len(residuals))):
            rows, later = slice(first, first + ROWS_AT_ONCE), slice(first, None)
            z = (factors[rows] * residuals[label]) @ factors[later].T
            z /= np.sqrt((squares[rows] * spreads[label]) @ squares[later].T + 1e-6)
            is_larger = abs(z) > abs(statistics[rows, later])
            np.copyto(statistics[rows, later], z, where=is_larger)
            np.copyto(classes[rows, later], label, where=is_larger)
        statistics[0, : 1 + len(scores)] = 0  # These products are straight lines.
        return cls(factors, variances * weights, np.triu(statistics), classes)

    def features_of(self, factors: IntArray) -> IntArray:
        """Return the feature behind each of these `factors`, or -1 for the constant."""
        return np.where(factors > 0, (factors - 1) % (len(self.factors) // 2), -1)

    def n_tests(self, n_features: int) -> int:
        """Return how many tests there would be among `n_features` features."""
        return 2 * n_features * (n_features + 1) * len(self.variances)

    def squares(self) -> FloatArray:
        """Return features x features: the largest chi-squared statistic of each pair or curve."""
        count = len(self.factors) // 2
        largest = np.square(self.statistics[1:, 1:]).reshape(2, count, 2, count).max(axis=(0, 2))
        largest = np.maximum(largest, np.diag(self.statistics[0, 1 + count :] ** 2))
        return np.asarray(np.maximum(largest, largest.T), float)

    def p_values(self, n_features: int) -> FloatArray:
        """Return features x features: the p-value of each pair, and of each curve on the diagonal.

        They are corrected by Bonferroni's method for all the tests among `n_features` features, so
        they hold however these few were chosen.
        """
        return np.asarray(np.minimum(chdtrc(1, self.squares()) * self.n_tests(n_features), 1))


def evidence_columns(
    data: TrainingData, panel: IntArray, q: FloatArray, n_candidates: int
) -> dict[str, Any]:
    """Return the columns of the table of markers that say how sure each one is.

    `q` has the markers' q-values by themselves. One that fails there may yet pass as a curve, or in
    a pair with another marker.
    """
    is_paired = np.zeros(len(panel), bool)
    if data.coded_as is None and (q > CONFIRMED_AT).any() and len(panel) <= MOST_TESTED:
        scores = normal_scores(data.X[:, panel])
        p = Interactions.of(data, scores, scores).p_values(n_candidates) / SHARE_OF_ERRORS
        passes = (q > CONFIRMED_AT) & (p.min(axis=1) <= CONFIRMED_AT)
        is_paired, q = passes & (p.diagonal() > CONFIRMED_AT), np.where(passes, p.min(axis=1), q)
    words = np.select(
        [is_paired, q <= CONFIRMED_AT], ["confirmed in a pair", "confirmed"], "possible"
    )
    return {"evidence": words.tolist(), "q_value": q}


def _standardised(rows: FloatArray) -> FloatArray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.vecdot(centred, centred) / rows.shape[1])[:, None]
    return np.asarray(centred / np.where(spreads > 1e-4, spreads, np.inf))


def _linear_residuals(data: TrainingData, given: FloatArray) -> FloatArray:
    """Return the residuals, their variances and each sample's share of its subject.

    Each is classes x samples, with one class where there are two. Samples that the design cannot
    compare have a share of 0.
    """
    levels, has_series = levels_of(data)
    labels = slice(1 if data.n_classes == 2 else 0, None)
    indicators = data.outcome.targets().T[labels]
    found = np.zeros((3, *indicators.shape), np.float32)
    # Visits that follow each other are not independent, as this test takes its units to be.
    for level in levels[: -1 if has_series else None]:
        observed = level.units.means(indicators[:, level.rows])
        chances = _logistic_fit(level, observed, observed - level.targets[labels], given)
        by_unit = level.adjustment.residuals(observed - chances), chances * (1 - chances)
        found[:2, :, level.rows] = np.array(by_unit)[..., level.units.of_rows]
        found[2, :, level.rows] = level.units.weights[:, None]
    return found


def _logistic_fit(
    level: Level, observed: FloatArray, expected: FloatArray, given: FloatArray
) -> FloatArray:
    """Return classes x units of probabilities, starting from those that the design `expected`."""
    terms = level.adjustment.residuals(level.units.means(given[:, level.rows].astype(float)))
    terms = np.r_[terms, np.ones((1, len(level.units)))]
    offsets = logit(expected.clip(1e-6, 1 - 1e-6))
    slopes = np.zeros((len(observed), len(terms)))
    for _ in range(NEWTON_STEPS):
        chances = expit(offsets + slopes @ terms)
        curvatures = (terms * (chances * (1 - chances))[:, None]) @ terms.T
        gradients = (observed - chances) @ terms.T - RIDGE * slopes
        steps = np.linalg.solve(curvatures + RIDGE * np.eye(len(terms)), gradients[..., None])
        slopes += steps[..., 0]
    return np.asarray(expit(offsets + slopes @ terms))
