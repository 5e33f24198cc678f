"""Tables whose numbers are numbers already: workbooks, Parquet, and objects in memory."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core import limits
from ..core.dataset import Dataset, as_table
from ..core.errors import InputError
from .cells import as_text, of_typed
from .grid import Grid


def from_rows(rows: list[list[Any]], name: str, decimal: str | None) -> Grid:
    """From equally long rows of Python's values."""
    rows = rows if rows and rows[0] else [[""]]
    cells = np.fromiter(chain.from_iterable(rows), object, len(rows) * len(rows[0]))
    places = np.flatnonzero(np.fromiter(map(type, cells), object, len(cells)) != float)  # noqa: E721
    places = np.union1d(places, [0])
    texts = pa.array(map(as_text, cells[places]), pa.large_string())
    cells[places] = np.nan
    values = cells.astype(float).reshape(len(rows), -1)
    return Grid.of(of_typed(values, places, texts, name, decimal), name)


def read_parquet(data: bytes, name: str) -> Grid:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(data))
    limits.check_values(name, file.metadata.num_rows * file.metadata.num_columns)
    return _from_frame(file.read().to_pandas(), name)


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
    index = frame.iloc[:, :0] if is_numbered else frame.index.to_frame()
    titles = [*([] if is_numbered else frame.index.names), *frame.columns]
    is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    columns = [column for part in (index, frame.iloc[:, ~is_number]) for _, column in part.items()]
    at = np.flatnonzero(np.r_[[True] * index.shape[1], ~is_number])
    height, width = len(frame) + 1, len(titles)

    values = np.full((width, height), np.nan).T  # filled column by column
    numbers = frame.iloc[:, is_number].to_numpy(float, na_value=np.nan)
    values[1:, np.flatnonzero(is_number) + index.shape[1]] = numbers
    header = ["" if title is None else as_text(title) for title in titles]
    parts = [header, *(as_texts(column) for column in columns)]
    texts = pa.chunked_array([pa.array(part, pa.large_string()) for part in parts]).combine_chunks()
    # The texts are column after column, and are wanted row after row.
    order = np.arange(len(at) * len(frame)).reshape(len(at), len(frame)).T.ravel() + width
    places = (np.arange(1, height)[:, None] * width + at).ravel()
    top = np.arange(width)
    return Grid.of(
        of_typed(values, np.r_[top, places], texts.take(np.r_[top, order]), name, "."), name
    )


def as_texts(column: pd.Series) -> Any:
    """A typed column as a text file would have it."""
    codes, distinct = pd.factorize(column)
    return np.array([*map(as_text, distinct.tolist()), ""], object)[codes]
