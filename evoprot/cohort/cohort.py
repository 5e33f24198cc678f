"""The user's rows, checked and converted once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, as_table
from ..data.features import Features, as_list
from ..data.inputs import LARGEST, encode_labels, in_order_of, refuse_other_order, values_of
from ..outcomes.base import Outcome
from ..outcomes.classes import Classes
from ..outcomes.kinds import is_survival
from ..outcomes.numbers import Numbers
from ..outcomes.ordered import Ordered, has_order
from ..utils.arrays import FloatArray, IntArray, read_only, rows_of
from ..utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples by features, and all that is known of each sample. Make one with `Cohort.of`.

    Attributes
    ----------
    values, features, ids
        Samples x features as read-only floats, the columns, and the samples' ids.
    outcome
        What is to be predicted.
    subjects, grouped_by
        Each sample's subject, numbered from 0, and what ties samples into subjects, if anything.
    batches, batch_names
        Each sample's batch, numbered from 0, and the name of each batch.
    annotations
        All else that is known of the samples.
    covariates
        The columns of X that are covariates. In `values` they hold zeros.
    is_settled
        Whether replicates that the user did not declare have been looked for.
    subject_ids
        Each sample's subject as the user named it, for messages.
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
    covariates: pd.DataFrame | None = None
    is_settled: bool = False
    subject_ids: Any = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any = None,
        groups: Any = None,
        batches: Any = None,
        *,
        annotations: pd.DataFrame | None = None,
        covariates: Any = (),
        kind: type[Outcome] | Outcome = Classes,
        allow_missing: bool = True,
    ) -> "Cohort":
        """Check the user's data, and return them as a cohort.

        Parameters
        ----------
        X
            Samples x features, or a `Dataset`, which fills in what is not given.
        y, groups, batches
            Each sample's outcome, subject and batch.
        annotations
            All else that is known of the samples, with a row for each.
        covariates
            The names of the columns that are covariates, such as age.
        kind
            The kind of outcome, or a model's own outcome, in which case `y` is coded as that is.
        allow_missing
            Whether X may hold NaN.
        """
        if isinstance(X, Cohort):
            return X._with_batches(batches)
        if isinstance(X, Dataset):
            y = X.require_labels() if y is None else y
            if (label := getattr(y, "name", None)) in as_list(covariates):
                raise InputError(f"{label!r} is the outcome, so it cannot be a covariate.")
            groups = X.groups if groups is None else groups
            batches = X.batches if batches is None else batches
            annotations = X.annotations if annotations is None else annotations
            X = table_of(X, covariates)
        X, known = split_covariates(as_table(X), covariates)
        values, features = values_of(X, allow_missing, LARGEST)
        if y is None:
            raise InputError("A search requires y to be passed, but the target y is None.")
        has_parts = is_survival(y) or np.asarray(y, object).shape[1:] == (2,)
        if has_parts and (kind is Classes or kind is Numbers):
            raise InputError("y must be one column. For times and events, use PanelSurvival.")
        count, kind = len(values), Ordered if kind is Classes and has_order(y) else kind
        outcome = kind.of_new(y, count) if isinstance(kind, Outcome) else kind.of(y, count)
        subjects = np.arange(count) if groups is None else encode_labels(groups, "groups", count)[0]
        refuse_other_order(X, y, "y")
        refuse_other_order(X, groups, "groups")
        ids = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(count)
        grouped_by = () if groups is None else ("groups",)
        if annotations is not None:
            in_use = [getattr(role, "name", None) for role in (y, groups, batches)]
            in_use += as_list(covariates)
            annotations = in_order_of(pd.DataFrame(annotations), ids, "annotations")
            annotations = annotations.drop(columns=in_use, errors="ignore").rename(columns=str)
        cohort = cls(read_only(values), features, outcome, subjects, ids, grouped_by)
        cohort = replace(cohort, subject_ids=None if groups is None else np.ravel(groups))
        return replace(cohort, annotations=annotations, covariates=known)._with_batches(batches)

    def _with_batches(self, batches: Any) -> "Cohort":
        if batches is None:
            return self
        codes, names = pd.factorize(in_order_of(pd.Series(batches), self.ids, "batches"))
        if (codes < 0).any():
            raise InputError(f"batches has a missing value (NaN) in row {codes.argmin()}.")
        return replace(self, batches=codes, batch_names=tuple(map(str, names)))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: IntArray) -> "Cohort":
        """Copy the samples at the positions `rows`. Subjects and batches keep their numbers."""
        return replace(
            self,
            values=rows_of(self.values, rows),
            outcome=self.outcome.take(rows),
            subjects=self.subjects[rows],
            ids=self.ids[rows],
            subject_ids=None if self.subject_ids is None else self.subject_ids[rows],
            batches=None if self.batches is None else self.batches[rows],
            annotations=None if self.annotations is None else self.annotations.iloc[rows],
            covariates=None if self.covariates is None else self.covariates.iloc[rows],
        )

    def with_X(self, X: Any) -> "Cohort":
        """Return the same samples with the table `X`, such as the preparation steps' output."""
        names = [] if self.covariates is None else [name for name in self.covariates if name in X]
        X, known = split_covariates(X, names)
        values, features = values_of(X, allow_missing=True)
        return replace(self, values=read_only(values), features=features, covariates=known)

    @property
    def n_subjects(self) -> int:
        """The number of distinct subjects."""
        return int(np.count_nonzero(np.bincount(self.subjects)))

    @property
    def X(self) -> Any:
        """The values as an estimator takes them: a DataFrame, if the user gave one."""
        X = self.features.frame(self.values, self.ids)
        if self.covariates is None:
            return X
        return X.assign(**{name: column.to_numpy() for name, column in self.covariates.items()})

    @property
    def covariate_columns(self) -> tuple[int, ...]:
        """The positions of the covariates among the features."""
        names = () if self.covariates is None else list(self.covariates)
        return self.features.find(names, "covariates")

    @property
    def groups(self) -> IntArray | None:
        """The `subjects` as scikit-learn takes them: None if nothing ties samples together."""
        return self.subjects if self.grouped_by else None


def table_of(data: Any, covariates: Any) -> Any:
    """Return a `Dataset`'s X with the annotations that are covariates, or other `data` as it is."""
    if not isinstance(data, Dataset):
        return data
    known = pd.DataFrame() if data.annotations is None else data.annotations
    added = [name for name in as_list(covariates) if name in known and name not in data.X]
    return data.X.assign(**{name: known[name] for name in added}) if added else data.X


def split_covariates(X: Any, covariates: Any) -> tuple[Any, pd.DataFrame | None]:
    """Return X with zeros in place of the covariates, and a table of those."""
    if not as_list(covariates):
        return X, None
    if not isinstance(X, pd.DataFrame):
        raise InputError("Covariates are found by name, so X must be a DataFrame.")
    features = Features.of(X)
    names = features.labels(features.find(covariates, "covariates"))
    X = X.set_axis(features.index, axis=1)
    # In single precision, so that they do not widen the other columns.
    return X.assign(**{name: np.zeros(len(X), np.float32) for name in names}), X[names]


def first_with_id(ids: Any) -> IntArray:
    """For each row, the first that has its id. A missing id matches none."""
    codes, _ = pd.factorize(ids)
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]
