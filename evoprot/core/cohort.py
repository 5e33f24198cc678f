"""The user's rows, checked and converted once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .arrays import FloatArray, IntArray, read_only
from .dataset import Dataset
from .errors import InputError
from .features import Features
from .inputs import numbered, refuse_other_order, values_of
from .outcomes.base import Outcome
from .outcomes.classes import Classes

GLANCE = 64  # columns that tell most rows apart


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples by features, and all that is known of each sample.

    `subjects` and `batches` are numbered from 0. `grouped_by` says what ties rows into subjects,
    and is empty if nothing does.
    """

    values: FloatArray
    features: Features
    outcome: Outcome
    subjects: IntArray
    ids: pd.Index
    grouped_by: tuple[str, ...] = ()
    batches: IntArray | None = None
    batch_names: tuple[str, ...] = ()
    annotations: pd.DataFrame | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any = None,
        groups: Any = None,
        batches: Any = None,
        *,
        kind: type[Outcome] | Outcome = Classes,
        allow_missing: bool = True,
    ) -> "Cohort":
        """From arrays or tables, or from a `Dataset` as `X`, which fills in what is not given.

        `kind` is a kind of outcome, or a model's own outcome, to code `y` as that is.
        """
        if isinstance(X, Cohort):
            return X._with_batches(batches)
        annotations = None
        if isinstance(X, Dataset):
            y = X.require_labels() if y is None else y
            groups = X.groups if groups is None else groups
            batches = X.batches if batches is None else batches
            X, annotations = X.X, X.annotations
        values, features = values_of(X, allow_missing)
        if y is None:
            raise InputError("A search requires y to be passed, but the target y is None.")
        count = len(values)
        outcome = kind.of_new(y, count) if isinstance(kind, Outcome) else kind.of(y, count)
        subjects = np.arange(count) if groups is None else numbered(groups, "groups", count)[0]
        refuse_other_order(X, y, "y")
        refuse_other_order(X, groups, "groups")
        ids = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(count)
        grouped_by = () if groups is None else ("groups",)
        cohort = cls(read_only(values), features, outcome, subjects, ids, grouped_by)
        return replace(cohort, annotations=annotations)._with_batches(batches)

    def _with_batches(self, batches: Any) -> "Cohort":
        if batches is None:
            return self
        if len(batches) != len(self):
            raise InputError(f"X has {len(self)} samples, but batches has {len(batches)}.")
        series = pd.Series(batches)
        if not pd.api.types.is_numeric_dtype(self.ids) and set(series.index) == set(self.ids):
            series = series if series.index.equals(self.ids) else series.loc[self.ids]
        codes, names = pd.factorize(series)
        if (codes < 0).any():
            raise InputError(f"batches has a missing value (NaN) in row {codes.argmin()}.")
        return replace(self, batches=codes, batch_names=tuple(map(str, names)))

    def with_copies_joined(self, by_values: bool = True) -> "Cohort":
        """Rows that share an id, or all their values, become one subject too.

        >>> X = pd.DataFrame([[1, 2], [3, 4], [1, 2], [5, 6], [7, 8]], index=list("abcdd"))
        >>> Cohort.of(X, [0, 1, 0, 1, 1]).with_copies_joined().subjects.tolist()
        [0, 1, 0, 2, 2]
        """
        links, reasons = [first_with_id(self.subjects)], list(self.grouped_by)
        subjects = _joined(len(self), *links)
        for reason, first in (
            ("repeated ids", first_with_id(self.ids)),
            ("identical rows", first_identical(self.values) if by_values else links[0]),
        ):
            if (subjects[first] != subjects).any():
                links.append(first)
                reasons.append(reason)
                subjects = _joined(len(self), *links)
        return replace(self, subjects=subjects, grouped_by=tuple(reasons))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: IntArray) -> "Cohort":
        """A copy of some rows. Subjects and batches keep their numbers."""
        return replace(
            self,
            values=self.values[rows],
            outcome=self.outcome.take(rows),
            subjects=self.subjects[rows],
            ids=self.ids[rows],
            batches=None if self.batches is None else self.batches[rows],
            annotations=None if self.annotations is None else self.annotations.iloc[rows],
        )

    def with_X(self, X: Any) -> "Cohort":
        """The same samples with other features, such as prepared ones."""
        values, features = values_of(X, allow_missing=True)
        return replace(self, values=read_only(values), features=features)

    @property
    def n_subjects(self) -> int:
        return len(np.unique(self.subjects))

    @property
    def X(self) -> Any:
        """The values as an estimator takes them: a DataFrame, if the user gave one."""
        return self.features.frame(self.values, self.ids)

    @property
    def groups(self) -> IntArray | None:
        return self.subjects if self.grouped_by else None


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
