"""Columns that are no measurement like the others, and samples that are no measurement at all."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from ...cohort.cohort import Cohort
from ...utils.arrays import BoolArray, FloatArray, medians, quantiles, slices
from ...utils.errors import listing
from .finding import LEVEL, AuditFinding
from .separation import feature_tests

EDGE = 5  # columns at either end of the table, where outcomes and covariates get pasted
FEWEST_FEATURES, FEWEST_SAMPLES = 20, 5
ODD, PLAINLY_ODD = 6, 15  # robust standard deviations among the features
RARE = 0.02  # of the features, that may share a kind for it to be odd
LEADING = 3
MOST_ROWS = 200  # that show a column's scale


def odd_features(cohort: Cohort) -> Iterator[AuditFinding]:
    """Those of another scale or kind that are also among the best single markers."""
    features = cohort.features
    if features.mz is not None or features.count < FEWEST_FEATURES:
        return
    rows = slice(None, None, len(cohort) // MOST_ROWS + 1)
    values, strata = cohort.values[rows], cohort.outcome.strata[rows]
    # A strong marker is off the scale in one stratum only, or only when the strata are pooled.
    sets = [strata == one for one in np.flatnonzero(np.bincount(strata) >= FEWEST_SAMPLES)]
    scales, is_whole = np.empty((len(sets) + 1, 2, features.count)), np.empty(features.count, bool)
    for columns in slices(features.count, len(values)):
        part = np.ascontiguousarray(values[:, columns])
        scales[..., columns] = [_scale(part), *(_scale(part[own]) for own in sets)]
        is_whole[columns] = ~(np.floor(part) < part).any(axis=0)
    oddness = np.fmin.reduce([_oddness(*one) for one in scales])
    if is_whole.sum() <= max(RARE * features.count, 2):
        oddness[is_whole] = np.fmax(oddness[is_whole], ODD)
    position = np.arange(features.count)
    is_at_edge = np.minimum(position, position[::-1]) < EDGE
    is_odd = oddness >= np.where(is_at_edge, ODD, PLAINLY_ODD)
    # A table of two kinds of measurement has no odd one out.
    if not is_odd.any() or (oddness >= ODD).sum() > max(RARE * features.count, EDGE):
        return
    if feature_tests(cohort, np.flatnonzero(is_odd))[0].min() >= LEVEL:
        return
    p = feature_tests(cohort, position)[0]
    leads = is_odd & (p <= np.sort(p)[LEADING - 1]) & (p < LEVEL)
    for at_edge, severity in ((True, "serious"), (False, "warning")):
        if names := features.labels(np.flatnonzero(leads & (is_at_edge == at_edge))):
            yield AuditFinding(
                "odd_feature",
                cast(Any, severity),
                f"{listing(names)} is on another scale than the other features, and tells the "
                "outcome about as well as any. If it is an outcome, such as a follow-up time, set "
                "it aside with ignore= (--ignore). Give a covariate with "
                "covariates= (--covariate), and a true measurement with keep= (--keep).",
                {"features": names},
            )


def _scale(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each column's median, and the logarithm of the mean distance from it."""
    distances = np.abs(values - (centres := medians(values)))
    with np.errstate(all="ignore"):
        return centres, np.log(np.fmax(distances, 0, out=distances).mean(axis=0))


def _oddness(centres: FloatArray, spreads: FloatArray) -> FloatArray:
    # Amounts differ by factors, and logarithms or scores by differences.
    are_amounts = np.mean(centres > 0) > 0.95 and np.exp(medians(spreads)) > 0.2 * medians(centres)
    places = np.log(np.where(centres > 0, centres, np.nan)) if are_amounts else centres
    return np.fmax(
        _outlying(spreads, 0.2), _outlying(places, 0.5 if are_amounts else np.exp(medians(spreads)))
    )


def _outlying(values: FloatArray, least: Any) -> FloatArray:
    values = np.where(np.isfinite(values), values, np.nan)
    distances = np.abs(values - medians(values))
    # By a high quantile too, since real features have long tails.
    middle, high = quantiles(distances, [0.5, 0.9])
    usual = np.nan_to_num(np.fmax(1.48 * middle, high / 1.64))
    return np.asarray(distances / np.fmax(usual, least + 1e-300))


def failed_samples(cohort: Cohort) -> Iterator[AuditFinding]:
    values = cohort.values
    is_blank = _are_flat(values[:, :: values.shape[1] // FEWEST_FEATURES + 1])
    for row in np.flatnonzero(is_blank):
        is_blank[row] = _are_flat(values[row])
    if cohort.features.count >= FEWEST_FEATURES and 0 < is_blank.mean() < 0.5:
        ids = [str(one) for one in cohort.ids[is_blank]]
        yield AuditFinding(
            "failed_samples",
            "warning",
            f"There is no signal at all in {listing(ids)}. Leave failed samples out.",
            {"samples": ids},
        )


def _are_flat(rows: FloatArray) -> BoolArray:
    return np.asarray(~(np.fmax.reduce(rows, axis=-1) > np.fmin.reduce(rows, axis=-1)))
