"""Quality control of new samples, with limits that held-out training samples set.

Each check is one number of a sample. Its limit is the most extreme value that this number takes
when each training subject in turn is measured against the others (conformal prediction). A new
subject of the same population is as likely as any of those n to be the most extreme, so it fails a
check with a chance of about 1 / (n + 1) at most, whatever the distribution. Every margin here
widens a limit, and so can only lower that chance. No training sample fails a check.

The effects of the margins are measured by `tests/benchmarks/accuracy/no_calls.py`.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from ..utils.arrays import BoolArray, FloatArray, IntArray, column_means, medians, quantiles

# A margin is this many widths of the training range, over the root of the number of subjects: one
# width for 16 subjects. On public cohorts, the margins take false no-calls to 0.2% of the samples.
MARGIN = 4.0
# That of a single marker. With 2, more cohorts pass 1% of false no-calls. With 3, over a tenth of
# thousandfold errors pass on log-normal data.
MARKER_MARGIN = 2.5
TENFOLD = float(np.log(10))
# Half way to a thousandfold error on a log scale. So far beyond a limit, a sample is no outlier.
GROSS = float(np.log(1000) / 2)
DEEPEST = 0.002  # the share of a table's values that show how low an ordinary value can fall
LEAST_VARIATION = 0.075  # so that a sample's level may always differ by a quarter
RARE = 1e-4  # a chance that stays small even if the columns are correlated
# A column with so few distinct values holds codes, such as genotypes, and its zero is no gap.
MOST_CODES = 3
# With fewer values, a sample's pattern follows single markers, and so its disease.
FEWEST_FOR_A_PATTERN = 20
LOGARITHMS = {"log2": np.log(2), "log10": np.log(10), "natural logarithms": 1.0}


class Failures(NamedTuple):
    """What quality control found in each sample."""

    reasons: NDArray[Any]  # why it gets no call, or ""
    is_unusable: BoolArray  # whether it is blank or grossly off, so that `predict` raises

    def followed_by(self, later: "Failures") -> "Failures":
        """The failures of both, with the `later` reason only where there is none yet."""
        reasons = np.where(self.reasons == "", later.reasons, self.reasons)
        return Failures(reasons, self.is_unusable | later.is_unusable)


@dataclass(frozen=True, eq=False)
class Norms:
    """What an ordinary sample looks like on some columns.

    A value's size is its absolute value, and is compared with its column's typical size by the
    logarithm of their ratio. Zeros and missing values have no size.

    Attributes
    ----------
    typical
        The geometric mean of each column's sizes.
    is_signed, is_coded
        Whether a column had a negative value, and whether it had only a few distinct ones.
    levels
        The limits of a sample's level, which is the median of its log ratios.
    most_scatter
        The limit of the median distance of its log ratios from its level.
    least_contrast
        The limit of the logarithm of how far its log sizes spread, which a logarithm flattens.
    most_missing, most_blank, most_negative
        The limits of the shares that `_shares` gives.
    """

    typical: FloatArray
    is_signed: BoolArray
    is_coded: BoolArray
    levels: tuple[float, float]
    most_scatter: float
    least_contrast: float
    most_missing: float
    most_blank: float
    most_negative: float

    @classmethod
    def of(cls, values: FloatArray, subjects: IntArray, table: FloatArray) -> Self:
        """The norms of training `values`, samples x columns, whose rows are of these `subjects`.

        They are some or all of the columns of the `table`.
        """
        logs, is_negative = log_sizes(values), values < 0
        has_size = ~np.isnan(logs)
        known = np.where(has_size, logs, 0)
        counts = _sums_of_others(has_size, subjects)
        typical = column_means(logs)
        held_out = _sums_of_others(known, subjects) / np.where(counts > 0, counts, np.nan)
        # Both count, so that a training sample also passes when it comes again as a new one.
        level, scatter, contrast = np.hstack([_pattern(logs, held_out), _pattern(logs, typical)])

        is_signed = is_negative.any(axis=0)
        # How far a single value commonly lies from its typical size. The floor covers ties.
        usual = float(np.fmax(medians(column_means(np.abs(logs - held_out))), LEAST_VARIATION))
        both = np.tile(subjects, 2)
        if np.median(has_size.sum(axis=1)) >= FEWEST_FOR_A_PATTERN:
            # The level of many values is steady, so a tenfold margin is always enough for it.
            levels = _limits(level, both, 3 * usual, TENFOLD)
        else:
            # That of a few is not. It easily changes tenfold around zero, or above a floor.
            is_lowest = values == np.fmin.reduce(values)
            has_floor = (_sums_of_others(is_lowest, subjects) > 0).all(axis=0)
            is_erratic = is_signed.any() or (values == 0).any() or has_floor.any()
            levels = _limits(level, both, max(3 * usual, TENFOLD * is_erratic))
        # These margins leave room for a noisy sample, and a logarithm still exceeds them.
        most_scatter = _limits(scatter, both, usual / 2)[1]
        least_contrast = _limits(contrast, both, np.log(1.5))[0]

        is_coded = (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) < MOST_CODES
        is_unexpected = is_negative & (_sums_of_others(is_negative, subjects) == 0)
        missing, blank, negative = _shares(values, is_coded, is_unexpected).max(axis=1).tolist()
        by_chance = _most_blank_by_chance(values[:, ~is_coded], subjects, table)
        return cls(
            np.exp(typical),
            np.asarray(is_signed),
            is_coded,
            levels,
            most_scatter,
            least_contrast,
            # Gaps are common, so their limits lie half way from the worst in training to all.
            most_missing=(missing + 1) / 2,
            most_blank=max((blank + 1) / 2, by_chance),
            # Centring makes half of the values negative, while noise may do so to one of them.
            most_negative=max(negative + (1 - negative) / 4, 1.5 / len(is_coded)),
        )

    def take(self, columns: BoolArray) -> Self:
        """The same limits for some of the columns."""
        names = ("typical", "is_signed", "is_coded")
        return replace(self, **{name: getattr(self, name)[columns] for name in names})

    def at_any_level(self) -> Self:
        """The same norms without the check of the level."""
        return replace(self, levels=(-np.inf, np.inf))

    def qc_failures(self, values: FloatArray) -> Failures:
        """Check each row of `values` alone."""
        logs, typical = log_sizes(values), np.log(self.typical)
        level, scatter, contrast = _pattern(logs, typical)
        missing, blank, negative = _shares(values, self.is_coded, (values < 0) & ~self.is_signed)
        beyond = np.fmax(self.levels[0] - level, level - self.levels[1])

        # A later reason replaces an earlier one, so the plainest come last.
        reasons = np.full(len(values), "", object)
        reasons[scatter > self.most_scatter] = (
            "the pattern of the values is unlike any in training: another platform or calibration?"
        )
        reasons[contrast < self.least_contrast] = (
            "the values span a far narrower range than in training: logarithms?"
        )
        for row in np.flatnonzero(beyond > 0):
            reasons[row] = f"the values are {_times(level[row])} in training: another unit or gain?"
        reasons[negative > self.most_negative] = (
            "many values are negative, and none was in training: centred, or logarithms?"
        )
        failed = np.flatnonzero(reasons != "")
        if len(failed) and len(self.typical) >= FEWEST_FOR_A_PATTERN:
            guesses = self._guessed_logarithms(values[failed])
            reasons[failed] = np.where(guesses == "", reasons[failed], guesses)
        for row in np.flatnonzero(is_blank := self.are_blank(values)):
            share = max(missing[row], blank[row])
            reasons[row] = f"{share:.0%} of the values are missing or zero"
        reasons[is_blank & (missing == 1)] = "all values are missing"

        # `predict` raises on an unusable sample, so chance must be no explanation. It can be one
        # for a single value, and for a few values unless all agree and training had none like them.
        is_empty = (missing == 1) & (len(typical) >= FEWEST_FOR_A_PATTERN or self.has_no_gaps)
        least_filled = (1 - self.most_blank) * (~self.is_coded).sum()
        is_empty |= (blank == 1) & (least_filled > 2 or self.most_blank <= 0.5)
        is_inverted = (negative > self.most_negative) & (negative == 1)
        is_unanimous = (np.sign(level)[:, None] * (logs - typical) > GROSS).all(axis=1)
        is_far = (beyond > GROSS) & (~np.isnan(scatter) | is_unanimous)
        return Failures(
            reasons, (is_far | (is_empty & is_blank) | is_inverted) & (len(typical) > 1)
        )

    @property
    def has_no_gaps(self) -> bool:
        """Whether no value was missing in training."""
        return self.most_missing <= 0.5

    def are_blank(self, values: FloatArray) -> BoolArray:
        """Whether each row of `values` has too many gaps or zeros, on whatever scale it is."""
        missing, blank, _ = _shares(values, self.is_coded, values < 0)
        return np.asarray((missing > self.most_missing) | (blank > self.most_blank))

    def _guessed_logarithms(self, values: FloatArray) -> NDArray[Any]:
        """For samples that failed, a logarithm that would explain it, or "". It decides nothing."""
        with np.errstate(all="ignore"):
            tries = {"": values}
            for name, unit in LOGARITHMS.items():
                tries[f"the values look like {name} of the training data's"] = np.exp(unit * values)
                tries[f"the training data look like {name} of these values"] = np.log(values) / unit
        misfits = []
        for tried in tries.values():
            level, scatter, _ = _pattern(log_sizes(tried), np.log(self.typical))
            misfits.append(np.nan_to_num(np.abs(level) + scatter, nan=np.inf))
        # A mere change of gain leaves a small scatter, which a logarithm would have to beat.
        misfits[0] = _pattern(log_sizes(values), np.log(self.typical))[1]
        return np.asarray(np.array(list(tries), object)[np.argmin(misfits, axis=0)])


def marker_limits(markers: FloatArray, subjects: IntArray, table: FloatArray) -> FloatArray:
    """The least and the greatest size that each marker may have, as 2 x markers.

    A new subject lies above all of n others with a chance of 1 / (n + 1) at most, and likewise
    below. So no limit lies within the range of the training `markers`, widened by a margin that
    depends on the number of `subjects`. Beyond that, a value is refused once it is nearer to a
    thousandfold error than to the median. The `table` has the markers and other columns.
    """
    logs, is_signed = log_sizes(markers), (markers < 0).any(axis=0)
    lowest, middle, highest = np.fmin.reduce(logs), medians(logs), np.fmax.reduce(logs)
    # The range of a handful of values says little, so four subjects are not counted.
    widths = MARKER_MARGIN / np.sqrt(np.maximum(count_subjects(logs, subjects) - 4, 1))
    # At least twofold, since a range of tied values has no width.
    margins = np.where(is_signed, TENFOLD, np.fmax(widths * (highest - lowest), np.log(2)))
    greatest = np.fmax(highest + margins, middle + GROSS)

    # Near the limit of detection, ordinary values fall far. So the lower limit is no higher than
    # it takes to catch a thousandfold error, and it yields if the table shows such falls.
    amounts = log_sizes(table[:, ~(table < 0).any(axis=0)])
    (fall,) = quantiles((medians(amounts) - amounts).ravel(), [1 - DEEPEST])
    half_way = middle - GROSS - 2 * np.fmax(fall - GROSS, 0)
    least = np.fmax(np.fmin(half_way, highest + margins - 2 * GROSS), lowest - GROSS)
    # A marker with negative values has no least size, since it passes zero.
    least = np.where(is_signed, -np.inf, np.fmin(least, lowest - margins))
    with np.errstate(over="ignore"):
        return np.exp([least, greatest])


def marker_failures(markers: FloatArray, limits: FloatArray, names: list[str]) -> Failures:
    """Check each row of `markers` against the `marker_limits`. The reasons use their `names`.

    No row is unusable, since a patient's own value can be extreme in any one marker.
    """
    logs = log_sizes(markers)
    with np.errstate(divide="ignore"):
        log_limits = np.log(limits)
    above, below = logs - log_limits[1], log_limits[0] - logs
    beyond = np.nan_to_num(np.fmax(above, below), nan=-np.inf)
    reasons = np.full(len(markers), "", object)
    for row in np.flatnonzero(beyond.max(axis=1) > 0):
        worst = beyond[row].argmax()
        side = "larger" if above[row, worst] > 0 else "smaller"
        reasons[row] = f"{names[worst]!r} is far {side} than in any training sample: another unit?"
    return Failures(reasons, np.zeros(len(markers), bool))


def log_sizes(values: FloatArray) -> FloatArray:
    """The logarithms of the absolute values, with NaN for a zero, a gap or an infinite value."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs(values))
    logs[np.isinf(logs)] = np.nan
    return np.asarray(logs)


def _pattern(logs: FloatArray, typical: FloatArray) -> FloatArray:
    """Each sample's level, scatter and contrast, from its log sizes and the typical ones."""
    ratios = logs - typical
    level = medians(ratios, axis=1)
    scatter = medians(np.abs(ratios - level[:, None]), axis=1)
    distances = np.abs(logs.T - column_means(logs.T))
    # The floor keeps values that are all the same from having a contrast of minus infinity.
    contrast = np.log(np.maximum(column_means(distances), 0.01))
    has_pattern = (~np.isnan(ratios)).sum(axis=1) >= FEWEST_FOR_A_PATTERN
    return np.array([level, *np.where(has_pattern, [scatter, contrast], np.nan)])


def _shares(values: FloatArray, is_coded: BoolArray, is_unexpected: BoolArray) -> FloatArray:
    """Each sample's shares of gaps, of gaps or zeros outside codes, and of unexpected values."""
    is_missing = np.isnan(values)
    blanks = ((is_missing | (values == 0)) & ~is_coded).sum(axis=1) / max((~is_coded).sum(), 1)
    return np.array([is_missing.mean(axis=1), blanks, is_unexpected.mean(axis=1)])


def _most_blank_by_chance(values: FloatArray, subjects: IntArray, table: FloatArray) -> float:
    """The share of gaps and zeros that a sample rarely exceeds, if its columns are independent."""
    overall = (np.nan_to_num(table) == 0).mean()
    if not overall or not values.size:
        return 0.0
    # Two imagined subjects at the table's rate allow for a column that had no blank by luck.
    count = len(np.unique(subjects))
    rates = (count * (np.nan_to_num(values) == 0).mean(axis=0) + 2 * overall) / (count + 2)
    chances = reduce(np.convolve, np.c_[1 - rates, rates])
    return float(np.searchsorted(chances.cumsum(), 1 - RARE) / len(rates))


def _limits(
    scores: FloatArray, subjects: IntArray, least: float, most: float = np.inf
) -> tuple[float, float]:
    """The range of the `scores` of these `subjects`, with a margin of `least` to `most`."""
    if np.isnan(scores).all():
        return -np.inf, np.inf
    low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
    share = MARGIN / float(np.sqrt(count_subjects(scores[:, None], subjects)[0]))
    margin = min(max(share * (high - low), least), most)
    return low - margin, high + margin


def count_subjects(values: FloatArray, subjects: IntArray) -> IntArray:
    """For each column, the number of subjects who have a value."""
    return np.asarray(np.count_nonzero(_sums_by_subject(~np.isnan(values), subjects), axis=0))


def _sums_by_subject(values: NDArray[Any], subjects: IntArray) -> FloatArray:
    count = len(subjects)
    members = csc_array(
        (np.ones(count), subjects, np.arange(count + 1)), (subjects.max() + 1, count)
    )
    return np.asarray(members @ values)


def _sums_of_others(values: NDArray[Any], subjects: IntArray) -> FloatArray:
    """For each sample, the sums of the columns over the samples of all other subjects."""
    sums = _sums_by_subject(values, subjects)
    return np.asarray(sums.sum(axis=0) - sums[subjects])


def _times(log_ratio: float) -> str:
    factor = np.exp(min(abs(log_ratio), 700))
    side = "higher" if log_ratio > 0 else "lower"
    return f"{factor:,.{0 if factor > 10 else 1}f} times {side} than"
