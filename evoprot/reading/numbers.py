"""Which cells are numbers, and their values. The cells are Arrow arrays."""

import re
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import BoolArray, FloatArray, IntArray
from .threads import in_turn

EMPTY, MISSING, NUMBER, TEXT = range(4)
# "None" and "ND" stand for a missing number, but can be the name of a class.
NO_TEXT = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "-", "--", ".", "missing"}
NO_TEXT |= {"n.a"}
NO_NUMBER = NO_TEXT | {"none", "nd", "n.d.", "filtered", "-nan", "\u2013", "\u2014"}
NO_NUMBER |= {"#num!", "#div/0!", "#value!", "#ref!", "#name?", "#null!", "#nv", "nan (n. def.)"}
NO_NUMBER |= {"no data", "-inf", "-infinity"}  # the last two are the logarithm of nothing

# Written with a decimal point, and perhaps with marks between thousands.
WRITTEN = r"^[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
PLAIN = r"^-?\d*\.?\d+([eE][+-]?\d+)?$"
THOUSANDS = r"(^|\D)[1-9]\d{0,2}(\.\d{3})+ *$"  # as 1.234 may be
SWAP_MARKS = bytes.maketrans(b".,", b",.")
BLOCK = 1 << 16


def find_decimal(cells: pa.ChunkedArray, widths: IntArray | None = None) -> tuple[str, int | None]:
    """The decimal mark by a vote of the cells, and a cell such as 1,234 if nothing settles it.

    With the rows' `widths`, a point is doubted too: such a file may be from a German spreadsheet.
    """
    if not any((_bytes(chunk) == ord(",")).any() for chunk in cells.chunks):
        return ".", None if widths is None else _doubtful_point(cells, widths)
    # A vote among the first cells is mostly clear, and searching all of them takes long.
    decimal, doubtful, votes = _vote(cells.slice(0, 4 * BLOCK).combine_chunks())
    return (decimal, doubtful) if votes > 10_000 else _vote(cells.combine_chunks())[:2]


def _bytes(cells: pa.Array) -> IntArray:
    return np.frombuffer(cells.buffers()[2] or b" ", np.uint8)


def _vote(cells: pa.Array) -> tuple[str, int | None, int]:
    votes, doubtful = {}, None
    for mark in ",.":
        places = np.flatnonzero(pc.match_substring(cells, mark))
        step, votes[mark] = len(places) // 1000 + 1, 0
        for cell, text in zip(places[::step], cells.take(places[::step]).to_pylist(), strict=True):
            with_point, with_comma = _is_number(text), _is_number(text.translate(SWAP_MARKS))
            if with_point and with_comma:
                doubtful = int(cell) if doubtful is None and mark == "," else doubtful
            elif with_comma if mark == "," else with_point:
                votes[mark] += step
    decimal = "," if votes[","] > votes["."] else "."
    return decimal, None if any(votes.values()) else doubtful, votes[decimal]


def _doubtful_point(cells: pa.ChunkedArray, widths: IntArray) -> int | None:
    """A cell such as 1.234 in a column with such as 987, unless others show a decimal point."""
    for body in (cells.slice(widths[0], BLOCK), cells.slice(widths[0])):  # the first mostly tell
        if (_matching(body, r"\.\d") & ~_matching(body, THOUSANDS)).any():
            return None
    columns = (np.arange(len(cells)) - np.repeat(np.cumsum(widths) - widths, widths))[widths[0] :]
    is_whole = _matching(body, r"^-?[1-9]\d{0,2}$")  # a zero is often written bare among decimals
    found = np.flatnonzero(
        _matching(body, r"^-?[\d.]+\.\d{3}$") & np.isin(columns, columns[is_whole])
    )
    return int(found[0] + widths[0]) if len(found) else None


def _matching(cells: pa.Array, pattern: str) -> BoolArray:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def _is_number(text: str) -> bool:
    return bool(re.match(WRITTEN, " ".join(text.replace("\u2212", "-").split())))


def parse(cells: pa.ChunkedArray, decimal: str, names: IntArray) -> tuple[FloatArray, IntArray]:
    """Each cell's value or NaN, and its kind.

    `names` are cells that are likely to be text, and would only hold up their block.
    """
    values, kinds = np.empty(len(cells)), np.full(len(cells), NUMBER, np.uint8)
    kinds[names] = TEXT

    def parse_block(item: tuple[int, pa.Array]) -> None:
        start, block = item
        rows = slice(start, start + len(block))
        if (_bytes(block) <= ord(" ")).any():
            block = pc.ascii_trim_whitespace(block)
        _, offsets, text = block.buffers()
        if decimal == ",":
            text = pa.py_buffer(text.to_pybytes().translate(SWAP_MARKS))
            block = pa.Array.from_buffers(block.type, len(block), [None, offsets, text])
        plain = _looks_plain(block) & (kinds[rows] == NUMBER)
        valid = pa.py_buffer(np.packbits(plain, bitorder="little"))
        try:
            masked = pa.Array.from_buffers(block.type, len(block), [valid, offsets, text])
            values[rows] = _floats(masked)
        except pa.ArrowInvalid:  # such as a date
            plain &= _matching(block, PLAIN)
            values[rows] = _floats(pc.if_else(plain, block, None))
        if len(rest := np.flatnonzero(~plain)):
            values[start + rest], kinds[start + rest] = _parse_carefully(block.take(rest))

    starts = accumulate(map(len, cells.chunks), initial=0)
    list(in_turn(parse_block, list(zip(starts, cells.chunks, strict=False))))
    return values, kinds


def _looks_plain(cells: pa.Array) -> BoolArray:
    """Whether a cell starts with a minus, a point or a digit, and ends with a digit."""
    offsets, text = np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1), _bytes(cells)
    first, last = text.take(offsets[:-1], mode="clip"), text.take(offsets[1:] - 1, mode="clip")
    # Bytes below the range wrap around to above it.
    return (first - ord("-") <= 12) & (last - ord("0") <= 9) & (offsets[:-1] < offsets[1:])


def _floats(cells: pa.Array) -> FloatArray:
    """Whatever stands where a cell is null."""
    return np.frombuffer(cells.cast(pa.float64()).buffers()[1], float, len(cells))


def _parse_carefully(cells: pa.Array) -> tuple[FloatArray, IntArray]:
    distinct = cells.dictionary_encode()  # most are one spelling of missing
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(distinct.dictionary, "NFKC"))
    cells = pc.replace_substring(cells, "\u2212", "-")
    is_number = pc.match_substring_regex(cells, WRITTEN)
    values = _floats(pc.replace_substring_regex(pc.if_else(is_number, cells, None), "[, ']", ""))
    # The marks may have been swapped, which makes "n,d," of "n.d.".
    spelling = pc.replace_substring(pc.utf8_lower(cells), ",", ".")
    is_missing = pc.is_in(spelling, pa.array(NO_NUMBER, pa.large_string()))
    tests = (pc.equal(cells, ""), is_missing, is_number)
    found = [test.to_numpy(zero_copy_only=False) for test in tests]
    kinds, each = np.select(found, [EMPTY, MISSING, NUMBER], TEXT), distinct.indices.to_numpy()
    return np.where(found[2], values, np.nan)[each], kinds[each]
