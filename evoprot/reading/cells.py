"""All the cells of a file, each as text and as a number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core import limits
from ..core.arrays import FloatArray, IntArray
from ..core.errors import InputError
from . import numbers
from .options import option
from .spans import Spans
from .text import Text, blocks_of
from .threads import map_in_threads

NEWLINE, QUOTE = b'\n"'
FILLERS = (np.nan, numbers.EMPTY, 0)  # the value, kind and end of the cells that a line lacks
HARMLESS_CELLS = 1 << 24
Lines = Sequence[int] | int  # of the rows in their file, or that of the first


@dataclass(frozen=True)
class Cells:
    """What every `Grid` that is taken from one file shares."""

    texts: Callable[[Any], pa.ChunkedArray]  # at an index within one row or one column
    widths: IntArray
    lines: Sequence[int]
    values: FloatArray  # rows x columns, as are the kinds
    kinds: IntArray
    decimal: str


class UnusualQuotes(Exception):
    """A quote that does not enclose a whole field within one line."""


def as_text(value: Any) -> str:
    """A typed cell as a text file would have it."""
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value)


def doubt(name: str, line: int, text: str) -> InputError:
    return InputError(
        f"{name}, line {line}: the {'comma' if ',' in text else 'point'} in {text!r} may mark "
        f"decimals or thousands. Give the decimal mark with {option('decimal')}."
    )


class Splitter:
    """Delimited text, parsed block by block. Of a cell's text, only its place is kept."""

    def __init__(self, text: Text, separator: str, name: str, lines: Lines, quotes: bool) -> None:
        self.text, self.separator, self.name, self.quotes = text, separator, name, quotes
        self.blocks = blocks_of(text)
        self.height, self.has_comma, self.has_point = 0, False, False
        for block in map(self._bytes, self.blocks):
            self.height += int(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE))
            self.has_comma |= b"," in block
            self.has_point |= b"." in block
        self.lines = range(lines, lines + self.height) if isinstance(lines, int) else lines

    def cells(self, decimal: str | None) -> Cells:
        decimal = decimal or self._decimal()
        parse = partial(self._parse, decimal=decimal, wordy=self._wordy_columns(decimal))
        place = np.min_scalar_type(len(self.text) + 1)
        # Each cell's value and kind, and where the next one starts.
        tables = [np.empty((0, 0), dtype) for dtype in (float, np.uint8, place)]
        widths, starts, top = np.zeros(self.height, np.int32), np.zeros(self.height + 1, place), 0
        for found, line_ends, flat in map_in_threads(parse, self.blocks):
            rows = slice(top, top + len(found))
            widths[rows], starts[1:][rows] = found, line_ends
            if (width := int(found.max())) > tables[0].shape[1]:
                self._check_width(width, top + int(found.argmax()))
                tables = [
                    _widened(table, top, (self.height, width), filler)
                    for table, filler in zip(tables, FILLERS, strict=True)
                ]
            for table, part, filler in zip(tables, flat, FILLERS, strict=True):
                _fill(table[rows], part, found, filler)
            top = rows.stop
        values, kinds, ends = tables
        if _lacks_corner(widths) and kinds[-1, widths[-1] - 1] != numbers.EMPTY:
            widths[0] += 1
            for table, filler in zip(tables, FILLERS, strict=True):
                table[0] = np.r_[filler, table[0, :-1]]

        def texts(index: tuple[Any, Any]) -> pa.ChunkedArray:
            rows, columns = index[0], np.arange(ends.shape[1])[index[1]]
            first = np.where(columns > 0, ends[rows, columns - 1], starts[:-1][rows])
            return self._texts(first, np.maximum(ends[index], 1) - 1)

        return Cells(texts, widths, self.lines, values, kinds, decimal)

    def _parse(self, block: slice, decimal: str, wordy: list[int]) -> tuple[Any, ...]:
        cells, widths, marks = self._split(block)
        stops, ends = np.cumsum(widths), marks + (block.start + 1)
        likely_text = [(stops - widths)[widths > column] + column for column in wordy]
        likely_text.append(np.arange(widths[0] if block.start == 0 and widths[0] > 2 else 0))
        values, kinds = numbers.parse(cells, decimal, np.concatenate(likely_text))
        return widths, ends[stops - 1], (values, kinds, ends)

    def _bytes(self, block: slice) -> bytes:
        data = self.text[block]
        return data if data.endswith(b"\n") else data + b"\n"

    def _split(self, block: slice) -> tuple[Spans, IntArray, IntArray]:
        """The cells, how many each line has, and the places of the marks that end them."""
        data = self._bytes(block)
        codes = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((codes == ord(self.separator)) | (codes == NEWLINE))
        if has_quotes := self.quotes and b'"' in data:
            ends = ends[~_are_quoted(codes, ends, self.separator)]
        cells = Spans(data, np.concatenate([[0], ends[:-1] + 1]), ends)
        lasts = np.flatnonzero(codes.take(ends) == NEWLINE)
        widths = lasts - np.concatenate([[-1], lasts[:-1]])
        return cells.trimmed().unquoted() if has_quotes else cells, widths, ends

    def _decimal(self) -> str:
        mark, doubtful = ".", None
        if self.has_comma and self.separator != ",":
            mark, doubtful = numbers.find_decimal(self._split(one)[0] for one in self.blocks)
        elif self.has_point and self.separator == ";":  # perhaps from a German spreadsheet
            doubtful = numbers.doubtful_point(self._split(one)[:2] for one in self.blocks)
        if doubtful is None:
            return mark
        widths = np.concatenate([self._split(one)[1] for one in self.blocks])
        row = int(np.searchsorted(np.cumsum(widths), doubtful[0], "right"))
        raise doubt(self.name, self.lines[row], doubtful[1])

    def _wordy_columns(self, decimal: str) -> list[int]:
        """Those that hold text such as a date, going by a line in the middle."""
        if len(self.blocks) < 3:
            return []
        cells, widths, _ = self._split(self.blocks[len(self.blocks) // 2])
        line = cells.take(slice(-widths[-1], None))
        is_text = numbers.parse(line, decimal)[1] == numbers.TEXT
        return list(np.flatnonzero(is_text & (line.trimmed().ends()[0] <= ord("9")))[:100])

    def _check_width(self, width: int, row: int) -> None:
        """Short lines are padded, so one stray long one could fill the memory."""
        limits.check_values(self.name, self.height * width)
        if self.height * width > max(HARMLESS_CELLS, 4 * len(self.text)):
            raise InputError(
                f"{self.name}, line {self.lines[row]}: {width:,} fields, far more than most have."
            )

    def _texts(self, starts: IntArray, stops: IntArray) -> pa.ChunkedArray:
        """Cells that stop before they start, such as the padding of a short line, are empty."""
        is_filled = starts < stops
        if not is_filled.all():
            places = pa.array(np.cumsum(is_filled) - 1, mask=~is_filled)
            return self._texts(starts[is_filled], stops[is_filled]).take(places).fill_null("")
        if (starts[1:] <= starts[:-1]).any():
            _, first, each = np.unique(starts, return_index=True, return_inverse=True)
            return self._texts(starts[first], stops[first]).take(each)

        def taken(part: slice) -> pa.Array:
            start, stop = int(starts[part][0]), int(stops[part][-1])
            places = (one[part].astype(np.int64) - start for one in (starts, stops))
            cells = Spans(self.text[start:stop], *places)
            if not (self.quotes and b'"' in cells.text):
                return cells.texts()
            return pc.replace_substring(cells.trimmed().unquoted().texts(), '""', '"')

        edges = np.array([block.start for block in self.blocks], starts.dtype)
        cuts = [*np.searchsorted(starts, edges), len(starts)]
        parts = [slice(*pair) for pair in pairwise(np.unique(cuts))]
        return pa.chunked_array(list(map_in_threads(taken, parts)), pa.large_string())


def _are_quoted(codes: IntArray, ends: IntArray, separator: str) -> Any:
    """Which of the marks at `ends` stand within quotes."""
    quotes, marks = np.flatnonzero(codes == QUOTE), [ord(separator), NEWLINE, QUOTE]
    are_quoted = (np.searchsorted(quotes, ends) & 1).astype(bool)
    are_whole = (
        np.isin(codes[quotes[::2] - 1], marks).all()
        and np.isin(codes[quotes[1::2] + 1], [*marks, ord("\r")]).all()
    )
    if not are_whole or (codes[ends[are_quoted]] == NEWLINE).any():
        raise UnusualQuotes
    return are_quoted


def _lacks_corner(widths: IntArray) -> bool:
    """R's `write.table` writes no name above the row names."""
    if not 2 < widths[0] < widths.max():
        return False
    return bool(np.isin(widths[1:], (1, widths[0] + 1)).all())


def _widened(table: Any, n_filled: int, shape: tuple[int, int], filler: float) -> Any:
    order: Literal["C", "F"] = "F" if shape[1] < 50 else "C"  # NumPy is slow along a short axis
    wider = np.empty(shape, table.dtype, order)
    wider[:n_filled, : table.shape[1]] = table[:n_filled]
    wider[:n_filled, table.shape[1] :] = filler
    return wider


def _fill(rows: Any, flat: Any, widths: IntArray, filler: float) -> None:
    if len(flat) == rows.size:
        rows[:] = flat.reshape(rows.shape)
    else:
        rows[:] = filler
        rows[np.arange(rows.shape[1]) < widths[:, None]] = flat
