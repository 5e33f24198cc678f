"""Which cells are numbers, and their values. Cells are spans of one buffer, not objects."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import BoolArray, FloatArray, IntArray
from .threads import in_turn

EMPTY, MISSING, NUMBER, TEXT = range(4)
# "None" and "ND" stand for a missing number, but can be the name of a class.
NO_TEXT = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "-", "--", ".", "missing"}
NO_TEXT |= {"n.a"}
NO_NUMBER = NO_TEXT | {"none", "nd", "n.d.", "filtered", "-nan", "\u2013", "\u2014"}
NO_NUMBER |= {"#num!", "#div/0!", "#value!", "#ref!", "#name?", "#null!", "#nv", "nan (n. def.)"}

# Written with a decimal point, and perhaps with marks between thousands.
WRITTEN = r"^[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
DECIMAL_POINT = re.compile(rb"\.(?:\d(?!\d\d *[.;\n])|(?<=\d{4}\.)|(?<=\D0\.))")  # not 1.234
SWAP_MARKS = bytes.maketrans(b".,", b",.")
BLOCK = 1 << 16


def find_decimal(data: bytes, ends: IntArray) -> tuple[str, int | None]:
    """The decimal mark by a vote of the cells, and a cell such as 1,234 if nothing settles it."""
    buffer = np.frombuffer(data, np.uint8)
    votes, doubtful = {}, None
    for mark in ",.":
        places = np.flatnonzero(buffer == ord(mark))
        step = len(places) // 1000 + 1
        votes[mark] = 0
        for cell in np.searchsorted(ends, places[::step].astype(ends.dtype)).tolist():
            text = cell_at(data, ends, cell)
            with_point, with_comma = _is_number(text), _is_number(text.translate(SWAP_MARKS))
            if with_point and with_comma:
                doubtful = cell if doubtful is None and mark == "," else doubtful
            elif with_comma if mark == "," else with_point:
                votes[mark] += step
        if not votes[","] and doubtful is None:
            break
    decimal = "," if votes[","] > votes.get(".", 0) else "."
    return decimal, None if any(votes.values()) else doubtful


def doubtful_point(data: bytes, ends: IntArray, widths: IntArray) -> int | None:
    """A cell such as 1.234 in a column with such as 987, unless others show a decimal point."""
    if DECIMAL_POINT.search(data, ends[widths[0] - 1]):
        return None
    buffer, lengths = np.frombuffer(data, np.uint8), np.diff(ends, prepend=-1) - 1
    columns = np.arange(len(ends)) - np.repeat(np.cumsum(widths) - widths, widths)
    is_plain = _looks_plain(buffer, ends - lengths, ends)
    is_plain[: widths[0]] = False
    has_point = is_plain & (lengths > 4) & (buffer.take(ends - 4, mode="clip") == ord("."))
    # A zero is often written bare among decimals.
    is_whole = is_plain & (lengths <= 3) & (buffer.take(ends - lengths) != ord("0"))
    found = np.flatnonzero(has_point & np.isin(columns, columns[is_whole]))
    return int(found[0]) if len(found) else None


def cell_at(data: bytes, ends: IntArray, cell: int) -> bytes:
    return data[ends[cell - 1] + 1 if cell else 0 : ends[cell]]


def _is_number(text: bytes) -> bool:
    return bool(re.match(WRITTEN, " ".join(text.decode().replace("\u2212", "-").split())))


def parse(data: bytes, ends: IntArray, names: IntArray) -> tuple[FloatArray, IntArray]:
    """Each cell's value or NaN, and its kind. A cell ends at `ends`, one byte before the next.

    `names` are cells that are likely to be text, and would only hold up their block.
    """
    buffer = np.frombuffer(data, np.uint8)
    values, kinds = np.empty(len(ends)), np.full(len(ends), NUMBER, np.uint8)
    kinds[names] = TEXT

    def parse_plain(first: int) -> None:
        block = slice(first, first + BLOCK)
        stop: IntArray = ends[block].astype(np.intp)
        start = np.concatenate(([ends[first - 1] + 1 if first else 0], stop[:-1] + 1))
        plain = _looks_plain(buffer, start, stop)
        if np.count_nonzero(plain) < 0.75 * len(plain):
            start, stop = _without_padding(buffer, start, stop)
            plain = _looks_plain(buffer, start, stop)
        plain &= kinds[block] == NUMBER
        try:
            values[block] = _floats(_spans(data, start, stop, plain))[::2]
        except pa.ArrowInvalid:  # such as a date
            plain[:] = False
        rest = np.flatnonzero(~plain)
        values[first + rest] = np.nan
        kinds[first + rest] = np.where(start[rest] < stop[rest], TEXT, EMPTY)

    list(in_turn(parse_plain, range(0, len(ends), BLOCK)))
    others = np.flatnonzero(kinds == TEXT)
    for first in range(0, len(others), BLOCK):
        some = others[first : first + BLOCK]
        start = np.where(some > 0, ends[some - 1] + 1, 0)
        cells = _spans(data, start, ends[some], np.ones(len(some), bool)).drop_null()
        values[some], kinds[some] = _parse_carefully(cells)
    return values, kinds


def _looks_plain(buffer: IntArray, start: IntArray, stop: IntArray) -> BoolArray:
    """Whether a cell starts with a minus, a point or a digit, and ends with a digit."""
    # Bytes below the range wrap around to above it.
    return (buffer.take(start) - ord("-") <= 12) & (buffer.take(stop - 1) - ord("0") <= 9)


def _without_padding(
    buffer: IntArray, start: IntArray, stop: IntArray
) -> tuple[IntArray, IntArray]:
    for _ in range(8):  # any more is left to the careful way
        left = buffer.take(start) == ord(" ")
        right = (buffer.take(stop - 1) == ord(" ")) & (start + left < stop)
        if not (left.any() or right.any()):
            break
        start, stop = start + left, stop - right
    return start, stop


def _spans(data: bytes, start: IntArray, stop: IntArray, wanted: BoolArray) -> pa.Array:
    """The cells without a copy. What lies between them, and every unwanted cell, is a null."""
    offsets = np.empty(2 * len(start), np.int64)
    offsets[::2], offsets[1::2] = start, stop
    valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (valid, offsets, data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def _floats(cells: pa.Array) -> FloatArray:
    """Whatever stands where a cell is null."""
    return np.frombuffer(cells.cast(pa.float64()).buffers()[1], float, len(cells))


def _parse_carefully(cells: pa.Array) -> tuple[FloatArray, IntArray]:
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    cells = pc.replace_substring(cells, "\u2212", "-")
    is_number = pc.match_substring_regex(cells, WRITTEN)
    values = _floats(pc.replace_substring_regex(pc.if_else(is_number, cells, None), "[, ']", ""))
    # The marks may have been swapped, which makes "n,d," of "n.d.".
    spelling = pc.replace_substring(pc.utf8_lower(cells), ",", ".")
    is_missing = pc.is_in(spelling, pa.array(NO_NUMBER, pa.large_string()))
    tests = (pc.equal(cells, ""), is_missing, is_number)
    found = [test.to_numpy(zero_copy_only=False) for test in tests]
    return np.where(found[2], values, np.nan), np.select(found, [EMPTY, MISSING, NUMBER], TEXT)
