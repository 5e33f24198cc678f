"""From delimited text to cells."""

import csv
import io
import re
from functools import lru_cache
from itertools import islice

import clevercsv

from ..core.errors import InputError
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
    if not _quotes_matter(data, separator):
        data = data.replace(b'"', b"") if b'"' in data else data
        if separator == " ":
            data = _single_spaced(data)
        return Grid.from_text(data, separator, name, decimal, line)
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


def _quotes_matter(data: bytes, separator: str) -> bool:
    """False where quotes only enclose whole fields that need none, as R writes them."""
    if b'"' not in data:
        return False
    parts = (b"\n" + data + b"\n").split(b'"')
    edges = (separator.encode(), b"\n")
    inside, outside = b"".join(parts[1::2]), parts[::2]
    return (
        len(parts) % 2 == 0
        or any(edge in inside for edge in edges)
        or not all(part.startswith(edges) and part.endswith(edges) for part in outside)
    )
