"""`recalibrate`: moving another laboratory's values onto the scale of a locked model."""

import copy
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from ..cohort.cohort import Cohort, table_of
from ..cohort.replicates import with_replicates
from ..data.dataset import Dataset
from ..data.inputs import refuse_other_order
from ..data.scales import log_if_positive
from ..model.norms import count_subjects
from ..model.predictor import Anchors, Predictor
from ..model.profile import Profile, summarised
from ..outcomes.classes import Classes
from ..outcomes.metrics import subject_weights
from ..reading.names import LABELS, words
from ..search.pipelines import predictor_in, steps_of
from ..utils.arrays import BoolArray, FloatArray, IntArray, column_means, medians
from ..utils.errors import InputError, listing
from .calling import unanchored_values

FEWEST_SAMPLES = 5  # Fewer reference samples give no usable spread.
# A new sample lies further from the median of n others than they do themselves, and their spread
# is itself uncertain. As in a prediction interval, a factor of 1 + 2.5 / n allows for both.
UNCERTAINTY = 2.5
MOST_FAILED = 0.25  # of the reference samples. More would bend the anchors that find them.
# The level of each test for a difference between laboratories. A false alarm costs only the noise
# of a needless correction.
FALSE_ALARMS = 0.01
# Bootstrap samples give a standard error to 7%. Capping their size keeps a large reference quick.
RESAMPLES, MOST_RESAMPLED = 100, 100


def recalibrate(
    model: Any, X: Any, y: Any = None, groups: Any = None, *, mixed: bool = False
) -> Any:
    """Make a new model that first moves each marker onto the scale of its training data.

    The weights and the cut-off stay as they are. Reference samples that differ from training only
    by chance change nothing. Those that fail quality control are left out, with a warning.

    Parameters
    ----------
    model
        A fitted or loaded search, or a Pipeline that ends in one.
    X
        Reference samples, measured as the coming ones will be. It may be a `Dataset`.
    y
        Their outcomes. Each sample is then set against its like in training, so controls alone
        will do. Without `y`, they must be a mix like the training samples.
    groups
        Each sample's subject. Replicates count as one subject.
    mixed
        Confirms that samples without `y` are such a mix. A model with a locked cut-off needs this,
        and so does a `Dataset` that has a column of other classes than the model's.

    Returns
    -------
    estimator
        A recalibrated copy of `model`.
    """
    predictor = predictor_in(model)
    profile, size = predictor.profile, len(predictor.panel)
    if np.isnan(profile.centres).all():
        raise InputError(
            "This model knows too little of its training data to be recalibrated. Fit it again."
        )
    if isinstance(X, Dataset):
        y = outcomes_in(X, predictor) if y is None else y
        groups = X.groups if groups is None else groups
    if y is None and not mixed:
        _refuse_doubtful_mix(X, predictor)
    X = table_of(X, predictor.covariate_names)
    values = unanchored_values(predictor, X)
    values[np.isinf(values)] = np.nan
    # The last row of a profile's statistics is that of all training samples.
    strata = np.full(len(values), len(profile.centres) - 1)
    if y is not None:
        strata = predictor.outcome.of_new(y, len(values)).strata
    refuse_other_order(X, y, "y")
    rows = pd.DataFrame(values, X.index if isinstance(X, pd.DataFrame) else None)
    kind = Classes(strata, np.arange(len(profile.centres)))
    cohort = with_replicates(Cohort.of(rows, strata, groups, kind=kind))

    def anchors_on(kept: BoolArray) -> Anchors:
        _require_usable(values[kept, :size], cohort.subjects[kept], predictor)
        return _anchors(profile, values[kept], strata[kept], cohort.subjects[kept])

    # The anchors resist a few failed samples, which stand out once all are on the training scale.
    anchors = anchors_on(~profile.markers.are_blank(values[:, :size]))
    moved, present = anchors.apply(values), np.asarray(~np.isnan(values).all(axis=0))
    # Amounts get only their gain here, since a fitted spread could squeeze two units into one.
    gains = np.nan_to_num(medians(moved / np.where(values > 0, values, np.nan)), nan=1)
    moved = np.where(profile.is_positive, gains * values, moved)
    reasons, _ = profile.qc_failures(
        moved, present, predictor.markers, predictor.model.ignores_level
    )
    if (is_failed := reasons != "").any():
        which = f"{listing(cohort.ids[is_failed])}: {reasons[is_failed][0].rstrip('?')}"
        if is_failed.mean() > MOST_FAILED:
            raise InputError(
                f"{is_failed.sum()} of the {len(values)} reference samples fail quality control "
                f"even when recalibrated, such as {which}. Give samples that were all measured in "
                "one way, and undo any logarithm that the training data did not have."
            )
        warnings.warn(f"Left out of the reference samples {which}.", stacklevel=2)
        anchors = anchors_on(~is_failed)

    twin = copy.deepcopy(model)
    search = steps_of(twin)[-1]
    search.predictor_ = replace(search.predictor_, anchors=anchors)
    return twin


def _refuse_doubtful_mix(X: Any, predictor: Predictor) -> None:
    """Raise where it would be rash to take samples without outcomes for a mix of the classes."""
    if not isinstance(outcome := predictor.outcome, Classes):
        return
    notes = X.annotations if isinstance(X, Dataset) and X.annotations is not None else {}
    if titles := [title for title in notes if words(str(title)) in LABELS]:
        cause = f"The column {titles[0]!r} holds {listing(notes[titles[0]].unique().tolist())}"
    elif outcome.cutoff is not None:
        cause = "The reference samples have no classes"
    else:
        return
    raise InputError(
        f"{cause}, and controls that are taken for a mix would get wrong calls. Name their "
        f"classes as in training ({listing(outcome.stratum_names)}), in y= or a column (--label). "
        "If they are a mix like the training samples, say so with mixed=True (--mixed)."
    )


def _require_usable(markers: FloatArray, subjects: IntArray, predictor: Predictor) -> None:
    counts = (~np.isnan(markers)).sum(axis=0)
    n_subjects = count_subjects(markers, subjects) if len(markers) else counts
    if len(few := np.flatnonzero(n_subjects < FEWEST_SAMPLES)):
        raise InputError(
            f"Each marker needs a value in {FEWEST_SAMPLES} reference samples of different "
            f"subjects, but {predictor.markers[few[0]]!r} has {n_subjects[few[0]]}."
        )
    is_logged = predictor.profile.is_positive[: len(counts)]
    if (is_wrong := is_logged & (4 * (markers < 0).sum(axis=0) > counts)).any():
        raise InputError(
            f"{predictor.markers[is_wrong.argmax()]!r} was a positive quantity in training, but "
            "is none here. Undo any logarithm or centring first."
        )


def _anchors(profile: Profile, values: FloatArray, strata: IntArray, subjects: IntArray) -> Anchors:
    """Fit lines that give the reference `values` their strata's training centres and spreads.

    Both sides use the same statistics, stratum by stratum, so equal samples give the identity. A
    column is moved only if its centre or spread differs by more than its standard error explains.
    """
    scaled, n_rows = log_if_positive(values, profile.is_positive), len(profile.centres)
    tables = summarised(scaled, strata, n_rows, subjects)
    centres, spreads, n_varying = (table[strata] for table in tables)
    is_known, is_coded = ~np.isnan(scaled + profile.centres[strata]), profile.whole.is_coded
    # Zeros stay zeros in a column of codes, and in one that is mostly zeros.
    has_offset = ~is_coded & (profile.is_positive | profile.whole.is_signed)

    def mean(table: FloatArray) -> FloatArray:
        # `table` has its stratum's row for each sample, which weighs the strata by their sizes.
        return column_means(np.where(is_known, table, np.nan))

    sizes = np.maximum([profile.n_varying[strata], n_varying], 1)
    old_centre, centre = mean(profile.centres[strata]), mean(centres)
    old_spread, deviations = mean(profile.spreads[strata]), np.nan_to_num(scaled - centres)
    with np.errstate(all="ignore"):
        slopes = old_spread / mean(spreads)
        # The variance of a mean, in that of one value: in training, and in the reference.
        old, new = map(mean, np.bincount(strata)[strata, None] / len(strata) / sizes)
        errors = _bootstrap_errors(scaled, strata, subjects) * np.sqrt(1 + old / new)
        # Ties can hide an error from the bootstrap. So none is less than for normal values, and a
        # median that moves at all is unsure by half the step to the next value, as for counts.
        steps = np.nan_to_num(np.fmin.reduce(np.where(deviations != 0, abs(deviations), np.nan)))
        steps *= errors[:, 0].std(axis=0) > 1e-6 * steps
        least = (
            np.maximum(np.sqrt((old + new) * np.pi / 2) * old_spread, steps / 2),
            np.sqrt((old + new) * (np.pi / 2 - 1)),
        )
        changes = (
            np.where(has_offset, centre - old_centre, 0),
            np.where(is_coded | np.isinf(slopes), 0, np.log(slopes)),
        )
        n_subjects = count_subjects(scaled, subjects)
        is_moved = _are_beyond_chance(changes[0], errors[:, 0], least[0], n_subjects)
        is_moved |= _are_beyond_chance(changes[1], errors[:, 1], least[1], n_subjects)

        # Another unit leaves the spread of logarithms as it is, so a few values that differ from
        # their median, as above a limit of detection, are little reason to change it.
        trust = 1 - (FEWEST_SAMPLES / (subject_weights(subjects) @ (deviations != 0))) ** 2
        trust = np.where(profile.is_positive, trust.clip(0), 1)
        allowances = mean(np.nan_to_num(np.divide(*(1 + UNCERTAINTY / sizes)), nan=1))
        slopes = (allowances * slopes) ** trust
    slopes[~np.isfinite(slopes) | (slopes == 0) | is_coded | ~is_moved] = 1
    offsets = np.where(has_offset & is_moved, np.nan_to_num(old_centre - slopes * centre), 0)
    anchors = Anchors(
        offsets, slopes, profile.is_positive, len(values), np.full((2, len(slopes)), np.nan)
    )

    # A marker has a floor if subjects share its lowest value, and that lands near training's.
    size, lowest = profile.ranges.shape[1], np.fmin.reduce(values)
    is_shared = count_subjects(np.where(values == lowest, 0, np.nan), subjects) > 1
    ends = np.array([anchors.apply(lowest[None, :size])[0], profile.ranges[0]])
    gaps = np.ptp(log_if_positive(ends, profile.is_positive[:size]), axis=0)
    floored = np.flatnonzero((is_shared & is_moved)[:size] & (gaps < profile.spreads[-1, :size]))
    anchors.floors[:, floored] = lowest[floored], profile.ranges[0, floored]
    return anchors


def _bootstrap_errors(scaled: FloatArray, strata: IntArray, subjects: IntArray) -> FloatArray:
    """Return resamples x 2 x columns: chance errors of the centres, and of the log spreads."""
    # Sorting by the values keeps the order of the rows from mattering.
    members = list(pd.Series(subjects).groupby(subjects).indices.values())
    members.sort(key=lambda rows: np.nansum(scaled[rows]))
    size, found = min(len(members), MOST_RESAMPLED), []
    for drawn in np.random.default_rng(0).integers(len(members), size=(RESAMPLES, size)):
        rows = np.concatenate([members[subject] for subject in drawn])
        tables = summarised(scaled[rows], strata[rows], strata.max() + 1, subjects[rows])
        centre, spread = (column_means(table[strata[rows]]) for table in tables[:2])
        found.append([centre, np.log(np.where(spread > 0, spread, np.nan))])
    flat = np.reshape(found, (RESAMPLES, -1))
    errors = np.nan_to_num(flat - column_means(flat)) * np.sqrt(size / (len(members) - 1))
    return np.asarray(errors.reshape(RESAMPLES, 2, -1))


def _are_beyond_chance(
    changes: FloatArray, errors: FloatArray, least_error: FloatArray, n_subjects: IntArray
) -> BoolArray:
    """Tell whether each column differs from training: on its own, or as the columns do together.

    The bootstrap `errors` of the `changes` also show how the columns are correlated. An older model
    lacks some statistics. Its `least_error` is then NaN, and every change counts.
    """
    t_scores = changes / np.maximum(spreads := errors.std(axis=0), least_error)
    z_scores = -np.sign(t_scores) * ndtri(
        stdtr(np.maximum(n_subjects - 1, 1), -np.abs(t_scores).clip(0, 50))
    )
    are_beyond = ~(np.abs(z_scores) < -ndtri(FALSE_ALARMS / 2 / len(changes)))
    if (is_tested := np.isfinite(t_scores) & (changes != 0) & (spreads > 0)).sum() < 2:
        return np.asarray(are_beyond)
    z_scores, correlations = z_scores[is_tested].clip(-10, 10), np.corrcoef(errors[:, is_tested].T)
    # The columns may all lean one way, or scatter too far (Satterthwaite's degrees of freedom).
    lean = z_scores.sum() / np.sqrt(max(correlations.sum(), len(z_scores)))
    freedom = len(z_scores) ** 2 / (correlations**2).sum()
    chances = 2 * ndtr(-abs(lean)), chdtrc(freedom, freedom * np.mean(z_scores**2))
    return np.asarray(are_beyond | (min(chances) < FALSE_ALARMS))


def outcomes_in(data: Dataset, predictor: Predictor) -> Any:
    """Return `data.y`, or else the annotation that holds one or more of the model's classes."""
    if data.y is not None or data.annotations is None:
        return data.y
    classes = {name.casefold() for name in predictor.outcome.stratum_names}
    found = [
        name
        for name, column in data.annotations.items()
        if set(column.astype(str).str.casefold()) <= classes
    ]
    if len(found) > 1 or (found and all(map(str.isdigit, classes))):  # 0 and 1 may be a sex
        raise InputError(
            f"{listing(found)} may hold the classes. Say so with label= (--label), or set it "
            "aside with ignore= (--ignore)."
        )
    return data.annotations[found[0]] if found else None
