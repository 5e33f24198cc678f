"""The columns of a table: their names, their m/z, and how to find them in another table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cached_property
from numbers import Integral, Real
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError, listing, unknown
from .axis import is_profile

# Files round m/z values differently, and instruments sample far more coarsely than this.
SAME_MZ = 1e-6
TYPED_MZ = 1e-3  # how far an m/z that a user gives may lie from its column

# Features by the memory address of their names, so that a pipeline's tables are parsed only once.
_known: "WeakValueDictionary[object, Features]" = WeakValueDictionary()

PER_MILLION, UNSCALED = "counts per million", "unscaled counts"
COUNTS = {PER_MILLION: "cpm", UNSCALED: "raw"}  # quantities, and how `read` is asked for them


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of a table. They are spectra if most names are numbers, and not all whole ones.

    Attributes
    ----------
    count, names
        How many columns there are, and their names, which are None for an array.
    quantity
        What the values are, such as "LFQ intensity", if the DataFrame's `attrs` say so.
    limits
        The floor and the ceiling of some features by their names, likewise. Either may be NaN.

    Examples
    --------
    >>> Features.named(["2760.67", "3497.55", "age"]).mz.tolist()
    [2760.67, 3497.55, nan]
    >>> Features.named(["1017", "7157"]).mz is None
    True
    """

    count: int
    names: Sequence[str] | None = field(default=None, repr=False)
    quantity: str | None = None
    limits: Mapping[str, Sequence[float]] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, X: Any) -> "Features":
        """Return the features of `X`, a DataFrame or an array of samples x features."""
        if not hasattr(X, "columns"):
            return cls(np.shape(X)[1])
        quantity, limits = map(getattr(X, "attrs", {}).get, ("quantity", "limits"))
        if (known := _known.get(_place(X.columns))) and quantity in (None, known.quantity):
            return known if limits is None else replace(known, limits=limits)
        return replace(cls.named(X.columns), quantity=quantity, limits=limits)

    @classmethod
    def named(cls, labels: Iterable[object]) -> "Features":
        """Return features named by `labels`, which must still differ once they are text."""
        return cls(len(names := as_names(labels)), names)

    @cached_property
    def numbers(self) -> FloatArray:
        """Each name as a number, or NaN."""
        if self.names is None:
            return np.full(self.count, np.nan)
        numbers = np.array([_number(name) for name in self.names], float)
        return read_only(np.where(np.isfinite(numbers), numbers, np.nan))

    @cached_property
    def mz(self) -> FloatArray | None:
        """For spectra, each column's m/z. That of any other column, such as an age, is NaN."""
        numbered = np.flatnonzero(~np.isnan(self.numbers))
        if self.names is None or 2 * len(numbered) <= self.count:
            return None
        are_ids = all(self.names[column].isdigit() for column in numbered.tolist())
        return None if are_ids else self.numbers

    @cached_property
    def points(self) -> IntArray:
        """The columns that are named by a number, in its ascending order."""
        return np.argsort(self.numbers, kind="stable")[: np.isfinite(self.numbers).sum()]

    @property
    def is_profile(self) -> bool:
        """Whether these are spectra that sample a curve, unlike a table of peaks."""
        return self.mz is not None and is_profile(self.mz[self.points])

    @cached_property
    def index(self) -> pd.Index:
        """The names as a pandas index."""
        return pd.Index(read_only(np.array(self.names, object)), dtype=object, copy=False)

    def frame(self, values: FloatArray, ids: Any) -> Any:
        """Return a DataFrame with these columns, or the bare values if the columns have no names.

        Parameters
        ----------
        values, ids
            Samples x features, and the samples' ids.
        """
        if self.names is None:
            return values
        _known[_place(self.index)] = self
        return pd.DataFrame(values, ids, self.index, copy=False)

    def label(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give a table these columns in place, so that `of` need not parse them, and return it.

        Parameters
        ----------
        table
            A DataFrame with as many columns.
        """
        _known[_place(self.index)], table.columns = self, self.index
        return table

    def take(self, columns: Any) -> "Features":
        """Return the features at the positions `columns`. However few, they keep their m/z."""
        part = Features(len(columns), None if self.names is None else self.labels(columns))
        part = replace(part, limits=self.limits)
        numbers = read_only(self.numbers[columns])
        vars(part).update(numbers=numbers, mz=None if self.mz is None else numbers)
        return part

    def limits_of(self, columns: Any) -> FloatArray:
        """Return the floor and the ceiling of each of these `columns`, or NaN where it has none."""
        if not self.limits:
            return np.full((len(columns), 2), np.nan)
        return np.array(
            [self.limits.get(name, [np.nan] * 2) for name in self.labels(columns)], float
        )

    def labels(self, columns: Iterable[int]) -> list[str]:
        """Return the names at the positions `columns`, or x0, x1 and so on if there are none."""
        names, columns = self.names, columns.tolist() if hasattr(columns, "tolist") else columns
        return [f"x{column}" if names is None else names[column] for column in columns]

    def readable(self, columns: Iterable[int]) -> list[str]:
        """Return the `labels` of these `columns`, with each m/z rounded to seven digits."""
        mz = np.full(self.count, np.nan) if self.mz is None else self.mz
        return [
            self.labels([column])[0] if np.isnan(mz[column]) else f"{mz[column]:.7g}"
            for column in columns
        ]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    def locate(self, wanted: "Features", needed: int | None = None) -> IntArray:
        """Return the position here of each column of another table, found by name or else by m/z.

        Parameters
        ----------
        wanted
            The columns to look for.
        needed
            How many of the first ones must be there, by default all. A later one may be missing,
            and then has the position -1.
        """
        names = wanted.labels(range(wanted.count))
        found = np.array([self._positions.get(name, -1) for name in names], np.intp)
        if (found < 0).any() and wanted.mz is not None and len(self.points):
            closest = self.nearest(wanted.mz)
            same = np.isclose(self.numbers[closest], wanted.mz, rtol=SAME_MZ, atol=0)
            found = np.where((found < 0) & same, closest, found)
        if missing := [names[column] for column in np.flatnonzero(found[:needed] < 0)]:
            raise InputError(
                f"The data lack features that the model needs: {listing(missing, 10)}."
            )
        return found

    def nearest(self, mz: Any) -> IntArray:
        """Return the positions of the columns closest to `mz`, which is one value or an array."""
        axis = self.numbers[self.points]
        return np.asarray(self.points[np.searchsorted((axis[1:] + axis[:-1]) / 2, mz)])

    def find(self, given: Any, setting: str) -> tuple[int, ...]:
        """Return the sorted positions of the columns that a setting such as `include` names.

        Parameters
        ----------
        given
            A feature or a list of them. An int is a position, a string a name, and a float an m/z.
            A string that is no name may be a pattern, in which * is any text and ? any letter.
        setting
            The name of the setting, for messages.
        """
        features = (name for item in as_list(given) for name in self._matches(item) or [item])
        return tuple(sorted({self._find(feature, setting) for feature in features}))

    def _matches(self, pattern: Any) -> list[str]:
        if not isinstance(pattern, str) or pattern in self._positions or not {*"*?"} & {*pattern}:
            return []
        # Brackets are common in the names of compounds, so they stand for themselves.
        return list(
            filter(re.compile(translate(pattern.replace("[", "[[]"))).match, self._positions)
        )

    def _find(self, feature: Any, setting: str) -> int:
        if isinstance(feature, str):
            if self.names is None:
                raise InputError(f"{setting} names {feature!r}, but X has no column names.")
            if feature not in self._positions:
                raise unknown(f"feature in {setting}:", str(feature), self.names)
            return self._positions[feature]
        if isinstance(feature, bool) or not isinstance(feature, Real):
            raise InputError(f"{setting} takes positions, names or m/z values, not {feature!r}.")
        if not isinstance(feature, Integral):
            return self._find_mz(float(feature), setting)
        if not 0 <= int(feature) < self.count:
            raise InputError(
                f"{setting} has the position {feature}, but X has {self.count} columns. "
                "Write an m/z value with a decimal point."
            )
        return int(feature)

    def _find_mz(self, mz: float, setting: str) -> int:
        if 2 * len(self.points) < self.count:
            raise InputError(f"{setting} has the m/z {mz}, but X's columns are not m/z values.")
        column = int(self.nearest(mz))
        if not abs(self.numbers[column] - mz) <= TYPED_MZ * abs(mz):
            raise InputError(
                f"{setting} has the m/z {mz}, but no column lies within {TYPED_MZ:.1%} of it. "
                f"The nearest is {self.numbers[column]}."
            )
        return column


def as_names(labels: Iterable[object]) -> list[str]:
    """Labels as distinct strings. A number's string reads back as that number.

    >>> as_names([2760.6685, "APOE"])
    ['2760.6685', 'APOE']
    """
    names = list(map(str, labels.tolist() if hasattr(labels, "tolist") else labels))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Columns are matched by name, but these repeat: {listing(repeated)}.")
    return names


def as_list(features: Any) -> list[Any]:
    """A setting such as `include`, which may also be one feature or None."""
    is_many = isinstance(features, Iterable) and not isinstance(features, str)
    return list(features) if is_many else [] if features is None else [features]


def _place(columns: Any) -> object:
    """Return the memory address and layout of an index's names, which all its views share."""
    if getattr(columns, "dtype", None) != np.dtype(object):
        return None
    names = np.asarray(columns)
    return names.ctypes.data, names.shape, names.strides


def _number(name: str) -> float:
    # This covers most names that are no number, for which an exception would take far longer.
    if name[:1].isalpha() or " " in name.strip():
        return np.nan
    try:
        return np.nan if "_" in name else float(name)  # Python would read 200.1_35 as 200.135
    except ValueError:
        return np.nan
