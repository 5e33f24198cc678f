"""All the cells of a file, each as text and as a number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core import limits
from ..core.arrays import FloatArray, IntArray
from ..core.errors import InputError
from . import numbers
from .options import option
from .threads import in_turn

BYTES_AT_ONCE = 1 << 20
Lines = Sequence[int] | int  # of the rows in their file, or that of the first


@dataclass(frozen=True)
class Cells:
    """What every `Grid` that is taken from one file shares."""

    texts: pa.ChunkedArray  # row after row
    first: IntArray  # each row's first cell
    widths: IntArray
    lines: IntArray
    values: FloatArray  # rows x columns, as are the kinds
    kinds: IntArray
    decimal: str
    places: IntArray | None = None  # of the texts, if the file has typed numbers without any

    def text(self, rows: IntArray, columns: IntArray) -> pa.Array:
        rows, columns = np.broadcast_arrays(np.atleast_1d(rows), np.atleast_1d(columns))
        index, exists = self.first[rows] + columns, columns < self.widths[rows]
        if self.places is None:
            return _taken(self.texts, index, exists).fill_null("")
        found = np.searchsorted(self.places, index).clip(max=len(self.places) - 1)
        is_typed = self.places[found] != index
        distinct, each = np.unique(self.values[rows, columns][is_typed], return_inverse=True)
        typed = pa.array(map(as_text, distinct.tolist()), pa.large_string()).take(each)
        return pc.replace_with_mask(_taken(self.texts, found, ~is_typed), is_typed, typed)


def _taken(texts: pa.ChunkedArray, index: IntArray, exists: Any) -> pa.Array:
    """Arrow's own `take` would first join all the chunks."""
    starts = np.cumsum([0, *map(len, texts.chunks)])
    wanted, back = np.unique(np.where(exists, index, 0), return_inverse=True)
    parts = np.split(wanted, np.searchsorted(wanted, starts[1:-1]))
    chunks = zip(texts.chunks, parts, starts, strict=False)
    found = pa.concat_arrays([chunk.take(part - start) for chunk, part, start in chunks])
    return found.take(pa.array(back, mask=~exists))


def as_text(value: Any) -> str:
    """A typed cell as a text file would have it."""
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value)


def split_at(data: bytes, mark: str) -> tuple[list[pa.Array], IntArray]:
    """The cells of UTF-8 lines in which every `mark` ends one, and how many each line has."""
    if len(mark.encode()) > 1:
        data, mark = data.replace(mark.encode(), b"\0"), "\0"
    ends = [0]
    while 0 < (end := data.find(b"\n", ends[-1] + BYTES_AT_ONCE) + 1) < len(data):
        ends.append(end)

    def split(span: tuple[int, int]) -> tuple[pa.Array, IntArray]:
        block = data[slice(*span)]
        text = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
        is_end = (text == ord(mark)) | (text == ord("\n"))
        stops = np.flatnonzero(is_end)
        offsets = np.r_[0, stops - np.arange(len(stops))]
        joined = pc.filter(text, ~is_end).buffers()[1]
        cells = pa.LargeStringArray.from_buffers(len(stops), pa.py_buffer(offsets), joined)
        return cells, np.diff(np.flatnonzero(text[stops] == ord("\n")), prepend=-1)

    blocks, widths = zip(*in_turn(split, list(pairwise([*ends, len(data)]))), strict=True)
    return list(blocks), np.concatenate(widths)


def of_texts(
    blocks: list[pa.Array],
    widths: IntArray,
    separator: str,
    name: str,
    decimal: str | None,
    lines: Lines,
) -> Cells:
    if _lacks_corner(widths) and blocks[-1][-1].as_py():
        blocks, widths[0] = [pa.array([""], pa.large_string()), *blocks], widths[0] + 1
    texts, first = pa.chunked_array(blocks), np.cumsum(widths) - widths
    limits.check_values(name, len(widths) * int(widths.max()))
    places = np.arange(len(widths)) + lines if isinstance(lines, int) else np.array(lines)
    if decimal is None and separator != ",":
        decimal, doubtful = numbers.find_decimal(texts, widths if separator == ";" else None)
        if doubtful is not None:
            line = places[np.searchsorted(first, doubtful, "right") - 1]
            raise _doubt(name, line, texts[doubtful].as_py())
    names = np.r_[first, : widths[0]] if widths.max() > 2 else first[:0]
    flat = numbers.parse(texts, decimal or ".", names)
    values, kinds = _padded(flat[0], widths, np.nan), _padded(flat[1], widths, numbers.EMPTY)
    return Cells(texts, first, widths, places, values, kinds, decimal or ".")


def of_typed(
    values: FloatArray, places: IntArray, texts: pa.Array, name: str, decimal: str | None
) -> Cells:
    """From a table of numbers, and the texts that stand at the ascending flat `places` in it."""
    (height, width), chunked = values.shape, pa.chunked_array([texts])
    if decimal is None:
        decimal, doubtful = numbers.find_decimal(chunked)
        if doubtful is not None:
            raise _doubt(name, places[doubtful] // width + 1, texts[doubtful].as_py())
    kinds = (~np.isnan(values)).view(np.uint8) * np.uint8(numbers.NUMBER)
    at = np.divmod(places, width)
    values[at], kinds[at] = numbers.parse(chunked, decimal, places[:0])
    rows = np.arange(height)
    widths = np.full(height, width)
    return Cells(chunked, rows * width, widths, rows + 1, values, kinds, decimal, places)


def _doubt(name: str, line: int, text: str) -> InputError:
    return InputError(
        f"{name}, line {line}: the {'comma' if ',' in text else 'point'} in {text!r} may mark "
        f"decimals or thousands. Give the decimal mark with {option('decimal')}."
    )


def _lacks_corner(widths: IntArray) -> bool:
    """R's `write.table` writes no name above the row names."""
    body = widths[1:][widths[1:] > 1] if widths[0] > 2 else ()
    return len(body) > 0 and bool(np.all(body == widths[0] + 1))


def _padded(flat: Any, widths: IntArray, filler: float) -> Any:
    width = widths.max()
    if len(flat) == len(widths) * width:
        return flat.reshape(-1, width)
    table = np.full((len(widths), width), filler, flat.dtype)
    table[np.arange(width) < widths[:, None]] = flat
    return table
