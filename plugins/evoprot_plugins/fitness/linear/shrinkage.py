"""Empirical Bayes shrinkage of effects, which removes the winner's curse.

An effect's `statistic` is its sum of squares over its estimated variance. It has `terms` degrees of
freedom, and the variance has `freedom`. True effects are normal, with a variance that is one of
`RATIOS` times the sampling variance, and all the effects together say how common each ratio is. A
posterior mean holds however the effect was selected, so a search cannot exploit it.
"""

import numpy as np
from scipy.special import softmax

from evoprot import FloatArray

# The ratios run from no effect to an effect so large that it needs no shrinking.
RATIOS = np.r_[0, 2.0 ** np.arange(-1, 11)]
# These pseudo-counts favour "no effect" where features are few, and keep every ratio possible.
PRIOR_COUNTS = np.where(RATIOS == 0, 1, 0.02)
BINS = 200  # The statistics are binned, so that a step costs the same for any number of features.
EM_STEPS = 150  # A fixed number keeps the time constant, and the result smooth in the data.


def shrinkage_factors(statistics: FloatArray, terms: int, freedom: float) -> FloatArray:
    """Return each posterior mean over its observed effect, under a fitted mixture of ratios."""
    places = np.arcsinh(np.sqrt(statistics))
    grid = np.linspace(0, places.max(initial=1), BINS)
    counts = np.bincount(np.rint(places / grid[1]).astype(np.intp), minlength=BINS)
    binned = np.sinh(grid)[:, None] ** 2 / (1 + RATIOS)
    likelihoods = softmax(_log_likelihoods(binned, terms, freedom), axis=1)
    shares = np.where(RATIOS == 0, 8, 1 / (1 + RATIOS))
    for _ in range(EM_STEPS):  # Expectation maximisation needs the shares only in proportion.
        shares = shares * (counts / likelihoods.dot(shares)).dot(likelihoods) + PRIOR_COUNTS
    # A large statistic owes something to a variance that came out small.
    factors = RATIOS / (1 + RATIOS) * np.sqrt((freedom + terms) / (freedom + binned))
    return np.asarray(
        np.interp(places, grid, (likelihoods * factors) @ shares / (likelihoods @ shares))
    )


def common_shrinkage_factor(statistics: FloatArray, terms: int, freedom: float) -> float:
    """Return the factor for effects that share one ratio, which is 0 with prior probability ½."""
    logs = _log_likelihoods(statistics[:, None] / (1 + RATIOS), terms, freedom).sum(0)
    logs[0] += np.log(len(RATIOS) - 1)
    return float(softmax(logs) @ (RATIOS / (1 + RATIOS)))


def _log_likelihoods(scaled: FloatArray, terms: int, freedom: float) -> FloatArray:
    """Return F log-likelihoods, for statistics that were divided by 1 + each ratio."""
    return np.asarray(
        -(terms * np.log1p(RATIOS) + (freedom + terms) * np.log1p(scaled / freedom)) / 2
    )
