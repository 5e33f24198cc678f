"""From delimited text to cells."""

import csv
import io
import re
from functools import lru_cache
from itertools import islice

import clevercsv

from ..errors import InputError
from .grid import Grid
from .options import option

SEPARATORS = ",;\t| "
LINE = re.compile(rb"^ *([^\n #].{,20000})", re.MULTILINE)
MOST_FIELDS = 30  # of a line, that are looked at


def find_separator(data: bytes, name: str) -> str:
    """The separator, judged from the start of the first lines."""
    sample = b"\n".join(_shortened(line[1]) for line in islice(LINE.finditer(data), 16))
    # Without their digits and padding, the files of a folder look alike, and are judged once.
    sample = re.sub(rb"-?\d+", b"1", re.sub(rb" *([,;\t|\n ]) *", rb"\1", sample))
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


def split(data: bytes, separator: str, name: str, decimal: str | None = None) -> Grid:
    """The cells of UTF-8 text."""
    if separator != " " and not _quotes_matter(data, separator):
        plain = data.replace(b'"', b"") if b'"' in data else data
        return Grid.from_text(plain, separator, name, decimal)
    lines = io.StringIO(data.decode())
    tidy = (line.replace("\t", " ").strip() if separator == " " else line for line in lines)
    # Strictness would refuse a space after a closing quote, so an open quote is caught here.
    reader = csv.reader([*tidy, ""], delimiter=separator, skipinitialspace=True)
    rows, starts = [], [1]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(f"{name}, line {starts[-1]}: is a quote left open? {error}.") from None
    if rows.pop():
        raise InputError(f"{name}, line {starts[-2]}: a quote opens and never closes.")
    return Grid.from_rows(rows, name, decimal, lines=starts[: len(rows)])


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
