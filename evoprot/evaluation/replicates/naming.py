"""Subjects that a column or the ids name, whatever it is called: the values must bear it out."""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, islice
from typing import Any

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
WORD, EXTENSION = re.compile(r"[^\W_]+"), re.compile(r"\.[a-zA-Z]{1,5}$")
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
    strata, namings = cohort.outcome.strata, list(_namings(cohort))
    if not namings:
        return {}
    points = np.nan_to_num(points[:, :: points.shape[1] // 256 + 1])
    for stratum in np.unique(strata):
        points[strata == stratum] -= points[strata == stratum].mean(axis=0)
    clear, doubtful, orders = [], [], _shuffles(strata)
    for column, names, first, sizes in namings:
        share, z = _likeness(_without_trend(points, names), first, orders)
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


def _namings(cohort: Cohort) -> Iterator[tuple[str | None, Any, IntArray, IntArray]]:
    """Those that make enough sets: the column, its values, the first mates and the sets' sizes."""
    table = pd.DataFrame() if cohort.annotations is None else cohort.annotations
    columns = ((name, typed(column).to_numpy()) for name, column in table.items())
    for column, names in chain(columns, ((None, one) for one in _parts_of(cohort.ids))):
        first = first_with_id(names)
        sizes = np.unique(first, return_counts=True)[1]
        if (sizes > 1).sum() >= FEWEST_SUBJECTS / 2 and len(sizes) >= FEWEST_SUBJECTS:
            yield column, names, first, sizes


def _parts_of(ids: pd.Index) -> Iterator[IntArray]:
    """For each way to shorten the ids, a number for each one that is left."""
    if pd.api.types.is_numeric_dtype(ids):
        return
    texts = [EXTENSION.sub("", str(one)) for one in ids.tolist()]
    for part in map(re.compile, PARTS):
        yield pd.factorize(np.array([part.sub("", one) for one in texts], object))[0]
    # An instrument adds parts of its own, such as the number of the run.
    words = islice(zip(*map(WORD.findall, texts), strict=False), MOST_WORDS)
    codes = [pd.factorize(np.array(one, object))[0] for one in words]
    for start in range(len(codes)):
        yield from accumulate(
            codes[start:], lambda so_far, one: pd.factorize(so_far * len(ids) + one)[0]
        )


def _without_trend(points: FloatArray, names: Any) -> FloatArray:
    """People of one age are alike, but hardly more so than those a year apart."""
    if names.dtype.kind != "f":
        return points
    trend = np.nan_to_num(names - np.nanmean(names))
    trend = (trend / max(np.linalg.norm(trend), 1e-6)).astype(points.dtype)
    return np.asarray(points - np.outer(trend, trend @ points))


def _is_pure(cohort: Cohort, first: IntArray) -> bool:
    """Whether every set has one outcome, as chance would not give."""
    y = cohort.outcome.y
    agreement = np.square(np.unique(y, return_counts=True)[1] / len(y)).sum()
    return bool((y == y[first]).all() and agreement ** (len(y) - len(set(first))) < 1e-3)


def _shuffles(strata: IntArray) -> IntArray:
    """The rows as they are, and then shuffled within their strata."""
    rng, orders = np.random.default_rng(0), np.tile(np.arange(len(strata)), (SHUFFLES + 1, 1))
    orders[1:, np.argsort(strata, kind="stable")] = [
        np.lexsort((rng.random(len(strata)), strata)) for _ in range(SHUFFLES)
    ]
    return orders


def _likeness(points: FloatArray, first: IntArray, orders: IntArray) -> tuple[float, float]:
    """How much closer mates lie than others of their strata, as a share and in standard errors."""
    rows = np.flatnonzero(first != np.arange(len(first)))
    rows = rows[:: len(rows) // 1000 + 1]
    gaps = (points[order[rows]] - points[order[first[rows]]] for order in orders)
    own, *others = (float(np.vdot(one, one)) for one in gaps)
    gain = np.mean(others) - own
    return float(gain / (np.mean(others) + 1e-12)), float(gain / (np.std(others) + 1e-12))
