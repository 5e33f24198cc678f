"""Anchoring a locked model on another laboratory's reference samples."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import medians
from ..core.cohort import table_of
from ..core.dataset import Dataset
from ..core.errors import InputError, listing
from ..core.inputs import refuse_other_order
from ..core.predictor import Anchors, Predictor
from ..core.profile import summarised
from ..core.scales import working
from ..search.pipelines import predictor_in, steps_of
from .calling import unanchored_values

FEWEST_SAMPLES = 5
HALF_TRUSTED = 20  # samples, at which a ratio of spreads counts half


def recalibrate(model: Any, X: Any, y: Any = None) -> Any:
    """A new model that first moves each marker onto the scale of its training data.

    `X` are reference samples, measured as the coming ones will be. With their outcomes `y`, each is
    set against its like in training, so controls alone will do. Without, they must be a mix like
    the training samples. The weights and the cut-off stay as they are.
    """
    predictor = predictor_in(model)
    if (profile := predictor.profile) is None:
        raise InputError(
            "This model is of evoprot 0.1.0, and has no profile to anchor on. Fit it again."
        )
    y = outcomes_in(X, predictor) if y is None and isinstance(X, Dataset) else y
    X = table_of(X, predictor.covariate_names)
    values = unanchored_values(predictor, X)
    strata = (
        np.full(len(values), -1) if y is None else predictor.outcome.of_new(y, len(values)).strata
    )
    refuse_other_order(X, y, "y")
    is_sound = (np.nan_to_num(values, posinf=0, neginf=0) != 0).any(axis=1)
    values, strata = np.where(np.isinf(values), np.nan, values)[is_sound], strata[is_sound]
    counts = (~np.isnan(values)).sum(axis=0)
    if len(few := np.flatnonzero(counts[: len(predictor.panel)] < FEWEST_SAMPLES)):
        raise InputError(
            f"Each marker needs a value in {FEWEST_SAMPLES} reference samples, but "
            f"{predictor.markers[few[0]]!r} has {counts[few[0]]}."
        )

    is_logged = profile.is_positive
    if (wrong := is_logged & (medians(values) <= 0))[: len(predictor.panel)].any():
        raise InputError(
            f"{predictor.markers[wrong.argmax()]!r} was a positive quantity in training, but "
            "is none here. Undo any logarithm or centring first."
        )
    _, spreads = summarised(values, strata, is_logged, len(profile.centres) - 1)
    with np.errstate(all="ignore"):
        ratios = profile.spreads[int(y is None)] / spreads[0]
        # On a signed scale another unit changes the spread, and no prior says that it has not.
        slopes = ratios ** np.where(is_logged, counts / (counts + HALF_TRUSTED), 1)
    slopes = np.where(np.isfinite(slopes) & (slopes > 0), slopes, 1.0)
    offsets = medians(profile.centres[strata] - slopes * working(values, is_logged))
    anchors = Anchors(
        np.nan_to_num(offsets), np.where(np.isnan(offsets), 1, slopes), is_logged, len(values)
    )

    twin = copy.deepcopy(model)
    search = steps_of(twin)[-1]
    search.predictor_ = replace(search.predictor_, anchors=anchors)
    return twin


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
