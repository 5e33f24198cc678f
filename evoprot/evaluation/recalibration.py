"""Anchoring a locked model on another laboratory's reference samples."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..cohort.cohort import table_of
from ..data.dataset import Dataset
from ..data.inputs import refuse_other_order
from ..data.scales import log_if_positive
from ..model.predictor import Anchors, Predictor
from ..model.profile import Profile, summarised
from ..search.pipelines import predictor_in, steps_of
from ..utils.arrays import FloatArray, IntArray, column_means
from ..utils.errors import InputError, listing
from .calling import unanchored_values

FEWEST_SAMPLES = 5
# A new sample lies further from the median of n others than they do themselves, and their spread
# is itself uncertain. As in a prediction interval, a factor of 1 + 2.5 / n allows for both.
UNCERTAINTY = 2.5


def recalibrate(model: Any, X: Any, y: Any = None) -> Any:
    """A new model that first moves each marker onto the scale of its training data.

    The weights and the cut-off stay as they are. Training samples as the reference change nothing.

    Parameters
    ----------
    model
        A fitted or loaded search, or a Pipeline that ends in one.
    X
        Reference samples, measured as the coming ones will be. It may be a `Dataset`.
    y
        Their outcomes. Each sample is then set against its like in training, so controls alone
        will do. Without `y`, they must be a mix like the training samples.

    Returns
    -------
    A copy of `model`.
    """
    predictor = predictor_in(model)
    profile = predictor.profile
    if np.isnan(profile.centres).all():
        raise InputError(
            "This model knows too little of its training data to be recalibrated. Fit it again."
        )
    y = outcomes_in(X, predictor) if y is None and isinstance(X, Dataset) else y
    X = table_of(X, predictor.covariate_names)
    values = unanchored_values(predictor, X)
    values[np.isinf(values)] = np.nan
    # The last row of a profile's statistics is that of all training samples.
    strata = np.full(len(values), len(profile.centres) - 1)
    if y is not None:
        strata = predictor.outcome.of_new(y, len(values)).strata
    refuse_other_order(X, y, "y")
    is_sound = ~profile.markers.are_blank(values[:, : len(predictor.panel)])
    _require_usable(values[is_sound, : len(predictor.panel)], predictor)

    twin = copy.deepcopy(model)
    search = steps_of(twin)[-1]
    anchors = _anchors(profile, values[is_sound], strata[is_sound])
    search.predictor_ = replace(search.predictor_, anchors=anchors)
    return twin


def _require_usable(markers: FloatArray, predictor: Predictor) -> None:
    counts = (~np.isnan(markers)).sum(axis=0)
    if len(few := np.flatnonzero(counts < FEWEST_SAMPLES)):
        raise InputError(
            f"Each marker needs a value in {FEWEST_SAMPLES} reference samples, but "
            f"{predictor.markers[few[0]]!r} has {counts[few[0]]}."
        )
    is_logged = predictor.profile.is_positive[: len(counts)]
    if (is_wrong := is_logged & (4 * (markers < 0).sum(axis=0) > counts)).any():
        raise InputError(
            f"{predictor.markers[is_wrong.argmax()]!r} was a positive quantity in training, but "
            "is none here. Undo any logarithm or centring first."
        )


def _anchors(profile: Profile, values: FloatArray, strata: IntArray) -> Anchors:
    """The lines that give reference `values` the centres and spreads of their `strata` in training.

    Both sides use the same statistics, stratum by stratum, so equal samples give the identity.
    """
    scaled, n_rows = log_if_positive(values, profile.is_positive), len(profile.centres)
    centres, spreads, n_varying = (table[strata] for table in summarised(scaled, strata, n_rows))
    is_known = ~np.isnan(scaled + profile.centres[strata])

    def mean(table: FloatArray) -> FloatArray:
        # `table` has its stratum's row for each sample, which weighs the strata by their sizes.
        return column_means(np.where(is_known, table, np.nan))

    sizes = np.maximum([profile.n_varying[strata], n_varying], 1)
    allowances = np.nan_to_num(np.divide(*(1 + UNCERTAINTY / sizes)), nan=1)
    with np.errstate(all="ignore"):
        slopes = mean(allowances * profile.spreads[strata]) / mean(spreads)
        # Another unit leaves the spread of logarithms as it is, so a few values that differ from
        # their median, as above a limit of detection, are little reason to change it.
        trust = 1 - (FEWEST_SAMPLES / (is_known & (scaled != centres)).sum(axis=0)) ** 2
        slopes **= np.where(profile.is_positive, trust.clip(0), 1)
    slopes[~np.isfinite(slopes) | (slopes == 0) | profile.whole.is_coded] = 1
    offsets = np.nan_to_num(mean(profile.centres[strata] - slopes * centres))
    # Zeros stay zeros in a column of codes, and in one that is mostly zeros.
    offsets[profile.whole.is_coded | ~(profile.is_positive | profile.whole.is_signed)] = 0
    return Anchors(offsets, slopes, profile.is_positive, len(values))


def outcomes_in(data: Dataset, predictor: Predictor) -> Any:
    """Its `y`, or else the annotation that names the model's classes, even if only one of them."""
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
