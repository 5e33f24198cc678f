"""Tables whose numbers a library has parsed: workbooks, Parquet and objects."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core import limits
from ..core.dataset import Dataset, as_table
from ..core.errors import InputError
from . import numbers
from .cells import Cells, as_text, doubt
from .grid import Grid
from .spans import Spans

TEXT = pa.large_string()
VALUES_AT_ONCE = 1 << 23


class Typed:
    """Cells that are filled in as numbers, or as texts of which each distinct one is held once."""

    def __init__(self, name: str, height: int, width: int) -> None:
        limits.check_values(name, height * width)
        self.name = name
        self.values = np.empty((height, width), order="F")
        self._codes = np.zeros((height, width), np.int32, order="F")  # 0 is a number's
        self._pool, self._size = [pa.array([""], TEXT)], 1
        self._places: list[Any] = []

    def put_texts(self, at: Any, texts: pa.Array) -> None:
        """`at` is an index of the table, and `texts` go there row after row."""
        encoded = texts.dictionary_encode()
        codes = encoded.indices.fill_null(-self._size).to_numpy() + self._size
        self._codes[at] = codes.reshape(self._codes[at].shape)
        self._pool.append(encoded.dictionary.cast(TEXT))
        self._size += len(encoded.dictionary)
        self._places.append(at)

    def grid(self, decimal: str | None) -> Grid:
        pool, (height, width) = pa.concat_arrays(self._pool), self.values.shape
        if decimal is None:
            decimal, doubtful = numbers.find_decimal([Spans.of(pool)])
            if doubtful is not None:
                row = np.argwhere(self._codes == doubtful[0])[0, 0]
                raise doubt(self.name, row + 1, doubtful[1])
        values, kinds = numbers.parse(Spans.of(pool), decimal)
        all_kinds = (self.values == self.values).view(np.uint8)
        all_kinds *= numbers.NUMBER
        for at in self._places:
            self.values[at], all_kinds[at] = values[self._codes[at]], kinds[self._codes[at]]

        def texts(index: Any) -> pa.ChunkedArray:
            if (codes := self._codes[index]).all():
                return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, pool, safe=False)])
            spelt = pa.array(as_texts(pd.Series(self.values[index])), TEXT)
            return pa.chunked_array([pc.if_else(codes == 0, spelt, pool.take(codes))])

        widths, lines = np.full(height, width), range(1, height + 1)
        return Grid.of(Cells(texts, widths, lines, self.values, all_kinds, decimal), self.name)


def from_rows(rows: list[list[Any]], name: str, decimal: str | None) -> Grid:
    """From equally long rows of Python's values."""
    rows = rows if rows and rows[0] else [[""]]
    table = Typed(name, *(shape := (len(rows), len(rows[0]))))
    cells = np.fromiter(chain.from_iterable(rows), object, table.values.size).reshape(shape)
    types = np.fromiter(map(type, chain.from_iterable(rows)), object, cells.size).reshape(shape)
    at = np.nonzero(types != float)  # noqa: E721
    table.put_texts(at, pa.array(list(map(str, cells[at].tolist())), TEXT))
    cells[at] = np.nan
    table.values = cells.astype(float)
    return table.grid(decimal)


def read_parquet(file: Any, name: str) -> Grid:
    """A few columns at a time, so that Arrow never holds a second copy of the table."""
    from pyarrow import parquet

    with parquet.ParquetFile(file) as opened:
        height, schema = opened.metadata.num_rows, opened.schema_arrow
        limits.check_values(name, height * opened.metadata.num_columns)
        stored = (schema.pandas_metadata or {}).get("index_columns", ())
        titles = [title for title in schema.names if title not in stored]
        distinct, step = list(dict.fromkeys(titles)), VALUES_AT_ONCE // (height + 1) + 1
        frames = (
            opened.read(distinct[first : first + step], use_pandas_metadata=True).to_pandas()
            for first in range(0, len(distinct) or 1, step)
        )
        return _from_frames(frames, len(titles), name)


def from_memory(data: Any) -> Grid | Dataset:
    """From a DataFrame, an `AnnData` object, or a sparse or dense matrix."""
    if isinstance(data, pd.DataFrame):
        return _from_frames(iter([data]), data.shape[1], "The DataFrame")
    if len(getattr(data, "shape", ())) != 2:
        raise InputError(f"A path, a table or a matrix can be read, but no {type(data).__name__}.")
    X = pd.DataFrame(as_table(data)).infer_objects()
    if not all(dtype.kind in "biuf" for dtype in set(X.dtypes)):
        raise InputError("A matrix must hold numbers. For a table with text, give a DataFrame.")
    if hasattr(data, "obs_names"):
        return Dataset(X, annotations=data.obs, feature_annotations=data.var)
    return Dataset(X.add_prefix("x").set_axis(pd.RangeIndex(1, len(X) + 1)))


def _from_frames(frames: Iterator[pd.DataFrame], width: int, name: str) -> Grid:
    """From tables with one index, which side by side have `width` columns."""
    first = next(frames)
    levels = first.index.names
    if levels == [None] and first.index.dtype.kind == "i":
        levels = []
    index = pd.DataFrame(
        {at: first.index.get_level_values(at) for at in range(len(levels))}, range(len(first))
    )
    index.columns = [title or "" for title in levels]
    table = Typed(name, len(first) + 1, index.shape[1] + width)
    titles: list[str] = []
    for frame in chain([index, first], frames):
        is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
        at = len(titles) + np.arange(frame.shape[1])
        table.values[1:, at[is_number]] = frame.loc[:, is_number].to_numpy(float, na_value=np.nan)
        for column in np.flatnonzero(~is_number).tolist():
            codes, texts = _coded(frame.iloc[:, column])
            cells = pa.DictionaryArray.from_arrays(codes, pa.array(texts, TEXT))
            table.put_texts(np.s_[1:, at[column]], cells)
        titles += map(as_text, frame.columns)
    table.put_texts(np.s_[0, :], pa.array(titles, TEXT))
    return table.grid(".")


def as_texts(column: pd.Series) -> Any:
    """A typed column as a text file would have it."""
    codes, texts = _coded(column)
    return texts[codes]


def _coded(column: pd.Series) -> tuple[Any, Any]:
    """Each cell's number among the distinct texts, and those. The last is for missing."""
    if column.dtype == object:  # it may hold lists
        column = column.map(as_text, na_action="ignore")
    codes, distinct = pd.factorize(column)
    return codes % (len(distinct) + 1), np.array([*map(as_text, distinct.tolist()), ""], object)
