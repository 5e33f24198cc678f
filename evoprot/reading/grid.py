"""The grid: a table's cells before anything is known of their meaning."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ..data.dataset import SetAside
from ..data.numerals import BELOW, EMPTY, MISSING, NA, NUMBER, TEXT, are_beyond
from ..utils.arrays import BoolArray, FloatArray, IntArray, slices
from ..utils.errors import InputError
from .cells import Cells
from .delimited import Lines, Splitter, Text, UnusualQuotes, csv_rows, single_spaced
from .names import clean
from .options import option

CUT_SHORT = "Is the file cut short? If not, end it with a line break."
# From this many values, or 16 MiB, a table is compacted in place and not copied.
MIN_VALUES_IN_PLACE = 1 << 21


@dataclass(eq=False, repr=False)
class Grid:
    """Rows and columns of cells, each of which can be read as text or as a number.

    A reader gets one from `Source.grid`, `Grid.from_rows` or `Grid.from_text`. It may set
    `samples_in`, `label` and `nominal` where its format declares them.

    Attributes
    ----------
    name : str
        The file's name, for error messages.
    decimal : str
        The decimal mark.
    kinds : ndarray of int
        Each cell's kind, as `evoprot.data.numerals` lists them.
    is_turned : bool
        Whether the rows are the file's columns.
    samples_in : {"rows", "columns"} or None
        Where the samples are, if that is known.
    label : str or None
        The name of the column of classes, if that is known.
    nominal : sequence of str
        The names of columns whose numbers are codes for categories.
    is_open_ended : bool
        Whether the file stops within a line.
    above : sequence of list of str
        The rows above the header that describe its columns.
    legend : DataFrame or None
        Each feature's name and other details, indexed by its code in the table.
    notes : dict
        How the file was understood, by topic. These go into the `Dataset`.
    set_aside : list of SetAside
        The parts of the file that were left out. These go into the `Dataset` too.

    Examples
    --------
    >>> grid = Grid.from_rows([["id", "CRP"], ["007", "1,5"], ["008", "n/a"]])
    >>> grid.column(0), grid.take(rows=[1, 2], columns=[1]).values().tolist()
    (['id', '007', '008'], [[1.5], [nan]])
    """

    name: str
    decimal: str
    cells: Cells
    kinds: IntArray
    _rows: IntArray
    _columns: IntArray
    is_turned: bool = False
    samples_in: str | None = None
    label: str | None = None
    is_open_ended: bool = False
    nominal: Collection[str] = ()
    above: Sequence[list[str]] = ()
    legend: pd.DataFrame | None = None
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
        """Make a grid from rows of text.

        Parameters
        ----------
        rows : iterable of sequence of str
            The cells, row by row.
        name : str, default="The table"
            The file's name, for error messages.
        decimal : {".", ","}, optional
            The decimal mark. By default it is detected.
        lines : int or sequence of int, default=1
            Each row's line number in the file, or that of the first row.

        Returns
        -------
        Grid
            The cells.
        """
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
        """Make a grid from lines in which every separator ends a cell, even within quotes.

        Parameters
        ----------
        data : bytes
            The lines, in UTF-8.
        separator : str
            What stands between two cells.
        name, decimal, lines
            As for `from_rows`.

        Returns
        -------
        Grid
            The cells.
        """
        if len(separator.encode()) > 1:
            data, separator = data.replace(separator.encode(), b"\0"), "\0"
        grid = cls.of(Splitter(data, separator, name, lines, quotes=False).cells(decimal), name)
        grid.is_open_ended = not data.endswith(b"\n")
        return grid

    @classmethod
    def of(cls, cells: Cells, name: str) -> Grid:
        """Return a grid of all the `cells` of the file called `name`."""
        rows, columns = map(np.arange, cells.kinds.shape)
        return cls(name, cells.decimal, cells, cells.kinds, rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.kinds), self.kinds.shape[1]

    @property
    def is_filled(self) -> BoolArray:
        """For each cell, whether it is not empty."""
        return self.kinds > EMPTY

    @property
    def is_number(self) -> BoolArray:
        """For each cell, whether it is a number."""
        return np.equal(self.kinds, NUMBER)

    @property
    def is_value(self) -> BoolArray:
        """For each cell, whether it is a number or lies beyond a limit, as "<0.5" does."""
        return self.kinds - np.uint8(BELOW) <= NUMBER - BELOW  # lower kinds wrap around

    @property
    def is_text(self) -> BoolArray:
        """For each cell, whether it is neither empty, a value nor a spelling of missing."""
        return self.kinds > NUMBER

    @property
    def is_mostly_text(self) -> BoolArray:
        """For each column, whether it holds more text than values below the header."""
        # Only columns with some text are counted, since counting them all would take long.
        has_text: BoolArray = self.kinds[1:].max(axis=0, initial=0) == TEXT
        cells = self.take(slice(1, None), has_text)
        excess = cells.is_text.view(np.int8) - cells.is_value.view(np.int8)
        has_text[has_text] = excess.sum(axis=0, dtype=np.int32) > 0
        return has_text

    @property
    def widths(self) -> IntArray:
        """How many fields each row had in the file."""
        return self.cells.widths[self._rows]

    @property
    def body(self) -> Grid:
        """The rows below the header."""
        return self.take(rows=slice(1, None))

    @property
    def T(self) -> Grid:
        """The transposed grid."""
        return replace(self, kinds=self.kinds.T, is_turned=not self.is_turned)

    def take(
        self, rows: ArrayLike | slice = slice(None), columns: ArrayLike | slice = slice(None)
    ) -> Grid:
        """Select some rows and columns.

        Parameters
        ----------
        rows, columns : slice, array of int or array of bool, optional
            What to keep. By default that is everything.

        Returns
        -------
        Grid
            A view of the same cells.
        """
        down, across = _positions(rows, self.shape[0]), _positions(columns, self.shape[1])
        kinds = _taken(self.kinds, down, across)
        if self.is_turned:
            down, across = across, down
        return replace(self, kinds=kinds, _rows=self._rows[down], _columns=self._columns[across])

    def row(self, index: int) -> list[str]:
        """Return the row at `index` as a list of texts, without stray spaces."""
        return _cleaned(self._texts(index, slice(None)))

    def column(self, index: int) -> list[str]:
        """Return the column at `index` as a list of texts, without stray spaces."""
        return _cleaned(self._texts(slice(None), index))

    def factorize(self, index: int) -> tuple[IntArray, list[str]]:
        """Encode a column as `pandas.factorize` does, which is quick for a long one.

        Parameters
        ----------
        index : int
            The column's position.

        Returns
        -------
        codes : ndarray of int
            For each cell, its position in `texts`.
        texts : list of str
            The distinct texts.
        """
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
        """Read the cells as numbers. Text, or a limit such as "<0.5", raises an `InputError`.

        Parameters
        ----------
        advice : str, optional
            A sentence to append to that error.

        Returns
        -------
        ndarray of float
            The values, with NaN where they are missing.
        """
        self._refuse(self.is_text | are_beyond(self.kinds), advice)
        return self.numbers()

    def numbers(self) -> FloatArray:
        """Return each cell's number or stated limit, and NaN for any other cell."""
        rows, columns = map(_positions, (self._rows, self._columns), self.cells.values.shape)
        values: FloatArray = _taken(self.cells.values, rows, columns)
        return values.T if self.is_turned else values

    def refuse_text(self) -> None:
        """Raise an `InputError` if any cell is text."""
        if self.kinds.max(initial=0) == TEXT:
            advice = f"name it with {option('missing')}, or its feature with {option('ignore')}"
            self._refuse(self.is_text, f" Correct it, {advice}.")

    def pop_values(self) -> tuple[FloatArray, IntArray | None]:
        """Return the `numbers` contiguous in memory, and the cells' kinds if any is a limit.

        Text raises an `InputError`. A large grid's numbers are lost.
        """
        self.refuse_text()
        kinds = self.kinds if are_beyond(self.kinds).any() else None
        if self.cells.values.flags.c_contiguous:
            values = _packed(self.cells.values, self._rows, self._columns)
        else:
            values = _packed(self.cells.values.T, self._columns, self._rows).T
        return values.T if self.is_turned else values, kinds

    def _refuse(self, is_wrong: BoolArray, advice: str) -> None:
        if is_wrong.any():
            row, column = np.argwhere(is_wrong)[0].tolist()
            text, field = self.take([row], [column]).row(0)[0], self._in_file(row, column)[1] + 1
            raise self.error(f"{text!r} in field {field} is not a number.{advice}", row, column)

    def set_missing(self, spellings: Sequence[str]) -> None:
        """Make the cells missing that have one of these `spellings`. Use it on a whole file."""
        numbers = Grid.from_rows([spellings], decimal=self.decimal).numbers()
        is_missing = np.isin(self.cells.values, numbers) & self.is_number
        has_other = (self.is_filled & ~self.is_number)[1:].any(axis=0)
        for column in np.flatnonzero(has_other).tolist():
            is_missing[:, column] |= np.isin(self.column(column), spellings)
        self.cells.values[is_missing], self.kinds[is_missing] = np.nan, NA

    def annotation(self, index: int) -> list[str]:
        """Return the column at `index` as texts whose numbers have no mark but a decimal point."""
        codes, texts = self.factorize(index)
        is_marked = [("," in text or ("." in text and self.decimal == ",")) for text in texts]
        if any(is_marked) and not self.take(columns=[index]).is_text.any():
            plain = str.maketrans(",", ".", ".") if self.decimal == "," else {ord(","): None}
            texts = [text.translate(plain) if text[-1:].isdigit() else text for text in texts]
        # What the user called missing is so here too. But zero is a class, even then.
        for code in np.unique(codes[self.kinds[:, index] == NA]).tolist():
            texts[code] = texts[code] if texts[code].lower() in {*MISSING, "0"} else ""
        return list(np.array(texts, object)[codes])

    def place(self, row: int, column: int) -> tuple[int, int]:
        """Return the line and the field, both from 1, of the cell at this `row` and `column`."""
        down, across = self._in_file(row, column)
        return self.cells.lines[down], int(across) + 1

    def holds(self, part: Grid) -> tuple[BoolArray, BoolArray]:
        """Mark the file's rows and columns in this grid that a `part` of it has too."""
        return np.isin(self._rows, part._rows), np.isin(self._columns, part._columns)

    def position(self, line: int, field: int) -> tuple[int, int]:
        """Return how many rows lie above this `line` of the file, and columns before a `field`."""
        lines = np.asarray(self.cells.lines)[self._rows]
        return int((lines < line).sum()), int((self._columns < field - 1).sum())

    def error(self, problem: str, row: int | None = None, column: int = 0) -> InputError:
        """Make an error that names the file, and the line of a cell.

        Parameters
        ----------
        problem : str
            What is wrong.
        row, column : int, optional
            The cell's position in this grid. Without a row, no line is named.

        Returns
        -------
        InputError
            The error, for the caller to raise.
        """
        line = "" if row is None else f", line {self.place(row, column)[0]}"
        return InputError(f"{self.name}{line}: {problem}")

    def require_whole(self, fields: int | None = None) -> None:
        """Raise an `InputError` if a row is cut short, or does not fit the header in the first row.

        Parameters
        ----------
        fields : int, optional
            How many fields a row needs. By default it needs one for each name in the header.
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
        if self.is_cut_in(-1) and last.shape[1] and _looks_cut(last.take(slice(-500, None))):
            raise self.error(f"the last field is unlike those above it. {CUT_SHORT}", -1)

    def is_cut_in(self, row: int) -> bool:
        """Return whether the file stops within the row at position `row`, without a line break."""
        return self.is_open_ended and bool(self._rows[row] == len(self.cells.widths) - 1)

    def _in_file(self, row: int | slice, column: int | slice) -> tuple[Any, Any]:
        """Translate positions in this grid to positions in the file."""
        row, column = (column, row) if self.is_turned else (row, column)
        return self._rows[row], self._columns[column]

    def _texts(self, row: int | slice, column: int | slice) -> pa.ChunkedArray:
        axes = zip(self._in_file(row, column), self.cells.values.shape, strict=True)
        index = (_positions(wanted, count) if wanted.ndim else wanted for wanted, count in axes)
        return self.cells.texts(tuple(index))


def _looks_cut(column: Grid) -> bool:
    """Tell whether a column's last cell looks cut short, as by an interrupted download.

    It does if it is empty, the start of a text that recurs, or short of the decimals that all the
    others have. A value that also stands higher up does not, and too few cells show no pattern.
    """
    *others, last = column.column(0)
    if len(others) < 5 or last in others:
        return False
    if not last:
        return True
    if column.is_text[-1, 0]:
        return any(others.count(text) > 1 for text in set(others) if text.startswith(last))
    decimals = {len(text.partition(column.decimal)[2]) for text in others}
    # Among fewer than 50 numbers, an equal count of decimals may be chance.
    is_fixed = len(others) >= 50 and len(decimals) == 1
    return is_fixed and len(last.partition(column.decimal)[2]) < decimals.pop()


def _cleaned(texts: pa.Array) -> list[str]:
    if pa.types.is_dictionary(texts.type):
        texts = pc.dictionary_decode(texts)
    is_plain = not pc.any(pc.match_substring_regex(texts, "[^ -~]|^ | $|  ")).as_py()
    return list(texts.to_pylist()) if is_plain else clean(texts.to_pylist())


def _taken(table: Any, rows: IntArray | slice, columns: IntArray | slice) -> Any:
    """Return some rows and columns of a table, without copying the whole of those rows."""
    if isinstance(rows, slice) or isinstance(columns, slice):
        return table[rows, columns]
    is_narrow = 10 * len(columns) < table.shape[1]
    return table[np.ix_(rows, columns)] if is_narrow else table[rows][:, columns]


def _packed(table: FloatArray, rows: IntArray, columns: IntArray) -> FloatArray:
    """Gather some rows and columns. If they are most of a large table, they overwrite its start."""
    size, across = len(rows) * len(columns), _positions(columns, table.shape[1])
    is_moved = size > max(MIN_VALUES_IN_PLACE, 0.8 * table.size) and (np.diff(rows) > 0).all()
    packed = (table.ravel()[:size] if is_moved else np.empty(size)).reshape(len(rows), len(columns))
    for part in slices(len(rows), table.shape[1]):
        packed[part] = table[rows[part]][:, across]
    return packed


def _positions(wanted: Any, count: int) -> IntArray | slice:
    """Turn a mask or positions into a slice where possible, since slicing needs no copy."""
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


def split_text(
    text: Text, separator: str, name: str, decimal: str | None = None, line: int = 1
) -> Grid:
    """Split delimited UTF-8 text that may have quotes, and starts on `line` of its file."""
    data = single_spaced(text[:]) if separator == " " else text
    try:
        grid = Grid.of(Splitter(data, separator, name, line, quotes=True).cells(decimal), name)
    except UnusualQuotes:
        starts = [line]
        grid = Grid.from_rows(csv_rows(data[:], separator, name, starts), name, decimal, starts)
    grid.is_open_ended = text[-1:] != b"\n"
    return grid
