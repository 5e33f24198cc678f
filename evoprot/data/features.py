"""The columns of a table: their names, their m/z, and how to find them in another table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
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

# By where their `index` lies, so that the tables which pass through a pipeline are parsed once.
_known: "WeakValueDictionary[object, Features]" = WeakValueDictionary()

PER_MILLION, UNSCALED = "counts per million", "unscaled counts"
COUNTS = {PER_MILLION: "cpm", UNSCALED: "raw"}  # quantities, and how `read` is asked for them


@dataclass(frozen=True, eq=False)
class Features:
    """A table holds spectra if most of its names are numbers, and not all whole ones.

    >>> Features.named(["2760.67", "3497.55", "age"]).mz.tolist()
    [2760.67, 3497.55, nan]
    >>> Features.named(["1017", "7157"]).mz is None
    True
    """

    count: int
    names: Sequence[str] | None = field(default=None, repr=False)
    quantity: str | None = None  # such as "LFQ intensity", from a DataFrame's `attrs`

    @classmethod
    def of(cls, X: Any) -> "Features":
        """Those of a DataFrame or an array."""
        if not hasattr(X, "columns"):
            return cls(np.shape(X)[1])
        quantity = getattr(X, "attrs", {}).get("quantity")
        if (known := _known.get(_place(X.columns))) and quantity in (None, known.quantity):
            return known
        return replace(cls.named(X.columns), quantity=quantity)

    @classmethod
    def named(cls, labels: Iterable[object]) -> "Features":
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
        return None if all(self.names[one].isdigit() for one in numbered.tolist()) else self.numbers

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
        return pd.Index(read_only(np.array(self.names, object)), dtype=object, copy=False)

    def frame(self, values: FloatArray, ids: Any) -> Any:
        """`values` as a DataFrame with these columns, if they have names."""
        if self.names is None:
            return values
        _known[_place(self.index)] = self
        return pd.DataFrame(values, ids, self.index, copy=False)

    def label(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give a table these columns, in place. `of` recognises them while this object lives."""
        _known[_place(self.index)], table.columns = self, self.index
        return table

    def take(self, columns: Any) -> "Features":
        """Some of the columns, which keep their m/z however few they are."""
        part = Features(len(columns), None if self.names is None else self.labels(columns))
        numbers = read_only(self.numbers[columns])
        vars(part).update(numbers=numbers, mz=None if self.mz is None else numbers)
        return part

    def labels(self, columns: Iterable[int]) -> list[str]:
        """The names of some columns; x0, x1 and so on where there are none."""
        names, columns = self.names, columns.tolist() if hasattr(columns, "tolist") else columns
        return [f"x{one}" for one in columns] if names is None else [names[one] for one in columns]

    def readable(self, columns: Iterable[int]) -> list[str]:
        """As `labels`, but an m/z is without the digits that no instrument resolves."""
        mz = np.full(self.count, np.nan) if self.mz is None else self.mz
        return [self.labels([one])[0] if np.isnan(mz[one]) else f"{mz[one]:.7g}" for one in columns]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    def locate(self, wanted: "Features", needed: int | None = None) -> IntArray:
        """Where each wanted column is, by name or else by m/z.

        A missing one is an error, or -1 if it comes after the first `needed`.
        """
        names = wanted.labels(range(wanted.count))
        found = np.array([self._positions.get(name, -1) for name in names], np.intp)
        if (found < 0).any() and wanted.mz is not None and len(self.points):
            closest = self.nearest(wanted.mz)
            same = np.isclose(self.numbers[closest], wanted.mz, rtol=SAME_MZ, atol=0)
            found = np.where((found < 0) & same, closest, found)
        if missing := [names[one] for one in np.flatnonzero(found[:needed] < 0)]:
            raise InputError(
                f"The data lack features that the model needs: {listing(missing, 10)}."
            )
        return found

    def nearest(self, mz: Any) -> IntArray:
        """For each m/z, the closest column."""
        axis = self.numbers[self.points]
        return np.asarray(self.points[np.searchsorted((axis[1:] + axis[:-1]) / 2, mz)])

    def find(self, given: Any, setting: str) -> tuple[int, ...]:
        """The columns of a setting: an int is a position, a string a name, a float an m/z."""
        return tuple(sorted({self._find(one, setting) for one in as_list(given)}))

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
    """What the views of an index have in common."""
    if getattr(columns, "dtype", None) != np.dtype(object):
        return None
    names = np.asarray(columns)
    return names.ctypes.data, names.shape, names.strides


def _number(name: str) -> float:
    if name[:1].isalpha():  # most names, for which an exception would take far longer
        return np.nan
    try:
        return np.nan if "_" in name else float(name)  # Python would read 200.1_35 as 200.135
    except ValueError:
        return np.nan
