"""Tables whose numbers a library has parsed: workbooks, Parquet, long text files and objects."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core import limits
from ..core.arrays import IntArray
from ..core.dataset import Dataset, as_table
from ..core.errors import InputError
from . import numbers
from .cells import Cells, Texts, as_text, doubt
from .grid import Grid

TEXT = pa.large_string()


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

    def grid(
        self, decimal: str | None, spelling: Texts | None = None, widths: Any = None, line: int = 1
    ) -> Grid:
        """`spelling` gives the numbers' texts, if the file has any."""
        pool, (height, width) = pa.concat_arrays(self._pool), self.values.shape
        if decimal is None:
            decimal, doubtful = numbers.find_decimal(pa.chunked_array([pool]))
            if doubtful is not None:
                row = np.argwhere(self._codes == doubtful)[0, 0]
                raise doubt(self.name, row + line, pool[doubtful].as_py())
        values, kinds = numbers.parse(pa.chunked_array([pool]), decimal, np.zeros(0, int))
        all_kinds = (self.values == self.values).view(np.uint8) * np.uint8(numbers.NUMBER)
        for at in self._places:
            self.values[at], all_kinds[at] = values[self._codes[at]], kinds[self._codes[at]]

        def texts(rows: IntArray, columns: IntArray) -> pa.Array:
            codes = self._codes[rows, columns]
            if codes.all():
                return pa.DictionaryArray.from_arrays(codes, pool, safe=False)
            return pc.if_else(
                codes == 0, (spelling or self._spelt)(rows, columns), pool.take(codes)
            )

        widths = np.full(height, width) if widths is None else widths
        lines = np.arange(line, line + height)
        return Grid.of(Cells(texts, widths, lines, self.values, all_kinds, decimal), self.name)

    def _spelt(self, rows: IntArray, columns: IntArray) -> pa.Array:
        return pa.array(as_texts(pd.Series(self.values[rows, columns])), TEXT)


def from_rows(rows: list[list[Any]], name: str, decimal: str | None) -> Grid:
    """From equally long rows of Python's values."""
    rows = rows if rows and rows[0] else [[""]]
    table = Typed(name, *(shape := (len(rows), len(rows[0]))))
    cells = np.fromiter(chain.from_iterable(rows), object, table.values.size).reshape(shape)
    types = np.fromiter(map(type, chain.from_iterable(rows)), object, cells.size).reshape(shape)
    at = np.nonzero(types != float)  # noqa: E721
    table.put_texts(at, pa.array(map(as_text, cells[at]), TEXT))
    cells[at] = np.nan
    table.values = cells.astype(float)
    return table.grid(decimal)


def read_parquet(file: Any, name: str) -> Grid:
    from pyarrow import parquet

    with parquet.ParquetFile(file) as opened:
        limits.check_values(name, opened.metadata.num_rows * opened.metadata.num_columns)
        return _from_frame(opened.read().to_pandas(split_blocks=True), name)


def from_memory(data: Any) -> Grid | Dataset:
    """From a DataFrame, an `AnnData` object, or a sparse or dense matrix."""
    if isinstance(data, pd.DataFrame):
        return _from_frame(data, "The DataFrame")
    if len(getattr(data, "shape", ())) != 2:
        raise InputError(f"A path, a table or a matrix can be read, but no {type(data).__name__}.")
    X = pd.DataFrame(as_table(data)).astype(float)
    if hasattr(data, "obs_names"):
        return Dataset(X, annotations=data.obs, feature_annotations=data.var)
    return Dataset(X.add_prefix("x").set_axis(pd.RangeIndex(1, len(X) + 1)))


def _from_frame(frame: pd.DataFrame, name: str) -> Grid:
    is_numbered = frame.index.name is None and frame.index.dtype.kind == "i"
    levels = [] if is_numbered else range(frame.index.nlevels)
    index = [(frame.index.names[one] or "", frame.index.get_level_values(one)) for one in levels]
    columns = [*index, *frame.items()]
    table = Typed(name, len(frame) + 1, len(columns))
    for at, (_, column) in enumerate(columns):
        if column.dtype.kind in "iuf":
            table.values[1:, at] = column.to_numpy(float, na_value=np.nan)
        else:
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            texts = pa.array(as_texts(pd.Series(distinct)), TEXT)
            table.put_texts(np.s_[1:, at], pa.DictionaryArray.from_arrays(codes, texts))
    table.put_texts(np.s_[0, :], pa.array([as_text(title) for title, _ in columns], TEXT))
    return table.grid(".")


def as_texts(column: pd.Series) -> Any:
    """A typed column as a text file would have it."""
    codes, distinct = pd.factorize(column)
    return np.array([*map(as_text, distinct.tolist()), ""], object)[codes]
