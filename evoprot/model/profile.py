"""What a model's training data looked like. It holds no sample's id, and no row of values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.design import paired_subjects
from ..data.detection import limits_kept
from ..data.features import COUNTS
from ..data.scales import are_positive, log_if_positive
from ..outcomes.metrics import subject_weights
from ..utils.arrays import BoolArray, FloatArray, IntArray, column_means, medians
from .norms import Failures, Norms, log_sizes, marker_failures, marker_limits

# A whole sample is judged on its markers and on a background of other columns. Every training row
# is checked, so a tall table gets a narrower background, which keeps its fit quick.
MOST_BACKGROUND, LEAST_BACKGROUND, BACKGROUND_VALUES = 128, 32, 128_000
LEAST_PRESENT = 0.7  # of the background, for new data to be judged by it
MOST_DISTANCE = 3  # upper quartiles, which is 3.4 standard deviations of normal values
DIGEST_GROUPS, DIGEST_COLUMNS, DIGITS = 3, 4, 4
# A value is common, as a limit of detection is, in more than so many samples and this share of all.
COMMON_COUNT, COMMON_SHARE = 2, 0.02


@dataclass(frozen=True, eq=False)
class Profile:
    """What quality control, validation and recalibration need to know of the training data.

    Attributes
    ----------
    columns
        The markers, and then a background of columns from all over the table.
    whole, markers
        The norms of a sample on all `columns`, and on its markers alone.
    marker_limits
        The least and the greatest size of each marker that gets a call.
    ranges
        The least and the greatest value of each marker in training.
    centres, spreads, n_varying
        What `summarised` gives: a row for each stratum, and a last one for all samples.
    stratum_means
        What `standardised_means` gives for the markers.
    is_positive
        Which `columns` are positive quantities, whose statistics are of their logarithms.
    reference_columns, digests
        Groups of `columns` in which no two samples agree by chance, and the training samples'
        digests on them, by which these are recognised.
    is_paired
        Whether a subject's samples may have different outcomes, and so are no replicates.
    quantity, counts
        What the values are, if their file said so, and the option of `read` that scaled counts.
    limits
        For each of `columns`, its floor and its ceiling, and its least and greatest value.
        Earlier releases kept none.
    is_enforced
        Whether `predict` raises on an unusable sample. `call` refuses it in any case.

    What is unknown of the training data is NaN, and no sample fails a limit that is NaN.
    """

    columns: IntArray
    whole: Norms
    markers: Norms
    marker_limits: FloatArray
    ranges: FloatArray
    centres: FloatArray
    spreads: FloatArray
    n_varying: FloatArray
    stratum_means: FloatArray
    is_positive: BoolArray
    reference_columns: IntArray
    digests: IntArray
    is_paired: bool
    quantity: str | None
    counts: str | None
    is_enforced: bool = True
    limits: FloatArray | None = None

    @classmethod
    def of(cls, cohort: Cohort, panel: IntArray, ignores_level: bool) -> Self:
        """The profile of a training `cohort`, for a model of the columns in `panel`.

        `ignores_level` says whether that model is blind to a factor on a whole sample.
        """
        subjects, quantity = cohort.subjects, cohort.features.quantity
        usable = _blocks_of(cohort, panel)
        size = np.clip(BACKGROUND_VALUES // len(cohort), LEAST_BACKGROUND, MOST_BACKGROUND)
        spaced = usable[np.linspace(0, len(usable) - 1, min(size, len(usable))).astype(np.intp)]
        background = np.setdiff1d(spaced, [*panel, *cohort.covariate_columns])
        columns = np.concatenate([panel, background]).astype(np.intp)
        values = np.array(cohort.values[:, columns], float, order="C")
        markers, is_positive = values[:, : len(panel)], are_positive(values)
        strata, n_strata = cohort.outcome.strata, len(cohort.outcome.stratum_names)
        marker_norms = Norms.of(markers, subjects, values)
        reference_columns = _reference_columns(values)
        checked = levelled(markers, marker_norms) if ignores_level else markers
        return cls(
            columns,
            Norms.of(values, subjects, values),
            marker_norms,
            marker_limits(checked, subjects, values),
            np.array([np.fmin.reduce(markers), np.fmax.reduce(markers)]),
            *summarised(log_if_positive(values, is_positive), strata, n_strata, subjects),
            standardised_means(markers, is_positive[: len(panel)], strata, n_strata),
            is_positive,
            reference_columns,
            _identifying_digests(values[:, reference_columns]),
            paired_subjects(cohort) is not None,
            quantity,
            COUNTS.get(quantity or ""),
            limits=limits_kept(values, cohort.features.limits_of(columns)),
        )

    def qc_failures(
        self, values: FloatArray, present: BoolArray, names: list[str], ignores_level: bool
    ) -> Failures:
        """Check each new sample alone.

        Parameters
        ----------
        values
            Samples x `columns`.
        present
            Which of `columns` the new data have. With too few, only the markers are checked.
        names
            Of the markers, for the reasons.
        ignores_level
            As for `of`.
        """
        markers, background = values[:, : len(names)], present[len(names) :]
        if has_background := len(background) and background.mean() >= LEAST_PRESENT:
            norms, checked = self.whole.take(present), values[:, present]
        else:
            norms, checked = self.markers, markers
        failures = (norms.at_any_level() if ignores_level else norms).qc_failures(checked)
        if has_background:
            is_blank = self.markers.are_blank(markers) & (failures.reasons == "")
            failures.reasons[is_blank] = "most of the markers are missing or zero"
            is_lost = is_blank & np.isnan(markers).all(axis=1)
            failures.is_unusable[is_lost] = norms.has_no_gaps and len(names) > 1
        markers = levelled(markers, self.markers) if ignores_level else markers
        return failures.followed_by(marker_failures(markers, self.marker_limits, names))

    def were_in_training(self, values: FloatArray) -> BoolArray:
        """Whether each row of `values` is a training sample, as far as that can be told."""
        digests = _digests(values[:, self.reference_columns])
        return np.asarray((np.isin(digests, self.digests) & (digests != 0)).any(axis=1))

    def check(self, n_features: int, n_markers: int, n_strata: int) -> None:
        """Raise ValueError if a loaded profile does not suit a predictor of these sizes."""
        count = len(self.columns)
        expected = [
            ((self.centres, self.spreads, self.n_varying), (n_strata + 1, count)),
            ((self.ranges, self.marker_limits), (2, n_markers)),
            ((self.stratum_means,), (n_strata, n_markers)),
            (() if self.limits is None else (self.limits,), (count, 4)),
            ((self.is_positive, self.whole.typical), (count,)),
        ]
        is_sound = all(array.shape == shape for arrays, shape in expected for array in arrays)
        is_sound = is_sound and self.is_positive.dtype == bool
        if not is_sound or not 0 <= self.columns.min() <= self.columns.max() < n_features:
            raise ValueError("its profile of the training data does not suit it")
        samples = np.ones((3, count))
        self.were_in_training(samples)
        for present in (np.ones(count, bool), np.arange(count) < n_markers):
            self.qc_failures(samples, present, [""] * n_markers, ignores_level=False)


def levelled(values: FloatArray, norms: Norms) -> FloatArray:
    """Each row of `values` divided by its level, which brings it to that of the `norms`."""
    levels = medians(log_sizes(values) - np.log(norms.typical), axis=1)
    return np.asarray(values / np.exp(np.nan_to_num(levels))[:, None])


def summarised(
    values: FloatArray, strata: IntArray, n_strata: int, subjects: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Three tables with a row for each of the `n_strata`, and a last row for all samples.

    Returns
    -------
    centres
        The medians of the columns of `values`, or NaN for a stratum without samples.
    spreads
        The mean capped distances from these, scaled to be standard deviations for normal values.
    n_varying
        How many `subjects` differ from the median, and so bear on the spread.
    """
    centres, spreads, n_varying = np.full((3, n_strata + 1, values.shape[1]), np.nan)
    parts = {stratum: strata == stratum for stratum in np.unique(strata)}
    for row, rows in [*parts.items(), (-1, slice(None))]:
        centres[row] = medians(values[rows])
        distances = _capped_distances(values[rows] - centres[row])
        spreads[row] = column_means(distances) * np.sqrt(np.pi / 2)
        n_varying[row] = subject_weights(subjects[rows]) @ (distances > 0)
    return centres, spreads, n_varying


def _capped_distances(deviations: FloatArray) -> FloatArray:
    """Their sizes, capped by the upper quartile of those above 0, to tame a failed sample."""
    distances = np.abs(deviations)
    ordered = np.sort(np.where(distances > 0, distances, np.inf), axis=0)
    places = np.maximum(3 * (distances > 0).sum(axis=0) - 1, 0) // 4
    quartiles = np.take_along_axis(ordered, places[None], axis=0)
    return np.asarray(np.minimum(distances, MOST_DISTANCE * quartiles))


def standardised_means(
    values: FloatArray, is_positive: BoolArray, strata: IntArray, n_strata: int
) -> FloatArray:
    """Strata x columns: the means, in standard deviations of all samples.

    They are of the logarithms where `is_positive`, and a zero there counts as the lowest value.
    """
    scaled = log_if_positive(values, is_positive)
    scaled = np.where(is_positive & (values <= 0), np.fmin.reduce(scaled), scaled)
    scaled = scaled - column_means(scaled)
    deviations = np.sqrt(column_means(scaled**2))
    means = [column_means(scaled[strata == stratum]) for stratum in range(n_strata)]
    return np.asarray(means / np.where(deviations > 0, deviations, 1))


def _blocks_of(cohort: Cohort, panel: IntArray) -> IntArray:
    """Return the columns of the markers' blocks, such as "rna:", since new data may lack others."""
    features = cohort.features
    if not all(":" in name for name in features.labels(panel)):
        return np.arange(features.count)
    prefixes = tuple(name.partition(":")[0] + ":" for name in features.labels(panel))
    return np.flatnonzero([name.startswith(prefixes) for name in features.names or ()])


def _reference_columns(values: FloatArray) -> IntArray:
    """Groups of the first columns that have mostly distinct values, and few gaps."""
    most = DIGEST_GROUPS * DIGEST_COLUMNS
    values = values[:: len(values) // 2000 + 1]  # in many more rows, four digits would repeat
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


def _identifying_digests(parts: FloatArray) -> IntArray:
    """The distinct digests, except those of common values alone, which a stranger may share."""
    rounded = _rounded(parts).reshape(len(parts), -1)
    _, rows = np.unique(rounded, axis=0, return_index=True)  # Copies make no value common.
    is_rare = np.empty(rounded[rows].shape, bool)
    for column, values in enumerate(rounded[rows].T):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        is_rare[:, column] = counts[places] <= max(COMMON_COUNT, COMMON_SHARE * len(rows))
    digests = _digests(parts[rows])
    n_rare = is_rare.reshape(parts[rows].shape).sum(axis=2) * (digests != 0)
    # One rare value agrees by chance now and then, so it serves only a sample that has no better.
    return np.unique(digests[n_rare >= n_rare.max(axis=1, keepdims=True, initial=1).clip(max=2)])


def _digests(parts: FloatArray) -> IntArray:
    """Samples x groups, from samples x groups x columns. 0 where a value of the group is blank."""
    digests = pd.util.hash_array(_rounded(parts).ravel()).reshape(parts.shape)
    odd_numbers = np.arange(1, 2 * DIGEST_COLUMNS, 2, dtype=np.uint64)
    mixed = (digests * odd_numbers).sum(axis=2) >> np.uint64(16)
    return np.where((np.isnan(parts) | (parts == 0)).any(axis=2), 0, mixed).astype(np.int64)
