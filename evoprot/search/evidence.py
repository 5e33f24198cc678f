"""The evidence for each marker: one permutation test of the measured values, for any fitness.

Outcomes are permuted as the design allows: among whole subjects, within a subject who has several,
and within batches and strata of the covariates. The statistic is computed alike for the true
outcomes and the permuted ones, so the test holds for ties, zeros, gaps and any distribution.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
from scipy.linalg import orth, qr
from scipy.special import chdtri
from scipy.stats import false_discovery_control

from ..cohort.design import (
    Adjustment,
    Units,
    curved_terms,
    indicators,
    propensity_strata,
    with_several,
)
from ..utils.arrays import FloatArray, IntArray, slices
from ..utils.ranks import normal_scores, sample_keys
from .fitness import TrainingData

CONFIRMED_AT = 0.05
# The features pool their permutations, so a large table needs fewer. It gets as many as this
# number of products pays for, within these limits.
PRODUCTS, FEWEST_PERMUTATIONS, MOST_PERMUTATIONS = 1e8, 100, 1000
ONE_SIDED_Z = 1.645  # This z-score has a one-sided p-value of 0.05.
MOST_FACTORS = 32  # More would cost time, and few tables have more that matter.
MOST_FIXED = 10  # Up to so many confirmed markers are held fixed for a second test.
# Statistics are counted in bins, so that rounding breaks no tie. No round value is on an edge.
BINS_PER_UNIT = 64 * np.pi
FEWEST_IN_A_BLOCK = 256  # With many samples, products of fewer features at a time are slow.
ROUNDING = 1e-4  # Scores of unit variance that the design leaves smaller than this are constant.


@dataclass(frozen=True, eq=False)
class Level:
    """One kind of comparison: between subjects, or between the samples of one subject.

    Attributes
    ----------
    rows, units
        The samples that take part, and the sets of them that count as one.
    blocks, adjustment
        For each unit, the batch or subject within which it is compared. Their strata divide these.
    targets
        What the design leaves of the outcome, with a row for each of its columns.
    """

    rows: IntArray
    units: Units
    blocks: IntArray
    adjustment: Adjustment
    targets: FloatArray

    @classmethod
    def of(cls, data: TrainingData, rows: IntArray, keys: IntArray, blocks: IntArray) -> Self:
        """Compare the units that `keys` names, within `blocks`. Both are given for all rows."""
        units = Units.of(keys[rows])
        targets = units.means(data.outcome.targets()[rows].T)
        terms: FloatArray = np.empty((len(units), 0))
        if data.covariates is not None:
            terms = curved_terms(units.means(data.covariates[rows].T).T)
        if data.batches is not None and with_several(data.batches[rows], blocks[rows]).any():
            terms = np.c_[terms, units.means(indicators(data.batches[rows]).T).T]
        blocks = blocks[rows][units.first_rows]
        adjustment = Adjustment.of(propensity_strata(blocks, terms, targets.T), terms)
        residuals = adjustment.residuals(targets)
        return cls(rows, units, blocks, adjustment, residuals * (abs(residuals) > 1e-9))

    def prepare(self, scores: FloatArray) -> FloatArray:
        """Turn features x samples into features x units of residuals with unit variance."""
        scores = scores if len(self.rows) == scores.shape[1] else scores[:, self.rows]
        means, within = self.units.average(scores)
        residuals = self.adjustment.residuals(means)
        if np.ptp(sizes := self.units.sizes):
            # A mean of more replicates varies less, which would show if one class had more.
            noise = within[:, None] / np.mean(1 - 1 / sizes)
            signal = (residuals.var(axis=1, keepdims=True) - noise * np.mean(1 / sizes)).clip(0)
            residuals /= np.sqrt((signal + noise / sizes) / (signal + noise + 1e-30) + 1e-30)
            residuals = self.adjustment.residuals(residuals)
        spreads = np.sqrt(np.vecdot(residuals, residuals) / self.adjustment.freedom)[:, None]
        residuals /= np.where(spreads > ROUNDING, spreads, np.inf)
        return residuals

    def order(self, keys: IntArray, y: Any) -> IntArray:
        """Order the units by stratum, and by nothing that depends on how the table was sorted."""
        outcomes = np.unique(y, return_inverse=True)[1]
        own, of_outcome = (
            _totals(hashes[self.rows], self.units.of_rows)
            for hashes in (keys, _totals(keys, outcomes)[outcomes])
        )
        strata = self.adjustment.strata.of_rows
        sizes = np.abs(self.targets).sum(axis=0).round(6)
        last = outcomes[self.rows][self.units.first_rows]
        return np.lexsort((last, sizes, of_outcome, own, strata, _totals(own, strata)[strata]))

    def permuted(self, order: IntArray, count: int, rng: np.random.Generator) -> FloatArray:
        """Return targets x labellings x units, permuted within strata. The first is the truth."""
        strata = self.adjustment.strata.of_rows[order]
        starts = np.cumsum(np.diff(strata, prepend=strata[0]) != 0)
        donors = np.empty((count, len(order)), np.intp)
        donors[:, order] = order[(starts + rng.random(donors.shape)).argsort()]
        donors[0] = np.arange(len(order))
        return self._adjusted(self.targets.astype(np.float32)[:, donors])

    def flipped(self, order: IntArray, count: int, rng: np.random.Generator) -> FloatArray:
        """As `permuted`, but each block's targets keep their places, and change sign together."""
        _, first, numbers = np.unique(self.blocks[order], return_index=True, return_inverse=True)
        signs = np.empty((count, len(order)), np.float32)
        signs[:, order] = rng.choice([-1, 1], signs.shape)[:, first[numbers]]
        signs[0] = 1
        return self._adjusted(self.targets.astype(np.float32)[:, None] * signs)

    def _adjusted(self, labellings: FloatArray) -> FloatArray:
        """Take the design out of each labelling, as out of the truth (Freedman and Lane, 1983)."""
        dealt = self.adjustment.residuals(labellings.reshape(-1, len(self.units)))
        dealt = dealt.reshape(labellings.shape)
        lengths = np.linalg.norm(dealt, axis=2, keepdims=True)
        return np.asarray(
            dealt * np.where(lengths > ROUNDING, lengths[:, :1] / (lengths + 1e-12), 0)
        )

    @property
    def variances(self) -> FloatArray:
        """For each target and unit, the variance of what a permutation deals to it."""
        strata = self.adjustment.strata
        variances = strata.means(self.targets**2) * strata.sizes / np.maximum(strata.sizes - 1, 1)
        return np.asarray(variances[:, strata.of_rows], np.float32)


def levels_of(data: TrainingData) -> tuple[list[Level], bool]:
    """Return the comparisons that the design allows, and whether some are of series of visits.

    No subject takes part in both levels, so these are independent. Subjects with several outcomes
    are compared within themselves, unless their outcomes differ more between them.
    """
    every = np.arange(len(data.y))
    subjects = every if data.groups is None else data.groups
    # Filling in a covariate would leave its sample confounded.
    is_used = np.ones(len(every), bool) if data.is_complete is None else data.is_complete
    is_within = with_several(data.y, subjects) & is_used
    targets = data.outcome.targets().T
    deviations = (targets - targets.mean(axis=1, keepdims=True))[:, is_within]
    own = Adjustment.of(subjects[is_within], np.empty((is_within.sum(), 0))).residuals(deviations)
    is_within &= np.square(own).sum() > np.square(deviations - own).sum() - 1e-9
    blocks = np.zeros_like(every)
    if data.batches is not None:
        # Subjects who were measured in several batches form a block of their own.
        blocks = np.where(with_several(data.batches, subjects), -1, data.batches)

    levels, has_series = [], False
    if (is_between := is_used & ~is_within).any():
        levels.append(Level.of(data, every[is_between], subjects, blocks))
    if is_within.any():
        levels.append(within := Level.of(data, every[is_within], data.units.of_rows, subjects))
        # Where classes repeat within a group, its units are separate subjects and not visits.
        outcomes = data.outcome.strata[within.rows][within.units.first_rows]
        repeats = len(np.unique(np.c_[within.blocks, outcomes], axis=0)) < len(within.units)
        has_series = np.bincount(within.blocks).max() > 2 and not (repeats and len(targets) > 1)
    usable = [level for level in levels if level.adjustment.freedom and level.targets.any()]
    return usable, has_series and levels[-1] in usable


@dataclass(frozen=True, eq=False)
class Factors:
    """The main axes of the variation that features share, found without the outcome.

    Removing the part `shares` of each axis leaves it as much variance as the weakest has.
    """

    axes: FloatArray  # Units x factors.
    shares: FloatArray

    @classmethod
    def of(cls, residuals: FloatArray, order: IntArray, freedom: int) -> Self:
        """By subspace iteration, from a random start that is dealt to the units in `order`."""
        count = min(MOST_FACTORS, freedom // 2, len(residuals) // 2) + 1
        axes = np.empty((len(order), count), np.float32)
        axes[order] = np.random.default_rng(0).normal(size=axes.shape)
        for _ in range(2):
            axes = qr(residuals.T @ (residuals @ axes), mode="economic")[0]
        loadings = residuals @ axes
        variances, rotation = np.linalg.eigh(loadings.T @ loadings)
        variances = variances.clip(1e-3 * variances[-1] + 1e-30)
        return cls(axes @ rotation, 1 - variances[0] / variances)

    def left_of(self, values: FloatArray, loadings: FloatArray) -> FloatArray:
        """Return the share of each row's length that the factors leave."""
        shared = loadings**2 @ self.shares / (np.vecdot(values, values) + 1e-30)
        return np.asarray(np.sqrt(np.maximum(1 - shared, 1e-3)))


class PermutationTest:
    """The statistics of features, for the true outcomes and for many permutations of them."""

    def __init__(
        self, data: TrainingData, columns: IntArray, levels: list[Level], has_series: bool
    ) -> None:
        self.X, self.columns, self.levels = data.X, columns, levels
        blocks = slices(len(columns), len(data.X), least=FEWEST_IN_A_BLOCK)
        scores = np.empty((len(columns), len(data.X)), np.float32)
        self.has_gaps = np.empty(len(columns), bool)
        for block in blocks:
            scores[block] = normal_scores(values := self._values(block))
            self.has_gaps[block] = np.isnan(values.min(axis=0))
        keys = sample_keys(scores)
        orders = [level.order(keys, data.y) for level in levels]
        starts = np.cumsum([0, *map(len, orders)])
        self.residuals = scores[:, : starts[-1]]  # This saves a copy of the table.
        for block in blocks:
            self.residuals[block] = self._prepare(scores[block])

        count = int(np.clip(PRODUCTS // scores.size, FEWEST_PERMUTATIONS, MOST_PERMUTATIONS))
        # One seed for all runs: the evidence belongs to the data, not to a search.
        rng, ordered = np.random.default_rng(0), list(zip(levels, orders, strict=True))
        labellings = [level.permuted(order, count, rng) for level, order in ordered]
        self.nulls = [np.dstack(labellings)]
        if has_series:
            # Visits that follow each other are alike, so shuffling them is not enough.
            flipped = levels[-1].flipped(orders[-1], count, rng)
            self.nulls.append(np.dstack([*labellings[:-1], flipped]))
        self.variances = np.hstack([level.variances for level in levels])
        if len(self.variances) == 2:  # Each of two classes says as much as both.
            self.nulls, self.variances = [null[:1] for null in self.nulls], self.variances[:1]
        self.scales = np.hstack([self._scales(self.residuals[block]) for block in blocks])
        order = np.hstack([start + order for start, order in zip(starts, orders, strict=False)])
        self.freedom = sum(level.adjustment.freedom for level in levels)
        self.factors = Factors.of(self.residuals, order, self.freedom)

    def _values(self, block: slice) -> FloatArray:
        is_whole = len(self.columns) == self.X.shape[1]
        return self.X[:, block if is_whole else self.columns[block]]

    def _prepare(self, scores: FloatArray) -> FloatArray:
        return np.hstack([level.prepare(scores) for level in self.levels])

    def _scales(self, residuals: FloatArray) -> FloatArray:
        """Return targets x features x 1: what turns products with a labelling into z-scores."""
        return np.asarray((self.variances @ (residuals**2).T + ROUNDING)[..., None] ** -0.5)

    def statistics(self, targets: FloatArray, factors: Factors) -> Iterator[FloatArray]:
        """Yield features x labellings, a block of features at a time.

        A feature's statistic is the largest of three: by itself, with its gaps taken as low values,
        and with the `factors` removed. The last counts only where the feature leans the same way by
        itself, so that a feature which merely cancels a marker's noise is not confirmed.
        """
        on_axes = targets @ factors.axes
        targets_left = factors.left_of(targets, on_axes)[:, None]
        shared, by_unit = (on_axes * factors.shares).mT.copy(), targets.mT.copy()
        # A block has two tables of products for each feature, which should stay in the cache.
        n_products, fewest = 2 * targets[..., 0].size, min(len(self.X), FEWEST_IN_A_BLOCK)
        for block in slices(len(self.columns), n_products, fewest):
            residuals, scales = self.residuals[block], self.scales[:, block]
            alone, loadings = residuals @ by_unit, residuals @ factors.axes
            given = loadings @ shared
            np.subtract(alone, given, out=given)
            alone *= scales
            given *= scales / factors.left_of(residuals, loadings)[:, None]
            given /= targets_left
            lengths = np.sqrt(_over_targets(given, given))
            lengths *= _over_targets(alone, given) > ONE_SIDED_Z * lengths
            np.maximum(lengths, np.sqrt(_over_targets(alone, alone)), out=lengths)
            if (has_gaps := self.has_gaps[block]).any():
                low = self._prepare(
                    normal_scores(self._values(block)[:, has_gaps], gaps_are_low=True)
                )
                z = low @ by_unit * self._scales(low)
                lengths[has_gaps] = np.maximum(lengths[has_gaps], np.sqrt(_over_targets(z, z)))
            yield lengths

    def p_values(self, factors: Factors) -> FloatArray:
        """Return each feature's p-value, which is the largest that any of the `nulls` gives."""
        return np.asarray(np.max([self._p_values(null, factors) for null in self.nulls], axis=0))

    def _p_values(self, targets: FloatArray, factors: Factors) -> FloatArray:
        """Return the p-value of each feature under these labellings.

        The p-value is the share of all features' statistics, over all labellings, that reach its
        own. Such p-values hold on average over the features, which is what the procedure of
        Benjamini and Hochberg needs.
        """
        observed, counts = [], np.zeros(1, np.intp)
        for statistics in self.statistics(targets, factors):
            bins = (statistics * BINS_PER_UNIT).astype(np.intp)
            observed.append(bins[:, 0].copy())
            found: Any = np.bincount(bins.ravel(), minlength=len(counts))
            found[: len(counts)] += counts
            counts = found
        reaching = counts[::-1].cumsum()[::-1]
        return np.asarray(reaching[np.concatenate(observed)] / reaching[0])


def q_values(data: TrainingData, columns: IntArray) -> FloatArray:
    """Return the false discovery rate at which each of these columns stands out among them.

    Strong markers are noise to the test of a weaker one. So where a few are confirmed, the
    features that are unrelated to them are tested again with those held fixed. That cannot confirm
    anything in a cohort of pure noise that the first test did not.
    """
    levels, has_series = levels_of(data)
    if not levels:
        return np.ones(len(columns))
    test = PermutationTest(data, columns, levels, has_series)
    q = false_discovery_control(p := test.p_values(test.factors))
    if 0 < len(confirmed := np.flatnonzero(q <= CONFIRMED_AT)) <= min(MOST_FIXED, test.freedom / 5):
        axes = orth(test.residuals[confirmed].T)
        given = test.p_values(Factors(axes, np.ones(axes.shape[1], np.float32)))
        # A feature that shares a marker's noise would stand out only for cancelling it.
        is_unrelated = np.square(test.residuals @ axes).sum(axis=1) < chdtri(axes.shape[1], 0.01)
        q = false_discovery_control(np.where(is_unrelated, np.minimum(p, 2 * given), p))
    return np.asarray(q)


def _over_targets(first: FloatArray, second: FloatArray) -> FloatArray:
    """Sum the products over the first axis. Mostly it has one entry, which `sum` would copy."""
    return np.asarray(reduce(np.add, first * second))


def _totals(hashes: IntArray, codes: IntArray) -> IntArray:
    """Sum hashes by code, exactly."""
    totals = np.zeros(codes.max() + 1, np.uint64)
    np.add.at(totals, codes, hashes)
    return totals
