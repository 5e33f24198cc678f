"""The even middle of a long text file, which Arrow's reader takes at twice our speed."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..core.arrays import IntArray
from ..core.errors import InputError
from .grid import Grid
from .numbers import NO_NUMBER
from .typed import Typed

FEWEST_BYTES, MOST_COLUMNS = 1 << 20, 2000  # Arrow takes long to set up each column
HEAD, TAIL = 30, 10  # lines, among which are any titles, units and totals
MISSING = sorted({*NO_NUMBER, *map(str.upper, NO_NUMBER), *map(str.title, NO_NUMBER), "NaN"})


def read_bulk(
    data: bytes, separator: str, line: int, split: Callable[[bytes], Grid]
) -> Grid | None:
    """The grid that `split(data)` would give, or None if anything is unusual."""
    start, stop = 0, len(data) - 1
    for _ in range(HEAD):
        start = data.find(b"\n", start) + 1 or len(data)
    for _ in range(TAIL):
        stop = max(0, data.rfind(b"\n", 0, stop))
    if stop - start < FEWEST_BYTES or separator == " ":
        return None
    if data.count(separator.encode(), 0, min(start, 1 << 21)) > HEAD * MOST_COLUMNS:
        return None
    try:
        ends = split(data[:start] + data[stop + 1 :])
        if ends.shape[0] != HEAD + TAIL or (separator == ";" and ends.decimal == "."):
            return None  # a point may mark thousands
        middle = _middle(pa.py_buffer(data).slice(start, stop + 1 - start), separator, ends)
    except (InputError, pa.ArrowInvalid):
        return None

    height, width = len(middle) + HEAD + TAIL, ends.shape[1]
    table, rows = Typed(ends.name, height, width), slice(HEAD, -TAIL)
    for at, column in enumerate(middle.columns):
        if pa.types.is_floating(column.type):
            parts = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
            if np.isinf(np.concatenate(parts, out=table.values[rows, at])).any():
                return None
        else:
            texts = column.unify_dictionaries().combine_chunks()
            if pc.any(pc.match_substring_regex(texts.dictionary, r'\n|^\s+"')).as_py():
                return None  # a quote may have been left open
            table.put_texts((rows, at), texts)
    outer = np.r_[:HEAD, height - TAIL : height]
    table.put_texts(outer, ends.cells.texts(*np.indices(ends.shape).reshape(2, -1)))
    widths = np.full(height, width)
    widths[outer] = ends.widths
    whole = cache(lambda: split(data))

    def spelling(rows: IntArray, columns: IntArray) -> pa.Array:
        return whole().cells.texts(rows, columns)

    return table.grid(ends.decimal, spelling, widths, line)


def _middle(data: pa.Buffer, separator: str, ends: Grid) -> pa.Table:
    """Columns are numbers if they are in the lines above, but for those whose spelling matters."""
    sample = ends.take(rows=slice(HEAD // 2, HEAD))
    is_number = np.asarray(sample.is_number.any(axis=0) & ~sample.is_text.any(axis=0))
    is_number[0] = False
    if len(is_number) < 50:  # a long table's numbers that repeat describe samples or features
        is_number &= [len(set(sample.column(at))) > HEAD // 4 for at in range(len(is_number))]
    text = pa.dictionary(pa.int32(), pa.string())
    types = {str(at): pa.float64() if one else text for at, one in enumerate(is_number)}
    return csv.read_csv(
        data,
        csv.ReadOptions(column_names=list(types), block_size=1 << 22),
        csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=types, null_values=MISSING, decimal_point=ends.decimal),
    )
