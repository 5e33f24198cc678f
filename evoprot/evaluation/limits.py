"""The audit's check for limits of detection that differ by plate, and give the outcome away."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc

from ..cohort.cohort import Cohort
from ..utils.arrays import BoolArray, FloatArray, IntArray, slices
from ..utils.errors import listing
from .audit_result import MOST_NAMES, SIGNIFICANCE, AuditFinding, units_of

# Limits belong to targeted assays, and sorting a wider table would slow every audit.
MOST_FEATURES = 6000
# A value is taken for a limit if this many subjects share it, in a feature with this many others.
LEAST_TIES, LEAST_MEASURED = 5, 10


def check_limits(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield a finding on features with several floors or ceilings, which differ by outcome."""
    rows = units_of(cohort).first_rows
    if cohort.features.count > MOST_FEATURES or len(rows) < 2 * LEAST_TIES + LEAST_MEASURED:
        return
    parts = slices(cohort.features.count, len(rows))
    suspects = np.flatnonzero(np.hstack([_have_ties(cohort.values[rows, part]) for part in parts]))
    strata = cohort.outcome.strata[rows]
    p = np.array([_p_value(cohort.values[rows, column], strata) for column in suspects])
    order = np.argsort(p)
    if names := cohort.features.labels(suspects[order][p[order] * len(p) < SIGNIFICANCE]):
        yield AuditFinding(
            "limits",
            "serious",
            f"In {listing(names, 3)}, many samples share one of several low or high values, and "
            f"which one differs between the {cohort.outcome.strata_noun}. If these are each "
            "plate's limits of detection, a model learns the plate. Mark such values, as in "
            "'<0.5' or '>1000', and each feature gets one floor and one ceiling when it is read.",
            {"n_features": len(names), "features": names[:MOST_NAMES]},
        )


def _have_ties(values: FloatArray) -> BoolArray:
    """Mark the columns with two or more values that many samples share."""
    ordered = np.sort(values, axis=0)
    tied = np.where(
        ordered[LEAST_TIES - 1 :] == ordered[: 1 - LEAST_TIES], ordered[: 1 - LEAST_TIES], np.nan
    )
    return np.asarray(np.fmin.reduce(tied, initial=np.inf) < np.fmax.reduce(tied, initial=-np.inf))


def _p_value(values: FloatArray, strata: IntArray) -> float:
    """Test whether the strata differ between neighbouring limits, where biology would hardly."""
    strata, values = strata[~np.isnan(values)], values[~np.isnan(values)]
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(measured := distinct[counts < LEAST_TIES]) < LEAST_MEASURED:
        return 1.0
    # Rounded values and counts are tied too, but then so are the values next to them.
    gaps = np.diff(distinct)
    beside = np.where(gaps < 1.5 * gaps.min(), [counts[:-1], counts[1:]], 0)
    beside = np.maximum(np.r_[0, beside[0]], np.r_[beside[1], 0])
    limits = np.flatnonzero(counts >= np.maximum(max(LEAST_TIES, len(values) / 100), 5 * beside))
    if len(measured) < 3 * len(limits):  # All its values are coarse.
        return 1.0
    is_low = distinct[limits] < np.median(measured)
    statistic, freedom = 0.0, 0
    for side in (limits[is_low], limits[~is_low]):
        for pair in list(pairwise(side))[::2]:
            # With many measured values between the two, a true marker would differ there too.
            if (
                counts[pair[0] + 1 : pair[1]].sum() > counts[list(pair)].sum()
                or not distinct[pair[0]]
            ):
                continue
            table = np.array(
                [np.bincount(strata[codes == c], None, strata.max() + 1) for c in pair]
            )
            table = table[:, table.any(axis=0)]
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            statistic += ((table - expected) ** 2 / expected).sum()
            freedom += table.shape[1] - 1
    return float(chdtrc(freedom, statistic)) if freedom else 1.0
