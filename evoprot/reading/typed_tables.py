"""Tables whose cells already have types: workbooks, Parquet files and objects in memory."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..data.dataset import Dataset, SetAside, as_table
from ..data.numerals import NUMBER, Spans, find_decimal, parse_numbers
from ..utils import limits
from ..utils.errors import InputError, listing, unknown
from . import names
from .cells import Cells, as_text, decimal_error
from .grid import Grid
from .options import Options, option

STRING = pa.large_string()
# Parquet is read in batches of this many values, or 64 MiB, to bound the extra memory.
VALUES_AT_ONCE = 1 << 23

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Words in the title of a column that gives the features' names.
LEGEND_TITLE = re.compile(
    rf"\b(label|name|identification|identity|description|annotation)\b|^({names.FEATURE.pattern})"
)


class GridBuilder:
    """Builds a `Grid` from numbers and texts. Each distinct text is held once, in a pool."""

    def __init__(self, name: str, height: int, width: int) -> None:
        limits.check_values(name, height * width)
        self.name = name
        self.values = np.empty((height, width), order="F")
        self._codes = np.zeros((height, width), np.int32, order="F")  # 0 marks a number
        self._pool, self._size = [pa.array([""], STRING)], 1
        self._places: list[Any] = []

    def put_texts(self, index: Any, texts: pa.Array) -> None:
        """Write `texts` to the cells at `index`, row after row."""
        encoded = texts.dictionary_encode()
        codes = encoded.indices.fill_null(-self._size).to_numpy() + self._size
        self._codes[index] = codes.reshape(self._codes[index].shape)
        self._pool.append(encoded.dictionary.cast(STRING))
        self._size += len(encoded.dictionary)
        self._places.append(index)

    def grid(self, decimal: str | None) -> Grid:
        """Finish the grid. Texts that spell numbers are parsed as they are in a text file."""
        pool, (height, width) = pa.concat_arrays(self._pool), self.values.shape
        if decimal is None:
            decimal, doubtful = find_decimal([Spans.of(pool)])
            if doubtful is not None:
                row = np.argwhere(self._codes == doubtful[0])[0, 0]
                raise decimal_error(self.name, row + 1, doubtful[1])
        values, kinds = parse_numbers(Spans.of(pool), decimal)
        all_kinds = (self.values == self.values).view(np.uint8)
        all_kinds *= NUMBER
        for place in self._places:
            codes = self._codes[place]
            self.values[place], all_kinds[place] = values[codes], kinds[codes]

        def texts(index: Any) -> pa.ChunkedArray:
            if (codes := self._codes[index]).all():
                return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, pool, safe=False)])
            spelt = pa.array(as_texts(pd.Series(self.values[index])), STRING)
            return pa.chunked_array([pc.if_else(codes == 0, spelt, pool.take(codes))])

        widths, lines = np.full(height, width), range(1, height + 1)
        return Grid.of(Cells(texts, widths, lines, self.values, all_kinds, decimal), self.name)


def _from_values(rows: list[list[Any]], name: str, decimal: str | None) -> Grid:
    """Make a grid from equally long rows of Python values."""
    rows = rows if rows and rows[0] else [[""]]
    table = GridBuilder(name, *(shape := (len(rows), len(rows[0]))))
    cells = np.fromiter(chain.from_iterable(rows), object, table.values.size).reshape(shape)
    types = np.fromiter(map(type, chain.from_iterable(rows)), object, cells.size).reshape(shape)
    not_floats = np.nonzero(types != float)  # noqa: E721
    table.put_texts(not_floats, pa.array(list(map(str, cells[not_floats].tolist())), STRING))
    cells[not_floats] = np.nan
    table.values = cells.astype(float)
    return table.grid(decimal)


def read_parquet(file: Any, name: str) -> Grid:
    """Read a few columns at a time, so that Arrow never holds a second copy of the table."""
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
    """Convert a DataFrame, an Arrow table, an `AnnData` object, or a sparse or dense matrix."""
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series):
        data = pa.table(data).to_pandas()  # a table of Arrow or Polars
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
    """Make a grid from frames that share an index, and have `width` columns in all."""
    first = next(frames)
    levels = first.index.names
    if levels == [None] and first.index.dtype.kind == "i":
        levels = []
    columns = {level: first.index.get_level_values(level) for level in range(len(levels))}
    index = pd.DataFrame(columns, range(len(first)))
    index.columns = [title or "" for title in levels]
    table = GridBuilder(name, len(first) + 1, index.shape[1] + width)
    titles: list[str] = []
    for frame in chain([index, first], frames):
        is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
        positions = len(titles) + np.arange(frame.shape[1])
        numbers = frame.loc[:, is_number]
        table.values[1:, positions[is_number]] = numbers.to_numpy(float, na_value=np.nan)
        for column in np.flatnonzero(~is_number).tolist():
            codes, texts = _factorize_as_text(frame.iloc[:, column])
            cells = pa.DictionaryArray.from_arrays(codes, pa.array(texts, STRING))
            table.put_texts(np.s_[1:, positions[column]], cells)
        titles += map(as_text, frame.columns)
    table.put_texts(np.s_[0, :], pa.array(titles, STRING))
    return table.grid(".")


def as_texts(column: pd.Series) -> Any:
    """Spell a typed column as a text file would."""
    codes, texts = _factorize_as_text(column)
    return texts[codes]


def _factorize_as_text(column: pd.Series) -> tuple[Any, Any]:
    """Return each cell's code and the distinct texts. The last text is empty, for missing cells."""
    if column.dtype == object:  # it may hold lists
        column = column.map(as_text, na_action="ignore")
    codes, distinct = pd.factorize(column)
    return codes % (len(distinct) + 1), np.array([*map(as_text, distinct.tolist()), ""], object)


def read_workbook(data: bytes, name: str, options: Options) -> Grid:
    """Return the cells of the chosen sheet, or of the only one that holds a table."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if options.sheet is not None and options.sheet not in book.sheet_names:
        raise unknown(f"sheet in {name}:", options.sheet, book.sheet_names)
    with ThreadPoolExecutor(1) as pool:
        merging = pool.submit(_has_merged, data)
        titles = book.sheet_names
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    sizes = {title: sheet.height * sheet.width for title, sheet in sheets.items()}
    if not sizes:
        raise InputError(f"{name} has no sheet.")
    chosen = options.sheet or max(sizes, key=sizes.__getitem__)
    rows = sheets.pop(chosen).to_python(skip_empty_area=False)
    if merging.result():  # the library would parse the sheet a second time to find them
        merged = book.get_sheet_by_name(chosen, load_merged_cells=True).merged_cell_ranges
        _fill_merged(rows, merged or [])
    grid = _from_values(rows, name, options.decimal)
    grid.notes["Sheet"] = chosen
    for title, sheet in sheets.items():
        if sheet.width > 1 and (legend := _legend(sheet.to_python(), grid)) is not None:
            grid.legend = legend.rename_axis(title)
            del sheets[title]
            break
    # A sheet under a tenth of the size of the largest is taken for notes, and not for a rival
    # table.
    tables = [tab for tab in sheets if sheets[tab].width > 1 and sizes[tab] > sizes[chosen] / 10]
    if tables and not options.sheet:
        raise InputError(
            f"{name} has tables on the sheets {listing([chosen, *tables])}. "
            f"Choose one with {option('sheet')}."
        )
    grid.set_aside.append(SetAside("sheet", list(sheets), f"see {option('sheet')}"))
    return grid


def _has_merged(data: bytes) -> bool:
    """Tell whether any cells may be merged. Only for xlsx can that be ruled out quickly."""
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return True
    with zipfile.ZipFile(file) as archive:
        members = [path for path in archive.namelist() if "worksheets/" in path]
        return any(path.endswith(".bin") or b"mergeCell" in archive.read(path) for path in members)


def _fill_merged(rows: list[list[Any]], merged: list[Any]) -> None:
    """Repeat the value of merged cells in all of them.

    A class is often written once, beside or above its samples. A range that is the only wide one in
    its row is a title, and is not repeated sideways.
    """
    wide = Counter(top for (top, left), (_, right) in merged if right > left)
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):  # it may be empty, and beyond the table
            width = len(rows[top][left : right + 1]) if wide[top] > 1 else 1
            for row in rows[top : bottom + 1]:
                row[left : left + width] = [rows[top][left]] * width


def _legend(rows: list[list[Any]], grid: Grid) -> pd.DataFrame | None:
    """Return a sheet as a legend if it gives names for the codes that head the grid.

    The result is indexed by code, and its first column holds the names.
    """
    titles = names.make_unique(names.clean(list(map(as_text, rows[0]))))
    naming = [title for title in titles if LEGEND_TITLE.search(names.words(title))]
    if not naming:
        return None
    table = pd.DataFrame([names.clean(list(map(as_text, row))) for row in rows[1:]], None, titles)
    edges = [grid.row(row) for row in range(min(3, grid.shape[0]))] + [grid.column(0)]
    codes = {cell for edge in edges for cell in edge if re.search(r"[^\d.e+-]", cell)}
    key = max(titles, key=lambda title: table[title].isin(codes).sum())
    # A column of names holds mostly distinct words, whereas a column of classes repeats a few.
    naming = [title for title in naming if table[title].nunique() > 0.6 * len(table)]
    naming = [title for title in naming if table[title].str.contains("[A-Za-z]").mean() > 0.5]
    naming = [title for title in naming if title != key]
    if not naming or not table[key].is_unique or table[key].isin(codes).mean() <= 0.5:
        return None
    best = min(naming, key=lambda title: not re.search("label|name", names.words(title)))
    return table.set_index(key)[[best, *(title for title in titles if title not in (best, key))]]
