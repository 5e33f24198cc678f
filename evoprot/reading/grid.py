"""The cells of a table before anything is known of their meaning."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ..core import limits
from ..core.arrays import BoolArray, FloatArray, IntArray
from ..core.dataset import SetAside
from ..core.errors import InputError
from . import numbers
from .names import clean
from .options import option
from .threads import in_turn

BYTES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class _Cells:
    """The whole file, which every `Grid` taken from it shares."""

    texts: pa.Array  # row after row
    first: IntArray  # each row's first cell
    widths: IntArray
    lines: IntArray
    values: FloatArray  # rows x columns


@dataclass(eq=False, repr=False)
class Grid:
    """Rows and columns of cells, each of which can be had as text or as a number.

    >>> grid = Grid.from_rows([["id", "CRP"], ["007", "1,5"], ["008", "n/a"]])
    >>> grid.column(0), grid.take(rows=[1, 2], columns=[1]).values().tolist()
    (['id', '007', '008'], [[1.5], [nan]])
    """

    name: str
    decimal: str
    _cells: _Cells
    _kinds: IntArray
    _rows: IntArray
    _columns: IntArray
    _flipped: bool = False
    samples_in: str | None = None  # "rows" or "columns", where the format says so
    label: str | None = None  # the column of classes, where the format says so
    notes: dict[str, str] = field(default_factory=dict)
    set_aside: list[SetAside] = field(default_factory=list)

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Sequence[str]],
        name: str = "The table",
        decimal: str | None = None,
        lines: Sequence[int] | int = 1,
    ) -> Grid:
        """From rows of text. `lines` are their lines in the file, or that of the first."""
        table = pa.array([row or [""] for row in rows] or [[""]], pa.large_list(pa.large_string()))
        return cls._of(table, "", name, decimal, lines)

    @classmethod
    def from_text(
        cls,
        data: bytes,
        separator: str,
        name: str = "The table",
        decimal: str | None = None,
        lines: Sequence[int] | int = 1,
    ) -> Grid:
        """From UTF-8 lines in which every `separator` ends a cell."""
        ends, stop = [-1], len(data) - data.endswith(b"\n")
        while (end := data.find(b"\n", ends[-1] + BYTES_AT_ONCE, stop)) >= 0:
            ends.append(end)

        def split(span: tuple[int, int]) -> pa.Array:
            text = pa.array([data[span[0] + 1 : span[1]]], pa.large_binary()).view(
                pa.large_string()
            )
            return pc.split_pattern(pc.split_pattern(text, "\n").flatten(), separator)

        table = pa.concat_arrays(list(in_turn(split, list(pairwise([*ends, stop])))))
        return cls._of(table, separator, name, decimal, lines)

    @classmethod
    def _of(
        cls,
        rows: pa.Array,
        separator: str,
        name: str,
        decimal: str | None,
        lines: Sequence[int] | int,
    ) -> Grid:
        texts, widths = rows.flatten(), np.diff(rows.offsets).astype(np.intp)
        if _lacks_corner(widths) and texts[-1].as_py():
            texts, widths[0] = pa.concat_arrays([pa.array([""], texts.type), texts]), widths[0] + 1
        first, shape = np.cumsum(widths) - widths, (len(widths), int(widths.max()))
        limits.check_values(name, shape[0] * shape[1])
        places = np.arange(len(widths)) + lines if isinstance(lines, int) else np.array(lines)
        if decimal is None and separator != ",":
            if (np.frombuffer(texts.buffers()[2] or b"", np.uint8) == ord(",")).any():
                decimal, doubtful = numbers.find_decimal(texts)
            else:
                doubtful = numbers.doubtful_point(texts, widths) if separator == ";" else None
            if doubtful is not None:
                text = texts[doubtful].as_py()
                raise InputError(
                    f"{name}, line {places[np.searchsorted(first, doubtful, 'right') - 1]}: the "
                    f"{'comma' if ',' in text else 'point'} in {text!r} may mark decimals or "
                    f"thousands. Give the decimal mark with {option('decimal')}."
                )
        names = np.r_[first, : widths[0]] if shape[1] > 2 else first[:0]
        flat = numbers.parse(texts, decimal or ".", names)
        values, kinds = _padded(flat[0], widths, np.nan), _padded(flat[1], widths, numbers.EMPTY)
        cells = _Cells(texts, first, widths, places, values)
        return cls(name, decimal or ".", cells, kinds, np.arange(shape[0]), np.arange(shape[1]))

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
        found = np.asarray(self.is_text[1:].any(axis=0))  # counting in the others takes long
        kinds = self._kinds[1:, found]
        found[found] = (kinds == numbers.TEXT).sum(axis=0) > (kinds == numbers.NUMBER).sum(axis=0)
        return found

    @property
    def widths(self) -> IntArray:
        """How many fields each row had in the file."""
        return self._cells.widths[self._rows]

    @property
    def T(self) -> Grid:
        return replace(self, _kinds=self._kinds.T, _flipped=not self._flipped)

    def take(
        self, rows: ArrayLike | slice = slice(None), columns: ArrayLike | slice = slice(None)
    ) -> Grid:
        """Some rows and columns, by slice, positions or mask."""
        down, across = np.arange(self.shape[0])[rows], np.arange(self.shape[1])[columns]  # type: ignore[index]
        kinds = _part(self._kinds, down, across)
        if self._flipped:
            down, across = across, down
        return replace(self, _kinds=kinds, _rows=self._rows[down], _columns=self._columns[across])

    def row(self, index: int) -> list[str]:
        """A row as text, without stray spaces."""
        return self._texts(*self._in_file(index, slice(None)))

    def column(self, index: int) -> list[str]:
        return self._texts(*self._in_file(slice(None), index))

    def values(self, advice: str = "") -> FloatArray:
        """The cells as numbers, NaN where missing. Text is an error, which ends with `advice`."""
        if (is_text := self.is_text).any():
            row, column = map(int, np.argwhere(is_text)[0])
            in_file = self._in_file(row, column)
            text = self._texts(*in_file)[0]
            raise self.error(
                f"{text!r} in field {in_file[1] + 1} is not a number.{advice}", row, column
            )
        values: FloatArray = _part(self._cells.values, self._rows, self._columns)
        return values.T if self._flipped else values

    def error(self, problem: str, row: int | None = None, column: int = 0) -> InputError:
        """An error to raise, which names the file and the cell's line."""
        line = "" if row is None else f", line {self._cells.lines[self._in_file(row, column)[0]]}"
        return InputError(f"{self.name}{line}: {problem}")

    def _in_file(self, row: int | slice, column: int | slice) -> tuple[Any, Any]:
        row, column = (column, row) if self._flipped else (row, column)
        return self._rows[row], self._columns[column]

    def _texts(self, rows: IntArray, columns: IntArray) -> list[str]:
        cells = self._cells
        exists = np.atleast_1d(columns < cells.widths[rows])
        index = pa.array(np.atleast_1d(cells.first[rows] + columns), mask=~exists)
        texts = cells.texts.take(index).fill_null("")
        is_plain = not pc.any(pc.match_substring_regex(texts, "[^!-~]")).as_py()
        return list(texts.to_pylist()) if is_plain else clean(texts.to_pylist())


def _lacks_corner(widths: IntArray) -> bool:
    """R's `write.table` writes no name above the row names."""
    body = widths[1:][widths[1:] > 1] if widths[0] > 2 else ()
    return len(body) > 0 and bool(np.all(body == widths[0] + 1))


def _padded(flat: Any, widths: IntArray, filler: float) -> Any:
    width = widths.max()
    if len(flat) == len(widths) * width:
        return flat.reshape(-1, width)
    table = np.full((len(widths), width), filler, flat.dtype)
    table[np.arange(width) < widths[:, None]] = flat
    return table


def _part(table: Any, rows: IntArray, columns: IntArray) -> Any:
    """`table[rows][:, columns]`, without a copy where the positions are consecutive."""
    for axis, wanted in enumerate((rows, columns)):
        if len(wanted) and (np.diff(wanted) == 1).all():
            table = table[(slice(None),) * axis + (slice(wanted[0], wanted[-1] + 1),)]
        else:
            table = table.take(wanted, axis)
    return table
