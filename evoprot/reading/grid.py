"""The cells of a table before anything is known of their meaning."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ..core.arrays import BoolArray, FloatArray, IntArray
from ..core.dataset import SetAside
from ..core.errors import InputError
from . import numbers
from .cells import Cells, Lines, of_texts, split_at
from .names import clean


@dataclass(eq=False, repr=False)
class Grid:
    """Rows and columns of cells, each of which can be had as text or as a number.

    >>> grid = Grid.from_rows([["id", "CRP"], ["007", "1,5"], ["008", "n/a"]])
    >>> grid.column(0), grid.take(rows=[1, 2], columns=[1]).values().tolist()
    (['id', '007', '008'], [[1.5], [nan]])
    """

    name: str
    decimal: str
    cells: Cells
    _kinds: IntArray
    _rows: IntArray
    _columns: IntArray
    _flipped: bool = False
    samples_in: str | None = None  # "rows" or "columns", where the format says so
    label: str | None = None  # the column of classes, where the format says so
    is_open_ended: bool = False  # whether the file stops within a line
    nominal: Sequence[str] = ()  # columns whose numbers are codes, where the format says so
    above: Sequence[list[str]] = ()  # the rows that span the table above its header
    legend: pd.DataFrame | None = None  # by code, each feature's name and then other details
    notes: dict[str, str] = field(default_factory=dict)
    set_aside: list[SetAside] = field(default_factory=list)

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Sequence[str]],
        name: str = "The table",
        decimal: str | None = None,
        lines: Lines = 1,
    ) -> Grid:
        """From rows of text. `lines` are their lines in the file, or that of the first."""
        table = pa.array([row or [""] for row in rows] or [[""]], pa.large_list(pa.large_string()))
        widths = np.diff(table.offsets).astype(np.intp)
        return cls.of(of_texts([table.flatten()], widths, "", name, decimal, lines), name)

    @classmethod
    def from_text(
        cls,
        data: bytes,
        separator: str,
        name: str = "The table",
        decimal: str | None = None,
        lines: Lines = 1,
    ) -> Grid:
        """From UTF-8 lines in which every `separator` ends a cell."""
        return cls.of(of_texts(*split_at(data, separator), separator, name, decimal, lines), name)

    @classmethod
    def of(cls, cells: Cells, name: str) -> Grid:
        rows, columns = map(np.arange, cells.kinds.shape)
        return cls(name, cells.decimal, cells, cells.kinds, rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._kinds), self._kinds.shape[1]

    @property
    def is_filled(self) -> BoolArray:
        return self._kinds > numbers.EMPTY

    @property
    def is_number(self) -> BoolArray:
        return np.equal(self._kinds, numbers.NUMBER)

    @property
    def is_text(self) -> BoolArray:
        """Neither a number nor a spelling of missing."""
        return self._kinds > numbers.NUMBER

    @property
    def is_mostly_text(self) -> BoolArray:
        """For each column, whether it holds more text than numbers below its name."""
        # Counting in the columns without any text would take long.
        found: BoolArray = self._kinds[1:].max(axis=0, initial=0) == numbers.TEXT
        kinds = self._kinds[1:].T[found].T
        excess = (kinds == numbers.TEXT).view(np.int8) - (kinds == numbers.NUMBER).view(np.int8)
        found[found] = excess.sum(axis=0, dtype=np.int32) > 0
        return found

    @property
    def widths(self) -> IntArray:
        """How many fields each row had in the file."""
        return self.cells.widths[self._rows]

    @property
    def T(self) -> Grid:
        return replace(self, _kinds=self._kinds.T, _flipped=not self._flipped)

    def take(
        self, rows: ArrayLike | slice = slice(None), columns: ArrayLike | slice = slice(None)
    ) -> Grid:
        """Some rows and columns, by slice, positions or mask."""
        down, across = _positions(rows, self.shape[0]), _positions(columns, self.shape[1])
        kinds = self._kinds[down][:, across]
        if self._flipped:
            down, across = across, down
        return replace(self, _kinds=kinds, _rows=self._rows[down], _columns=self._columns[across])

    def row(self, index: int) -> list[str]:
        """A row as text, without stray spaces."""
        return self._texts(*self._in_file(index, slice(None)))

    def column(self, index: int) -> list[str]:
        return self._texts(*self._in_file(slice(None), index))

    def coded(self, index: int) -> tuple[IntArray, list[str]]:
        """A long column as each cell's number among the distinct texts, and those."""
        encoded = self._cells_at(*self._in_file(slice(None), index)).dictionary_encode()
        codes, used = pd.factorize(encoded.indices.to_numpy())
        texts = clean(encoded.dictionary.take(used).to_pylist())
        same, distinct = pd.factorize(np.array(texts, object))
        return codes if len(distinct) == len(texts) else same[codes], distinct.tolist()

    def values(self, advice: str = "") -> FloatArray:
        """The cells as numbers, NaN where missing. Text is an error, which ends with `advice`."""
        if (is_text := self.is_text).any():
            row, column = map(int, np.argwhere(is_text)[0])
            in_file = self._in_file(row, column)
            text = self._texts(*in_file)[0]
            raise self.error(
                f"{text!r} in field {in_file[1] + 1} is not a number.{advice}", row, column
            )
        rows, columns = map(_positions, (self._rows, self._columns), self.cells.values.shape)
        values = self.cells.values[rows][:, columns]
        return values.T if self._flipped else values

    def error(self, problem: str, row: int | None = None, column: int = 0) -> InputError:
        """An error to raise, which names the file and the cell's line."""
        line = "" if row is None else f", line {self.cells.lines[self._in_file(row, column)[0]]}"
        return InputError(f"{self.name}{line}: {problem}")

    def is_cut_in(self, row: int) -> bool:
        """Whether the file stops in this row."""
        return self.is_open_ended and bool(self._rows[row] == len(self.cells.widths) - 1)

    def _in_file(self, row: int | slice, column: int | slice) -> tuple[Any, Any]:
        row, column = (column, row) if self._flipped else (row, column)
        return self._rows[row], self._columns[column]

    def _cells_at(self, rows: IntArray, columns: IntArray) -> pa.Array:
        return self.cells.texts(*np.broadcast_arrays(np.atleast_1d(rows), np.atleast_1d(columns)))

    def _texts(self, rows: IntArray, columns: IntArray) -> list[str]:
        texts = self._cells_at(rows, columns)
        texts = texts.dictionary_decode() if isinstance(texts, pa.DictionaryArray) else texts
        is_plain = not pc.any(pc.match_substring_regex(texts, "[^ -~]|^ | $|  ")).as_py()
        return list(texts.to_pylist()) if is_plain else clean(texts.to_pylist())


def _positions(wanted: Any, count: int) -> IntArray | slice:
    """A slice where that can be, since slices need no copy."""
    if isinstance(wanted, slice):
        return wanted
    wanted = np.asarray(wanted)
    if wanted.dtype == bool:
        wanted = slice(None) if wanted.all() else np.flatnonzero(wanted)
        return _positions(wanted, count)
    wanted = wanted.astype(np.intp, copy=False)
    is_run = len(wanted) and wanted[0] >= 0 and wanted[-1] < count and (np.diff(wanted) == 1).all()
    return slice(wanted[0], wanted[-1] + 1) if is_run else wanted
