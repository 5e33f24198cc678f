"""Finding the samples that come from one subject, where the user has not said so.

Replicates that are split between training and test folds inflate every estimate. They are found in
three ways: as identical rows, by a column or a part of the ids that groups similar samples, and as
near copies that have no name. A sample's mates are the other samples of its subject.
"""

import hashlib
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain, islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..data.annotations import parse_column
from ..data.scales import log_if_positive
from ..utils.arrays import FloatArray, IntArray, medians, slices
from ..utils.errors import InputError
from .cohort import Cohort, first_with_id
from .near_copies import SAMPLED_ROWS, near_copies

# This many columns tell nearly all rows apart, so few rows need to be compared in full.
QUICK_COLUMNS = 64
# Distances and scales are estimated from about this many columns, to bound the time.
SAMPLED_COLUMNS = 1024
# A column with no more distinct values than this is coarse, as genotypes and scores are.
COARSE_LEVELS = 5

# A naming that makes fewer sets is more likely one of classes or sites.
MIN_SUBJECTS = 6
# Sets of more samples than this are more likely plates or days than subjects.
MAX_SAMPLES_OF_SUBJECT = 6
# The share of the variance that must lie between the sets. Large sets need more, as plates and
# days also explain some.
MIN_SHARE, MIN_SHARE_IF_LARGE = 0.25, 0.7
# Many namings are tried, so each must beat its shuffles by this many standard errors.
MIN_NAMING_Z = 4
N_SHUFFLES = 30  # enough for a standard error that is good to about 13%
MAX_ID_WORDS = 8  # every run of these words is tried, so the work grows with its square
WORD, EXTENSION = re.compile(r"[^\W_]+"), re.compile(r"\.[a-zA-Z]{1,5}$")
# A part of an id that may tell one sample of a subject from another.
REPLICATE_PARTS = (
    r"[\W_]+[^\W_]+\W*$",
    r"^[^\W_]+[\W_]+",
    r"(?<=\d)[a-zA-Z]+\d*$",
    r"(?<=[\W_])[^\W_]+[\W_]+(?=[^\W_]+$)",
)


def with_replicates(cohort: Cohort, by_values: bool = True) -> Cohort:
    """Return the cohort with its replicates grouped into subjects.

    Rows that share an id, or all their values, are one subject. Where the user has given no groups,
    so are the rows that a column, a pattern in the ids or their similarity shows to be. A doubtful
    case raises an error that says how to settle it. With `by_values=False`, only the ids are
    compared.

    >>> X = pd.DataFrame([[1, 2], [3, 4], [1, 2], [5, 6], [7, 8]], list("abcdd"))
    >>> with_replicates(Cohort.of(X, [0, 1, 0, 1, 1])).subjects.tolist()
    [0, 1, 0, 2, 2]
    """
    if cohort.is_settled:
        return cohort
    found = {"repeated ids": first_with_id(cohort.ids)}
    if by_values:
        found["identical rows"] = first_identical(cohort.values)
    if by_values and not cohort.grouped_by:
        found |= _find_subjects(cohort, _connected_sets(*found.values()))

    subjects, reasons = _connected_sets(first_with_id(cohort.subjects)), list(cohort.grouped_by)
    for reason, first in found.items():
        if (subjects[first] != subjects).any():
            subjects = _connected_sets(first_with_id(subjects), first)
            reasons.append(reason)
    return replace(cohort, subjects=subjects, grouped_by=tuple(reasons), is_settled=True)


def with_clear_replicates(cohort: Cohort) -> Cohort:
    """Do as `with_replicates` does, but leave given groups alone, and only warn of a doubt.

    This is for a single fit, which tools such as a grid search call on any part of the data.
    """
    if cohort.grouped_by:
        return cohort
    try:
        return with_replicates(cohort)
    except InputError as doubt:
        warnings.warn(str(doubt), stacklevel=4)
        return cohort


def _find_subjects(cohort: Cohort, subjects: IntArray) -> dict[str, IntArray]:
    """Find subjects by names or else by similarity, given the `subjects` that are known so far."""
    points = _robust_scores(cohort.values)
    if named := _subjects_by_name(cohort, points):
        return named
    # One row stands for each set of exact copies, which would hide the near copies behind them.
    rows = np.unique(subjects, return_index=True)[1]
    points = points[rows] if len(rows) < len(points) else points
    mates = near_copies(points, cohort.ids[rows], cohort.outcome.strata[rows])
    return {"near copies": rows[first_with_id(_connected_sets(*mates))][subjects]}


def _connected_sets(*links: IntArray) -> IntArray:
    """Number the connected sets of rows in order of appearance.

    Each of the arrays names, for every row, a row that it is linked to.
    """
    ends, count = np.concatenate(links), len(links[0])
    graph = coo_array((np.ones(len(ends)), (np.arange(len(ends)) % count, ends)), (count, count))
    return np.asarray(pd.factorize(connected_components(graph, directed=False)[1])[0], np.intp)


def first_identical(values: FloatArray) -> IntArray:
    """For each row, return the first with the same values, unless that could be chance."""
    first, candidates = np.arange(len(values)), _first_equal(_spaced_columns(values, QUICK_COLUMNS))
    suspects = np.flatnonzero(np.bincount(candidates)[candidates] > 1)
    first[suspects] = suspects[_first_equal(values, suspects)]
    if not (pairs := _count_pairs(first)):
        return first
    part, distinct = _spaced_columns(values, SAMPLED_COLUMNS), np.unique(first)
    # Linked genotypes agree far more often than independent columns would. That shows in distinct
    # rows that agree in half of the columns, so those are counted too.
    all_pairs = len(values) ** 2 / 2
    by_chance = all_pairs * _chance_of_equal_rows(part, np.arange(len(part)))
    among_distinct = all_pairs * _chance_of_equal_rows(part, distinct)
    halves = np.array_split(part, min(2, part.shape[1]), axis=1)
    in_part = min(_count_pairs(_first_equal(half, distinct)) for half in halves)
    is_beyond_chance = pairs > 5 * max(by_chance, in_part) and among_distinct < 0.05
    return first if is_beyond_chance else np.arange(len(values))


def _spaced_columns(values: FloatArray, least: int) -> FloatArray:
    """Return at least `least` evenly spaced columns, or all that there are."""
    return values[:, :: max(1, values.shape[1] // least)]


def _first_equal(values: FloatArray, rows: IntArray | None = None) -> IntArray:
    """For each of these rows, return the position among them of the first that equals it."""
    rows, digests = np.arange(len(values)) if rows is None else rows, []
    for part in slices(len(rows), values.shape[1]):
        block = np.add(values[rows[part]], 0.0, order="C")  # zero has two bit patterns
        block[np.isnan(block)] = np.inf  # and NaN many
        digests += [hashlib.sha256(row.data).digest() for row in block]
    return first_with_id(np.array(digests, object))


def _chance_of_equal_rows(values: FloatArray, rows: IntArray) -> float:
    """Return the chance that two of these rows are equal, if the columns were independent."""
    chance, total = 1.0, max(len(rows) * (len(rows) - 1) / 2, 1)
    for column in values.T:
        chance *= _count_pairs(pd.factorize(column[rows], use_na_sentinel=False)[0]) / total
        if chance < 1e-30:  # negligible for any number of pairs
            break
    return chance


def _count_pairs(codes: IntArray) -> int:
    """Count the pairs of equal codes."""
    counts = np.bincount(codes)
    return int(counts @ (counts - 1) // 2)


def _robust_scores(values: FloatArray) -> FloatArray:
    """Return robust z-scores of the informative features, less each sample's overall level.

    Amounts are put on a log scale. A missing value is NaN, and so is an amount of zero.
    """
    values = _spaced_columns(values, SAMPLED_COLUMNS)
    sample = values[:: len(values) // SAMPLED_ROWS + 1].astype(np.float32)
    is_continuous = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0) >= COARSE_LEVELS
    is_amount = is_continuous & ~(sample < 0).any(axis=0)
    sample[(sample == 0) & is_amount] = np.nan
    spreads = np.nan_to_num(medians(np.abs(sample - medians(sample))))
    # In spectra, the weaker points are noise that no replicate shares.
    least = np.median(spreads) if len(spreads) > 4 * QUICK_COLUMNS else 0
    # Coarse features count only if there are many, since unrelated people agree on a few.
    is_usable = is_continuous | ((~is_continuous).sum() > QUICK_COLUMNS)
    is_informative = is_usable & (spreads >= least) & (spreads > 0)
    is_amount = is_amount[is_informative]
    centres = medians(sample := log_if_positive(sample[:, is_informative], is_amount))
    spreads = medians(np.abs(sample - centres))
    points = np.empty((len(values), len(centres)), np.float32)
    for rows in slices(*values.shape):
        part = log_if_positive(values[rows, is_informative].astype(np.float32), is_amount)
        with np.errstate(all="ignore"):
            part = ((part - centres) / spreads).clip(-5, 5)
            if len(centres) > QUICK_COLUMNS / 4:
                part -= (np.nansum(part, axis=1) / (~np.isnan(part)).sum(axis=1))[:, None]
        points[rows] = part
    return points


def _subjects_by_name(cohort: Cohort, points: FloatArray) -> dict[str, IntArray]:
    """Find the column or part of the ids that best groups similar samples.

    Returns its description, with each row's first mate: the first row of the same subject. The
    result is empty if no naming fits.
    """
    strata, namings = cohort.outcome.strata, list(_namings(cohort))
    if not namings:
        return {}
    # A few hundred columns are enough here, and each naming is tested against many shuffles.
    points = np.nan_to_num(points[:, :: points.shape[1] // 256 + 1])
    for stratum in np.unique(strata):
        points[strata == stratum] -= points[strata == stratum].mean(axis=0)
    clear, doubtful, orders = [], [], _shuffles(strata)
    for column, names, first, sizes in namings:
        share, z = _similarity_of_mates(_without_trend(points, names), first, orders)
        is_small = np.median(sizes[sizes > 1]) <= MAX_SAMPLES_OF_SUBJECT
        is_pure = _is_pure(cohort, first)
        # Sets of equal size that each have one outcome come from a design, and not from chance.
        is_planned = is_small and is_pure and np.bincount(sizes)[2:].max() >= 0.7 * len(sizes)
        min_share = MIN_SHARE if is_small else MIN_SHARE_IF_LARGE if is_pure else 1
        if z > MIN_NAMING_Z and share > min_share:
            clear.append((z, column, first))
        elif (is_planned and column is None) or (is_small and is_pure and z > MIN_NAMING_Z):
            clear.append((0.0, column, first))
        elif is_planned:
            doubtful.append((column, len(sizes)))
    if clear:
        _, column, first = max(clear, key=lambda candidate: (candidate[0], candidate[1] is None))
        return {"the ids' pattern" if column is None else f"the column {column!r}": first}
    for column, count in doubtful[:1]:
        raise InputError(
            f"The column {column!r} puts the samples in {count:,} small sets that each have one "
            "outcome. If these are subjects, say so with group= (--group). If not, set it aside "
            "with ignore= (--ignore)."
        )
    return {}


def _namings(cohort: Cohort) -> Iterator[tuple[str | None, Any, IntArray, IntArray]]:
    """Yield each naming that makes enough sets: its column, values, first mates and set sizes."""
    table = pd.DataFrame() if cohort.annotations is None else cohort.annotations
    columns = ((name, parse_column(column).to_numpy()) for name, column in table.items())
    for column, names in chain(columns, ((None, codes) for codes in _parts_of(cohort.ids))):
        first = first_with_id(names)
        sizes = np.unique(first, return_counts=True)[1]
        if (sizes > 1).sum() >= MIN_SUBJECTS / 2 and len(sizes) >= MIN_SUBJECTS:
            yield column, names, first, sizes


def _parts_of(ids: pd.Index) -> Iterator[IntArray]:
    """For each way to shorten the ids, yield a code for each shortened id."""
    if pd.api.types.is_numeric_dtype(ids):
        return
    texts = [EXTENSION.sub("", str(sample)) for sample in ids.tolist()]
    for part in map(re.compile, REPLICATE_PARTS):
        yield pd.factorize(np.array([part.sub("", text) for text in texts], object))[0]
    # An instrument adds parts of its own, such as the number of the run.
    words = islice(zip(*map(WORD.findall, texts), strict=False), MAX_ID_WORDS)
    codes = [pd.factorize(np.array(column, object))[0] for column in words]
    for start in range(len(codes)):
        yield from accumulate(
            codes[start:], lambda so_far, word: pd.factorize(so_far * len(ids) + word)[0]
        )


def _without_trend(points: FloatArray, names: Any) -> FloatArray:
    """Remove the trend with a numeric column, so that people of one age are not a subject."""
    if names.dtype.kind != "f":
        return points
    trend = np.nan_to_num(names - np.nanmean(names))
    trend = (trend / max(np.linalg.norm(trend), 1e-6)).astype(points.dtype)
    return np.asarray(points - np.outer(trend, trend @ points))


def _is_pure(cohort: Cohort, first: IntArray) -> bool:
    """Tell whether every set has one outcome, and chance would not explain that."""
    y = cohort.outcome.y
    agreement = np.square(np.unique(y, return_counts=True)[1] / len(y)).sum()
    return bool((y == y[first]).all() and agreement ** (len(y) - len(set(first))) < 1e-3)


def _shuffles(strata: IntArray) -> IntArray:
    """Return the rows in their order, followed by shuffles within the strata."""
    rng, orders = np.random.default_rng(0), np.tile(np.arange(len(strata)), (N_SHUFFLES + 1, 1))
    orders[1:, np.argsort(strata, kind="stable")] = [
        np.lexsort((rng.random(len(strata)), strata)) for _ in range(N_SHUFFLES)
    ]
    return orders


def _similarity_of_mates(
    points: FloatArray, first: IntArray, orders: IntArray
) -> tuple[float, float]:
    """Return how much closer mates are than shuffled pairs, as a share and in standard errors."""
    rows = np.flatnonzero(first != np.arange(len(first)))
    rows = rows[:: len(rows) // 1000 + 1]
    differences = (points[order[rows]] - points[order[first[rows]]] for order in orders)
    own, *others = (float(np.vdot(difference, difference)) for difference in differences)
    gain = np.mean(others) - own
    return float(gain / (np.mean(others) + 1e-12)), float(gain / (np.std(others) + 1e-12))
