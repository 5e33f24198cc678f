"""What all the features together say of a target: the reference that a panel is to reproduce.

The model is a Bayesian sparse linear mixed one (Zhou, Carbonetto and Stephens, 2013). Every feature
has a small effect, a few have large ones, and the data say how much there is of each. Its fitted
values hold far less noise than the target, so a search finds little luck in them to exploit.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from evoprot import FloatArray, IntArray, slices

from ..linear.factors import in_parts
from .sampling import sample

SHORTLIST = 400  # features that may have a large effect
SCREENED = 0.6  # the greatest share of a second fit, of small effects alone
SMOOTH = 0.4  # the signal that a third fit expects, over the noise
NOISY = 0.4, 0.7  # shares of noise in the target, over which that fit takes the others' place
POWER = 3  # of a feature's own correlation, by which those go


class Reference(NamedTuple):
    fitted: FloatArray
    effects: FloatArray
    noise: float  # the variance that it cannot explain
    certain: float  # the share of the fit that is from effects which are more likely large than not


def reference(
    scores: FloatArray,
    target: FloatArray,
    priors: FloatArray,
    include: IntArray,
    worth: float,
    rng: np.random.Generator,
) -> Reference:
    """For standardised features x samples. `priors` say how likely each is to matter.

    A sample counts as `worth` independent ones.
    """
    priors = priors / priors.sum()
    axes = _axes_of(scores, target, priors)
    whole = _posterior(scores, target, priors, axes, include, SHORTLIST, worth, rng)
    if len(axes) > 1:
        return whole
    # Unless a few large effects stand out, few samples leave that fit in doubt. Two plainer ones
    # then have a say, and the more noise there is, the more the smoother of them.
    doubt = np.sqrt(1 - whole.certain)
    helped = _mixed(whole, _screened(scores, target, priors, include, worth, rng), SCREENED * doubt)
    share = doubt * float(np.interp(whole.noise, NOISY, (0, 1)))
    return _mixed(helped, _smooth(scores, target, priors, *axes[0], whole), share)


def _mixed(first: Reference, second: Reference, share: float) -> Reference:
    pairs: Iterable[Any] = zip(first, second, strict=True)
    return Reference(*((1 - share) * one + share * other for one, other in pairs))


def _screened(
    scores: FloatArray,
    target: FloatArray,
    priors: FloatArray,
    include: IntArray,
    worth: float,
    rng: np.random.Generator,
) -> Reference:
    """A ridge on the features that are strongest alone."""
    strengths = priors * np.abs(scores @ target.astype(np.float32) / len(target)) ** POWER + 1e-30
    best = np.union1d(np.argsort(-strengths)[:SHORTLIST], include)
    rows = scores[best]
    shares = strengths[best] / strengths[best].sum()
    kept = best.searchsorted(include)
    found = _posterior(rows, target, shares, _axes_of(rows, target, shares), kept, 0, worth, rng)
    return found._replace(effects=np.bincount(best, found.effects, len(scores)).astype(float))


def _smooth(
    scores: FloatArray,
    target: FloatArray,
    priors: FloatArray,
    variances: FloatArray,
    axes: FloatArray,
    whole: Reference,
) -> Reference:
    """A ridge that favours the main axes of variation, along which weak signals mostly lie."""
    ratios = SMOOTH * variances / (np.mean(variances**2) + 1e-30)
    dual = axes @ (ratios / (1 + ratios * variances) * (target @ axes))
    effects = priors * (scores @ dual.astype(np.float32))
    return Reference(effects.astype(np.float32) @ scores, effects, whole.noise, 0.0)


def _posterior(
    scores: FloatArray,
    target: FloatArray,
    priors: FloatArray,
    principal: list[tuple[FloatArray, FloatArray]],
    include: IntArray,
    shortlist: int,
    worth: float,
    rng: np.random.Generator,
) -> Reference:
    """On the principal axes of the samples, the small effects are only more noise."""
    variances, axes = zip(*principal, strict=True)
    spectrum, edges = np.concatenate(variances), np.cumsum([len(one) for one in variances])[:-1]

    def on_axes(rows: FloatArray) -> FloatArray:
        return np.hstack([part @ one for part, one in zip(in_parts(rows), axes, strict=True)])

    def products(along: FloatArray) -> FloatArray:
        parts = zip(axes, np.split(along.astype(np.float32), edges), strict=True)
        return np.asarray(scores @ np.concatenate([one @ part for one, part in parts]))

    aim = on_axes(target)
    # Features that are strong alone, or beside what all the others explain.
    strengths = np.array([products(aim), products(aim / (1 + spectrum))]) ** 2
    strengths = (strengths / (strengths.mean(1, keepdims=True) + 1e-30)).max(0)
    # The sampler visits them from the strongest on, so the order of the columns does not matter.
    ranking = np.argsort(-strengths - 2 * np.log(priors))
    large = ranking[(np.arange(len(ranking)) < shortlist) | np.isin(ranking, include)]
    odds = np.where(np.isin(large, include), 1e9, priors[large])
    means, chances, weights, noise = sample(
        on_axes(scores[large]), aim, spectrum, np.log(odds), worth, rng
    )
    effects = priors * products(weights) / len(axes)
    effects[large] += means
    fitted = (effects.astype(np.float32) @ scores).astype(float)
    sure = (means * (chances > 0.5)) @ scores[large]
    return Reference(fitted, effects, noise, min(sure @ sure / (fitted @ fitted + 1e-30), 1))


def _axes_of(
    scores: FloatArray, target: FloatArray, priors: FloatArray
) -> list[tuple[FloatArray, FloatArray]]:
    """The principal variances and axes of each part of the samples."""
    roots = np.sqrt(priors, dtype=np.float32)[:, None]
    return [_axes(*parts, roots) for parts in zip(in_parts(scores), in_parts(target), strict=True)]


def _axes(part: FloatArray, target: FloatArray, roots: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Without that of the mean, which is made the largest."""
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
