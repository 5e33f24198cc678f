"""Where in a grid the table is, and which way it lies."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from ..arrays import BoolArray
from ..columns import mz_of
from . import names
from .dataset import SetAside
from .grid import Grid
from .options import Options, option


def trim(grid: Grid) -> Grid:
    """The header and the rows below it, without titles, comments and empty rows or columns."""
    is_filled = grid.is_filled
    if not is_filled.any():
        raise grid.error("there is no table in it.")
    counts = is_filled.sum(axis=1)
    wanted = counts > 0
    comments = [
        row
        for row in np.flatnonzero((counts <= counts.max() / 2) & grid.is_text[:, 0]).tolist()
        if grid.take([row], [0]).row(0)[0].startswith("#") and not grid.is_number[row].any()
    ]
    wanted[comments] = False
    header = _find_header(grid, is_filled & wanted[:, None])
    if above := np.flatnonzero(wanted[:header]).tolist() + comments:
        texts = [next(filter(None, grid.row(row))) for row in sorted(above)]
        grid.set_aside.append(SetAside("line", texts, "title or comment"))
    wanted[:header] = False
    grid = grid.take(rows=wanted)
    if grid.shape[0] < 2:
        raise grid.error("there is a header, but no row below it.")
    _check_widths(grid)
    return grid.take(columns=grid.is_filled.any(axis=0))


def _find_header(grid: Grid, is_filled: BoolArray) -> int:
    """The first row that spans the table. Titles and lines such as "Date, 1 May" do not."""
    counts = is_filled.sum(axis=1)
    used = np.flatnonzero(is_filled[counts > counts.max() / 2].any(axis=0))
    spans = (counts > max(2, len(used) / 2)) | (is_filled[:, used[1:]].all(axis=1) & (counts > 0))
    if len(used) == 2:  # as wide as such lines, so only its names can tell
        for row in np.flatnonzero(spans)[:10].tolist():
            if any(map(names.SAMPLE.fullmatch, map(names.words, filter(None, grid.row(row))))):
                return row  # type: ignore[no-any-return]
    return int(np.argmax(spans))


def _check_widths(grid: Grid) -> None:
    widths, is_filled = grid.widths, grid.is_filled
    named = np.flatnonzero(is_filled[0])[-1] + 1
    wrong = (widths < named) | is_filled[:, widths[0] :].any(axis=1)
    if wrong.any():
        row = int(np.argmax(wrong))
        cause = "Is the file cut short?" if widths[row] < named else "Is a separator in a value?"
        raise grid.error(f"{widths[row]:,} fields, but the header has {widths[0]:,}. {cause}", row)


def mostly_text(grid: Grid) -> BoolArray:
    """For each column, whether it holds more text than numbers below its name."""
    return grid.is_text[1:].sum(axis=0) > grid.is_number[1:].sum(axis=0)  # type: ignore[no-any-return]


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
    is_tall = len(side) > max(1000, 5 * len(top)) and (mostly_text(grid)[0] or not top[0])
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
    is_numeric = ~mostly_text(grid)
    is_text_row = mostly_text(grid.take(columns=np.r_[True, is_numeric[1:]]).T)
    # A row of units has no name, and a numeric first column holds no names at all.
    is_named = grid.is_text[:, 0] & ~is_numeric[0]
    yield "by a row of text", -int((is_text_row & is_named)[1:].any())
    corner = names.words(top[0])
    yield "by the first name", -bool(names.FEATURE.fullmatch(corner))
    yield (
        "by the first name",
        corner not in ("", "id", "unnamed 0") and names.describes_samples(top[0]),
    )


def _is_axis(texts: list[str]) -> int:
    """Whether the names, but for a few at either end, are ascending m/z values."""
    margin = min(len(texts) // 4, 20)
    mz = mz_of(texts[margin : len(texts) - margin]) if len(texts) >= 8 else None
    return int(mz is not None and bool((np.diff(mz) > 0).all()) and bool((mz % 1).any()))
