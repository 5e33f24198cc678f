"""Samples by features, what is known of each sample, and how the files were understood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..utils import limits
from ..utils.arrays import FloatArray
from ..utils.errors import InputError, listing


class SetAside(NamedTuple):
    """Parts of the input that were left out of `X`.

    Attributes
    ----------
    what
        Their kind, as a singular noun such as "column" or "file".
    names, why
        Their names, and the reason.
    """

    what: str
    names: Sequence[str]
    why: str

    def __str__(self) -> str:
        plural = "" if len(self.names) == 1 else "s"
        return f"{len(self.names):,} {self.what}{plural} ({self.why}): {listing(self.names)}"


class Origin(NamedTuple):
    """How to read the data again."""

    path: str | None = None
    options: Mapping[str, Any] = {}  # of `evoprot.read`
    readers: Sequence[str] = ()


@dataclass(eq=False, repr=False)
class Dataset:
    """What `evoprot.read` returns. Print it to see how the data were understood.

    Attributes
    ----------
    X
        Samples x features. The index holds the samples' ids.
    y
        Each sample's outcome. For survival, it has the columns `event` and `time`.
    groups, batches
        Each sample's subject, and its batch or site.
    mz
        For spectra, each column's m/z, or NaN for a column that is no point of them.
    annotations
        All else that is known of each sample, as text.
    feature_annotations
        Gene symbols and the like, with a row for each feature.
    notes, set_aside
        How the input was understood, by topic, and what was left out of it.
    origin
        The path and the options with which to read the data again.
    qc
        The pooled quality-control samples, with the columns of `X`.
    corner
        The table's first and last cells, with a title that says what each row and column is.

    Examples
    --------
    >>> X = pd.DataFrame({"APOE": [1.0, None], "CRP": [2.0, 3.0]}, index=["s1", "s2"])
    >>> print(Dataset(X, y=pd.Series(["ill", "well"], X.index)))
    Shape      2 samples x 2 features
    Samples    's1', 's2'
    Features   'APOE', 'CRP'
    Classes    ill 1, well 1
    Missing    1 (25.0% of values)
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame | None = None
    groups: pd.Series | None = None
    batches: pd.Series | None = None
    mz: FloatArray | None = None
    annotations: pd.DataFrame | None = None
    feature_annotations: pd.DataFrame | None = None
    notes: dict[str, str] = field(default_factory=dict)
    set_aside: list[SetAside] = field(default_factory=list)
    origin: Origin = field(default=Origin(), kw_only=True)
    qc: pd.DataFrame | None = field(default=None, kw_only=True)
    corner: pd.DataFrame | None = field(default=None, kw_only=True)

    def require_labels(self) -> pd.Series | pd.DataFrame:
        """Return `y`, or raise an error that says how to get it."""
        if "Doubt" in self.notes:
            raise InputError(self.notes["Doubt"])
        if self.y is None:
            raise InputError(f"The data have no label. {self.notes.get('Label', '')}".strip())
        return self.y

    def drop_samples(self, ids: Sequence[str], why: str) -> None:
        """Remove the samples with these `ids` in place, and record `why` in `set_aside`."""
        self.set_aside.append(SetAside("sample", ids, why))
        for part in ("X", "y", "groups", "batches", "annotations"):
            if len(ids) and getattr(self, part) is not None:
                setattr(self, part, getattr(self, part).drop(index=ids))

    def describe(self) -> list[tuple[str, str]]:
        """The summary as (heading, text) pairs. A heading may repeat."""
        features = listing(self.X.columns, 3)
        if self.mz is not None and len(self.mz):
            features = f"m/z {np.nanmin(self.mz):,.6g} to {np.nanmax(self.mz):,.6g}"
        n_missing = np.count_nonzero(pd.isna(self.X.to_numpy()))
        share = f" ({n_missing / self.X.size:.1%} of values)" if n_missing else ""
        lines = [
            ("Shape", f"{len(self.X):,} samples x {self.X.shape[1]:,} features"),
            ("Samples", listing(self.X.index, 3)),
            ("Features", features),
            _outcome(self.y),
        ]
        if self.groups is not None:
            lines.append(("Groups", f"{self.groups.nunique():,}{_origin(self.groups)}"))
        if self.batches is not None:
            lines.append(("Batches", _counts(self.batches)))
        lines.append(("Missing", f"{n_missing:,}{share}"))
        lines += self.notes.items()
        return lines + [("Set aside", str(part)) for part in self.set_aside]

    def __str__(self) -> str:
        return "\n".join(f"{heading:<10} {text}" for heading, text in self.describe())

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.X):,} samples x {self.X.shape[1]:,} features>"


def as_table(X: Any) -> Any:
    """An `AnnData` as a DataFrame, a sparse matrix as an array, and anything else as it is."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "obs_names"):
        return pd.DataFrame(as_table(X.X), X.obs_names, X.var_names, copy=False)
    if hasattr(X, "toarray"):
        limits.check_values("The sparse matrix", X.shape[0] * X.shape[-1])
        return X.toarray()
    return X


def _outcome(y: pd.Series | pd.DataFrame | None) -> tuple[str, str]:
    if isinstance(y, pd.DataFrame):
        events = f"{y['event'].sum():,} events and {len(y) - y['event'].sum():,} censored"
        return "Survival", f"{events}, at times from {y['time'].min():g} to {y['time'].max():g}"
    if y is not None and y.dtype.kind == "f":
        return "Outcome", f"a number from {y.min():g} to {y.max():g}{_origin(y)}"
    return "Classes", "none" if y is None else _counts(y)


def _counts(values: pd.Series, most: int = 10) -> str:
    counts = values.value_counts().sort_index()
    shown = ", ".join(f"{value} {count:,}" for value, count in counts.iloc[:most].items())
    more = f" and {len(counts) - most:,} more" if len(counts) > most else ""
    return shown + more + _origin(values)


def _origin(values: pd.Series) -> str:
    return "" if values.name is None else f" (from {values.name!r})"
