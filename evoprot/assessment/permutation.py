"""The permutation test: the whole procedure again, on labels that mean nothing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from ..arrays import IntArray
from ..errors import InputError
from .cohort import Cohort, batch_numbers, memberships
from .folds import Fold, Folds, outer_folds
from .outcome import Outcome
from .tables import held_out

LEVEL = 0.05
MOST_DRAWS = 100  # to find labels that leave every fold each class to learn from


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Deals the labels anew: among subjects, or within a subject who carries several.

    Where batches are held out, labels stay in their batch.
    """

    cohort: Cohort
    folds: Folds
    cv: Any
    batches: Any
    seed: int

    def blocks(self) -> Iterator[tuple[IntArray, IntArray]]:
        """Each set of rows that swap labels, with the number of the unit that each row is in."""
        codes, subjects = self.cohort.codes, self.cohort.subjects
        is_mixed = (memberships(codes, subjects).sum(axis=1) > 1)[subjects]
        block = np.zeros(len(codes), int)
        if self.batches is not None:
            first_row = np.unique(subjects, return_index=True)[1]
            block = batch_numbers(self.batches, self.cohort)[0][first_row][subjects]
        block = np.where(is_mixed, -1 - subjects, block)
        units = np.where(is_mixed, np.arange(len(codes)), subjects)
        for one in np.unique(block):
            rows = np.flatnonzero(block == one)
            yield rows, np.unique(units[rows], return_inverse=True)[1]

    def draw(self, number: int) -> tuple[Cohort, list[Fold]]:
        """A cohort with permuted labels, and folds made for them as they were for the true ones."""
        rng = np.random.default_rng([self.seed, 4, number])
        for _ in range(MOST_DRAWS):
            codes = self.cohort.codes.copy()
            for rows, units in self.blocks():
                codes[rows] = rng.permutation(self._labels(rows, units))[units]
            cohort = replace(self.cohort, codes=codes)
            try:
                return cohort, self._folds_for(cohort, int(rng.integers(2**31)))
            except InputError:
                continue
        raise InputError(
            "With these folds, permuted labels leave a class out of the training rows."
        )

    def tested(self) -> list[Fold]:
        """The folds on which the true labels are scored: of our own, one repeat is enough."""
        return [fold for fold in self.folds if fold.repeat == 0 or not self._are_dealt]

    def caveat(self, permutations: int) -> str | None:
        """Why p cannot reach 0.05, if it cannot."""
        ways, is_symmetric = 1, True
        for rows, units in self.blocks():
            counts = np.bincount(self._labels(rows, units), minlength=len(self.cohort.classes))
            ways *= math.factorial(counts.sum()) // math.prod(map(math.factorial, counts))
            is_symmetric &= len(set(counts)) == 1
        # Renaming classes of equal size poses the same problem.
        ways //= math.factorial(len(self.cohort.classes)) if is_symmetric else 1
        if ways < 1 / LEVEL:
            return (
                f"These subjects can be labelled in only {ways} different ways, so the cohort is "
                f"too small for the permutation test to reach p = {LEVEL}."
            )
        if permutations + 1 < 1 / LEVEL:
            return f"With {permutations} permutations, p cannot reach {LEVEL}: use 19 or more."
        return None

    @property
    def _are_dealt(self) -> bool:
        return self.batches is None and (self.cv is None or isinstance(self.cv, Integral))

    def _labels(self, rows: IntArray, units: IntArray) -> IntArray:
        return self.cohort.codes[rows[np.unique(units, return_index=True)[1]]]

    def _folds_for(self, cohort: Cohort, seed: int) -> list[Fold]:
        if self._are_dealt:
            return list(outer_folds(cohort, self.cv, seed, repeats=1))
        same = [(fold.train, fold.test) for fold in self.folds]
        folds = list(outer_folds(cohort, self.cv if hasattr(self.cv, "split") else same, seed))
        if len(set(cohort.codes[np.concatenate([f.test for f in folds])])) < len(cohort.classes):
            raise InputError("A class is never tested.")
        return folds


def statistic(
    cohort: Cohort, folds: Sequence[Fold], outcomes: Sequence[Outcome]
) -> tuple[float, float]:
    """Balanced accuracy, and the AUC to break its many ties in a small cohort."""
    tested = held_out(cohort, folds, outcomes)
    area = tested.auc(np.concatenate([outcome.scores for outcome in outcomes]), None)
    return round(tested.balanced_accuracy().estimate, 9), round(area, 9)


def p_value(observed: tuple[float, float], null: Sequence[tuple[float, float]]) -> float:
    """The share of all labellings, the true one among them, that do at least as well as it."""
    return (1 + sum(one >= observed for one in null)) / (1 + len(null))
