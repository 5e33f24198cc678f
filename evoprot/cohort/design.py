"""The design of a study: its subjects, batches and covariates, as strata and as terms.

No value is changed by its label. A test compares samples within strata, and a model takes the
design's terms out of scores that were made from the values as they were measured.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from scipy.special import betaincinv

from ..utils.arrays import FloatArray, IntArray, slices
from ..utils.ranks import normal_scores
from .cohort import Cohort, first_with_id

FEWEST_PAIRED = 0.25  # With a smaller share of paired samples, the pairs are taken for slips.
FEATURES_TRIED = 200  # So many features show how alike the samples of a subject are.
# Samples that share a group and an outcome are replicates if they are more alike than in some
# shuffles, by this many standard deviations of those.
SHUFFLES, BEYOND_CHANCE = 30, 3
NEGLIGIBLE = 1e-6  # A direction with this share of a term's length is only rounding.
SAMPLES_PER_TERM = 4  # The curves of the covariates leave at least three quarters of the freedom.


@dataclass(frozen=True, eq=False)
class Units:
    """Experimental units: sets of samples that count once, such as the replicates of a subject.

    Attributes
    ----------
    of_rows
        The number of each row's unit.
    first_rows, sizes
        For each unit, its first row and how many rows it has.
    """

    of_rows: IntArray
    first_rows: IntArray
    sizes: IntArray

    @classmethod
    def of(cls, keys: IntArray) -> Self:
        """Make one unit of all rows with the same value in `keys`. Single rows keep their order."""
        _, first, numbers, sizes = np.unique(keys, True, True, True)
        if len(first) == len(keys):
            first = numbers = np.arange(len(keys))
        return cls(numbers, first, sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def weights(self) -> FloatArray:
        """Each row's share of its unit."""
        return np.asarray(1 / self.sizes[self.of_rows])

    @cached_property
    def _shares(self) -> Any:
        rows = np.arange(len(self.of_rows))
        return csc_array((self.weights, (rows, self.of_rows)))

    def means(self, values: FloatArray) -> FloatArray:
        """Turn `values`, features x rows, into features x units. Single rows are not copied."""
        if len(self) == len(self.of_rows):
            return values
        means = np.empty((len(values), len(self)), values.dtype)
        shares = self._shares.astype(values.dtype)
        for block in slices(len(values), values.shape[1], least=64):
            means[block] = values[block] @ shares
        return means

    def average(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the `means` of `values`, and each feature's mean variance within the units."""
        if (means := self.means(values)) is values:
            return values, np.zeros(len(values))
        squares = np.einsum("ij,ij,j->i", values, values, self.weights.astype(values.dtype))
        return means, (squares - np.vecdot(means, means)).clip(0) / len(self)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Takes the mean of each stratum out of scores, and then their regression on some terms.

    Attributes
    ----------
    strata
        The sets of samples that are centred together.
    basis
        Samples x terms, orthonormal and centred within the strata.
    """

    strata: Units
    basis: FloatArray

    @classmethod
    def of(cls, strata: IntArray, terms: FloatArray) -> Self:
        """Return the adjustment for a design.

        Parameters
        ----------
        strata
            A number for each sample's stratum, such as its batch or its pair.
        terms
            Samples x terms, such as covariates. Redundant ones are dropped.
        """
        centring = cls(Units.of(strata), terms[:, :0])
        lengths = np.linalg.norm(terms, axis=0)
        centred = centring.residuals((terms / np.where(lengths > 0, lengths, 1)).T)
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
        return cls(centring.strata, axes[singular > NEGLIGIBLE].T)

    @property
    def freedom(self) -> int:
        """The degrees of freedom that the residuals have."""
        return len(self.basis) - len(self.strata) - len(self.basis.T)

    @property
    def leverages(self) -> FloatArray:
        """For each sample, the share of its noise that the adjustment takes with it."""
        return np.asarray(self.strata.weights + np.square(self.basis).sum(axis=1))

    def residuals(self, values: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """Return what the design does not explain of features x samples. `out` may be `values`."""
        out = np.empty(values.shape, values.dtype) if out is None else out
        basis = self.basis.astype(values.dtype)
        for block in slices(len(values), values.shape[1], least=64):
            if len(self.strata) == 1:
                means = values[block].mean(axis=1, keepdims=True)
            else:
                means = self.strata.means(values[block])[:, self.strata.of_rows]
            np.subtract(values[block], means, out=out[block])
            if basis.size:
                out[block] -= out[block] @ basis @ basis.T
        return out


def indicators(codes: IntArray) -> FloatArray:
    """Return samples x distinct codes, with a 1 where the sample has that code."""
    return np.asarray(codes[:, None] == np.unique(codes), float)


def with_several(labels: Any, groups: IntArray) -> Any:
    """Find the rows of groups that have more than one label.

    Parameters
    ----------
    labels, groups
        Each row's label, such as its class, and the number of its group.

    Returns
    -------
    For each row, whether the rows of its group differ in their labels.
    """
    return np.isin(groups, groups[labels != labels[first_with_id(groups)]])


def paired_subjects(cohort: Cohort) -> IntArray | None:
    """The subject of each sample that is one of a pair or matched set, and -1 for the others."""
    is_paired = with_several(cohort.outcome.y, cohort.subjects)
    return np.where(is_paired, cohort.subjects, -1) if is_paired.mean() >= FEWEST_PAIRED else None


def replicate_units(X: FloatArray, y: Any, groups: IntArray | None) -> Units:
    """Find the rows that repeat a measurement: those that share a group and an outcome.

    A group with several outcomes may also be a site, whose samples are separate subjects. So there
    the rows are one unit only if they are more alike than their group and their outcome explain.
    """
    rows = np.arange(len(y))
    if groups is None:
        return Units.of(rows)
    outcomes = np.unique(y, return_inverse=True)[1]
    keys, is_mixed = groups * len(rows) + outcomes, with_several(y, groups)
    if len(Units.of(keys[is_mixed])) < is_mixed.sum() and not (
        np.ptp(groups) and _are_alike(X[is_mixed], y[is_mixed], groups[is_mixed], keys[is_mixed])
    ):
        keys = np.where(is_mixed, -1 - rows, keys)
    return Units.of(keys)


def _are_alike(X: FloatArray, y: Any, groups: IntArray, keys: IntArray) -> bool:
    """Test whether rows with one key are more alike than other rows of their group."""
    scores = normal_scores(X[:, :: X.shape[1] // FEATURES_TRIED + 1])
    known = Adjustment.of(groups, indicators(y) if y.dtype.kind == "i" else X[:, :0])
    found, rng = variance_ratio(scores, units := Units.of(keys), known), np.random.default_rng(0)
    residuals, places, shuffled = known.residuals(scores), np.argsort(groups).argsort(), []
    for _ in range(SHUFFLES if np.isfinite(found) else 0):
        donors = np.lexsort((rng.random(len(groups)), groups))[places]
        shuffled.append(variance_ratio(residuals[:, donors], units, known))
    return not shuffled or bool(found > np.mean(shuffled) + BEYOND_CHANCE * np.std(shuffled))


def variance_ratio(scores: FloatArray, units: Units, known: Adjustment) -> float:
    """Return how many times more the units vary than independent samples would, beyond `known`.

    Parameters
    ----------
    scores
        Features x samples.
    units
        The sets of samples that may be alike.
    known
        What is taken out first. Each of the units must lie within one of its strata.

    Returns
    -------
    The F statistic of an analysis of variance, pooled over the features. It is infinite if the
    units are the strata themselves.
    """
    inner = Adjustment(units, known.basis[:, :0])
    within, total = (float(np.square(part.residuals(scores)).sum()) for part in (inner, known))
    if known.freedom <= inner.freedom:
        return np.inf
    between = (total - within) / (known.freedom - inner.freedom)
    return between / max(within / inner.freedom, 1e-12)


def curved_terms(covariates: FloatArray) -> FloatArray:
    """Add a cubic curve in each numeric covariate's ranks, as far as the samples can fit them."""
    numeric = covariates[:, [len(np.unique(column)) > 2 for column in covariates.T]]
    affordable = (len(covariates) // SAMPLES_PER_TERM) // max(numeric.shape[1], 1) - 1
    scores = normal_scores(numeric).T.astype(float)
    # The powers are bounded, so that the most extreme samples do not decide the curve.
    curves = scores, np.tanh(scores) ** 2, np.tanh(scores) ** 3
    return np.hstack([covariates, *curves[: max(affordable, 0)]])


def propensity_strata(blocks: IntArray, terms: FloatArray, targets: FloatArray) -> IntArray:
    """Split each block into strata within which the terms say little more of the outcome.

    Samples with one expected outcome are comparable however a feature depends on the terms
    (Rosenbaum and Rubin, 1983). Blocks are halved along that expectation while both halves keep
    the square root of the number of samples, so that bias and the loss of power both vanish in a
    large cohort.
    """
    basis, smallest = Adjustment.of(blocks, terms).basis, len(blocks) ** 0.5
    strata = np.unique(blocks, return_inverse=True)[1]
    if not basis.size:
        return strata
    expected, sizes = basis @ (basis.T @ targets), np.bincount(strata)
    waiting = [np.flatnonzero(strata == block) for block in np.flatnonzero(sizes >= 2 * smallest)]
    while waiting:
        rows = waiting.pop()
        upper = _upper_half(expected[rows], targets.std())
        if min(upper.sum(), (~upper).sum()) >= smallest:
            strata[rows[upper]] = strata.max() + 1
            waiting += [rows[upper], rows[~upper]]
    return strata


def _upper_half(points: FloatArray, scale: float) -> Any:
    """Cut along the main axis, near the middle and never between equal points."""
    centred = points - points.mean(axis=0)
    places = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    gaps = np.diff(ordered := np.sort(places))
    # Of two cuts that are equally near the middle, the wider gap wins, whichever way the axis runs.
    distances = abs(np.arange(1, len(places)) - len(places) / 2) - gaps / (4 * gaps.sum() + 1e-300)
    distances[gaps <= NEGLIGIBLE * scale] = np.inf
    return places > ordered[distances.argmin() if np.isfinite(distances.min()) else -1]


def equalised(X: FloatArray, strata: IntArray, rng: np.random.Generator) -> FloatArray:
    """Deal out each column's values again, so that every stratum has the same distribution.

    A sample keeps its rank within its stratum, and ties are broken at random. Afterwards no
    feature can tell the strata apart, whether they differed in level, in zeros or in gaps. Dealing
    adds noise, so a column in which they differ no more than by chance stays as it is.
    """
    dealt, units = X.copy(order="K"), Units.of(strata)
    # Chance exceeds this sum of squares between the strata in 5% of the columns.
    limit = len(X) * betaincinv(max(len(units) - 1, 1) / 2, max(len(X) - len(units), 1) / 2, 0.95)
    members = np.split(np.argsort(units.of_rows, kind="stable"), units.sizes.cumsum()[:-1])
    for block in slices(X.shape[1], len(X), least=64):
        scores = normal_scores(X[:, block], gaps_are_low=True)
        scores -= scores.mean(axis=1, keepdims=True)
        between = units.means(scores) ** 2 @ units.sizes / (scores.var(axis=1) + 1e-9)
        columns = block.start + np.flatnonzero(between > limit)
        values = np.nan_to_num(X[:, columns].T, nan=-np.inf)
        quantiles = rng.random(values.shape)
        for rows in members:
            ranks = np.lexsort((rng.random((len(values), len(rows))), values[:, rows])).argsort()
            quantiles[:, rows] = (ranks + quantiles[:, rows]) / len(rows)
        np.put_along_axis(values, quantiles.argsort(), np.sort(values), axis=1)
        dealt[:, columns] = np.where(np.isinf(values), np.nan, values).T
    return dealt
