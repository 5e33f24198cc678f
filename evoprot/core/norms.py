"""Quality control of new samples, with limits that held-out training samples set.

Each check is one number of a sample. Its limit is the most extreme value that this number takes
when each training subject in turn is measured against the others (conformal prediction). A new
subject of the same population is as likely as any of those n to be the most extreme, so it fails a
check with a chance of about 1 / (n + 1) at most, whatever the distribution. Every margin here
widens a limit, and so can only lower that chance. No training sample fails a check.

The effects of the margins are measured by `tests/benchmarks/no_calls.py`.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .arrays import BoolArray, FloatArray, IntArray, medians

# A margin is this many widths of the training range, over the root of the number of subjects: one
# width for 25 subjects. That takes their false no-calls from 4% a check to well under 1% in all.
MARGIN = 5.0
TENFOLD = float(np.log(10))
# Half way to a thousandfold error on a log scale. So far beyond a limit, a sample is no outlier.
GROSS = float(np.log(1000) / 2)
# A column with so few distinct values holds codes, such as genotypes, and its zero is no gap.
MOST_CODES = 3
# With fewer columns, a sample's pattern follows single markers, and so its disease.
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
        The limit of the slope of its log sizes on the typical ones, which is 1 on average.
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
    def of(cls, values: FloatArray, subjects: IntArray) -> Self:
        """The norms of training `values`, samples x columns, whose rows are of these `subjects`."""
        logs, is_negative = log_sizes(values), values < 0
        has_size = ~np.isnan(logs)
        known = np.where(has_size, logs, 0)
        counts = _sums_of_others(has_size, subjects)
        with np.errstate(invalid="ignore"):
            typical = known.sum(axis=0) / has_size.sum(axis=0)
        held_out = _sums_of_others(known, subjects) / np.where(counts > 0, counts, np.nan)
        # Both count, so that a training sample also passes when it comes again as a new one.
        level, scatter, contrast = np.hstack([_pattern(logs, held_out), _pattern(logs, typical)])

        # A level is never off by less than a single column commonly is: two standard deviations.
        # The floor covers rounding where all values are the same.
        usual = float(np.fmax(medians(medians(np.abs(logs - held_out))), 1e-3))
        share, is_wide = _margin_share(subjects), values.shape[1] >= FEWEST_FOR_A_PATTERN
        # The level of many columns is steady, so a tenfold margin is always enough for it.
        levels = _limits(level, share, 3 * usual, TENFOLD if is_wide else np.inf)
        most_scatter = _limits(scatter, share, usual / 2)[1] if is_wide else np.inf
        least_contrast = _limits(contrast, share, 0.25)[0] if is_wide else -np.inf

        is_coded = (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) < MOST_CODES
        is_unexpected = is_negative & (_sums_of_others(is_negative, subjects) == 0)
        highest = _shares(values, is_coded, is_unexpected).max(axis=1)
        # Gaps are common, so their limits lie half way to all. Centring makes half of the values
        # negative, so the limit of those lies a quarter of the way.
        most_shares = highest + (1 - highest) * [0.5, 0.5, 0.25 if is_wide else 0.5]
        most_shares[2] = max(most_shares[2], 1 / values.shape[1])  # one value may dip below zero
        columns = np.exp(typical), np.asarray(is_negative.any(axis=0)), is_coded
        return cls(*columns, levels, most_scatter, least_contrast, *most_shares.tolist())

    def take(self, columns: BoolArray) -> Self:
        """The same limits for some of the columns."""
        names = ("typical", "is_signed", "is_coded")
        return replace(self, **{name: getattr(self, name)[columns] for name in names})

    def at_any_level(self) -> Self:
        """The same norms without the check of the level."""
        return replace(self, levels=(-np.inf, np.inf))

    def qc_failures(self, values: FloatArray, noun: str = "values") -> Failures:
        """Check each row of `values` alone. The reasons call its columns by the `noun`."""
        level, scatter, contrast = _pattern(log_sizes(values), np.log(self.typical))
        missing, blank, negative = _shares(values, self.is_coded, (values < 0) & ~self.is_signed)
        beyond = np.fmax(self.levels[0] - level, level - self.levels[1])

        # A later reason replaces an earlier one, so the plainest come last.
        reasons = np.full(len(values), "", object)
        reasons[scatter > self.most_scatter] = (
            f"the pattern of the {noun} is unlike any in training: another platform or calibration?"
        )
        reasons[contrast < self.least_contrast] = (
            f"the {noun} that were high in training are not so here: logarithms, or rescaled?"
        )
        for row in np.flatnonzero(beyond > 0):
            reasons[row] = f"the {noun} are {_times(level[row])} in training: another unit or gain?"
        reasons[negative > self.most_negative] = (
            f"many {noun} are negative, and none was in training: centred, or logarithms?"
        )
        failed = np.flatnonzero(reasons != "")
        if len(failed) and len(self.typical) >= FEWEST_FOR_A_PATTERN:
            guesses = self._guessed_logarithms(values[failed])
            reasons[failed] = np.where(guesses == "", reasons[failed], guesses)
        for row in np.flatnonzero(is_blank := self.are_blank(values)):
            share = max(missing[row], blank[row])
            reasons[row] = f"{share:.0%} of the {noun} are missing or zero"
        reasons[is_blank & (missing == 1)] = f"all {noun} are missing"
        is_empty = is_blank & (np.fmax(missing, blank) == 1)
        is_inverted = (negative > self.most_negative) & (negative == 1)
        return Failures(reasons, (beyond > GROSS) | is_empty | is_inverted)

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


def marker_limits(markers: FloatArray, subjects: IntArray) -> FloatArray:
    """The least and the greatest size that each marker may have, as 2 x markers.

    This is one check for the whole panel. A sample's number is how far its worst marker lies
    outside the range of the other subjects, in widths of that range on a log scale. A marker with
    negative values has no least size, and counts as a tenfold range.
    """
    logs, is_signed = log_sizes(markers), (markers < 0).any(axis=0)
    highest, next_highest = _two_highest(logs, subjects)
    lowest, next_lowest = -_two_highest(-logs, subjects)

    def width(low: FloatArray, high: FloatArray) -> FloatArray:
        # The added twofold keeps a range of tied values from having no width.
        return np.where(is_signed, TENFOLD, high - low + np.log(2))

    # Only the subject at an end of a range can lie outside that of the others.
    above = (highest - next_highest) / width(lowest, next_highest)
    below = np.where(is_signed, 0, (next_lowest - lowest) / width(next_lowest, highest))
    widths = np.fmax.reduce(np.r_[above, below, _margin_share(subjects)])
    # The sickest patient may well lie a few times beyond every training sample.
    margins = np.fmax(widths * width(lowest, highest), TENFOLD)
    with np.errstate(over="ignore"):
        return np.exp([np.where(is_signed, -np.inf, lowest - margins), highest + margins])


def marker_failures(markers: FloatArray, limits: FloatArray, names: list[str]) -> Failures:
    """Check each row of `markers` against the `marker_limits`. The reasons use their `names`."""
    logs = log_sizes(markers)
    with np.errstate(divide="ignore"):
        above, below = logs - np.log(limits[1]), np.log(limits[0]) - logs
    beyond = np.nan_to_num(np.fmax(above, below), nan=-np.inf)
    reasons = np.full(len(markers), "", object)
    for row in np.flatnonzero(beyond.max(axis=1) > 0):
        worst = beyond[row].argmax()
        side = "larger" if above[row, worst] > 0 else "smaller"
        reasons[row] = f"{names[worst]!r} is far {side} than in any training sample: another unit?"
    return Failures(reasons, beyond.max(axis=1) > GROSS)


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
    ratios -= level[:, None]
    scatter = medians(np.abs(ratios), axis=1)
    is_known = ~np.isnan(ratios)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = np.where(is_known, typical, 0)
        centred -= centred.sum(axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True)
        centred *= is_known
        # Typical sizes that differ only by rounding have no slope.
        spread = np.einsum("ij,ij->i", centred, centred) + 1e-6
        contrast = 1 + np.einsum("ij,ij->i", centred, np.where(is_known, ratios, 0)) / spread
    return np.array([level, scatter, contrast])


def _shares(values: FloatArray, is_coded: BoolArray, is_unexpected: BoolArray) -> FloatArray:
    """Each sample's shares of gaps, of gaps or zeros outside codes, and of unexpected values."""
    is_missing = np.isnan(values)
    blanks = ((is_missing | (values == 0)) & ~is_coded).sum(axis=1) / max((~is_coded).sum(), 1)
    return np.array([is_missing.mean(axis=1), blanks, is_unexpected.mean(axis=1)])


def _limits(
    scores: FloatArray, share: float, least: float, most: float = np.inf
) -> tuple[float, float]:
    """The range of `scores`, widened by a `share` of it, but by `least` to `most`."""
    if np.isnan(scores).all():
        return -np.inf, np.inf
    low, high = float(np.nanmin(scores)), float(np.nanmax(scores))
    margin = min(max(share * (high - low), least), most)
    return low - margin, high + margin


def _margin_share(subjects: IntArray) -> float:
    return float(MARGIN / np.sqrt(len(np.unique(subjects))))


def _sums_of_others(values: NDArray[Any], subjects: IntArray) -> FloatArray:
    """For each sample, the sums of the columns over the samples of all other subjects."""
    members = csr_array((np.ones(len(subjects)), (subjects, np.arange(len(subjects)))))
    sums = members @ values
    return np.asarray(sums.sum(axis=0) - sums[subjects])


def _two_highest(values: FloatArray, subjects: IntArray) -> FloatArray:
    """Each column's highest value, and its highest among the other subjects than that one's."""
    owners = subjects[np.where(np.isnan(values), -np.inf, values).argmax(axis=0)]
    others = np.where(subjects[:, None] == owners, np.nan, values)
    return np.array([np.fmax.reduce(values), np.fmax.reduce(others)])


def _times(log_ratio: float) -> str:
    factor = np.exp(min(abs(log_ratio), 700))
    side = "higher" if log_ratio > 0 else "lower"
    return f"{factor:,.{0 if factor > 10 else 1}f} times {side} than"
