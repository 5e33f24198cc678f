"""How much of an observed effect to believe, by empirical Bayes.

An effect's `statistic` is its sum of squares over its estimated variance. It has `terms` degrees
of freedom, and the variance has `freedom`. True effects are normal, with a variance that is one of
`RATIOS` times that of chance, and all the effects together say how common each ratio is. A
posterior mean holds however the effect was picked, so a search cannot exploit it.
"""

import numpy as np
from scipy.special import softmax

from evoprot import FloatArray

RATIOS = np.r_[0, 2.0 ** np.arange(-1, 11)]
PRIOR_COUNTS = np.where(RATIOS == 0, 1, 0.02)  # effects of each ratio that are seen beforehand
BINS = 200
STEPS = 150


def kept_of_each(statistics: FloatArray, terms: int, freedom: float) -> FloatArray:
    """The posterior mean over the observed effect, where each effect has a ratio of its own."""
    places = np.arcsinh(np.sqrt(statistics))
    grid = np.linspace(0, places.max(initial=1), BINS)
    counts = np.bincount(np.rint(places / grid[1]).astype(np.intp), minlength=BINS)
    binned = np.sinh(grid)[:, None] ** 2 / (1 + RATIOS)
    likelihoods = softmax(_log_likelihoods(binned, terms, freedom), axis=1)
    shares = np.where(RATIOS == 0, 8, 1 / (1 + RATIOS))
    for _ in range(STEPS):  # expectation maximisation, which needs the shares only in proportion
        shares = shares * (counts / likelihoods.dot(shares)).dot(likelihoods) + PRIOR_COUNTS
    # A large statistic owes something to a variance that came out small.
    kept = RATIOS / (1 + RATIOS) * np.sqrt((freedom + terms) / (freedom + binned))
    return np.asarray(
        np.interp(places, grid, (likelihoods * kept) @ shares / (likelihoods @ shares))
    )


def kept_of_all(statistics: FloatArray, terms: int, freedom: float) -> float:
    """The same where the effects share one ratio, which is as likely to be 0 as not."""
    logs = _log_likelihoods(statistics[:, None] / (1 + RATIOS), terms, freedom).sum(0)
    logs[0] += np.log(len(RATIOS) - 1)
    return float(softmax(logs) @ (RATIOS / (1 + RATIOS)))


def kept_unsearched(statistics: FloatArray, terms: int) -> FloatArray:
    """The same for effects that were named beforehand, of which the others say nothing."""
    return np.asarray(statistics / (statistics + terms))


def _log_likelihoods(scaled: FloatArray, terms: int, freedom: float) -> FloatArray:
    """Of the F distribution, for statistics that were divided by 1 + each ratio."""
    return np.asarray(
        -(terms * np.log1p(RATIOS) + (freedom + terms) * np.log1p(scaled / freedom)) / 2
    )
