"""From delimited text to cells."""

import csv
import io
import re
from functools import lru_cache, partial
from itertools import islice

import clevercsv
import numpy as np

from ..core.errors import InputError
from .bulk import read_bulk
from .cells import of_texts, split_at
from .grid import Grid
from .options import option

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
    dialect = clevercsv.Detector().detect(sample, list(SEPARATORS), method="consistency")
    return dialect and (dialect.delimiter or ",")


def split(
    data: bytes, separator: str, name: str, decimal: str | None = None, line: int = 1
) -> Grid:
    """The cells of UTF-8 text, which starts on `line` of its file."""
    by_cell = partial(_split, separator=separator, name=name, decimal=decimal, line=line)
    grid = read_bulk(data, separator, line, by_cell) or by_cell(data)
    grid.is_open_ended = not data.endswith(b"\n")
    return grid


def _split(data: bytes, separator: str, name: str, decimal: str | None, line: int) -> Grid:
    if b'"' not in data:
        data = _single_spaced(data) if separator == " " else data
        return Grid.from_text(data, separator, name, decimal, line)
    if separator != " " and (marked := _unquoted(data, separator.encode())) is not None:
        return Grid.of(of_texts(*split_at(marked, "\0"), separator, name, decimal, line), name)
    lines = io.StringIO((_single_spaced(data) if separator == " " else data).decode())
    # Strictness would refuse a space after a closing quote, so an open quote is caught here.
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    rows, starts = [], [line]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num + line)
    except csv.Error as error:
        raise InputError(f"{name}, line {starts[-1]}: is a quote left open? {error}.") from None
    if rows.pop():
        raise InputError(f"{name}, line {starts[-2]}: a quote opens and never closes.")
    return Grid.from_rows(rows, name, decimal, lines=starts[: len(rows)])


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _unquoted(data: bytes, separator: bytes) -> bytes | None:
    """The text with NUL between its cells, if quotes only enclose whole fields within a line."""
    parts = data.split(b'"')
    outside = b'"'.join(parts[::2]).replace(separator, b"\0")
    text = np.frombuffer(b"\n" + outside + b"\n", np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    are_whole = np.isin(text[np.r_[quotes - 1, quotes + 1]], list(b"\0\n")).all()
    if len(parts) % 2 == 0 or not are_whole or b"\n" in b"".join(parts[1::2]):
        return None
    parts[::2] = outside.split(b'"')
    return b"".join(parts) + (b"" if data.endswith(b"\n") else b"\n")
