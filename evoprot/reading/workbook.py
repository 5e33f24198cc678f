"""From a spreadsheet to cells."""

import io
import re
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd

from ..core.dataset import SetAside
from ..core.errors import InputError, listing, unknown
from . import names
from .cells import as_text
from .grid import Grid
from .options import Options, option
from .typed import from_rows

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
NAMING = re.compile(r"\b(label|name|identification|identity|description|annotation)\b")


def read_workbook(data: bytes, name: str, options: Options) -> Grid:
    """The cells of the chosen sheet, or of the only one that holds a table."""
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
    grid = from_rows(rows, name, options.decimal)
    grid.notes["Sheet"] = chosen
    for title, sheet in sheets.items():
        if sheet.width > 1 and (legend := _legend(sheet.to_python(), grid)) is not None:
            grid.legend = legend.rename_axis(title)
            del sheets[title]
            break
    tables = [one for one in sheets if sheets[one].width > 1 and sizes[one] > sizes[chosen] / 10]
    if tables and not options.sheet:
        raise InputError(
            f"{name} has tables on the sheets {listing([chosen, *tables])}. "
            f"Choose one with {option('sheet')}."
        )
    grid.set_aside.append(SetAside("sheet", list(sheets), f"see {option('sheet')}"))
    return grid


def _has_merged(data: bytes) -> bool:
    """Whether any cells may be merged. Only xlsx can tell that quickly."""
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return True
    with zipfile.ZipFile(file) as archive:
        members = [path for path in archive.namelist() if "worksheets/" in path]
        return any(one.endswith(".bin") or b"mergeCell" in archive.read(one) for one in members)


def _fill_merged(rows: list[list[Any]], merged: list[Any]) -> None:
    """A class is often written once, beside or above its samples. A title is merged alone."""
    wide = Counter(top for (top, left), (_, right) in merged if right > left)
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):  # it may be empty, and beyond the table
            width = len(rows[top][left : right + 1]) if wide[top] > 1 else 1
            for row in rows[top : bottom + 1]:
                row[left : left + width] = [rows[top][left]] * width


def _legend(rows: list[list[Any]], grid: Grid) -> pd.DataFrame | None:
    """A sheet that gives names for the codes in the table's first rows or columns."""
    titles = names.distinct(names.clean(list(map(as_text, rows[0]))))
    plain = {title: names.words(title) for title in titles}
    naming = [one for one in titles if NAMING.search(plain[one]) or names.FEATURE.match(plain[one])]
    if not naming:
        return None
    table = pd.DataFrame([names.clean(list(map(as_text, row))) for row in rows[1:]], None, titles)
    edges = [grid.row(row) for row in range(min(3, grid.shape[0]))] + [grid.column(0)]
    codes = {cell for edge in edges for cell in edge if re.search(r"[^\d.e+-]", cell)}
    key = max(titles, key=lambda title: table[title].isin(codes).sum())
    # Classes repeat, and names hardly do.
    naming = [one for one in naming if one != key and table[one].nunique() > 0.6 * len(table)]
    naming = [one for one in naming if table[one].str.contains("[A-Za-z]").mean() > 0.5]
    if not naming or not table[key].is_unique or table[key].isin(codes).mean() <= 0.5:
        return None
    best = min(naming, key=lambda title: not re.search("label|name", plain[title]))
    return table.set_index(key)[[best, *(one for one in titles if one not in (best, key))]]
