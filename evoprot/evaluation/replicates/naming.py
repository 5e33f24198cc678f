"""Subjects that a column or the ids name, whatever it is called: the values must bear it out."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ...core.annotations import typed
from ...core.arrays import FloatArray, IntArray
from ...core.cohort import Cohort, first_with_id
from ...core.errors import InputError

FEWEST_SUBJECTS = 6
LARGEST_USUAL = 6  # samples of a subject; larger sets are more likely plates or days
ALIKE, VERY_ALIKE = 0.25, 0.7  # the share of the variation that lies between the sets
BEYOND_CHANCE = 4  # standard errors
SHUFFLES = 30
MOST_WORDS = 8  # of an id
# A part of an id that may tell one sample of a subject from another.
PARTS = (
    r"[\W_]+[^\W_]+\W*$",
    r"^[^\W_]+[\W_]+",
    r"(?<=\d)[a-zA-Z]+\d*$",
    r"(?<=[\W_])[^\W_]+[\W_]+(?=[^\W_]+$)",
)


def by_names(cohort: Cohort, points: FloatArray) -> dict[str, IntArray]:
    """For the naming that explains most, what it is called and each row's first mate."""
    strata = cohort.outcome.strata
    points = points[:, :: points.shape[1] // 256 + 1]
    points = points - pd.DataFrame(points).groupby(strata).transform("mean").to_numpy()
    clear, doubtful = [], []
    for column, names in _namings(cohort):
        first = first_with_id(names)
        sizes = np.bincount(first)[np.unique(first)]
        if (sizes > 1).sum() < FEWEST_SUBJECTS / 2 or len(sizes) < FEWEST_SUBJECTS:
            continue
        share, z = _likeness(_without_trend(points, names), first, strata)
        is_small = np.median(sizes[sizes > 1]) <= LARGEST_USUAL
        is_pure = _is_pure(cohort, first)
        # Equal sets that each keep to one outcome are a design, and no accident.
        is_planned = is_small and is_pure and np.bincount(sizes)[2:].max() >= 0.7 * len(sizes)
        if z > BEYOND_CHANCE and share > (ALIKE if is_small else VERY_ALIKE if is_pure else 1):
            clear.append((z, column, first))
        elif (is_planned and column is None) or (is_small and is_pure and z > BEYOND_CHANCE):
            clear.append((0.0, column, first))
        elif is_planned:
            doubtful.append((column, len(sizes)))
    if clear:
        _, column, first = max(clear, key=lambda one: (one[0], one[1] is None))
        return {"the ids' pattern" if column is None else f"the column {column!r}": first}
    for column, count in doubtful[:1]:
        raise InputError(
            f"The column {column!r} puts the samples in {count:,} small sets that each have one "
            "outcome. If these are subjects, say so with group= (--group). If not, set it aside "
            "with ignore= (--ignore)."
        )
    return {}


def _namings(cohort: Cohort) -> Iterator[tuple[str | None, pd.Series]]:
    for name, column in () if cohort.annotations is None else cohort.annotations.items():
        yield name, typed(column)
    if not pd.api.types.is_numeric_dtype(cohort.ids):
        ids = pd.Series(
            [re.sub(r"\.[a-zA-Z]{1,5}$", "", str(one)) for one in cohort.ids], dtype=object
        )
        for part in PARTS:
            yield None, ids.str.replace(part, "", regex=True)
        # An instrument adds parts of its own, such as the number of the run.
        words = ids.str.findall(r"[^\W_]+")
        for start, end in combinations(range(min(words.map(len).min(), MOST_WORDS) + 1), 2):
            yield None, words.str[start:end].str.join("_")


def _without_trend(points: FloatArray, names: pd.Series) -> FloatArray:
    """People of one age are alike, but hardly more so than those a year apart."""
    if names.dtype.kind != "f":
        return points
    trend = (names - names.mean()).fillna(0).to_numpy()
    return np.asarray(points - np.outer(trend, trend @ points) / max(trend @ trend, 1e-12))


def _is_pure(cohort: Cohort, first: IntArray) -> bool:
    """Whether every set has one outcome, as chance would not give."""
    y = cohort.outcome.y
    agreement = np.square(np.unique(y, return_counts=True)[1] / len(y)).sum()
    return bool((y == y[first]).all() and agreement ** (len(y) - len(set(first))) < 1e-3)


def _likeness(points: FloatArray, first: IntArray, strata: IntArray) -> tuple[float, float]:
    """How much closer mates lie than others of their strata, as a share and in standard errors."""
    rows = np.flatnonzero(first != np.arange(len(first)))
    rows, rng = rows[:: len(rows) // 1000 + 1], np.random.default_rng(0)
    by_stratum, distances = np.argsort(strata, kind="stable"), []
    for turn in range(SHUFFLES + 1):
        order = np.arange(len(first))
        if turn:
            order[by_stratum] = np.lexsort((rng.random(len(first)), strata))
        distances.append(np.square(points[order[rows]] - points[order[first[rows]]]).sum())
    own, *others = distances
    gain = np.mean(others) - own
    return float(gain / (np.mean(others) + 1e-12)), float(gain / (np.std(others) + 1e-12))
