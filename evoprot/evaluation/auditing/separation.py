"""Features that tell the outcome where none should, or better than is likely."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtrc, gammaln

from ...cohort.cohort import Cohort
from ...utils.arrays import BoolArray, FloatArray, IntArray, slices
from ...utils.errors import listing
from .finding import LEVEL, AuditFinding
from .units import by_subject

MOST_NAMES = 100
GLANCE = 8  # rows of each stratum
BY_CHANCE = 0.05  # perfect features to expect of noise, above which they are not worth a word


def rank_tests(values: FloatArray, codes: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each column: Kruskal and Wallis's p, and strata x columns of AUC against the rest."""
    lines, count = np.ascontiguousarray(values.T), codes.max() + 1
    order = lines.argsort()
    ordered = np.take_along_axis(lines, order, axis=1)
    seen = ~np.isnan(ordered)
    total, is_new = seen.sum(axis=1), np.ones(ordered.shape, bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    # Equal values share the middle of their places.
    starts = np.flatnonzero(is_new)
    ties = np.diff(starts, append=is_new.size)
    places = np.repeat(starts + (ties - 1) / 2, ties).reshape(lines.shape)
    firsts = np.arange(len(lines))[:, None]
    centred = (places - (firsts * len(codes) + (total[:, None] - 1) / 2)) * seen
    cells = (codes[order] + firsts * count).ravel()
    sums, counts = (np.bincount(cells, one.ravel()).reshape(-1, count).T for one in (centred, seen))
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    statistic = np.maximum(total - 1, 0) * between / np.maximum(np.vecdot(centred, centred), 1e-9)
    return chdtrc(count - 1, statistic), 0.5 + sums / np.maximum(counts * (total - counts), 1)


def feature_tests(cohort: Cohort, columns: IntArray) -> tuple[FloatArray, FloatArray]:
    """`rank_tests` of some features, by subject."""
    parts = (cohort.values[:, columns[part]] for part in slices(len(columns), len(cohort), 16))
    p, areas = zip(*(rank_tests(*by_subject(cohort, part)) for part in parts), strict=True)
    return np.hstack(p), np.hstack(areas)


def noise_separation(cohort: Cohort, noise: IntArray) -> Iterator[AuditFinding]:
    if cohort.features.mz is None or not len(noise):
        return
    p, areas = feature_tests(cohort, noise)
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
        f"The {cohort.outcome.strata_noun} differ at {len(differing):,} of {len(p):,} points up to "
        f"m/z {mz.max():,.0f}, where the signal is mostly matrix noise: m/z {mz[best]:.2f} alone "
        f"has an AUC of {areas[best]:.2f}{also}. They may have been handled or measured "
        "differently, which would affect heavier masses too.",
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
    """Features on which no two strata overlap, unless chance explains that in so few subjects."""
    values, strata = cohort.values, cohort.outcome.strata
    members = [np.flatnonzero(strata == one) for one in np.unique(strata)]
    # A few rows show an overlap in nearly every feature.
    suspects = np.flatnonzero(~_overlap(values, [rows[:GLANCE] for rows in members]))
    names = []
    for part in slices(len(suspects), len(values), 16):
        apart = suspects[part][~_overlap(values[:, suspects[part]], members)]
        means, codes = by_subject(cohort, values[:, apart])
        counts = np.eye(codes.max() + 1)[codes].T @ ~np.isnan(means)
        orders = gammaln(len(members) + 1) + gammaln(counts + 1).sum(axis=0)
        chance = np.exp(orders - gammaln(counts.sum(axis=0) + 1))
        is_telling = counts.all(axis=0) & (chance * values.shape[1] < BY_CHANCE)
        names += cohort.features.labels(apart[is_telling])
    if names:
        subject = "separates" if len(names) == 1 else "each separate"
        yield AuditFinding(
            "perfect_separation",
            "warning",
            f"{listing(names, 3)} {subject} the {cohort.outcome.strata_noun} perfectly. Check "
            "that this is a measurement, and not the outcome, an id or a date in another form.",
            {"n_features": len(names), "features": names[:MOST_NAMES]},
        )


def _overlap(values: FloatArray, members: Sequence[IntArray]) -> BoolArray:
    """For each column, whether the ranges of any two of these sets of rows meet."""
    lows, highs = (
        np.sort([extreme.reduce(values[rows]) for rows in members], axis=0)
        for extreme in (np.fmin, np.fmax)
    )
    return np.asarray((highs[:-1] >= lows[1:]).any(axis=0))
