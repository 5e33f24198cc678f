"""What a model's training data looked like. It holds no sample's id or values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .arrays import BoolArray, FloatArray, IntArray, medians
from .cohort import Cohort
from .design import paired_subjects
from .norms import Doubts, Norms
from .scales import are_positive, working
from .wording import counted

BACKGROUND = 128  # columns beside the markers, by which a whole sample is judged
MOST_ROWS = 2000  # that the norms are learned from
LEAST_PRESENT = 0.7  # of those columns, for new data to be judged by them
DIGEST_GROUPS, DIGEST_COLUMNS, DIGITS = 3, 4, 4


@dataclass(frozen=True, eq=False)
class Profile:
    """`columns` are the markers, and then others from all over the table.

    `centres` has each stratum's medians, and last those of all samples. `spreads` are within the
    strata, and over all. Both are on the `working` scale. `digests` let it know a training
    sample again.
    """

    columns: IntArray
    whole: Norms
    markers: Norms
    ranges: FloatArray  # the markers' least and greatest values
    most_missing: int  # markers that a training sample lacked
    centres: FloatArray
    spreads: FloatArray
    is_positive: BoolArray
    telling: IntArray  # groups of `columns` in which no two samples agree by chance
    digests: IntArray
    is_paired: bool  # whether a subject's samples may have different outcomes
    quantity: str | None  # what the values are, where their file said so

    @classmethod
    def of(cls, cohort: Cohort, panel: IntArray) -> Self:
        count, strata = cohort.features.count, cohort.outcome.strata
        spaced = np.linspace(0, count - 1, min(BACKGROUND, count)).astype(np.intp)
        taken = {*panel.tolist(), *cohort.covariate_columns}
        columns = np.array([*panel, *(one for one in spaced.tolist() if one not in taken)], np.intp)
        rows = np.argsort(strata, kind="stable")[:: len(strata) // MOST_ROWS + 1]
        rows = np.union1d(rows, np.unique(strata, return_index=True)[1])
        values = cohort.values[rows[:, None], columns].astype(float, copy=False)
        markers = cohort.values[:, panel].astype(float, copy=False)
        is_positive = are_positive(values)
        telling = _telling(values)
        return cls(
            columns,
            Norms.of(values),
            Norms.of(values[:, : len(panel)]),
            np.array([np.fmin.reduce(markers), np.fmax.reduce(markers)]),
            int(np.isnan(markers).sum(axis=1).max()),
            *summarised(values, strata[rows], is_positive, len(cohort.outcome.stratum_names)),
            is_positive,
            telling,
            np.unique(_digests(cohort.values[:, columns[telling]].astype(float))),
            paired_subjects(cohort) is not None,
            cohort.features.quantity,
        )

    def doubts(self, values: FloatArray, present: BoolArray) -> Doubts:
        """For samples x `columns`, of which the new data have those that are `present`."""
        size = self.ranges.shape[1]
        if present.mean() >= LEAST_PRESENT:
            reasons, unusable = self.whole.take(present).doubts(values[:, present])
        else:
            reasons, unusable = self.markers.doubts(values[:, :size])
        missing = np.isnan(values[:, :size]).sum(axis=1)
        # Many tools write a zero for a gap.
        blank = missing + ((values[:, :size] == 0) & (self.ranges[0] > 0)).sum(axis=1)
        for row in np.flatnonzero((blank > max(self.most_missing, size / 2)) & (reasons == "")):
            reasons[row] = f"{blank[row]} of {counted(size, 'marker')} missing or zero"
        return Doubts(reasons, unusable | ((missing == size) & (self.most_missing < size)))

    def seen(self, values: FloatArray) -> BoolArray:
        """Which of these samples were in training, as far as that can be told."""
        digests = _digests(values[:, self.telling])
        return np.asarray((np.isin(digests, self.digests) & (digests != 0)).any(axis=1))

    def check(self, n_features: int, n_markers: int, n_strata: int) -> None:
        """Raise ValueError if a loaded profile does not suit its predictor."""
        count = len(self.columns)
        shapes = [one.shape for one in (self.centres, self.spreads, self.is_positive, self.ranges)]
        is_sound = shapes == [(n_strata + 1, count), (2, count), (count,), (2, n_markers)]
        if not is_sound or self.columns.max() >= n_features:
            raise ValueError("its profile of the training data does not suit it")
        self.seen(np.ones((1, count)))
        self.doubts(np.ones((1, count)), np.ones(count, bool))
        self.markers.doubts(np.ones((1, n_markers)))


def summarised(
    values: FloatArray, strata: IntArray, is_positive: BoolArray, n_strata: int
) -> tuple[FloatArray, FloatArray]:
    """`centres` and `spreads`, on the working scale. A stratum without samples has NaN."""
    scaled, centres = working(values, is_positive), np.full((n_strata + 1, values.shape[1]), np.nan)
    for stratum in np.unique(strata):
        centres[stratum] = medians(scaled[strata == stratum])
    centres[-1] = medians(scaled)
    gaps = np.isnan(scaled)
    sums = [np.abs(scaled - one).sum(axis=0, where=~gaps) for one in (centres[strata], centres[-1])]
    return centres, sums / np.maximum(len(gaps) - gaps.sum(axis=0), 1) * np.sqrt(np.pi / 2)


def _telling(values: FloatArray) -> IntArray:
    """Groups of the first columns that have mostly distinct values, and few gaps."""
    most = DIGEST_GROUPS * DIGEST_COLUMNS
    for part in (values[:, : 2 * most], values):
        is_varied = (np.diff(np.sort(_rounded(part), axis=0), axis=0) != 0).mean(axis=0) > 0.5
        if len(varied := np.flatnonzero(is_varied & (np.isnan(part).mean(axis=0) < 0.2))) >= most:
            break
    groups = min(DIGEST_GROUPS, len(varied) // DIGEST_COLUMNS)
    return varied[: groups * DIGEST_COLUMNS].reshape(groups, DIGEST_COLUMNS)


def _rounded(values: FloatArray) -> IntArray:
    """To a few digits, so that a file that was saved again gives the same."""
    sizes = np.where(np.isfinite(values), np.abs(values), 0)
    exponents = np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    # The offset keeps values with few decimals from lying on the edge between two roundings.
    digits = np.floor(sizes / 10.0**exponents * 10 ** (DIGITS - 1) + 0.4321)
    return np.asarray(digits + exponents * 10 ** (DIGITS + 1), np.int64)


def _digests(parts: FloatArray) -> IntArray:
    """Samples x groups, from samples x groups x columns. 0 where a value of the group is blank."""
    digests = pd.util.hash_array(_rounded(parts).ravel()).reshape(parts.shape)
    mixed = (digests * np.arange(1, 2 * DIGEST_COLUMNS, 2, dtype=np.uint64)).sum(
        axis=2
    ) >> np.uint64(16)
    return np.where((np.isnan(parts) | (parts == 0)).any(axis=2), 0, mixed).astype(np.int64)
