"""All the cells of a file, each as text and as a number."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
Texts = Callable[[IntArray, IntArray], Any]  # an Arrow array of the cells at rows and columns


@dataclass(frozen=True)
class Cells:
    """What every `Grid` that is taken from one file shares."""

    texts: Texts
    widths: IntArray
    lines: IntArray
    values: FloatArray  # rows x columns, as are the kinds
    kinds: IntArray
    decimal: str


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
            raise doubt(name, line, texts[doubtful].as_py())
    names = np.r_[first, : widths[0]] if widths.max() > 2 else first[:0]
    flat = numbers.parse(texts, decimal or ".", names)
    values, kinds = _padded(flat[0], widths, np.nan), _padded(flat[1], widths, numbers.EMPTY)

    def taken(rows: IntArray, columns: IntArray) -> pa.Array:
        return _taken(texts, first[rows] + columns, columns < widths[rows]).fill_null("")

    return Cells(taken, widths, places, values, kinds, decimal or ".")


def doubt(name: str, line: int, text: str) -> InputError:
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
