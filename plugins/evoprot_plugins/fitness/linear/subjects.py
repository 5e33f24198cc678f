"""Replicates count once: the rows of a subject that share an outcome are averaged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from evoprot import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Subjects:
    """`of_rows` numbers each row's subject, `y` is each subject's outcome.

    A row's share of its subject is in `weights`. One who has two outcomes counts in each.
    """

    of_rows: IntArray
    weights: FloatArray
    y: IntArray

    @classmethod
    def of(cls, y: IntArray, groups: IntArray | None) -> Self:
        if groups is not None:
            keys = np.column_stack([groups, y])
            _, first, rows = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            if len(first) < len(y):
                return cls(rows.ravel(), 1 / np.bincount(rows.ravel())[rows.ravel()], y[first])
        return cls(np.arange(len(y)), np.ones(len(y)), y)

    def average(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Features x subjects from features x rows, and each feature's variance within subjects."""
        if len(self.y) == len(self.of_rows):
            return scores, np.zeros(len(scores))
        weights = self.weights.astype(scores.dtype)
        shares = csc_array((weights, (np.arange(len(weights)), self.of_rows)))
        means = np.ascontiguousarray(scores @ shares)
        lost = np.einsum("ij,ij,j->i", scores, scores, weights) - np.einsum(
            "ij,ij->i", means, means
        )
        return means, lost.clip(0) / len(self.y)
