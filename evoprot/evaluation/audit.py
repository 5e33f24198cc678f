"""`audit`: checks of the features and samples for flaws that cross-validation cannot see.

A check is a function that yields an `AuditFinding` for each doubt. `audit` calls it, and `_scope`
names it among what was checked. Checks compare the outcome's strata, so they suit any outcome.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from scipy.special import gammaln

from ..cohort.cohort import Cohort, first_with_id
from ..cohort.replicates import first_identical, with_replicates
from ..data.matrix_noise import noise_columns
from ..outcomes.kinds import kind_of
from ..utils.arrays import BoolArray, FloatArray, IntArray, medians, quantiles, slices
from ..utils.errors import InputError, listing
from ..utils.wording import counted
from .audit_result import (
    MOST_NAMES,
    SEVERITIES,
    SIGNIFICANCE,
    Audit,
    AuditFinding,
    by_subject,
    rank_tests,
)
from .confounding import (
    check_annotations,
    check_batches,
    check_missingness,
    testable_annotations,
)
from .limits import check_limits

NEARLY_AS_STRONG = 0.9  # A point is nearly as strong as the best with this share of its AUC.
QUICK_ROWS = 8  # This many rows of each stratum show an overlap in nearly every feature.
# A perfect feature is reported only if noise would give fewer than this many in the whole table.
EXPECTED_BY_CHANCE = 0.05
NEAR_PERFECT = 0.95  # Beside other features with this AUC, a perfect one may well be a marker.

EDGE = 5  # Outcomes and covariates get pasted into this many columns at either end of a table.
# With fewer features there is no usual scale, and fewer samples do not show a stratum's scale.
FEWEST_FEATURES, FEWEST_SAMPLES = 20, 5
MOST_ROWS = 200  # A column's scale is estimated from at most this many rows, to bound the time.
# A feature is odd if its scale lies this many robust standard deviations from that of the others:
# the first at the table's edge, and the second elsewhere, where it is more likely a measurement.
ODD, PLAINLY_ODD = 6, 15
RARE = 0.02  # If more of the features than this are odd, they are a second kind of measurement.
LEADING = 3  # An odd feature is a risk only if it is among this many best single markers.

# If more of the subjects than this have two outcomes, that is the design and no mislabelling.
MOST_MIXED = 0.1


def audit(
    X: Any, y: Any = None, groups: Any = None, batches: Any = None, annotations: Any = None
) -> Audit:
    """Look for reasons other than biology why the samples might differ with their outcome.

    Parameters
    ----------
    X, y
        Samples x features, and the outcome. Give the whole of each spectrum, with any region that
        the search leaves out. `X` may be a `Dataset`, which brings the other arguments.
    groups, batches
        Each sample's subject, and its batch or site. Without `groups`, replicates are looked for.
    annotations
        A table of all else that is known of the samples, such as age or the date of measurement.

    Returns
    -------
    list of AuditFinding
        The most serious comes first. The list prints as sentences, and its `scope` says what
        could and could not be checked.

    >>> import evoprot
    >>> data = evoprot.simulate(40, 500)
    >>> len(audit(data.X, data.y))
    0
    >>> [finding.kind for finding in audit(data.X, data.y, batches=data.y)]
    ['batch']
    """
    given = Cohort.of(X, y, groups, batches, annotations=annotations, kind=kind_of(y, X))
    findings = []
    try:
        cohort = with_replicates(given)
    except InputError as doubt:
        cohort = with_replicates(given, by_values=False)
        findings.append(AuditFinding("replicates", "serious", str(doubt), {}))
    noise = np.flatnonzero(noise_columns(cohort.features, cohort.values))
    known, untestable = testable_annotations(cohort)
    findings += [
        *check_matrix_noise(cohort, noise),
        *check_batches(cohort),
        *check_annotations(cohort, known),
        *check_odd_features(cohort),
        *check_missingness(cohort),
        *check_failed_samples(cohort),
        *check_duplicates(cohort),
        *check_replicates(cohort),
        *check_perfect_separation(cohort),
        *check_limits(cohort),
    ]
    result = Audit(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))
    result.checked, result.unchecked = _scope(cohort, len(noise) > 0, list(known), untestable)
    return result


def _scope(
    cohort: Cohort, has_noise: bool, known: list[str], others: list[str]
) -> tuple[list[str], list[str]]:
    """Return what was checked and what could not be, as phrases."""
    checked = [
        "replicates, copies and failed samples",
        "missing values and limits of detection",
        "features that give the outcome away",
    ]
    unchecked = []
    if has_noise:
        checked.append("the matrix noise")
    if cohort.batches is not None:
        checked.append(counted(len(cohort.batch_names), "batch"))
    if known:
        checked.append(
            f"whether {listing(known, 8)} go{'es' if len(known) == 1 else ''} with the outcome"
        )
    if cohort.covariates is not None:
        checked.append(f"what the panel adds to {listing(list(cohort.covariates))}")
    if others:
        unchecked.append(
            f"{listing(others)}, for too many different texts, or too few values in some outcome"
        )
    if not (known or others) and cohort.batches is None and cohort.covariates is None:
        unchecked.append(
            "confounding by age, sex, site or order of runs, of which the data say nothing"
        )
    return checked, [*unchecked, "any flaw that all the samples share, or that no column records"]


def feature_tests(cohort: Cohort, columns: IntArray) -> tuple[FloatArray, FloatArray]:
    """Run `rank_tests` on the subjects' means of these columns, a block at a time."""
    blocks = slices(len(columns), len(cohort), least=16)
    parts = (cohort.values[:, columns[block]] for block in blocks)
    p, areas = zip(*(rank_tests(*by_subject(cohort, part)) for part in parts), strict=True)
    return np.hstack(p), np.hstack(areas)


def check_matrix_noise(cohort: Cohort, noise: IntArray) -> Iterator[AuditFinding]:
    """Yield a finding if the strata differ in the `noise` columns, where they should not."""
    if cohort.features.mz is None or not len(noise):
        return
    p, areas = feature_tests(cohort, noise)
    # A point's AUC is that of the stratum that stands out most, whether it is higher or lower.
    mz, areas = cohort.features.mz[noise], (np.abs(areas - 0.5) + 0.5).max(axis=0)
    if not (differing := np.flatnonzero(p * len(p) < SIGNIFICANCE)).size:  # Bonferroni's rule
        return
    best = differing[areas[differing].argmax()]
    # The lightest strong point is named too, since it is the least likely to be an analyte.
    strong = differing[areas[differing] >= NEARLY_AS_STRONG * areas[best]]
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


def check_perfect_separation(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield a finding on features where no two strata overlap, unless chance explains that.

    It is serious if they are few and no other comes close, as when the class was made from one.
    A mislabelled sample must not hide that, so one sample and one more in 100 may be astray.
    """
    values, strata = cohort.values, cohort.outcome.strata
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    most = min(1 + len(values) // 100, min(map(len, members)) // FEWEST_SAMPLES)
    most *= cohort.features.mz is None and len(values) >= 20  # Among fewer, that could be chance.
    first_rows = [rows[: QUICK_ROWS + 8 * most] for rows in members]
    found: dict[int, int] = {}
    for part in slices(values.shape[1], len(values), least=16):
        apart = np.arange(values.shape[1])[part][~_overlap(values[:, part], first_rows, most)]
        apart = apart[~_overlap(values[:, apart], members, most)]
        astray = np.array([_n_astray(values[:, column], members) for column in apart], int)
        if not len(apart := apart[astray <= most]):
            continue
        astray = astray[astray <= most]
        means, codes = by_subject(cohort, values[:, apart])
        counts = np.eye(codes.max() + 1)[codes].T @ ~np.isnan(means)
        # This is the share of all orders of the subjects that keep each stratum together. Each
        # exception may be any subject, and makes the order of the others likelier.
        orders = gammaln(len(members) + 1) + gammaln(counts + 1).sum(axis=0)
        orders += astray * np.log(len(means) ** 2 / counts.min(axis=0).clip(1))
        chance = np.exp(orders - gammaln(counts.sum(axis=0) + 1))
        is_beyond_chance = counts.all(axis=0) & (chance * values.shape[1] < EXPECTED_BY_CHANCE)
        found |= zip(apart[is_beyond_chance].tolist(), astray[is_beyond_chance], strict=True)
    others = np.setdiff1d(np.arange(values.shape[1]), list(found))
    is_alone = 0 < len(found) <= LEADING and len(others) > len(found) and cohort.features.mz is None
    is_alone = is_alone and abs(feature_tests(cohort, others)[1] - 0.5).max() < NEAR_PERFECT - 0.5
    found = {column: count for column, count in found.items() if is_alone or not count}
    if names := cohort.features.labels(list(found)):
        subject, count = "separates" if len(names) == 1 else "each separate", max(found.values())
        how = f"but for {counted(count, 'sample')}" if count else "perfectly"
        yield AuditFinding(
            "perfect_separation",
            "serious" if is_alone else "warning",
            f"{listing(names, 3)} {subject} the {cohort.outcome.strata_noun} {how}. If "
            "the outcome was made from it, or it is an id or a date, set it aside with ignore= "
            "(--ignore). If it is a true marker, say so with keep= (--keep).",
            {"n_features": len(names), "features": names[:MOST_NAMES]},
        )


def _overlap(values: FloatArray, members: Sequence[IntArray], most: int) -> BoolArray:
    """For each column, tell whether any two sets of rows cross, without their `most` extremes."""
    lows, highs = (
        np.sort([sign * np.sort(sign * values[rows], axis=0)[most] for rows in members], axis=0)
        for sign in (1, -1)
    )
    return np.asarray((highs[:-1] > lows[1:]).any(axis=0) | (lows[0] == highs[-1]))


def _n_astray(values: FloatArray, members: Sequence[IntArray]) -> int:
    """Count the samples that must go so that the strata follow each other along these values.

    A few may lie on a value that two strata share, as a rounded threshold is.
    """
    levels = np.unique(values[~np.isnan(values)])
    own = sorted((np.sort(values[rows]) for rows in members), key=lambda v: medians(v[:, None])[0])
    counts = np.array([np.diff(np.searchsorted(v, levels, "right"), prepend=0) for v in own])
    is_tied = counts[:, (counts > 0).sum(axis=0) > 1].sum() <= MOST_MIXED * len(values)
    kept = np.zeros(len(levels) + 1, int)  # by the strata so far, among the lowest levels
    for below in np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))):
        before = np.r_[kept[1:], kept[-1]] if is_tied else kept
        kept = below + np.maximum.accumulate(before - below)
        kept[0] = 0
    return int(counts.sum() - kept[-1])


def check_odd_features(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield findings on features that are of another scale or kind, and are strong markers too."""
    features = cohort.features
    if features.mz is not None or features.count < FEWEST_FEATURES:
        return
    rows = slice(None, None, len(cohort) // MOST_ROWS + 1)
    values, strata = cohort.values[rows], cohort.outcome.strata[rows]
    # A strong marker is off the scale in one stratum only, or only when the strata are pooled.
    sets = [strata == stratum for stratum in np.flatnonzero(np.bincount(strata) >= FEWEST_SAMPLES)]
    scales, is_whole = np.empty((len(sets) + 1, 2, features.count)), np.empty(features.count, bool)
    for columns in slices(features.count, len(values)):
        part = np.ascontiguousarray(values[:, columns])
        scales[..., columns] = [_scale(part), *(_scale(part[own]) for own in sets)]
        is_whole[columns] = ~(np.floor(part) < part).any(axis=0)
    oddness = np.fmin.reduce([_oddness(*scale) for scale in scales])
    if is_whole.sum() <= max(RARE * features.count, 2):
        oddness[is_whole] = np.fmax(oddness[is_whole], ODD)
    position = np.arange(features.count)
    is_at_edge = np.minimum(position, position[::-1]) < EDGE
    is_odd = oddness >= np.where(is_at_edge, ODD, PLAINLY_ODD)
    # A table of two kinds of measurement has no odd one out.
    if not is_odd.any() or (oddness >= ODD).sum() > max(RARE * features.count, EDGE):
        return
    if feature_tests(cohort, np.flatnonzero(is_odd))[0].min() >= SIGNIFICANCE:
        return
    p = feature_tests(cohort, position)[0]
    leads = is_odd & (p <= np.sort(p)[LEADING - 1]) & (p < SIGNIFICANCE)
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
    """Return each column's median, and the logarithm of the mean distance from it."""
    distances = np.abs(values - (centres := medians(values)))
    with np.errstate(all="ignore"):
        return centres, np.log(np.fmax(distances, 0, out=distances).mean(axis=0))


def _oddness(centres: FloatArray, spreads: FloatArray) -> FloatArray:
    """Return how unusual each feature's centre or spread is, in robust standard deviations."""
    # Amounts differ by factors, and logarithms or scores by differences.
    are_amounts = np.mean(centres > 0) > 0.95 and np.exp(medians(spreads)) > 0.2 * medians(centres)
    places = np.log(np.where(centres > 0, centres, np.nan)) if are_amounts else centres
    return np.fmax(
        _outlying(spreads, 0.2), _outlying(places, 0.5 if are_amounts else np.exp(medians(spreads)))
    )


def _outlying(values: FloatArray, least: Any) -> FloatArray:
    """Return each value's distance from the median, in spreads of no less than `least`."""
    values = np.where(np.isfinite(values), values, np.nan)
    distances = np.abs(values - medians(values))
    # Both quantiles are scaled to a normal standard deviation. The high one allows for long tails.
    middle, high = quantiles(distances, [0.5, 0.9])
    usual = np.nan_to_num(np.fmax(1.48 * middle, high / 1.64))
    return np.asarray(distances / np.fmax(usual, least + 1e-300))


def check_failed_samples(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield a warning on samples whose values are all equal or missing."""
    values = cohort.values
    # A few columns clear nearly every sample, and only the others are read in full.
    is_blank = _are_flat(values[:, :: values.shape[1] // FEWEST_FEATURES + 1])
    for row in np.flatnonzero(is_blank):
        is_blank[row] = _are_flat(values[row])
    if cohort.features.count >= FEWEST_FEATURES and 0 < is_blank.mean() < 0.5:
        ids = _ids(cohort, [np.flatnonzero(is_blank).tolist()])[0]
        yield AuditFinding(
            "failed_samples",
            "warning",
            f"There is no signal at all in {listing(ids)}. Leave failed samples out.",
            {"samples": ids},
        )


def _are_flat(rows: FloatArray) -> BoolArray:
    return np.asarray(~(np.fmax.reduce(rows, axis=-1) > np.fmin.reduce(rows, axis=-1)))


def check_duplicates(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield findings on samples with identical values or the same id."""
    y = cohort.outcome.y
    copies: set[tuple[int, ...]] = set()
    # One id under two labels may be a subject before and after, but one spectrum cannot be.
    for what, first, severity in (
        ("identical values", first_identical(cohort.values), "serious"),
        ("the same id", first_with_id(cohort.ids), "warning"),
    ):
        sets = [rows for rows in _sets(first) if tuple(rows) not in copies]
        copies, mixed = set(map(tuple, sets)), set(first[y != y[first]].tolist())
        for conflicting in (True, False):
            if some := [rows for rows in sets if (rows[0] in mixed) == conflicting]:
                yield _duplicates_finding(cohort, some, what, severity if conflicting else "note")


def _sets(first: IntArray) -> list[list[int]]:
    """Return the sets of two or more rows that have the same `first` row."""
    sets = defaultdict(list)
    for row, leader in enumerate(first.tolist()):
        sets[leader].append(row)
    return [rows for rows in sets.values() if len(rows) > 1]


def _sample_names(cohort: Cohort) -> list[Any]:
    """Return the samples' ids. Where they only number the rows, each subject's id is added."""
    if cohort.subject_ids is None or cohort.ids.dtype.kind != "i":
        return list(cohort.ids.tolist())
    return [f"{name} (row {row})" for name, row in zip(cohort.subject_ids, cohort.ids, strict=True)]


def _ids(cohort: Cohort, sets: list[list[int]]) -> list[list[str]]:
    ids = _sample_names(cohort)
    return [[str(ids[row]) for row in rows] for rows in sets]


def _duplicates_finding(
    cohort: Cohort, sets: list[list[int]], what: str, severity: Any
) -> AuditFinding:
    conflicting, ids = severity != "note", _ids(cohort, sets)
    count = "One set of samples has" if len(sets) == 1 else f"{len(sets):,} sets of samples have"
    example = f"{'' if len(sets) == 1 else 'such as '}{listing(list(dict.fromkeys(ids[0])), 3)}"
    if what == "the same subject" and cohort.subject_ids is not None:
        what = f"{what}, {listing([str(cohort.subject_ids[rows[0]]) for rows in sets], 5)},"
    advice = "Check their labels." if conflicting else "Each set counts as one subject."
    labels = " but different labels" if conflicting else ""
    return AuditFinding(
        "duplicates",
        severity,
        f"{count} {what}{labels} ({example}). {advice}",
        {"samples": ids, "rows": sets, "different_labels": conflicting},
    )


def check_replicates(cohort: Cohort) -> Iterator[AuditFinding]:
    """Report subjects that nobody declared, and the few that have two outcomes."""
    y, first = cohort.outcome.y, first_with_id(cohort.subjects)
    if ways := [
        way for way in cohort.grouped_by if way not in ("groups", "repeated ids", "identical rows")
    ]:
        sets = _ids(cohort, _sets(first))
        yield AuditFinding(
            "replicates",
            "note",
            f"By {ways[0]}, the {len(cohort):,} samples are of {cohort.n_subjects:,} subjects: "
            f"{listing(sets[0], 3)}, for one. Each is kept whole, and counts once.",
            {"samples": sets},
        )
    mixed = set(first[y != y[first]].tolist())
    if "groups" in cohort.grouped_by and 0 < len(mixed) <= max(MOST_MIXED * cohort.n_subjects, 1):
        subjects = [rows for rows in _sets(first) if rows[0] in mixed]
        yield _duplicates_finding(cohort, subjects, "the same subject", "warning")
