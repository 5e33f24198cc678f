"""Splitting delimited text into cells, block by block and on several cores."""

import codecs
import csv
import io
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.numerals import EMPTY, TEXT, Spans, find_ambiguous_point, find_decimal, parse_numbers
from ..utils import limits
from ..utils.arrays import IntArray
from ..utils.errors import InputError
from .cells import Cells, decimal_error
from .options import option

# Text is parsed in blocks of this size, which keeps the temporary arrays of a block small.
BLOCK_BYTES = 1 << 20
# The texts of fewer cells than this are taken in one go, since threads would cost more.
MANY_CELLS = 100_000

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds blocks in memory, so their number is capped even on a large machine.
WORKERS = min(4, os.cpu_count() or 1)

SEPARATORS = ",;\t| "
# The start of a line that is neither empty nor a comment, and the spaces around separators.
LINE = re.compile(rb"^ *([^\n #].{,20000})", re.MULTILINE)
PADDING = re.compile(rb" +(?=[,;\t|\n ])|(?<=[,;\t|\n]) +")
# This many fields of a line show its separator, and the detector is slow on very wide lines.
MAX_FIELDS = 30

NEWLINE, QUOTE = b'\n"'
# The value, kind and end offset of the cells with which a short line is padded.
FILLERS = (np.nan, EMPTY, 0)
# A table of up to this many cells takes about 200 MB, so it may consist mostly of padding.
HARMLESS_CELLS = 1 << 24
Lines = Sequence[int] | int  # each row's line number in its file, or that of the first row


@dataclass(frozen=True)
class TextOnDisk:
    """UTF-8 text that is too large to hold, and is sliced like bytes.

    Its lines may end in CR LF.
    """

    path: Path
    size: int
    modified: int
    start: int = 0

    @classmethod
    def of(cls, path: Path) -> "TextOnDisk | None":
        """Return None unless the file is UTF-8 with lines that end in a line feed."""
        status, decoder = path.stat(), codecs.getincrementaldecoder("utf-8")()
        text = cls(path, status.st_size, status.st_mtime_ns)
        for start in range(0, len(text), BLOCK_BYTES):
            block = text[start : start + BLOCK_BYTES + 1]
            if b"\0" in block or (b"\r" in block and _has_lone_return(block)):
                return None
            try:
                decoder.decode(block[:BLOCK_BYTES], final=len(block) <= BLOCK_BYTES)
            except UnicodeError:
                return None
        return replace(text, start=3) if text[:3] == codecs.BOM_UTF8 else text

    def __len__(self) -> int:
        return self.size - self.start

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(len(self))
        with self.path.open("rb") as file:
            file.seek(self.start + start)
            data, status = file.read(stop - start), os.fstat(file.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise InputError(f"{self.path} changed while it was read.")
        return data


def _has_lone_return(block: bytes) -> bool:
    codes = np.frombuffer(block, np.uint8)
    return bool(((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any())


Text = bytes | TextOnDisk


def end_of_line(text: Text, place: int) -> int:
    """Return where the next line after `place` starts, or else where the text ends."""
    size = 1 << 12
    while piece := text[min(place, len(text)) : place + size]:
        if (found := piece.find(b"\n")) >= 0:
            return place + found + 1
        place, size = place + size, min(2 * size, BLOCK_BYTES)
    return len(text)


def blocks_of(text: Text) -> list[slice]:
    """Cut the text into at least one block of whole lines."""
    edges = [0, end_of_line(text, BLOCK_BYTES)]
    while edges[-1] < len(text):
        edges.append(end_of_line(text, edges[-1] + BLOCK_BYTES))
    return [slice(*pair) for pair in pairwise(edges)]


def map_in_threads(work: Callable[[Item], Result], items: Collection[Item]) -> Iterator[Result]:
    """Like `map`, in threads that run only a little ahead, so that few results are held at once.

    NumPy and Arrow release the GIL while they parse, so the threads do use several cores.
    """
    if len(items) < 4:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(WORKERS) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def find_separator(data: bytes, name: str) -> str:
    """Detect the separator from the start of the first lines."""
    sample = b"\n".join(_shortened(line[1]) for line in islice(LINE.finditer(data), 16))
    # Without their digits and padding, the files of a folder look alike, and are judged once.
    sample = re.sub(rb"-?\d[\d.]*", b"1", PADDING.sub(b"", sample))
    separator = _separator_of(sample.decode(errors="ignore").strip())
    if separator is None:
        raise InputError(f"{name}: its separator is unclear. Give it with {option('separator')}.")
    return separator


def _shortened(line: bytes) -> bytes:
    """Shorten a wide line so that equally wide lines stay so, whichever mark is the separator."""
    if len(line) < 2 * MAX_FIELDS:
        return line
    for mark in SEPARATORS:
        line = line.replace(mark.encode(), b"\0", MAX_FIELDS).replace(mark.encode(), b"")
        line = line.replace(b"\0", mark.encode())
    return re.sub(rb"[^,;\t| ]{40,}", b"a", line)


@lru_cache(maxsize=256)
def _separator_of(sample: str) -> str | None:
    lines = sample.split("\n")
    first = [mark for mark in ",;\t|" if mark in lines[0]] or [" "]
    counts = {mark: {line.count(mark) for line in lines} for mark in SEPARATORS}
    even = [mark for mark, found in counts.items() if len(found) == 1 and found != {0}]
    # Most files are this plain, and importing the detector takes 0.15 s.
    if len(first) == 1 and first == even and len(lines) > 1:
        return first[0]
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, list(SEPARATORS), method="consistency")
    return dialect and (dialect.delimiter or ",")


def csv_rows(data: bytes, separator: str, name: str, starts: list[int]) -> Iterator[list[str]]:
    """Yield the rows that the `csv` module reads, and append each next row's line to `starts`."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    # Strictness would refuse a space after a closing quote, so an open quote is caught here.
    reader = csv.reader(chain(lines, [""]), delimiter=separator, skipinitialspace=True)
    n_lines = data.count(b"\n") + (not data.endswith(b"\n"))
    try:
        for row in reader:
            if reader.line_num <= n_lines:
                starts.append(starts[0] + reader.line_num)
                yield row
            elif row:
                raise InputError(f"{name}, line {starts[-1]}: a quote opens and never closes.")
    except csv.Error as error:
        raise InputError(f"{name}, line {starts[-1]}: is a quote left open? {error}.") from None


def single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


class UnusualQuotes(Exception):
    """A quote does not enclose a whole field within one line, so the fast splitter gives up."""


class Splitter:
    """Parses delimited text block by block. It keeps only the offsets of each cell's text."""

    def __init__(self, text: Text, separator: str, name: str, lines: Lines, quotes: bool) -> None:
        self.text, self.separator, self.name, self.quotes = text, separator, name, quotes
        self.blocks = blocks_of(text)
        self.height, self.has_comma, self.has_point, self.has_quotes = 0, False, False, False
        for block in map(self._bytes, self.blocks):
            self.height += int(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE))
            self.has_comma |= b"," in block
            self.has_point |= b"." in block
            self.has_quotes |= quotes and b'"' in block
        self.lines = range(lines, lines + self.height) if isinstance(lines, int) else lines

    def cells(self, decimal: str | None) -> Cells:
        """Parse all the blocks. Without a `decimal` mark, it is detected from the cells."""
        decimal = decimal or self._decimal()
        parse = partial(self._parse, decimal=decimal, text_columns=self._text_columns(decimal))
        offset_type = np.min_scalar_type(len(self.text) + 1)
        # The three tables hold each cell's value, its kind, and where the next cell starts.
        tables = [np.empty((0, 0), dtype) for dtype in (float, np.uint8, offset_type)]
        widths, starts = np.zeros(self.height, np.int32), np.zeros(self.height + 1, offset_type)
        top = 0
        for line_widths, line_ends, flat in map_in_threads(parse, self.blocks):
            rows = slice(top, top + len(line_widths))
            widths[rows], starts[1:][rows] = line_widths, line_ends
            if (width := int(line_widths.max())) > tables[0].shape[1]:
                self._check_width(width, top + int(line_widths.argmax()))
                widen = partial(_widened, n_filled=top, shape=(self.height, width))
                tables = list(map(widen, tables, FILLERS))
            for table, part, filler in zip(tables, flat, FILLERS, strict=True):
                _fill(table[rows], part, line_widths, filler)
            top = rows.stop
        values, kinds, ends = tables
        if _lacks_corner(widths) and kinds[-1, widths[-1] - 1] != EMPTY:
            widths[0] += 1
            for table, filler in zip(tables, FILLERS, strict=True):
                table[0] = np.r_[filler, table[0, :-1]]

        def fetch(index: tuple[Any, Any]) -> pa.ChunkedArray:
            rows, columns = index[0], np.arange(ends.shape[1])[index[1]]
            first = np.where(columns > 0, ends[rows, columns - 1], starts[:-1][rows])
            return self._texts(first, np.maximum(ends[index], 1) - 1)

        # A column of a wide file on disk costs a pass over it, and the ids are asked for often.
        column = lru_cache(16)(lambda place: fetch((slice(None), place)))

        def texts(index: tuple[Any, Any]) -> pa.ChunkedArray:
            if isinstance(index[1], np.integer) and len(ends) < ends.shape[1]:
                return column(index[1]).take(np.arange(len(ends))[index[0]])
            return fetch(index)

        return Cells(texts, widths, self.lines, values, kinds, decimal)

    def _parse(self, block: slice, decimal: str, text_columns: list[int]) -> tuple[Any, ...]:
        """Return a block's line widths, its line ends, and its cells for the three tables."""
        cells, widths, marks = self._split(block)
        stops, ends = np.cumsum(widths), marks + (block.start + 1)
        likely_text = [(stops - widths)[widths > column] + column for column in text_columns]
        likely_text.append(np.arange(widths[0] if block.start == 0 and widths[0] > 2 else 0))
        values, kinds = parse_numbers(cells, decimal, np.concatenate(likely_text))
        return widths, ends[stops - 1], (values, kinds, ends)

    def _bytes(self, block: slice) -> bytes:
        data = self.text[block]
        return data if data.endswith(b"\n") else data + b"\n"

    def _split(self, block: slice) -> tuple[Spans, IntArray, IntArray]:
        """Return a block's cells, the number in each line, and the offsets of their separators."""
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
        """Detect the decimal mark, and raise an error if a number such as 1,234 leaves it open."""
        mark, doubtful = ".", None
        if self.has_comma and self.separator != ",":
            mark, doubtful = find_decimal(self._split(block)[0] for block in self.blocks)
        elif self.has_point and self.separator == ";":  # perhaps from a German spreadsheet
            doubtful = find_ambiguous_point(self._split(block)[:2] for block in self.blocks)
        if doubtful is None:
            return mark
        widths = np.concatenate([self._split(block)[1] for block in self.blocks])
        row = int(np.searchsorted(np.cumsum(widths), doubtful[0], "right"))
        raise decimal_error(self.name, self.lines[row], doubtful[1])

    def _text_columns(self, decimal: str) -> list[int]:
        """Guess from a line in the middle which columns hold text that starts like a number.

        Dates are such text, and would force the slow path on the whole block.
        """
        if len(self.blocks) < 3:
            return []
        cells, widths, _ = self._split(self.blocks[len(self.blocks) // 2])
        line = cells.take(slice(-widths[-1], None))
        is_text = parse_numbers(line, decimal)[1] == TEXT
        return list(np.flatnonzero(is_text & (line.trimmed().ends()[0] <= ord("9")))[:100])

    def _check_width(self, width: int, row: int) -> None:
        """Refuse a stray long line, since padding the others to its width could fill the memory."""
        limits.check_values(self.name, self.height * width)
        if self.height * width > max(HARMLESS_CELLS, 4 * len(self.text)):
            raise InputError(
                f"{self.name}, line {self.lines[row]}: {width:,} fields, far more than most have."
            )

    def _texts(self, starts: IntArray, stops: IntArray) -> pa.ChunkedArray:
        """Return the cells between these offsets. One that stops before it starts is empty."""
        is_filled = starts < stops
        if not is_filled.all():
            places = pa.array(np.cumsum(is_filled) - 1, mask=~is_filled)
            return self._texts(starts[is_filled], stops[is_filled]).take(places).fill_null("")
        if (starts[1:] <= starts[:-1]).any():
            _, first, inverse = np.unique(starts, return_index=True, return_inverse=True)
            return self._texts(starts[first], stops[first]).take(inverse)

        def taken(part: slice) -> pa.Array:
            # Text in memory is parsed where it lies.
            start = 0 if is_held else int(starts[part][0])
            text = self.text[:] if is_held else self.text[start : int(stops[part][-1])]
            cells = Spans(text, *(ends[part].astype(np.int64) - start for ends in (starts, stops)))
            if not self.has_quotes:
                return cells.texts()
            return pc.replace_substring(cells.trimmed().unquoted().texts(), '""', '"')

        if (is_held := isinstance(self.text, bytes)) and 0 < len(starts) < MANY_CELLS:
            return pa.chunked_array([taken(slice(None))])
        edges = np.array([block.start for block in self.blocks], starts.dtype)
        cuts = [*np.searchsorted(starts, edges), len(starts)]
        parts = [slice(*pair) for pair in pairwise(np.unique(cuts))]
        return pa.chunked_array(list(map_in_threads(taken, parts)), pa.large_string())


def _are_quoted(codes: IntArray, ends: IntArray, separator: str) -> Any:
    """Tell which of the separators at `ends` stand within quotes."""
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
    """Tell whether the header is one field short, as R's `write.table` leaves it."""
    if not 2 < widths[0] < widths.max():
        return False
    return bool(np.isin(widths[1:], (1, widths[0] + 1)).all())


def _widened(table: Any, filler: float, n_filled: int, shape: tuple[int, int]) -> Any:
    """Copy the first `n_filled` rows into a wider table."""
    order: Literal["C", "F"] = "F" if shape[1] < 50 else "C"  # NumPy is slow along a short axis
    wider = np.empty(shape, table.dtype, order)
    wider[:n_filled, : table.shape[1]] = table[:n_filled]
    wider[:n_filled, table.shape[1] :] = filler
    return wider


def _fill(rows: Any, flat: Any, widths: IntArray, filler: float) -> None:
    """Distribute a flat array of cells over rows of the given widths, and pad the short ones."""
    if len(flat) == rows.size:
        rows[:] = flat.reshape(rows.shape)
    else:
        rows[:] = filler
        rows[np.arange(rows.shape[1]) < widths[:, None]] = flat
