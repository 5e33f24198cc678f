"""Where in a grid the table is."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import BoolArray, IntArray
from ..core.dataset import SetAside
from ..core.features import Features
from . import names
from .grid import Grid
from .options import Options

MOST_ABOVE = 1000  # lines above the header


def trim(grid: Grid, header: int | None = None) -> Grid:
    """The header and the rows below it, without titles, comments and empty rows or columns."""
    is_filled = grid.is_filled
    counts = is_filled.sum(axis=1, dtype=np.int32)
    wanted = (counts > 0) & ~_are_remarks(grid, counts) if counts.any() else counts > 0
    if not wanted.any():
        raise grid.error("there is no table in it.")
    header = _find_header(grid, is_filled, counts * wanted) if header is None else header
    wanted[:header], wanted[header] = False, True
    last = np.flatnonzero(is_filled[header])[-1]
    above = [row for row in range(header) if counts[row] > 2 and is_filled[row, last]]
    remarks = np.setdiff1d(np.flatnonzero(~wanted & (counts > 0)), above)
    grid.set_aside.append(SetAside("line", first_texts(grid.take(remarks)), "title or remark"))
    is_used = _any_in(is_filled, wanted)
    grid.above = [grid.take([row], is_used).row(0) for row in above]
    grid = grid.take(rows=wanted)
    if grid.shape[0] < 2:
        raise grid.error("there is a header, but no row below it.")
    grid.require_whole()
    return grid.take(columns=is_used)


def _any_in(is_filled: BoolArray, rows: BoolArray) -> BoolArray:
    """For each column, whether one of these rows has a cell."""
    return np.asarray((is_filled if rows.all() else is_filled & rows[:, None]).any(axis=0))


def first_texts(grid: Grid) -> list[str]:
    """What each row starts with."""
    return [
        text or next(filter(None, grid.row(row)), "") for row, text in enumerate(grid.column(0))
    ]


def described_above(grid: Grid, samples: Sequence[int]) -> dict[str, list[str]]:
    """What the rows above the header say of the columns `samples`, by the title of each row."""
    titles = [
        next(filter(None, reversed(row[: samples[0]])), f"row {number}")
        for number, row in enumerate(grid.above, 1)
    ]
    rows = zip(names.distinct(titles), grid.above, strict=True)
    return {title: [row[column] for column in samples] for title, row in rows}


def _are_remarks(grid: Grid, counts: IntArray) -> BoolArray:
    """Comments, and footnotes below an empty row. A row that was cut short is neither."""
    remarks = np.zeros(len(counts), bool)
    starts_with_text = grid.take(columns=[0]).is_text[:, 0]
    rows = np.flatnonzero((counts <= counts.max() // 2) & starts_with_text)
    if len(rows):
        last = np.flatnonzero(counts == counts.max())[-1]
        is_below_gap = np.cumsum((counts == 0) & (np.arange(len(counts)) > last)) > 0
        cells = grid.take(rows)
        is_comment = np.array([text.startswith("#") for text in cells.column(0)])
        is_footnote = is_below_gap[rows] & (counts[rows] == 1)
        remarks[rows] = (is_comment | is_footnote) & ~cells.is_number.any(axis=1)
    return remarks


def _find_header(grid: Grid, is_filled: BoolArray, counts: IntArray) -> int:
    """The first row that spans the table, unless the next is plainly the better header."""
    used = np.flatnonzero(_any_in(is_filled, counts > counts.max() // 2))
    counts, is_filled = counts[:MOST_ABOVE], is_filled[:MOST_ABOVE]
    is_complete = is_filled.take(used[1:], axis=1).all(axis=1) & (counts > 0)
    rows: list[int] = np.flatnonzero((counts > max(2, len(used) / 2)) | is_complete)[:10].tolist()
    # A row of classes or batches may stand above the samples' names, which are all different.
    if rows and len(used) > 3 and 2 * len(set(grid.row(rows[0])[1:])) < len(used):
        for row in rows[1:]:
            part = grid.take([row], used[1:])
            if part.is_text.all() and len(set(part.row(0))) == len(used) - 1:
                return row
    for row in rows:
        is_data = row > rows[0] and len(used) > 2 and grid.take([row]).is_number.any()
        if is_data or len(used) > 1000:
            break
        cells = grid.row(row)
        titles = [column for column, text in enumerate(cells) if names.is_title(text)]
        if row == rows[0] and titles:
            break
        # A row of classes has a title only in its first cell, and "patient" as a class recurs.
        titles = [column for column in titles if column > used[0] or len(used) == 2]
        is_titled = any(grid.column(column).count(cells[column]) == 1 for column in titles)
        if is_titled and len({*cells, ""}) > counts[row]:
            return row
    return rows[0] if rows else int(np.argmax(counts))


def require_header(grid: Grid, options: Options) -> None:
    """Numbers can be names, but a first sample must not be taken for them."""
    top = grid.take([0])
    is_number = top.is_number[0]
    expects_mz = Features.named(options.features).mz is not None
    if is_number.mean() < 0.5 or not top.is_filled[0, 0] or expects_mz:
        return
    steps = np.diff(top.take(columns=is_number).values()[0])
    if (len(steps) >= 7 and (steps > 0).all()) or (len(steps) >= 2 and (steps == 1).all()):
        return
    for column in np.flatnonzero(top.is_text[0]).tolist():
        name, *cells = grid.column(column)
        heads_classes = name not in cells and len(set(cells)) <= len(cells) / 2
        if heads_classes or names.is_title(name):
            return
    if {*options.named_columns, *options.features}.isdisjoint(header_of(grid)):
        raise grid.error("this looks like data. Put a header with the columns' names above it.", 0)


def header_of(grid: Grid) -> list[str]:
    """The first row, with a decimal point in the names that are numbers."""
    header = grid.row(0)
    if grid.decimal == ",":
        for column in np.flatnonzero(grid.is_number[0]).tolist():
            if "," in header[column]:
                header[column] = header[column].replace(".", "").replace(",", ".")
    return header
