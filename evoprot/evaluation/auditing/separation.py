"""Features that tell the classes apart where none should, or better than is likely."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, gammaln

from ...core.arrays import FloatArray, IntArray
from ...core.cohort import Cohort
from ...core.errors import listing
from ...core.matrix_noise import noise_columns
from .finding import LEVEL, AuditFinding
from .units import by_subject

MOST_NAMES = 100
BY_CHANCE = 0.05  # perfect features to expect of noise, above which they are not worth a word


def rank_tests(values: FloatArray, codes: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each column: Kruskal and Wallis's p, and classes x columns of AUC against the rest."""
    ranks = pd.DataFrame(values, copy=False).rank().to_numpy()
    seen = ~np.isnan(ranks)
    total, members = seen.sum(axis=0), np.eye(codes.max() + 1)[codes].T
    centred = np.where(seen, ranks - (total + 1) / 2, 0)
    sums, counts = members @ centred, members @ seen
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    statistic = np.maximum(total - 1, 0) * between / np.maximum((centred**2).sum(axis=0), 1e-9)
    return chdtrc(len(members) - 1, statistic), 0.5 + sums / np.maximum(
        counts * (total - counts), 1
    )


def noise_separation(cohort: Cohort) -> Iterator[AuditFinding]:
    if (
        cohort.features.mz is None
        or not (noise := noise_columns(cohort.features, cohort.values)).any()
    ):
        return
    p, areas = rank_tests(*by_subject(cohort, cohort.values[:, noise]))
    mz, areas = cohort.features.mz[noise], (np.abs(areas - 0.5) + 0.5).max(axis=0)
    if not (differing := np.flatnonzero(p * len(p) < LEVEL)).size:
        return
    best = differing[areas[differing].argmax()]
    strong = differing[areas[differing] >= 0.9 * areas[best]]
    lightest = strong[mz[strong].argmin()]
    also = f", and m/z {mz[lightest]:.2f} has {areas[lightest]:.2f}" if lightest != best else ""
    yield AuditFinding(
        "matrix_noise",
        "serious",
        f"The classes differ at {len(differing):,} of {len(p):,} points up to m/z {mz.max():,.0f}, "
        f"where the signal is mostly matrix noise: m/z {mz[best]:.2f} alone has an AUC of "
        f"{areas[best]:.2f}{also}. They may have been handled or measured differently, which "
        "would affect heavier masses too.",
        {
            "n_points": len(p),
            "n_differing": len(differing),
            "mz": float(mz[best]),
            "auc": float(areas[best]),
            "p_value": float(p[best] * len(p)),
            "lightest_mz": float(mz[lightest]),
            "lightest_auc": float(areas[lightest]),
        },
    )


def perfect_separation(cohort: Cohort) -> Iterator[AuditFinding]:
    """Features on which no two classes overlap, unless chance explains that in so few subjects."""
    parts = [
        cohort.values[cohort.outcome.strata == label]
        for label in range(len(cohort.outcome.stratum_names))
    ]
    lows = np.array([np.fmin.reduce(part) for part in parts])
    highs = np.array([np.fmax.reduce(part) for part in parts])
    apart = np.flatnonzero((np.sort(highs, axis=0)[:-1] < np.sort(lows, axis=0)[1:]).all(axis=0))
    apart = apart[~np.isnan(lows[:, apart]).any(axis=0)]
    values, codes = by_subject(cohort, cohort.values[:, apart])
    counts = np.eye(len(parts))[codes].T @ ~np.isnan(values)
    log_chance = _log_factorial(len(parts)) + _log_factorial(counts).sum(axis=0)
    log_chance -= _log_factorial(counts.sum(axis=0))
    names = cohort.features.labels(apart[np.exp(log_chance) * cohort.values.shape[1] < BY_CHANCE])
    if names:
        subject = "separates" if len(names) == 1 else "each separate"
        yield AuditFinding(
            "perfect_separation",
            "warning",
            f"{listing(names, 3)} {subject} the classes perfectly. Check that this is a "
            "measurement, and not the label, an id or a date in another form.",
            {"n_features": len(names), "features": names[:MOST_NAMES]},
        )


def _log_factorial(counts: Any) -> Any:
    return gammaln(counts + 1)
