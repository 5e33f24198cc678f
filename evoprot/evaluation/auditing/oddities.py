"""Columns that are no measurement like the others, and samples that are no measurement at all."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray, medians
from ...core.cohort import Cohort
from ...core.errors import listing
from .finding import LEVEL, AuditFinding
from .separation import rank_tests
from .units import by_subject

EDGE = 5  # columns at either end of the table, where outcomes and covariates get pasted
FEWEST_FEATURES, FEWEST_SAMPLES = 20, 5
ODD, PLAINLY_ODD = 6, 15  # robust standard deviations among the features
RARE = 0.02  # of the features, that may share a kind for it to be odd
LEADING = 3


def odd_features(cohort: Cohort) -> Iterator[AuditFinding]:
    """Those of another scale or kind that are also among the best single markers."""
    features = cohort.features
    if features.mz is not None or features.count < FEWEST_FEATURES:
        return
    values = cohort.values[:: len(cohort) // 200 + 1]
    strata = cohort.outcome.strata[:: len(cohort) // 200 + 1]
    # A strong marker is off the scale in one class only, or only when the classes are pooled.
    parts = [values[strata == one] for one in np.flatnonzero(np.bincount(strata) >= FEWEST_SAMPLES)]
    oddness = np.fmin.reduce([_oddness(part) for part in (values, *parts)])
    is_whole = ~(np.floor(values) < values).any(axis=0)
    if is_whole.sum() <= max(RARE * features.count, 2):
        oddness[is_whole] = np.fmax(oddness[is_whole], ODD)
    position = np.arange(features.count)
    is_at_edge = np.minimum(position, position[::-1]) < EDGE
    is_odd = oddness >= np.where(is_at_edge, ODD, PLAINLY_ODD)
    # A table of two kinds of measurement has no odd one out.
    if not is_odd.any() or (oddness >= ODD).sum() > max(RARE * features.count, EDGE):
        return

    p = rank_tests(*by_subject(cohort, cohort.values))[0]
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


def _oddness(values: FloatArray) -> FloatArray:
    centres = medians(values)
    with np.errstate(all="ignore"):
        spreads = np.log(np.nansum(np.abs(values - centres), axis=0) / len(values))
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
    usual = np.nan_to_num(
        np.fmax(1.48 * medians(distances), pd.Series(distances).quantile(0.9) / 1.64)
    )
    return np.asarray(distances / np.fmax(usual, least + 1e-300))


def failed_samples(cohort: Cohort) -> Iterator[AuditFinding]:
    is_blank = ~(np.fmax.reduce(cohort.values, axis=1) > np.fmin.reduce(cohort.values, axis=1))
    if cohort.features.count >= FEWEST_FEATURES and 0 < is_blank.mean() < 0.5:
        ids = [str(one) for one in cohort.ids[is_blank]]
        yield AuditFinding(
            "failed_samples",
            "warning",
            f"There is no signal at all in {listing(ids)}. Leave failed samples out.",
            {"samples": ids},
        )
