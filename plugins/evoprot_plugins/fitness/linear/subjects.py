"""Replicates count once: the rows of a subject that share an outcome are averaged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from evoprot import FloatArray, IntArray, TrainingData

from .scaling import robust_scores

FEATURES_TRIED = 200
ALIKE_AT = 1.5  # the mean square between subjects over that within them


@dataclass(frozen=True, eq=False)
class Subjects:
    """`of_rows` numbers each row's subject, `y` is each subject's outcome.

    A row's share of its subject is in `weights`. One who has two outcomes counts in each.
    """

    of_rows: IntArray
    weights: FloatArray
    y: IntArray

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        rows = np.arange(len(data.y))
        if data.groups is None:
            return cls.numbered(rows, data.y)
        groups = np.unique(data.groups, return_inverse=True)[1]
        keys = groups * data.n_classes + data.y
        is_mixed = np.bincount(groups)[groups] > np.bincount(keys)[keys]
        if len(np.unique(keys[is_mixed])) < is_mixed.sum():
            scores = robust_scores(data.X[:, :: data.X.shape[1] // FEATURES_TRIED + 1], data.y)
            subjects = cls.numbered(keys[is_mixed], data.y[is_mixed])
            if not subjects._are_replicates(scores[:, is_mixed], groups[is_mixed]):
                keys = np.where(is_mixed, -1 - rows, keys)
        return cls.numbered(keys, data.y)

    @classmethod
    def numbered(cls, keys: IntArray, y: IntArray) -> Self:
        _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(y):
            return cls(np.arange(len(y)), np.ones(len(y)), y)
        return cls(numbers, 1 / np.bincount(numbers)[numbers], y[first])

    def _are_replicates(self, scores: FloatArray, groups: IntArray) -> bool:
        """Whether a subject's rows are more alike than their group and their outcome explain.

        A group with several outcomes may also be a site, whose samples are separate subjects.
        """
        table, y = pd.DataFrame(scores.T), self.y[self.of_rows]
        means = table.groupby(self.of_rows).transform("mean")
        within = ((table - means) ** 2).to_numpy().sum() / (len(y) - len(self.y))
        for known in (groups, y, groups):
            means -= means.groupby(known).transform("mean")
        freedom = len(self.y) - len(np.unique(groups)) - len(np.unique(y)) + 1
        return bool(freedom > 0 and (means**2).to_numpy().sum() / freedom > ALIKE_AT * within)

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
