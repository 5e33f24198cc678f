"""Where in a grid the table is, and which way it lies."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from ..core.arrays import BoolArray, IntArray
from ..core.dataset import SetAside
from ..core.features import Features
from . import names
from .grid import Grid
from .options import Options, option


def trim(grid: Grid) -> Grid:
    """The header and the rows below it, without titles, comments and empty rows or columns."""
    is_filled = grid.is_filled
    counts = is_filled.sum(axis=1, dtype=np.int32)
    wanted = (counts > 0) & ~_are_remarks(grid, counts)
    if not wanted.any():
        raise grid.error("there is no table in it.")
    wanted[: _find_header(grid, is_filled, counts * wanted)] = False
    texts = [
        next(filter(None, grid.row(row)), "")
        for row in np.flatnonzero(~wanted & (counts > 0)).tolist()
    ]
    grid.set_aside.append(SetAside("line", texts, "title or remark"))
    grid = grid.take(rows=wanted)
    if grid.shape[0] < 2:
        raise grid.error("there is a header, but no row below it.")
    _check_widths(grid)
    return grid.take(columns=grid.is_filled.any(axis=0))


def _are_remarks(grid: Grid, counts: IntArray) -> BoolArray:
    """Comments, and footnotes below an empty row. A row that was cut short is neither."""
    remarks = np.zeros(len(counts), bool)
    last = np.flatnonzero(counts == counts.max())[-1]
    is_below_gap = np.cumsum((counts == 0) & (np.arange(len(counts)) > last)) > 0
    for row in np.flatnonzero((counts <= counts.max() / 2) & grid.is_text[:, 0]).tolist():
        cells = grid.take([row])
        is_comment = cells.take(columns=[0]).row(0)[0].startswith("#")
        is_footnote = is_below_gap[row] and counts[row] == 1
        remarks[row] = (is_comment or is_footnote) and not cells.is_number.any()
    return remarks


def _find_header(grid: Grid, is_filled: BoolArray, counts: IntArray) -> int:
    """The first row that spans the table, unless the next is plainly the better header."""
    used = np.flatnonzero(is_filled[counts > counts.max() / 2].any(axis=0))
    is_complete = is_filled[:, used[1:]].all(axis=1) & (counts > 0)
    rows: list[int] = np.flatnonzero((counts > max(2, len(used) / 2)) | is_complete)[:10].tolist()
    for row in rows:
        if len(used) > 1000 or (
            row > rows[0] and grid.take([row]).is_number.any() and len(used) > 2
        ):
            break
        cells = grid.row(row)
        titles = [column for column, text in enumerate(cells) if names.is_title(text)]
        if row == rows[0] and titles:
            break
        # A row of classes has a title only in its first cell, and "patient" as a class recurs.
        titles = [column for column in titles if column > used[0] or len(used) == 2]
        if (
            any(grid.column(column).count(cells[column]) == 1 for column in titles)
            and len({*cells, ""}) > counts[row]
        ):
            return row
    return rows[0] if rows else int(np.argmax(counts))


def _check_widths(grid: Grid) -> None:
    widths, is_filled = grid.widths, grid.is_filled
    named = np.flatnonzero(is_filled[0])[-1] + 1
    wrong = (widths < named) | is_filled[:, widths[0] :].any(axis=1)
    if wrong.any():
        row = int(np.argmax(wrong))
        cause = "Is the file cut short?" if widths[row] < named else "Is a separator in a value?"
        raise grid.error(f"{widths[row]:,} fields, but the header has {widths[0]:,}. {cause}", row)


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


def orientation(grid: Grid, options: Options, sheet_ids: Collection[str]) -> tuple[str, str]:
    """Whether the samples are in "rows" or "columns", and the strongest sign of it."""
    if given := options.samples_in or grid.samples_in:
        return given, "as given" if options.samples_in else "as the format has them"
    top, side = header_of(grid), header_of(grid.T)
    for why, sign in _signs(grid, top, side, options, sheet_ids):
        if sign:
            return ("rows" if sign > 0 else "columns"), why
    is_tall = len(side) > max(1000, 5 * len(top)) and (grid.is_mostly_text[0] or not top[0])
    return ("columns" if is_tall else "rows"), f"assumed; {option('samples_in')} overrules it"


def _signs(
    grid: Grid, top: list[str], side: list[str], options: Options, sheet_ids: Collection[str]
) -> Iterator[tuple[str, int]]:
    """The strongest first. Each is positive for samples in rows, and negative for columns."""
    across, down = (set(map(str.casefold, texts[1:])) for texts in (top, side))

    def more_across(wanted: Iterable[str]) -> int:
        keys = set(map(str.casefold, wanted))
        return len(keys & across) - len(keys & down)

    yield "by the names given", more_across([*options.named_columns, *options.features])
    yield "by the sample sheet", -more_across(sheet_ids)
    yield "by where the classes are", more_across(names.LABELS - {"y"})
    yield "by the m/z values", _is_axis(top[1:]) - _is_axis(side[1:])
    is_numeric = ~grid.is_mostly_text
    numeric = grid.take(columns=np.r_[True, is_numeric[1:]])
    # A row of units has no name, and a numeric first column holds no names at all.
    is_named = grid.is_text[:, 0] & ~is_numeric[0]
    rows = np.flatnonzero((numeric.T.is_mostly_text & is_named)[1:]) + 1
    # A sample that reads "failed" throughout is no row of classes.
    yield "by a row of text", -any(len(set(numeric.row(row)[1:])) > 1 for row in rows.tolist())
    corner = names.words(top[0])
    yield "by the first name", -bool(names.FEATURE.fullmatch(corner))
    suits_both = corner in ("", "id", "name", "code", "no", "nr", "number", "type", "unnamed 0")
    yield "by the first name", not suits_both and names.describes_samples(top[0])


def _is_axis(texts: list[str]) -> int:
    """Whether the names, but for a few at either end, are ascending m/z values."""
    margin = min(len(texts) // 4, 20)
    middle = texts[margin : len(texts) - margin]
    mz = Features(len(middle), middle).mz if len(texts) >= 8 else None
    return int(mz is not None and bool((np.diff(mz) > 0).all()) and bool((mz % 1).any()))
