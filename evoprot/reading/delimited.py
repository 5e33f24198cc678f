"""From delimited text to cells."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

from ..core.errors import InputError
from .cells import Splitter, UnusualQuotes
from .grid import Grid
from .options import option
from .text import Text

SEPARATORS = ",;\t| "
LINE = re.compile(rb"^ *([^\n #].{,20000})", re.MULTILINE)
PADDING = re.compile(rb" +(?=[,;\t|\n ])|(?<=[,;\t|\n]) +")
MOST_FIELDS = 30  # of a line, that are looked at


def find_separator(data: bytes, name: str) -> str:
    """The separator, judged from the start of the first lines."""
    sample = b"\n".join(_shortened(line[1]) for line in islice(LINE.finditer(data), 16))
    # Without their digits and padding, the files of a folder look alike, and are judged once.
    sample = re.sub(rb"-?\d[\d.]*", b"1", PADDING.sub(b"", sample))
    separator = _separator_of(sample.decode(errors="ignore").strip())
    if separator is None:
        raise InputError(f"{name}: its separator is unclear. Give it with {option('separator')}.")
    return separator


def _shortened(line: bytes) -> bytes:
    """Wide lines cut so that whichever is the separator, they stay equally wide."""
    if len(line) < 2 * MOST_FIELDS:
        return line
    for mark in SEPARATORS:
        line = line.replace(mark.encode(), b"\0", MOST_FIELDS).replace(mark.encode(), b"")
        line = line.replace(b"\0", mark.encode())
    return re.sub(rb"[^,;\t| ]{40,}", b"a", line)


@lru_cache(maxsize=256)
def _separator_of(sample: str) -> str | None:
    lines = sample.split("\n")
    first = [mark for mark in ",;\t|" if mark in lines[0]] or [" "]
    counts = {mark: {line.count(mark) for line in lines} for mark in SEPARATORS}
    even = [mark for mark, found in counts.items() if len(found) == 1 and found != {0}]
    if len(first) == 1 and first == even and len(lines) > 1:
        return first[0]  # most files are so plain, and importing the library takes 0.15 s
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, list(SEPARATORS), method="consistency")
    return dialect and (dialect.delimiter or ",")


def split(text: Text, separator: str, name: str, decimal: str | None = None, line: int = 1) -> Grid:
    """The cells of UTF-8 text, which starts on `line` of its file."""
    data = _single_spaced(text[:]) if separator == " " else text
    try:
        grid = Grid.of(Splitter(data, separator, name, line, quotes=True).cells(decimal), name)
    except UnusualQuotes:
        starts = [line]
        grid = Grid.from_rows(_rows(data[:], separator, name, starts), name, decimal, starts)
    grid.is_open_ended = text[-1:] != b"\n"
    return grid


def _rows(data: bytes, separator: str, name: str, starts: list[int]) -> Iterator[list[str]]:
    """The rows as Python reads them. The line on which the next one starts is added to `starts`."""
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


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ").replace(b"\r", b"")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
