"""From a spreadsheet to cells."""

import io
import re
import zipfile
from typing import Any

from ..core import limits
from ..core.dataset import SetAside
from ..core.errors import InputError, listing, unknown
from .grid import Grid
from .options import Options, option

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(data: bytes, name: str, options: Options) -> Grid:
    """The cells of the chosen sheet, or of the only one that holds a table."""
    from python_calamine import CalamineWorkbook

    _check_extent(data, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if options.sheet is not None and options.sheet not in book.sheet_names:
        raise unknown(f"sheet in {name}:", options.sheet, book.sheet_names)
    titles = [options.sheet] if options.sheet else book.sheet_names
    can_merge = name.lower().endswith((".xlsx", ".xlsm", ".xls"))
    sheets = [book.get_sheet_by_name(title, load_merged_cells=can_merge) for title in titles]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    least = largest.height * largest.width / 10
    tables = [one.name for one in sheets if one.width > 1 and one.height * one.width > least]
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on the sheets {listing(tables)}. Choose one with {option('sheet')}."
        )
    rows = [list(map(as_text, row)) for row in largest.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in largest.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:  # a class written once beside its samples
            row[left] = rows[top][left]
    grid = Grid.from_rows(rows, name, options.decimal)
    grid.notes["Sheet"] = largest.name
    if others := [title for title in book.sheet_names if title != largest.name]:
        grid.set_aside.append(SetAside("sheet", others, f"see {option('sheet')}"))
    return grid


def as_text(value: Any) -> str:
    """A typed cell as a text file would have it."""
    return repr(value).removesuffix(".0") if type(value) is float else str(value)


def _check_extent(data: bytes, name: str) -> None:
    """One stray cell far from the table would make the library fill all the space between."""
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return
    with zipfile.ZipFile(file) as archive:
        for member in filter(lambda path: "worksheets/" in path, archive.namelist()):
            with archive.open(member) as sheet:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if extent:
                width = sum((code - 64) * 26**power for power, code in enumerate(extent[1][::-1]))
                limits.check_values(name, width * int(extent[2]), " Is there a stray cell?")
