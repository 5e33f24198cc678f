"""The permutation test: the whole procedure again, on labels that mean nothing."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort, first_with_id
from ..utils.arrays import IntArray
from ..utils.errors import InputError
from .folds import Fold, Folds, outer_folds

USUAL_P = 0.05  # A test that cannot reach this p gets a note.
MOST_DRAWS = 100  # Labels are drawn again until every fold has each class to learn from.


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Permutes the labels among subjects, or within a subject who has several.

    Labels stay in their batch, so that a difference between batches alone gives no small p.
    """

    cohort: Cohort
    folds: Folds
    cv: Any
    by_batch: bool
    seed: int

    def blocks(self) -> Iterator[tuple[IntArray, IntArray, IntArray]]:
        """Yield each set of rows that swap labels, the first row of each unit, and each row's unit.

        A unit is a subject with one label, or a single sample of a subject with several.
        """
        y, subjects, batches = self.cohort.outcome.y, self.cohort.subjects, self.cohort.batches
        first = first_with_id(subjects)
        is_mixed = np.isin(subjects, subjects[y != y[first]])
        block = batches[first] if batches is not None else 0
        block = np.where(is_mixed, -1 - subjects, block)
        units = np.where(is_mixed, np.arange(len(y)), subjects)
        for number in np.unique(block):
            rows = np.flatnonzero(block == number)
            _, leaders, unit = np.unique(units[rows], return_index=True, return_inverse=True)
            yield rows, rows[leaders], unit

    def series(self) -> Iterator[IntArray]:
        """Yield subjects x rows for each set of subjects with equally many repeated measures.

        Such subjects also swap their whole series of outcomes with each other.
        """
        cohort, alike = self.cohort, defaultdict(list)
        for rows, leaders, _ in () if cohort.outcome.is_compared_in_pairs else self.blocks():
            if len(leaders) > len(set(cohort.subjects[rows])):
                batches = () if cohort.batches is None else cohort.batches[rows]
                alike[len(rows), *batches].append(rows)
        return map(np.array, alike.values())

    def draw(self, number: int) -> tuple[Cohort, list[Fold]]:
        """Return a cohort with permuted labels, and folds made for it as for the true labels."""
        rng = np.random.default_rng([self.seed, 4, number])
        for _ in range(MOST_DRAWS):
            donors = np.arange(len(self.cohort))
            for rows, leaders, unit in self.blocks():
                donors[rows] = rng.permutation(leaders)[unit]
            for series in self.series():
                donors[series] = donors[rng.permutation(series)]
            cohort = replace(self.cohort, outcome=self.cohort.outcome.take(donors))
            try:
                return cohort, self._folds_for(cohort, int(rng.integers(2**31)))
            except InputError:
                continue
        raise InputError(
            "With these folds, permuted labels leave a class out of the training rows."
        )

    def compared_folds(self) -> list[Fold]:
        """Return the folds that score the true labels. Of our own folds, one repeat is used."""
        return [fold for fold in self.folds if fold.repeat == 0 or not self._has_own_folds]

    def caveat(self, permutations: int) -> str | None:
        """Say why p cannot reach 0.05, if it cannot."""
        ways, is_symmetric = 1, self.cohort.outcome.n_scores > 1
        distinct, codes = np.unique(self.cohort.outcome.y, return_inverse=True)
        for _, leaders, _ in self.blocks():
            counts = np.bincount(codes[leaders], minlength=len(distinct))
            ways *= math.factorial(counts.sum()) // math.prod(map(math.factorial, counts))
            is_symmetric &= len(set(counts)) == 1
        # Renaming classes of equal size poses the same problem.
        ways //= math.factorial(len(distinct)) if is_symmetric else 1
        if ways < 1 / USUAL_P:
            within = "" if self.cohort.batches is None else " within their batches"
            return (
                f"These subjects can be labelled in only {ways} different ways{within}, so the "
                f"cohort is too small for the permutation test to reach p = {USUAL_P}."
            )
        if permutations + 1 < 1 / USUAL_P:
            return f"With {permutations} permutations, p cannot reach {USUAL_P}: use 19 or more."
        return None

    @property
    def _has_own_folds(self) -> bool:
        return not self.by_batch and (self.cv is None or isinstance(self.cv, Integral))

    def _folds_for(self, cohort: Cohort, seed: int) -> list[Fold]:
        if self._has_own_folds:
            return list(outer_folds(cohort, self.cv, seed, repeats=1))
        same = [(fold.train, fold.test) for fold in self.folds]
        folds = list(outer_folds(cohort, self.cv if hasattr(self.cv, "split") else same, seed))
        if lacking := cohort.outcome.lacking(np.concatenate([fold.test for fold in folds])):
            raise InputError(f"The folds test {lacking}.")
        return folds


def p_value(observed: tuple[float, ...], null: Sequence[tuple[float, ...]]) -> float:
    """Return the share of all labellings, the true one included, that do at least as well."""
    return (1 + sum(statistic >= observed for statistic in null)) / (1 + len(null))
