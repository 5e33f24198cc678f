"""Which cells are numbers, and their values."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import BoolArray, FloatArray, IntArray
from .spans import Spans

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
CLEAR_VOTE = 10_000  # cells


def _may_be_value(end: int) -> BoolArray:
    """For each byte, whether a number or a spelling of missing may have it at this end."""
    letters = [ord(spelling[end]) for spelling in NO_NUMBER if spelling and spelling.isascii()]
    lower = np.frombuffer(bytes(range(256)).lower(), np.uint8)
    return np.asarray((lower < ord("a")) | (lower > ord("z")) | np.isin(lower, letters))


MAY_START, MAY_END = _may_be_value(0), _may_be_value(-1)


def parse(cells: Spans, decimal: str, wordy: Any = ()) -> tuple[FloatArray, IntArray]:
    """Each cell's value or NaN, and its kind.

    `wordy` are cells that are likely to be text, such as dates, and would hold up all the others.
    """
    if decimal == ",":
        cells = cells._replace(text=cells.text.translate(SWAP_MARKS))
    is_filled, (first, last) = cells.starts < cells.stops, cells.ends()
    if ((np.minimum(first, last) <= ord(" ")) & is_filled).any():
        cells = cells.trimmed()
        is_filled, (first, last) = cells.starts < cells.stops, cells.ends()
    # A minus, a point or a digit comes first, and a digit last. Lower bytes wrap around.
    is_plain = (first - ord("-") <= 12) & (last - ord("0") <= 9) & is_filled
    is_plain[np.asarray(wordy, np.intp)] = False
    try:
        values = cells.floats(is_plain)
    except pa.ArrowInvalid:
        is_plain &= _matching(cells.texts(), PLAIN)
        values = cells.floats(is_plain)
    if is_plain.all():
        return values, np.full(len(values), NUMBER, np.uint8)
    values = np.where(is_plain, values, np.nan)
    kinds = is_filled * np.uint8(TEXT) - is_plain * np.uint8(TEXT - NUMBER)
    rest = np.flatnonzero((kinds == TEXT) & MAY_START.take(first))
    rest = rest[MAY_END.take(last[rest])]
    if len(rest):
        values[rest], kinds[rest] = _parse_carefully(cells.take(rest).texts())
    return values, kinds


def _parse_carefully(cells: pa.Array) -> tuple[FloatArray, IntArray]:
    distinct = cells.dictionary_encode()  # most are one spelling of missing
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(distinct.dictionary, "NFKC"))
    cells = pc.replace_substring(cells, "\u2212", "-")
    # The marks may have been swapped, which makes "n,d," of "n.d.".
    spelling = pc.replace_substring(pc.utf8_lower(cells), ",", ".")
    is_missing = np.asarray(pc.is_in(spelling, pa.array(NO_NUMBER, pa.large_string())))
    values = np.full(len(cells), np.nan)
    if not is_missing.all():
        is_number = _matching(cells, WRITTEN)
        bare = pc.replace_substring_regex(cells.filter(is_number), "[, ']", "")
        values[is_number] = bare.cast(pa.float64())
    tests = [np.asarray(pc.equal(cells, "")), is_missing, ~np.isnan(values)]
    kinds, each = np.select(tests, [EMPTY, MISSING, NUMBER], TEXT), distinct.indices.to_numpy()
    return values[each], kinds[each]


def find_decimal(blocks: Iterable[Spans]) -> tuple[str, tuple[int, str] | None]:
    """The decimal mark by a vote of the cells.

    If nothing settles it, also the place and text of a cell such as 1,234.
    """
    votes, doubtful, n_before = Counter[str](), None, 0
    for cells in blocks:
        texts = cells.texts()
        for mark in ",.":
            places = np.flatnonzero(pc.match_substring(texts, mark))
            places = places[:: (step := len(places) // 1000 + 1)]
            sample = Spans.of(texts.take(places))
            reads = {decimal: parse(sample, decimal)[1] == NUMBER for decimal in ",."}
            either = reads[","] & reads["."]
            votes[mark] += step * int((reads[mark] & ~either).sum())
            if doubtful is None and mark == "," and either.any():
                doubtful = n_before + (place := int(places[either][0])), texts[place].as_py()
        n_before += len(texts)
        if max(votes.values()) > CLEAR_VOTE:
            break
    return "," if votes[","] > votes["."] else ".", None if votes.total() else doubtful


def doubtful_point(blocks: Iterable[tuple[Spans, IntArray]]) -> tuple[int, str] | None:
    """A cell such as 1.234 in a column with such as 987, unless others show a decimal point.

    `blocks` are cells, and how many each line has. The first line is the header.
    """
    with_whole: set[int] = set()
    with_point: dict[int, tuple[int, str]] = {}
    n_before = 0
    for cells, widths in blocks:
        start = 0 if n_before else int(widths[0])
        body = cells.texts()[start:]
        if (_matching(body, r"\.\d") & ~_matching(body, THOUSANDS)).any():
            return None
        columns = (np.arange(widths.sum()) - np.repeat(np.cumsum(widths) - widths, widths))[start:]
        # A zero is often written bare among decimals.
        with_whole.update(np.unique(columns[_matching(body, r"^-?[1-9]\d{0,2}$")]).tolist())
        places = np.flatnonzero(_matching(body, r"^-?[\d.]+\.\d{3}$"))
        for place in places[np.unique(columns[places], return_index=True)[1]].tolist():
            with_point.setdefault(columns[place], (n_before + start + place, body[place].as_py()))
        n_before += len(cells.starts)
    return min((with_point[column] for column in with_whole & set(with_point)), default=None)


def _matching(cells: pa.Array, pattern: str) -> BoolArray:
    return np.asarray(pc.match_substring_regex(cells, pattern))
