"""Which texts are numbers or missing values, in a file or a DataFrame, and what they are worth."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..utils.arrays import BoolArray, FloatArray, IntArray

DASHES = frozenset({"-", "--", "---", "\u2013", "\u2014"})
# The spellings of a missing value, in lower case. These mean a gap in a column of any kind.
MISSING_TEXT = DASHES | {
    *("", "na", "n/a", "n.a", "n.a.", "#n/a", "<na>", "nan", "null", "?", ".", "missing"),
    *("n.d", "n.d.", "no data", "-nan", "nan (n. def.)", "'--", "not available", "not reported"),
    *("[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]"),
    *("#num!", "#div/0!", "#value!", "#ref!", "#name?", "#null!", "#nv"),  # a spreadsheet's errors
}
# Among numbers, so do these. Among texts, a word such as "None" or "ND" may name a category.
MISSING = MISSING_TEXT | {
    *("none", "nd", "filtered", "n/f", "nf", "not found", "no peak", "ndef", "***"),
    *("-inf", "-infinity"),  # the logarithm of zero
}

# Each space of padding costs a pass over all cells. A cell with more takes the slow path.
MAX_PADDING = 24

# The kinds of cell. NA is a spelling of a missing value, such as "n/a". The next four lie beyond a
# limit of detection. UNDETECTED is below it in amount, which for a PCR is above it in cycles.
EMPTY, NA, BELOW, ABOVE, UNDETECTED, STARRED, NUMBER, TEXT = range(8)

# A mark before the limit's number or name, or a word that stands alone. All are in lower case.
LIMIT_MARK = r"^([<>]=?|[\x{2264}\x{2265}]|\*\*?|below|above) ?"
LIMIT_NAME = r"([lu]?[lm]?(lo[dq]|loq|dl|ql)|min|max|(fit curve |detection )?(range|limit))"
LIMIT_NAME += r"( ?\(.*\))?$"
LIMIT_WORDS = {
    BELOW: r"^(bl?lo[dq]|blq|bql|bdl|oor ?<)$",
    ABOVE: r"^(au?loq|alq|aql|oor ?>)$",
    UNDETECTED: r"^(undetermined|undetected|undet\.?|not detected|no c[tq])$",
}

# Any number with a decimal point, perhaps with marks between its thousands.
ANY_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"
# A number that Arrow can parse as it stands.
PLAIN_NUMBER = r"^-?\d*\.?\d+([eE][+-]?\d+)?$"
# A number such as 1.234, in which the point may separate thousands.
THOUSANDS = r"(^|\D)[1-9]\d{0,2}(\.\d{3})+ *$"
SWAP_MARKS = bytes.maketrans(b".,", b",.")
# Once this many cells agree on the decimal mark, the rest of a large file is not examined.
CLEAR_VOTE = 10_000


def are_beyond(kinds: IntArray) -> BoolArray:
    """Mark the kinds of cell that lie beyond a limit."""
    return kinds - np.uint8(BELOW) < NUMBER - BELOW  # lower kinds wrap around


class Spans(NamedTuple):
    """Cells as the stretches `text[start:stop]` of one UTF-8 text, in ascending order.

    Arrow can parse them where they lie, so no cell is copied.

    >>> Spans.of(pa.array([" a ", '"b"'])).trimmed().unquoted().texts().to_pylist()
    ['a', 'b']
    """

    text: bytes
    starts: IntArray
    stops: IntArray

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        _, offsets, text = texts.cast(pa.large_string()).buffers()
        edges = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
        return cls(text.to_pybytes() if text else b"", edges[:-1], edges[1:])

    def take(self, which: Any) -> "Spans":
        return Spans(self.text, self.starts[which], self.stops[which])

    def ends(self) -> tuple[IntArray, IntArray]:
        """Return each cell's first and last byte. Those of an empty cell mean nothing."""
        text = np.frombuffer(self.text or b" ", np.uint8)
        return text.take(self.starts, mode="clip"), text.take(self.stops - 1, mode="clip")

    def trimmed(self) -> "Spans":
        """Remove spaces, tabs and carriage returns from both ends of each cell."""
        cells = self
        for _ in range(MAX_PADDING):
            first, last = cells.ends()
            before = _is_space(first) & (cells.starts < cells.stops)
            after = _is_space(last) & (cells.starts + before < cells.stops)
            if not (before.any() or after.any()):
                break
            cells = Spans(self.text, cells.starts + before, cells.stops - after)
        return cells

    def unquoted(self) -> "Spans":
        is_quoted = (self.ends()[0] == ord('"')) & (self.starts < self.stops)
        return Spans(self.text, self.starts + is_quoted, self.stops - is_quoted)

    def texts(self) -> pa.Array:
        return self._with_gaps(None).take(np.arange(0, 2 * len(self.starts), 2))

    def floats(self, wanted: BoolArray) -> FloatArray:
        """Parse the wanted cells, and leave the other values undefined.

        Text raises `ArrowInvalid`.
        """
        # Arrow spends time on each null, so it is quicker to leave them out where there are many.
        if np.count_nonzero(wanted) < 0.7 * len(wanted):
            values, places = np.empty(len(wanted)), np.flatnonzero(wanted)
            values[places] = self.take(places).floats(wanted[places])
            return values
        # Written as two bytes, True gives a 1 for the cell and a 0 for the gap after it.
        valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
        numbers = self._with_gaps(pa.py_buffer(valid)).cast(pa.float64())
        return np.frombuffer(numbers.buffers()[1], float, len(numbers))[::2]

    def _with_gaps(self, valid: pa.Buffer | None) -> pa.Array:
        """View the text as an Arrow array in which cells alternate with the gaps between them.

        Arrow's strings must touch each other, and including the gaps avoids a copy.
        """
        offsets = np.empty(2 * len(self.starts) + 1, np.int64)
        offsets[:-1:2], offsets[1::2], offsets[-1] = self.starts, self.stops, len(self.text)
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def _is_space(codes: IntArray) -> BoolArray:
    return np.asarray((codes == ord(" ")) | (codes == ord("\t")) | (codes == ord("\r")))


def _may_be_value(end: int) -> BoolArray:
    """For each byte, tell whether anything but plain text can start (0) or end (-1) with it."""
    letters = [ord(spelling[end]) for spelling in MISSING if spelling and spelling.isascii()]
    letters += b"dqlnxet" if end else b"baoun"  # of the limits' words
    lower = np.frombuffer(bytes(range(256)).lower(), np.uint8)
    return np.asarray((lower < ord("a")) | (lower > ord("z")) | np.isin(lower, letters))


MAY_START, MAY_END = _may_be_value(0), _may_be_value(-1)


def parse_numbers(cells: Spans, decimal: str, likely_text: Any = ()) -> tuple[FloatArray, IntArray]:
    """Return each cell's value, which is NaN unless it is a number or a limit, and its kind.

    Plain numbers are parsed in one call, and only the other cells take the slow path. One date
    among them would make that call fail, so `likely_text` lists the cells to leave out of it.
    """
    if decimal == ",":
        cells = cells._replace(text=cells.text.translate(SWAP_MARKS))
    is_filled, (first, last) = cells.starts < cells.stops, cells.ends()
    if ((np.minimum(first, last) <= ord(" ")) & is_filled).any():
        cells = cells.trimmed()
        is_filled, (first, last) = cells.starts < cells.stops, cells.ends()
    # A plain number starts with a minus, a point or a digit, and ends with a digit. The bytes are
    # unsigned, so lower ones wrap around and fail the comparison.
    is_plain = (first - ord("-") <= 12) & (last - ord("0") <= 9) & is_filled
    is_plain[np.asarray(likely_text, np.intp)] = False
    try:
        values = cells.floats(is_plain)
    except pa.ArrowInvalid:
        is_plain &= _matching(cells.texts(), PLAIN_NUMBER)
        values = cells.floats(is_plain)
    if is_plain.all():
        return values, np.full(len(values), NUMBER, np.uint8)
    values = np.where(is_plain, values, np.nan)
    kinds = is_filled * np.uint8(TEXT) - is_plain * np.uint8(TEXT - NUMBER)
    rest = np.flatnonzero((kinds == TEXT) & MAY_START.take(first))
    rest = rest[MAY_END.take(last[rest])]
    if len(rest):
        values[rest], kinds[rest] = _parse_slowly(cells.take(rest).texts())
    return values, kinds


def _parse_slowly(cells: pa.Array) -> tuple[FloatArray, IntArray]:
    """Parse cells that may hold thousands marks, a Unicode minus, a gap's word or a limit."""
    # Most of these cells repeat one spelling of missing, so each distinct text is parsed once.
    distinct = cells.dictionary_encode()
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(distinct.dictionary, "NFKC"))
    cells = pc.replace_substring(cells, "\u2212", "-")
    # The marks may have been swapped, which makes "n,d," of "n.d.".
    spelling = pc.replace_substring(pc.utf8_lower(cells), ",", ".")
    is_missing = np.asarray(pc.is_in(spelling, pa.array(MISSING, pa.large_string())))
    values = np.full(len(cells), np.nan)
    kinds = np.where(pc.equal(cells, ""), EMPTY, np.where(is_missing, NA, TEXT))
    if not is_missing.all():
        is_marked = _matching(spelling, LIMIT_MARK)
        if is_marked.any():
            cells = pc.replace_substring_regex(pc.utf8_lower(cells), LIMIT_MARK, "")
        is_number = _matching(cells, ANY_NUMBER)
        bare = pc.replace_substring_regex(cells.filter(is_number), "[, ']", "")
        values[is_number], kinds[is_number] = bare.cast(pa.float64()), NUMBER
        if is_marked.any():
            is_marked = is_marked & (is_number | _matching(cells, f"^{LIMIT_NAME}"))
            is_above = _matching(spelling, r"^(>|\x{2265}|\*\*|above)")
            sides = np.select([is_above, _matching(spelling, r"^\*")], [ABOVE, STARRED], BELOW)
            kinds[is_marked] = sides[is_marked]
        if _matching(spelling, "|".join(LIMIT_WORDS.values())).any():
            for kind, pattern in LIMIT_WORDS.items():
                kinds[_matching(spelling, pattern)] = kind
    indices = distinct.indices.to_numpy()
    return values[indices], kinds[indices]


def find_decimal(blocks: Iterable[Spans]) -> tuple[str, tuple[int, str] | None]:
    """Find the decimal mark by a vote of the cells that can be read in only one way.

    If no cell votes, the second result is the position and text of an ambiguous one such as 1,234.
    """
    votes, doubtful, n_before = Counter[str](), None, 0
    for cells in blocks:
        texts = cells.texts()
        for mark in ",.":
            places = np.flatnonzero(pc.match_substring(texts, mark))
            places = places[:: (step := len(places) // 1000 + 1)]
            sample = Spans.of(texts.take(places))
            reads = {decimal: parse_numbers(sample, decimal)[1] == NUMBER for decimal in ",."}
            either = reads[","] & reads["."]
            votes[mark] += step * int((reads[mark] & ~either).sum())
            if doubtful is None and mark == "," and either.any():
                doubtful = n_before + (place := int(places[either][0])), texts[place].as_py()
        n_before += len(texts)
        if max(votes.values()) > CLEAR_VOTE:
            break
    return "," if votes[","] > votes["."] else ".", None if votes.total() else doubtful


def find_ambiguous_point(blocks: Iterable[tuple[Spans, IntArray]]) -> tuple[int, str] | None:
    """Return the position and text of a cell such as 1.234, whose point may mark thousands.

    That is so if its column also holds a whole number such as 987, and no cell of the table has a
    clear decimal point. Each block is its cells and the number in each line. The first line is the
    header.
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
