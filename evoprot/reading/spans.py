"""Cells as stretches of one text, which Arrow can parse where they lie."""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..core.arrays import BoolArray, FloatArray, IntArray

MOST_PADDING = 24  # spaces that are skipped here; any more only make a cell slow to parse


class Spans(NamedTuple):
    """The cells `text[start:stop]` of UTF-8 text, in ascending order.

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
        """Each cell's first and last byte. Those of an empty cell mean nothing."""
        text = np.frombuffer(self.text or b" ", np.uint8)
        return text.take(self.starts, mode="clip"), text.take(self.stops - 1, mode="clip")

    def trimmed(self) -> "Spans":
        """Without spaces, tabs and carriage returns at either end."""
        cells = self
        for _ in range(MOST_PADDING):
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
        """The wanted cells as numbers, and anything for the others. Text is an `ArrowInvalid`."""
        if np.count_nonzero(wanted) < 0.7 * len(wanted):  # Arrow takes time over each null
            values, places = np.empty(len(wanted)), np.flatnonzero(wanted)
            values[places] = self.take(places).floats(wanted[places])
            return values
        # As two bytes, True is 1 for the cell and 0 for the gap after it.
        valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
        numbers = self._with_gaps(pa.py_buffer(valid)).cast(pa.float64())
        return np.frombuffer(numbers.buffers()[1], float, len(numbers))[::2]

    def _with_gaps(self, valid: pa.Buffer | None) -> pa.Array:
        """Each cell and then what follows it. Arrow's strings must abut, and this copies none."""
        offsets = np.empty(2 * len(self.starts) + 1, np.int64)
        offsets[:-1:2], offsets[1::2], offsets[-1] = self.starts, self.stops, len(self.text)
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def _is_space(codes: IntArray) -> BoolArray:
    return np.asarray((codes == ord(" ")) | (codes == ord("\t")) | (codes == ord("\r")))
