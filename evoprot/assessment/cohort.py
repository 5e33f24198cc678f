"""The user's rows, checked once, and the subject behind each."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..arrays import BoolArray, FloatArray, IntArray
from ..columns import mz_of
from ..errors import InputError
from ..search.inputs import training_data

GLANCE = 64  # columns that tell most rows apart


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples by features, with each sample's class and subject numbered from 0.

    Rows are one subject if they share a group, an id, or all their values.

    >>> X = pd.DataFrame([[1, 2], [3, 4], [1, 2], [5, 6], [7, 8]], index=list("abcdd"))
    >>> Cohort.of(X, [0, 1, 0, 1, 1]).subjects.tolist()
    [0, 1, 0, 2, 2]
    """

    values: FloatArray
    codes: IntArray
    classes: Any
    subjects: IntArray
    ids: pd.Index
    columns: pd.Index | None
    grouped_by: tuple[str, ...]  # what ties rows together; empty if nothing does

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None) -> Self:
        data, classes = training_data(X, y, groups, allow_missing=True)
        ids = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(data.y))
        found = {"repeated ids": first_with_id(ids), "identical rows": first_identical(data.X)}
        links = {} if data.groups is None else {"groups": first_with_id(data.groups)}
        subjects = _joined(len(ids), *links.values())
        for reason, first in found.items():
            if (subjects[first] != subjects).any():
                links[reason] = first
                subjects = _joined(len(ids), *links.values())
        columns = None if data.names is None else pd.Index(data.names, dtype=object)
        return cls(data.X, data.y, classes, subjects, ids, columns, tuple(links))

    @property
    def n_subjects(self) -> int:
        return int(self.subjects.max()) + 1

    @cached_property
    def mz(self) -> FloatArray | None:
        return None if self.columns is None else mz_of(self.columns.tolist())

    def X(self, rows: IntArray) -> Any:
        """A copy of some rows, as a DataFrame if the user gave one."""
        if self.columns is None:
            return self.values[rows]
        return pd.DataFrame(self.values[rows], self.ids[rows], self.columns, copy=False)

    def y(self, rows: IntArray) -> Any:
        return self.classes[self.codes[rows]]

    def groups(self, rows: IntArray) -> IntArray | None:
        return self.subjects[rows] if self.grouped_by else None

    def names_of(self, columns: Any) -> list[str]:
        return [f"x{one}" if self.columns is None else self.columns[one] for one in columns]


def memberships(codes: IntArray, subjects: IntArray) -> BoolArray:
    """Subjects x classes: whether the subject has a sample of that class."""
    table = np.zeros((subjects.max() + 1, codes.max() + 1), bool)
    table[subjects, codes] = True
    return table


def batch_numbers(batches: Any, cohort: Cohort) -> tuple[IntArray, list[str]]:
    """Each sample's batch as a number, and the batches' names."""
    if len(batches) != len(cohort.ids):
        raise InputError(f"X has {len(cohort.ids)} samples, but batches has {len(batches)}.")
    series = pd.Series(batches)
    if not pd.api.types.is_numeric_dtype(cohort.ids) and set(series.index) == set(cohort.ids):
        series = series if series.index.equals(cohort.ids) else series.loc[cohort.ids]
    codes, names = pd.factorize(series)
    if (codes < 0).any():
        raise InputError(f"batches has a missing value (NaN) in row {codes.argmin()}.")
    return codes, [str(name) for name in names]


def first_with_id(ids: Any) -> IntArray:
    """For each row, the first that has its id. A missing id matches none."""
    codes, _ = pd.factorize(ids)
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]


def first_identical(values: FloatArray) -> IntArray:
    """For each row, the first that has the same values."""
    glance = first_with_id(pd.Series(_digests(values[:, :: max(1, values.shape[1] // GLANCE)])))
    first = np.arange(len(values))
    suspects = np.flatnonzero(np.bincount(glance)[glance] > 1)
    first[suspects] = suspects[first_with_id(pd.Series(_digests(values[i] for i in suspects)))]
    return first


def _digests(rows: Any) -> Iterator[bytes]:
    for row in rows:  # NaN has many bit patterns, and zero has two
        yield hashlib.sha256(np.where(np.isnan(row), np.inf, row + 0.0).tobytes()).digest()


def _joined(count: int, *links: IntArray) -> IntArray:
    """Numbers, in order of appearance, for the sets of rows that the links connect."""
    ends = np.concatenate([np.arange(count), *links])
    graph = coo_array((np.ones(len(ends)), (np.arange(len(ends)) % count, ends)), (count, count))
    return np.asarray(pd.factorize(connected_components(graph, directed=False)[1])[0], np.intp)
