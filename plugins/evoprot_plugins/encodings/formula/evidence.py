"""How much a regression on each formula's terms explains, for a whole population at once."""

import math

import numpy as np

from evoprot import kernel
from evoprot.utils import FloatArray, IntArray

from . import trees
from .trees import LOG, cap_infinities, evaluate, find_terms

ROUNDING = 1e-12  # A term that varies by less than this share of its size is constant.
COLLINEAR = 1e-9  # A term adds nothing if the others leave only this share of its variance.
# The prior's standard deviation of the log odds for one of a term. It only keeps them finite.
LOG_ODDS_SPREAD = 10
# Newton's method ends after so many steps, or at a step that gains less than so many nats.
MOST_STEPS, TOLERANCE = 12, 0.05


@kernel(uses=[trees])
def evidence_for(
    formulas: IntArray,
    features: FloatArray,
    weights: FloatArray,
    targets: FloatArray,
    are_classes: bool,
) -> tuple[FloatArray, IntArray]:
    """Return each formula's log Bayes factor, summed over the targets, and its logged terms.

    Each row of `targets` is 0 and 1 for a class, or else numbers with the weighted length 1 and the
    mean 0. For those the factor is exact under Zellner's g-prior, with g the number of subjects.
    For a class it is Schwarz's approximation, for a logistic regression.
    """
    count, n_subjects = (
        features.shape[1],
        _dot(np.ones(len(weights)), np.ones(len(weights)), weights),
    )
    evidence, n_logged = np.zeros(len(formulas)), np.zeros(len(formulas), np.intp)
    spans = np.empty((formulas.shape[1], 3), np.intp)
    basis, stack, work = np.empty((0, count)), np.empty((0, count)), np.empty((3, count))
    for row in range(len(formulas)):
        n_terms, rank = find_terms(formulas[row], spans), 0
        if n_terms >= len(basis):
            basis = np.empty((n_terms + 1, count))
        for term in range(n_terms):
            n_logged[row] += formulas[row, spans[term, 0]] == LOG
            if spans[term, 2] >= len(stack):
                stack = np.empty((spans[term, 2] + 1, count))
            evaluate(formulas[row, spans[term, 0] : spans[term, 1]], features, stack, basis[rank])
            cap_infinities(basis[rank])
            rank += _orthonormalise(basis, rank, weights)
        for target in range(len(targets)):
            if are_classes:
                gain = _logistic_gain(basis[: rank + 1], targets[target], weights, n_subjects, work)
            else:
                left = 1.0
                for term in range(rank):
                    left -= _dot(basis[term], targets[target], weights) ** 2
                gain = (n_subjects - 1) / 2 * math.log((1 + n_subjects) / (1 + n_subjects * left))
            evidence[row] += gain - n_terms / 2 * math.log1p(n_subjects)
    return evidence, n_logged


@kernel(fastmath={"reassoc", "contract"})
def _logistic_gain(
    basis: FloatArray, is_case: FloatArray, weights: FloatArray, total: float, work: FloatArray
) -> float:
    """Return what the terms add to the log likelihood. The last row of `basis` is overwritten."""
    size, sums, errors, variances = len(basis), work[0], work[1], work[2]
    share, ridge = _dot(is_case, is_case, weights) / total, 1 / (LOG_ODDS_SPREAD**2 * total)
    start, slopes, system = (
        math.log(share / (1 - share)),
        np.zeros(size),
        np.empty((size, size + 1)),
    )
    for i in range(len(sums)):
        basis[size - 1, i], sums[i] = total**-0.5, start
    for _ in range(MOST_STEPS):
        for i in range(len(sums)):
            chance = 1 / (1 + math.exp(-sums[i]))
            errors[i], variances[i] = is_case[i] - chance, weights[i] * chance * (1 - chance)
        for j in range(size):
            system[j, size] = _dot(basis[j], errors, weights) - ridge * slopes[j]
            for k in range(j, size):
                system[j, k] = _dot(basis[j], basis[k], variances) + ridge * (j == k)
        expected = _solve(system)
        for j in range(size):
            step = system[j, size]
            slopes[j] += step
            for i in range(len(sums)):
                sums[i] += step * basis[j, i]
        if expected < TOLERANCE:
            break
    gain = -total * (share * start + math.log(1 - share))
    for j in range(size):
        gain -= ridge * slopes[j] ** 2 / 2
    for i in range(len(sums)):
        against = sums[i] * (1 - 2 * is_case[i])
        gain -= weights[i] * (max(against, 0.0) + math.log(1 + math.exp(-abs(against))))
    return gain if gain > 0 else 0.0


@kernel()
def _solve(system: FloatArray) -> float:
    """Turn the last column from a gradient into Newton's step, and return the gain it expects.

    The other columns hold the upper half of a positive definite matrix.
    """
    size, expected = len(system), 0.0
    for j in range(size):
        expected += system[j, size] ** 2 / system[j, j] / 2
        for later in range(j + 1, size):
            for k in range(later, size + 1):
                system[later, k] -= system[j, later] / system[j, j] * system[j, k]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            system[j, size] -= system[j, k] * system[k, size]
        system[j, size] /= system[j, j]
    return expected


@kernel(fastmath={"reassoc", "contract"})
def _orthonormalise(terms: FloatArray, rank: int, weights: FloatArray) -> bool:
    """Centre the row `rank`, keep what the rows before it leave, and tell if anything is left."""
    values, total, known = terms[rank], 0.0, 0.0
    for i in range(len(values)):
        is_known = values[i] == values[i]
        total += weights[i] * values[i] if is_known else 0.0
        known += weights[i] if is_known else 0.0
    mean = total / known
    for i in range(len(values)):
        values[i] = values[i] - mean if values[i] == values[i] else 0.0
    whole = _dot(values, values, weights)
    if not whole > known * (ROUNDING * mean) ** 2:
        return False
    for earlier in range(rank):
        other = terms[earlier]
        share = _dot(values, other, weights)
        for i in range(len(values)):
            values[i] -= share * other[i]
    left = _dot(values, values, weights)
    factor = 1 / np.sqrt(left)
    for i in range(len(values)):
        values[i] *= factor
    return bool(left > COLLINEAR * whole)


@kernel(fastmath={"reassoc", "contract"})
def _dot(first: FloatArray, second: FloatArray, weights: FloatArray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i] * weights[i]
    return total
