"""The reference model: a fit of the target on all features, which a panel is to reproduce.

The model is a Bayesian sparse linear mixed one (Zhou, Carbonetto and Stephens, 2013). Every feature
has a small effect, a few have large ones, and the data say how much there is of each. Its fitted
values hold far less noise than the target, so a search finds little in them to overfit.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from evoprot import kernel
from evoprot.utils import FloatArray, IntArray, slices

from ..linear.moments import split_samples

SHORTLIST = 400  # Only this many features may have a large effect, which bounds the sampler's time.
SWEEPS, BURN_IN = 120, 20  # Only posterior means are needed, so a short chain serves.
# The priors expect this many large effects, of this variance: together 60% of the target's.
PRIOR_COUNT, PRIOR_VARIANCE = 40, 0.015
# The small effects' total variance over that of the noise, from nearly all noise to nearly none.
RATIOS = np.geomspace(0.01, 1e4, 30)

# With few samples, two ridge regressions are averaged in. Their constants were tuned on held-out
# error. The screened ridge has at most the weight SCREENED_WEIGHT, as more lets false markers in.
# A feature's prior variance in it grows as its correlation to the power SCREENING_POWER.
SCREENED_WEIGHT, SCREENING_POWER = 0.6, 3
# The smooth ridge expects this ratio of signal to noise. It takes over from the other fits as the
# share of noise in the target runs through NOISE_RANGE.
SMOOTH_SIGNAL, NOISE_RANGE = 0.4, (0.4, 0.7)


class Reference(NamedTuple):
    """A fit of the target.

    Attributes
    ----------
    fitted, effects
        The fitted value of each sample, and the coefficient of each feature.
    noise
        The variance that the fit cannot explain.
    sparsity
        The share of the fit that comes from effects which are more likely large than not.
    """

    fitted: FloatArray
    effects: FloatArray
    noise: float
    sparsity: float


def fit_reference(
    scores: FloatArray,
    target: FloatArray,
    include: IntArray,
    effective_fraction: float,
    rng: np.random.Generator,
) -> Reference:
    """Fit the target on standardised features x samples.

    The features in `include` are certain to have a large effect. Each sample counts as
    `effective_fraction` of an independent one.
    """
    shares = (np.vecdot(scores, scores) > 0) + 1e-12  # All features that vary share alike.
    shares /= shares.sum()
    axes = _axes_of(scores, target, shares)
    full = _posterior(scores, target, shares, axes, include, SHORTLIST, effective_fraction, rng)
    if len(axes) > 1:
        return full
    # Unless a few large effects stand out, few samples leave that fit uncertain. So two ridges
    # are averaged in, and the more noise there is, the more weight the smooth ridge gets.
    uncertainty = np.sqrt(1 - full.sparsity)
    screened = _screened(scores, target, include, effective_fraction, rng)
    averaged = _average(full, screened, SCREENED_WEIGHT * uncertainty)
    share = uncertainty * float(np.interp(full.noise, NOISE_RANGE, (0, 1)))
    return _average(averaged, _smooth(scores, target, shares, *axes[0], full), share)


def _average(first: Reference, second: Reference, share: float) -> Reference:
    pairs: Iterable[Any] = zip(first, second, strict=True)
    return Reference(*((1 - share) * old + share * new for old, new in pairs))


def _screened(
    scores: FloatArray,
    target: FloatArray,
    include: IntArray,
    effective_fraction: float,
    rng: np.random.Generator,
) -> Reference:
    """Fit a ridge on the features that are strongest alone."""
    strengths = np.abs(scores @ target.astype(np.float32) / len(target)) ** SCREENING_POWER + 1e-30
    best = np.union1d(np.argsort(-strengths)[:SHORTLIST], include)
    rows = scores[best]
    shares = strengths[best] / strengths[best].sum()
    kept = best.searchsorted(include)
    found = _posterior(
        rows, target, shares, _axes_of(rows, target, shares), kept, 0, effective_fraction, rng
    )
    return found._replace(effects=np.bincount(best, found.effects, len(scores)).astype(float))


def _smooth(
    scores: FloatArray,
    target: FloatArray,
    shares: FloatArray,
    variances: FloatArray,
    axes: FloatArray,
    full: Reference,
) -> Reference:
    """Fit a ridge that favours the main axes of variation, where weak signals mostly lie."""
    ratios = SMOOTH_SIGNAL * variances / (np.mean(variances**2) + 1e-30)
    dual = axes @ (ratios / (1 + ratios * variances) * (target @ axes))
    effects = shares * (scores @ dual.astype(np.float32))
    return Reference(effects.astype(np.float32) @ scores, effects, full.noise, 0.0)


def _posterior(
    scores: FloatArray,
    target: FloatArray,
    shares: FloatArray,
    principal: list[tuple[FloatArray, FloatArray]],
    include: IntArray,
    shortlist: int,
    effective_fraction: float,
    rng: np.random.Generator,
) -> Reference:
    """Fit the mixed model, in which `shares` divides the prior variance among the features.

    On the principal axes of the samples, the small effects act as independent noise, so only the
    large ones need sampling.
    """
    variances, axes = zip(*principal, strict=True)
    spectrum, edges = np.concatenate(variances), np.cumsum([len(part) for part in variances])[:-1]

    def on_axes(rows: FloatArray) -> FloatArray:
        return np.hstack(
            [part @ basis for part, basis in zip(split_samples(rows), axes, strict=True)]
        )

    def products(along: FloatArray) -> FloatArray:
        parts = zip(axes, np.split(along.astype(np.float32), edges), strict=True)
        return np.asarray(scores @ np.concatenate([basis @ part for basis, part in parts]))

    rotated_target = on_axes(target)
    # The shortlist has the features that are strong alone, or given all the others.
    strengths = np.array([products(rotated_target), products(rotated_target / (1 + spectrum))]) ** 2
    strengths = (strengths / (strengths.mean(1, keepdims=True) + 1e-30)).max(0)
    # The sampler visits them from the strongest on, so the order of the columns does not matter.
    ranking = np.argsort(-strengths - 2 * np.log(shares))
    large = ranking[(np.arange(len(ranking)) < shortlist) | np.isin(ranking, include)]
    odds = np.where(np.isin(large, include), 1e9, shares[large])
    means, chances, weights, noise = _gibbs_sample(
        on_axes(scores[large]), rotated_target, spectrum, np.log(odds), effective_fraction, rng
    )
    effects = shares * products(weights) / len(axes)
    effects[large] += means
    fitted = (effects.astype(np.float32) @ scores).astype(float)
    sparse_fit = (means * (chances > 0.5)) @ scores[large]
    return Reference(
        fitted, effects, noise, min(sparse_fit @ sparse_fit / (fitted @ fitted + 1e-30), 1)
    )


def _axes_of(
    scores: FloatArray, target: FloatArray, shares: FloatArray
) -> list[tuple[FloatArray, FloatArray]]:
    """Return the principal variances and axes of each part of the samples."""
    roots = np.sqrt(shares, dtype=np.float32)[:, None]
    return [
        _axes(*parts, roots)
        for parts in zip(split_samples(scores), split_samples(target), strict=True)
    ]


def _axes(part: FloatArray, target: FloatArray, roots: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return principal variances and axes. The mean's axis is made the largest, and dropped."""
    products = np.zeros((part.shape[1],) * 2)
    for rows in slices(len(part), len(products), least=1024):
        weighted = part[rows] * roots[rows]
        products += weighted.T @ weighted
    products -= products.mean(0)
    products -= products.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(products + 2)
    # Where a design was taken out, neither the features nor the target vary. Such an axis would
    # pass for a sample without noise.
    is_kept = (variances > 1e-6) | (abs(target @ axes) > 1e-3)
    is_kept[-2:] = True, False
    return variances[is_kept].clip(0), axes[:, is_kept].astype(np.float32)


@kernel(fastmath={"reassoc", "contract"})
def _gibbs_sample(
    rows: FloatArray,
    target: FloatArray,
    spectrum: FloatArray,
    log_odds: FloatArray,
    effective_fraction: float,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray, FloatArray, float]:
    """Run the Gibbs sampler, for features x axes of `rows` with the variances `spectrum`.

    Returns the posterior means of the large effects, the probability that each is large, the dual
    coefficients of the small effects, and the variance of the noise.
    """
    (count, size), residuals = rows.shape, target.astype(np.float32)
    precisions = np.empty((len(RATIOS), size), np.float32)
    penalties = np.empty(len(RATIOS))
    for ratio in range(len(RATIOS)):
        penalties[ratio] = 2 * np.log1p(RATIOS[ratio])
        for axis in range(size):
            precisions[ratio, axis] = 1 / (1 + RATIOS[ratio] * spectrum[axis])
            penalties[ratio] -= effective_fraction * np.log(precisions[ratio, axis]) / 2
    effects = np.zeros(count)
    means = np.zeros(count)
    chances = np.zeros(count)
    dual = np.zeros(size)
    n_large, large_squares, mean_noise = 0, 0.0, 0.0
    for sweep in range(SWEEPS):
        share = 0.0 if sweep < BURN_IN else 1 / (SWEEPS - BURN_IN)
        # Draw the variance of the small effects and of the noise.
        best, chosen, noise = -np.inf, 0, 0.0
        for ratio in range(len(RATIOS)):
            squares = np.float32(1e-6)
            for axis in range(size):
                squares += precisions[ratio, axis] * residuals[axis] ** 2
            log_posterior = -penalties[ratio] - effective_fraction * size / 2 * np.log(squares)
            drawn = log_posterior - np.log(rng.exponential())  # The Gumbel-max trick.
            if drawn > best:
                best, chosen, noise = drawn, ratio, float(squares)
        noise, precision = noise / rng.chisquare(size), precisions[chosen]
        mean_noise += share * noise
        for axis in range(size):
            dual[axis] += share * RATIOS[chosen] * precision[axis] * residuals[axis]
        # Draw the number and the variance of the large effects, and then each of them.
        log_count = np.log(rng.gamma(n_large + 1.0) / (1 + 1 / PRIOR_COUNT))
        slab = (3 * PRIOR_VARIANCE + large_squares) / rng.chisquare(3.0 + n_large)
        n_large, large_squares = 0, 0.0
        for row in range(count):
            product = length = np.float32(0)
            for axis in range(size):
                weighted = rows[row, axis] * precision[axis]
                product += weighted * residuals[axis]
                length += weighted * rows[row, axis]
            variance = 1 / (effective_fraction * length / noise + 1 / slab)
            mean = variance * effective_fraction * (product + length * effects[row]) / noise
            against = np.exp(-log_odds[row] - log_count - mean**2 / variance / 2)
            chance = 1 / (1 + against * np.sqrt(slab / variance))
            means[row] += share * chance * mean
            chances[row] += share * chance
            new = mean + np.sqrt(variance) * rng.normal() if rng.random() < chance else 0.0
            n_large, large_squares = n_large + (new != 0), large_squares + new**2
            if new != effects[row]:
                change, effects[row] = np.float32(new - effects[row]), new
                for axis in range(size):
                    residuals[axis] -= change * rows[row, axis]
    return means, chances, dual, mean_noise
