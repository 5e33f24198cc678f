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

from ..core.arrays import BoolArray, FloatArray, IntArray, slices
from ..core.dataset import SetAside
from ..core.errors import InputError
from . import numbers
from .cells import Cells, Lines, Splitter
from .names import clean

CUT_SHORT = "Is the file cut short? If not, end it with a line break."
FEWEST_MOVED = 1 << 21  # values, from which on a second copy is worth avoiding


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
        text = b"".join("\0".join(row).replace("\n", " ").encode() + b"\n" for row in rows)
        return cls.from_text(text, "\0", name, decimal, lines)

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
        if len(separator.encode()) > 1:
            data, separator = data.replace(separator.encode(), b"\0"), "\0"
        grid = cls.of(Splitter(data, separator, name, lines, quotes=False).cells(decimal), name)
        grid.is_open_ended = not data.endswith(b"\n")
        return grid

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
        kinds = self._kinds[1:, _positions(found, len(found))]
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
        return _cleaned(self._texts(index, slice(None)))

    def column(self, index: int) -> list[str]:
        return _cleaned(self._texts(slice(None), index))

    def coded(self, index: int) -> tuple[IntArray, list[str]]:
        """A long column as each cell's number among the distinct texts, and those."""
        cells = self._texts(slice(None), index)
        encoded = cells.dictionary_encode().combine_chunks()
        codes, used = encoded.indices.to_numpy().astype(np.intp), encoded.dictionary
        if pa.types.is_dictionary(cells.type):  # whose dictionary is the whole table's
            codes, places = pd.factorize(codes)
            used = used.take(places)
        texts = _cleaned(used)
        same, distinct = pd.factorize(np.array(texts, object))
        return codes if len(distinct) == len(texts) else same[codes], distinct.tolist()

    def values(self, advice: str = "") -> FloatArray:
        """The cells as numbers, NaN where missing. Text is an error, which ends with `advice`."""
        self._require_numbers(advice)
        rows, columns = map(_positions, (self._rows, self._columns), self.cells.values.shape)
        values = self.cells.values[rows][:, columns]
        return values.T if self._flipped else values

    def pop_values(self, advice: str = "") -> FloatArray:
        """`values` without gaps in memory. A large file's cells are used up for that."""
        self._require_numbers(advice)
        if self.cells.values.flags.c_contiguous:
            values = _packed(self.cells.values, self._rows, self._columns)
        else:
            values = _packed(self.cells.values.T, self._columns, self._rows).T
        return values.T if self._flipped else values

    def _require_numbers(self, advice: str) -> None:
        if self._kinds.max(initial=0) == numbers.TEXT:
            row = int(self._kinds.max(axis=1).argmax())
            column = int(self._kinds[row].argmax())
            text, field = self.take([row], [column]).row(0)[0], self._in_file(row, column)[1] + 1
            raise self.error(f"{text!r} in field {field} is not a number.{advice}", row, column)

    def error(self, problem: str, row: int | None = None, column: int = 0) -> InputError:
        """An error to raise, which names the file and the cell's line."""
        line = "" if row is None else f", line {self.cells.lines[self._in_file(row, column)[0]]}"
        return InputError(f"{self.name}{line}: {problem}")

    def require_whole(self, fields: int | None = None) -> None:
        """Refuse a row that does not fit the first, which is the header, or that was cut short.

        A row needs `fields` fields, or else one for each name in the header.
        """
        widths = self.widths
        fields = fields or 1 + int(np.flatnonzero(self.is_filled[0]).max(initial=0))
        is_short = widths < fields
        is_short[-1] |= self.is_cut_in(-1) and len(widths) > 2 and widths[-1] < widths[:-1].min()
        is_long = self.take(columns=self._columns >= widths[0]).is_filled.any(axis=1)
        if (is_wrong := is_short | is_long).any():
            row = int(is_wrong.argmax())
            lacking = "Is the file cut short?" if self.is_cut_in(row) else "Is a value left out?"
            cause = lacking if is_short[row] else "Is a separator in a value?"
            raise self.error(
                f"{widths[row]:,} fields, but the header has {widths[0]:,}. {cause}", row
            )
        last = self.take(slice(1, None), self._columns == widths[-1] - 1)
        if self.is_cut_in(-1) and last.shape[1] and _ends_early(last.take(slice(-500, None))):
            raise self.error(f"the last field is unlike those above it. {CUT_SHORT}", -1)

    def is_cut_in(self, row: int) -> bool:
        """Whether the file stops in this row."""
        return self.is_open_ended and bool(self._rows[row] == len(self.cells.widths) - 1)

    def _in_file(self, row: int | slice, column: int | slice) -> tuple[Any, Any]:
        row, column = (column, row) if self._flipped else (row, column)
        return self._rows[row], self._columns[column]

    def _texts(self, row: int | slice, column: int | slice) -> pa.ChunkedArray:
        index = zip(self._in_file(row, column), self.cells.values.shape, strict=True)
        return self.cells.texts(tuple(_positions(at, n) if at.ndim else at for at, n in index))


def _ends_early(column: Grid) -> bool:
    """Whether the last cell looks like the start of one such as the others."""
    *others, last = column.column(0)
    if len(others) < 5 or last in others:
        return False
    if not last:
        return True
    if column.is_text[-1, 0]:
        return any(others.count(one) > 1 for one in set(others) if one.startswith(last))
    decimals = {len(one.partition(column.decimal)[2]) for one in others}
    is_fixed = len(others) >= 50 and len(decimals) == 1
    return is_fixed and len(last.partition(column.decimal)[2]) < decimals.pop()


def _cleaned(texts: pa.Array) -> list[str]:
    if pa.types.is_dictionary(texts.type):
        texts = pc.dictionary_decode(texts)
    is_plain = not pc.any(pc.match_substring_regex(texts, "[^ -~]|^ | $|  ")).as_py()
    return list(texts.to_pylist()) if is_plain else clean(texts.to_pylist())


def _packed(table: FloatArray, rows: IntArray, columns: IntArray) -> FloatArray:
    """Some rows and columns. If they are most of a large table, they move to its start."""
    size, across = len(rows) * len(columns), _positions(columns, table.shape[1])
    is_moved = size > max(FEWEST_MOVED, 0.8 * table.size) and (np.diff(rows) > 0).all()
    packed = (table.ravel()[:size] if is_moved else np.empty(size)).reshape(len(rows), len(columns))
    for part in slices(len(rows), table.shape[1]):
        packed[part] = table[rows[part]][:, across]
    return packed


def _positions(wanted: Any, count: int) -> IntArray | slice:
    """A slice where that can be, since slices need no copy."""
    if isinstance(wanted, slice):
        return wanted
    wanted = np.asarray(wanted)
    if wanted.dtype == bool:
        wanted = slice(None) if wanted.all() else np.flatnonzero(wanted)
        return _positions(wanted, count)
    wanted = wanted.astype(np.intp, copy=False)
    is_run = len(wanted) and 0 <= wanted[0] == wanted[-1] + 1 - len(wanted) and wanted[-1] < count
    is_run = is_run and (wanted[1:] > wanted[:-1]).all()
    return slice(wanted[0], wanted[-1] + 1) if is_run else wanted
