"""The class means and the covariance that score a panel, each regularised with all features' help.

A search tries so many panels that it finds those whose sample moments are lucky. What many features
share can be estimated from few samples and is kept. What is peculiar to one or two is shrunk. For
classes, this did better on most cohorts than fitting the predictions of a model of all features, as
`projection` does for numbers.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy.special import softmax

from evoprot import TrainingData
from evoprot.cohort import Adjustment, with_several
from evoprot.utils import FloatArray, IntArray, slices

from .scores import normalise_residuals, padded, robust_scores, weighted_squares
from .separation import Geometry, Pool, neighbour_scores, separations

# The scores' short tails make large statistics likelier, as if these degrees of freedom were lost.
# Without this, a model of noise in ten subjects is sure of a tenth of its new samples.
CLIPPING_FREEDOM = 2
# A contrast that the design all but hides is scaled up as if this share of it were left, and no
# further, since its noise grows with it.
MIN_EFFICIENCY = 0.1

# The median eigenvalue stands for noise, and what exceeds this multiple of it is a factor.
NOISE_EDGE = 1.2
MIN_RIDGE = 0.005  # This keeps the covariance invertible whatever the rounding.
SAMPLES_AT_ONCE = 256  # More samples are factorised in parts, so that the cost grows linearly.
# Beyond SMALLER_FROM samples there is little noise to remove, so the parts shrink towards
# SMALLEST_PART samples, which is cheaper.
SMALLER_FROM, SMALLEST_PART = 512, 64

# The ratios run from no effect to an effect so large that it needs no shrinking.
RATIOS = np.r_[0, 2.0 ** np.arange(-1, 11)]
# These pseudo-counts favour "no effect" where features are few, and keep every ratio possible.
PRIOR_COUNTS = np.where(RATIOS == 0, 1, 0.02)
BINS = 200  # The statistics are binned, so that a step costs the same for any number of features.
EM_STEPS = 150  # A fixed number keeps the time constant, and the result smooth in the data.

# A search meets the same markers often, so their covariances with a set of columns are kept: for
# this many markers, in about this many values, and for this many sets.
CACHED_MARKERS, CACHED_VALUES, CACHED_POOLS = 400, 2**21, 3


@dataclass(frozen=True, eq=False)
class Moments:
    """All that is needed to score panels, computed once for each run.

    `own_effects` is the part of the class means that no factor explains. The geometry's means are
    those in units of the pooled spread, times `emphasis`. `cache` keeps the pools of columns that
    neighbours were last scored with.
    """

    data: TrainingData
    geometry: Geometry
    own_effects: FloatArray
    emphasis: FloatArray | float = 1.0
    cache: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, data: TrainingData, scores: FloatArray | None = None, balanced: bool = False
    ) -> Self:
        """Estimate the moments from the training data, or from `scores`, which it overwrites.

        A feature's variance is pooled over the subjects, or over the classes if it is `balanced`.

        Effects are estimated within batches and pairs, where nothing confounds them. But a new
        sample comes from an unknown batch and without its pair, so the covariance counts what those
        differ by as noise. Only its covariates are known.
        """
        scores = robust_scores(data.X, data.y) if scores is None else scores
        scores, within_subjects = data.units.average(scores)
        y, total_squares = data.y[data.units.first_rows], np.vecdot(scores, scores)
        design = design_of(data)
        is_plain = design.freedom == len(y) - 1
        compared = design.residuals(scores, out=scores if is_plain else None)
        effects, own, spreads, factors, emphasis = _effects(
            compared, y, design, total_squares, data.include, balanced
        )
        if not is_plain:
            del compared, factors
            known = Adjustment.of(y, data.units.means(covariate_terms(data).T).T)
            new_spreads = normalise_residuals(known.residuals(scores, scores), total_squares)
            ratios, spreads = spreads / new_spreads, new_spreads
            effects, own = effects * ratios[:, None], own * ratios[:, None]
            factors = Factors.of(scores, max(known.freedom, 1))

        inflations = factors.inflations
        geometry = Geometry(
            padded(factors.components),
            padded(factors.shares[None])[0],
            factors.own_variances,
            np.sqrt(inflations),
            factors.ridges * inflations + within_subjects / spreads**2,
            effects * emphasis,
        )
        return cls(data, geometry, own, emphasis)

    @property
    def class_means(self) -> FloatArray:
        """Features x classes of shrunken means, in units of the pooled spread."""
        return self.geometry.means / self.emphasis

    def scores(self, panels: IntArray) -> FloatArray:
        """Return the score of each row of `panels`, which ends at its first -1."""
        return separations(panels, self.geometry)

    def neighbour_scores(self, panel: IntArray, slots: range, columns: IntArray) -> FloatArray:
        """Return slots x columns: the score of the panel with that column in that slot."""
        return neighbour_scores(panel, slots, self.geometry, self._pool(columns, len(panel)))

    def _pool(self, columns: IntArray, size: int) -> Pool:
        """Return a pool of these columns, with room for a panel of this size."""
        pools, columns = self.cache, np.asarray(columns, np.int32)
        pool = pools.pop(len(columns), None)
        if pool is None or len(pool.rows) < size or pool.columns.tobytes() != columns.tobytes():
            n_rows = min(CACHED_MARKERS, CACHED_VALUES // len(columns)) + 3 * size
            pool = Pool.of(self.geometry, columns, n_rows)
        if len(pools) >= CACHED_POOLS:
            del pools[next(iter(pools))]
        pools[len(columns)] = pool
        return cast(Pool, pool)


def covariate_terms(data: TrainingData) -> FloatArray:
    """Return samples x the terms that are known of a new sample too: its covariates."""
    return np.empty((len(data.y), 0)) if data.covariates is None else data.covariates


def design_of(data: TrainingData) -> Adjustment:
    """Each group with several classes is a stratum, and all other subjects form one more."""
    strata = np.zeros(len(data.y), np.intp)
    if data.groups is not None:
        strata = np.where(with_several(data.y, data.groups), data.groups, -1)
    return Adjustment.of(strata[data.units.first_rows], data.design_terms(data.units))


class _Effects(NamedTuple):
    """Features x classes of posterior means, with and without the factors, in `spreads`."""

    total: FloatArray
    own: FloatArray
    spreads: FloatArray
    factors: "Factors"
    emphasis: FloatArray | float


def _effects(
    scores: FloatArray,
    y: IntArray,
    design: Adjustment,
    total_squares: FloatArray,
    include: tuple[int, ...],
    balanced: bool,
) -> _Effects:
    """Estimate the class means from scores that the `design` has left. It overwrites them."""
    counts = np.bincount(y).astype(float)
    members = np.eye(len(counts))[:, y] / np.sqrt(counts)[:, None]
    classes, singular, contrasts = np.linalg.svd(design.residuals(members), full_matrices=False)
    is_estimable = singular > 1e-6
    classes = classes[:, is_estimable]
    singular = singular[is_estimable]
    contrasts = contrasts[is_estimable]
    terms, freedom = max(len(contrasts), 1), max(design.freedom - len(contrasts), 1)

    sums = scores @ (contrasts := contrasts.astype(np.float32)).T
    for block in slices(*scores.shape):
        scores[block] -= sums[block] @ contrasts
    spreads = normalise_residuals(scores, total_squares)
    # These means have the noise that plain class means have. A design that goes with the classes
    # has made them too small, which is undone once they have been shrunk.
    means = sums @ (classes.T / np.sqrt(counts)) / spreads[:, None]
    gains = 1 / np.maximum(singular, MIN_EFFICIENCY**0.5)
    rescaling = (classes * gains) @ classes.T * np.sqrt(counts[:, None] / counts)

    # The pooled variance understates that of a mean if the samples that decide it vary most.
    leverages = np.square(contrasts).sum(0)
    weights = leverages / np.maximum(1 - leverages - design.leverages, 0.1) * freedom / terms
    variance_inflation = 1 + weighted_squares(scores, weights - 1).clip(0)

    emphasis: FloatArray | float = 1.0
    if balanced and np.ptp(counts):
        emphasis = (1 + weighted_squares(scores, balancing_weights(y) - 1)[:, None]) ** -0.5

    factors = Factors.of(scores, freedom)
    explained, shrunk, correction = factors.explain(means, counts, terms)
    own = means - explained
    statistics = own**2 @ counts / variance_inflation / factors.new_variances
    own_freedom = max(factors.own_freedom - CLIPPING_FREEDOM, 1)
    shrinkage, varies = np.zeros(len(own)), spreads > 1e-5
    shrinkage[varies] = shrinkage_factors(statistics[varies], terms, own_freedom)
    # Included markers were named beforehand, so only their own statistics shrink them.
    included = statistics[list(include)]
    shrinkage[list(include)] = included / (included + terms)
    own *= (shrinkage * correction)[:, None]
    return _Effects((shrunk + own) @ rescaling, own @ rescaling, spreads, factors, emphasis)


def balancing_weights(y: IntArray) -> FloatArray:
    """Return weights with a mean of 1, with which all classes count alike."""
    return np.asarray(len(y) / (y.max() + 1) / np.bincount(y)[y])


@dataclass(frozen=True, eq=False)
class Factors:
    """The principal components of the residuals, split into common factors and the rest.

    The eigenvalues decide how many factors there are. A fixed number does not serve: five suit
    expression data, but tripled the error on spectra. A plain ridge in place of the factors was
    behind the lasso on ranks on most simulated cohorts.

    Attributes
    ----------
    components
        Features x principal axes. Each row has about unit length.
    shares
        The share of each axis's variance that belongs to the common factors.
    own_variances
        The variance of each feature that the factors leave in the training samples.
    ridges
        What brings each feature's total variance up to 1.
    new_variances
        The variance that the factors would leave in new samples, which they fit less well.
    freedom, own_freedom
        The degrees of freedom of the residuals, and of the features' own variances.
    """

    components: FloatArray
    shares: FloatArray
    own_variances: FloatArray
    ridges: FloatArray
    new_variances: FloatArray
    freedom: int
    own_freedom: float

    @classmethod
    def of(cls, residuals: FloatArray, freedom: int) -> Self:
        """Fit to `residuals` with `freedom` degrees of freedom. They are rotated in place."""
        n_samples, parts = residuals.shape[1], _parts(residuals)
        interleave_samples(residuals, len(parts))
        # Where samples outnumber the features or a part's columns, less of the covariance is noise.
        noisiness = min(parts[0].shape) / n_samples
        shares = np.concatenate([_rotate(part, noisiness) for part in parts])
        left = 1 - shares
        total, own, residual = weighted_squares(residuals, np.vander(left, 3, increasing=True)).T
        ridges = np.maximum(1 - total, MIN_RIDGE)

        # Generalised cross-validation, with the factors as a smoother of the samples.
        spanned = np.sort(left)[:freedom].astype(float)
        new = (residual / spanned.mean() ** 2 + ridges) * n_samples / freedom
        own_freedom = spanned.sum() ** 2 / (spanned**2).sum()
        return cls(residuals, shares, own.copy(), ridges, new, freedom, own_freedom)

    @property
    def inflations(self) -> FloatArray:
        """Each feature's own variance in new samples, over that in the training samples."""
        excess = (self.new_variances / (self.own_variances + self.ridges) - 1).clip(0)
        return np.asarray(1 + excess / len(_parts(self.components)))

    def explain(
        self, effects: FloatArray, counts: FloatArray, terms: int
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Regress features x classes of `effects` on the factors.

        Each column is a mean of `counts` samples, and `terms` columns are free. Returns the fitted
        part, that part after shrinkage, and a correction for each feature. The fit absorbs some of
        a feature's own effect, and multiplying the residual by the correction restores what
        shrinking the fit would lose of it.
        """
        parts = _parts(self.components)
        explained, shrunk = np.zeros((2, *effects.shape))
        leverage, shrunk_leverage = np.zeros((2, len(effects)))
        for part, shares in zip(parts, _parts(self.shares), strict=True):
            first = np.count_nonzero(shares == 0)  # The shares are in ascending order.
            loadings = part[:, first:] * np.sqrt(len(parts) * shares[first:])
            common = np.vecdot(loadings, loadings)
            spreads = np.sqrt(np.maximum(1 - common, MIN_RIDGE))[:, None]
            loadings *= 1 / spreads
            precisions, axes = np.linalg.eigh((loadings.T @ loadings).astype(float))
            precisions = precisions.clip(1e-9)[:, None]
            loadings = loadings @ axes.astype(np.float32)
            shifts = loadings.T @ (effects / spreads).astype(np.float32) / (precisions + 1)
            statistics = shifts**2 * (1 + 1 / precisions) @ counts * self.freedom / len(self.shares)
            shrinkage = common_shrinkage_factor(statistics, terms, self.freedom)
            fitted = spreads * (loadings @ shifts.astype(np.float32)) / len(parts)
            leverages = loadings**2 @ (1 / (precisions[:, 0] + 1)).astype(np.float32) / len(parts)
            explained, shrunk = explained + fitted, shrunk + shrinkage * fitted
            leverage += leverages
            shrunk_leverage += shrinkage * leverages
        return explained, shrunk, (1 - shrunk_leverage) / np.maximum(1 - leverage, MIN_RIDGE)


def split_samples(columns: FloatArray, max_size: int = SAMPLES_AT_ONCE) -> list[FloatArray]:
    """Split the last axis into nearly equal parts of at most `max_size` samples."""
    return np.array_split(columns, -(-columns.shape[-1] // max_size), axis=-1)


def interleave_samples(rows: FloatArray, n_parts: int) -> IntArray:
    """Reorder features x samples in place, so that its parts are alike, and return the order.

    Samples go to the parts in turn, by their distance from the centre. So it does not matter how
    the table was sorted, as by site or by class.
    """
    if n_parts == 1:
        return np.arange(rows.shape[1])
    blocks = slices(*rows.shape)
    by_distance = np.sum([np.square(rows[block]).sum(0) for block in blocks], 0, float).argsort()
    order = np.concatenate([by_distance[part::n_parts] for part in range(n_parts)])
    for block in blocks:
        rows[block] = rows[block].take(order, axis=1)
    return order


def _parts(columns: FloatArray) -> list[FloatArray]:
    """Split the samples into the parts that are factorised separately."""
    max_size = SAMPLES_AT_ONCE * SMALLER_FROM // max(columns.shape[-1], SMALLER_FROM)
    return split_samples(columns, max(max_size, SMALLEST_PART))


def _rotate(residuals: FloatArray, noisiness: float) -> FloatArray:
    """Rotate residuals onto their principal axes, in place, and return each factor's share."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(float))
    axes = axes.astype(np.float32)
    for rows in slices(*residuals.shape):
        residuals[rows] = residuals[rows] @ axes
    is_nonzero = variances > 1e-6 * variances[-1]
    noise = noisiness * np.median(variances[is_nonzero]) if is_nonzero.any() else 1.0
    shares = 1 - NOISE_EDGE * noise / variances.clip(noise)
    return np.asarray(shares.clip(0, 0.9999), np.float32)


def shrinkage_factors(statistics: FloatArray, terms: int, freedom: float) -> FloatArray:
    """Return the factor by which empirical Bayes shrinks each effect.

    An effect's statistic is its sum of squares over its estimated variance. It has `terms`
    degrees of freedom, and the variance has `freedom`. True effects are normal, with a variance
    that is one of `RATIOS` times the sampling variance, and all the effects together say how common
    each ratio is. A posterior mean holds however the effect was selected, so a search cannot
    exploit it.
    """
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
