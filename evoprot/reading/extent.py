"""Where the table lies among a file's cells: its first and last rows, and its header."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..data.dataset import SetAside
from ..utils.arrays import BoolArray, IntArray
from . import names
from .grid import Grid
from .options import Options, column_letters, option

# This many rows and columns show a table's character, and keep the checks quick on a large one.
SAMPLED_LINES = 200
# The header is one of this many first rows that span the table.
MOST_HEAD_ROWS = 60


class Part(NamedTuple):
    """One of several tables in a file."""

    rows: slice  # with its titles and remarks
    header: int
    titles: list[str]  # of its columns of values
    caption: str


def trim_to_table(grid: Grid, header: int | None = None, options: Options | None = None) -> Grid:
    """Return the header and the rows below it, without titles, remarks or other tables.

    `header` is its row, if the format tells. The rows that describe the columns from above it go
    to the grid's attribute `above`.
    """
    options = options or Options()
    is_filled = grid.is_filled
    counts = is_filled.sum(axis=1, dtype=np.int32)
    if not counts.any():
        raise grid.error("there is no table in it.")
    start = grid.position(*options.first_cell)[0] if options.start else None
    wanted = counts > 0
    if parts := _tables(grid, counts):
        is_open = header is None and start is None
        are_alike = is_open and all(part.titles == parts[0].titles for part in parts)
        is_quantified = 0 < len(names.best_quantities(parts[0].titles)) < 8
        if are_alike and is_quantified and all(part.caption for part in parts):
            return trim_to_table(_stacked(grid, parts, counts))
        if are_alike and _are_continued(grid, parts):
            for part in parts[1:]:
                wanted[part.rows.start : part.header + 1] = False
        else:
            rows = _one_table(grid, parts, start if header is None else header)
            wanted[: rows.start] = wanted[rows.stop :] = False
    wanted &= ~_are_remarks(grid, counts * wanted)
    if not wanted[:start].any():
        raise grid.error(f"there is no header above the values. See {option('start')}.")
    if header is None:
        header = _foot_of_header(grid, _find_header(grid, counts * wanted, start))
    candidates = np.flatnonzero(wanted[:header])
    wanted[:header], wanted[header] = False, True
    is_used = np.asarray((is_filled if wanted.all() else is_filled & wanted[:, None]).any(axis=0))
    above = _rows_above(is_filled[:header, is_used], candidates)
    remarks = np.setdiff1d(np.flatnonzero(~wanted & (counts > 0)), above)
    texts = first_texts(grid.take(remarks[:SAMPLED_LINES]))
    grid.set_aside.append(SetAside("line", texts, "title, remark or another table"))
    grid.above = [grid.take([row], is_used).row(0) for row in above]
    grid = grid.take(rows=wanted)
    if grid.shape[0] < 2:
        raise grid.error("there is a header, but no row below it.")
    grid.require_whole()
    return grid.take(columns=is_used)


def first_texts(grid: Grid) -> list[str]:
    """Return the first cell of each row that is not empty."""
    return [
        text or next(filter(None, grid.row(row)), "") for row, text in enumerate(grid.column(0))
    ]


def spread(count: int) -> IntArray:
    """Return the positions of all of `count` lines, or of a sample from all over them."""
    return np.arange(0, count, count // SAMPLED_LINES + 1)


def _tables(grid: Grid, counts: IntArray) -> list[Part]:
    """Return the tables that lie below each other, if there are several.

    A new table starts where a gap or a title is followed by a header, and that by values.
    """
    is_wide = counts > (2 if counts.max() > 3 else 1)
    tables = []
    firsts = np.flatnonzero(is_wide & ~np.r_[False, is_wide[:-1]])
    for first, stop in pairwise([*firsts.tolist(), len(counts)] if 1 < len(firsts) < 2000 else []):
        run = grid.take(slice(first, min(stop, first + MOST_HEAD_ROWS)), spread(grid.shape[1]))
        fullest = run.is_value[int(run.is_value.sum(axis=1).argmax())]
        head = run.take(slice(int(run.is_value[:, fullest].any(axis=1).argmax())), fullest)
        for row in range(head.shape[0]):
            titles = head.take([row], head.is_text[row]).row(0)
            if 2 * len(set(titles)) > fullest.sum():
                tables.append((first, first + row, titles))
                break
    # A table's titles follow the last wide row of the one before it.
    ends = [int(np.flatnonzero(is_wide[:first])[-1]) + 1 for first, *_ in tables[1:]]
    parts = []
    for (top, stop), (first, header, titles) in zip(
        pairwise([0, *ends, len(counts)]), tables, strict=False
    ):
        lines = [row for row in range(top, first) if counts[row]][-1:]
        caption = " ".join(cell for row in lines for cell in grid.row(row) if cell)
        parts.append(Part(slice(top, stop), header, titles, caption))
    return parts if len(parts) > 1 else []


def _one_table(grid: Grid, parts: list[Part], known: int | None) -> slice:
    """Return the rows of the table that has the row `known`, or else of the largest."""
    if known is not None:
        return next((part.rows for part in parts if known < part.rows.stop), parts[-1].rows)
    sizes = [int(grid.take(part.rows).is_value.sum()) for part in parts]
    best, rivals = parts[int(np.argmax(sizes))], []
    for part, size in zip(parts, sizes, strict=True):
        cells = grid.take(slice(part.header, part.rows.stop)).is_value
        if cells.any() and (2 * size > max(sizes) or part.titles == best.titles):
            row, column = np.unravel_index(cells.argmax(), cells.shape)
            line, field = grid.place(part.header + int(row), int(column))
            rivals.append(f"{column_letters(field)}{line} ({part.caption[:40] or 'no title'})")
    if len(rivals) > 1:
        grid.notes["Doubt"] = (
            f"There are several tables, whose values start at {', '.join(rivals[:12])}. "
            f"Choose one with {option('start')}."
        )
    return best.rows


def _are_continued(grid: Grid, parts: list[Part]) -> bool:
    """Tell whether tables of one header list different rows, and so are one table in pages."""
    cells = [grid.take(slice(part.header + 1, part.rows.stop)) for part in parts]
    cells = [table.take(table.is_value.any(axis=1), slice(30)) for table in cells]
    columns = np.flatnonzero(cells[0].is_text.all(axis=0)).tolist()
    ids = [[name for table in cells for name in table.column(column)] for column in columns]
    own = [found for found in ids if len(set(found[: cells[0].shape[0]])) == cells[0].shape[0]]
    return bool(own) and all(len(set(found)) == len(found) for found in own)


def _stacked(grid: Grid, parts: list[Part], counts: IntArray) -> Grid:
    """Join tables of the same quantities, one for each compound or sample, into a long table."""
    noun = names.words(parts[0].caption).partition(" ")[0]
    rows, lines = [[*grid.row(parts[0].header), noun]], [grid.place(parts[0].header, 0)[0]]
    for part in parts:
        name = part.caption.partition(":")[2].strip() or part.caption
        for row in range(part.header + 1, part.rows.stop):
            if counts[row] > 2:
                rows.append([*grid.row(row), name])
                lines.append(grid.place(row, 0)[0])
    return replace(Grid.from_rows(rows, grid.name, grid.decimal, lines), notes=grid.notes)


def _are_remarks(grid: Grid, counts: IntArray) -> BoolArray:
    """Mark comments and footnotes. A row that was cut short is neither."""
    remarks = np.zeros(len(counts), bool)
    rows = np.flatnonzero((counts > 0) & (counts <= counts.max() // 2))
    if len(rows):
        cells, last = grid.take(rows), np.flatnonzero(counts > counts.max() // 2)[-1]
        is_wordy = ~cells.is_value.any(axis=1)
        is_below_gap = (np.cumsum((counts == 0) & (np.arange(len(counts)) > last)) > 0)[rows]
        is_short = (rows > last) & (cells.widths < grid.widths[last]) & (counts[rows] == 1)
        is_short[-1] &= not cells.is_cut_in(-1) or " " in cells.row(-1)[0]
        remarks[rows] = is_wordy & (is_short | [text.startswith("#") for text in cells.column(0)])
        remarks[rows] |= is_below_gap & (counts[rows] <= 1 + (counts.max() > 5) + is_wordy)
    return remarks


def _find_header(grid: Grid, counts: IntArray, start: int | None) -> int:
    """Return the row that names the most columns, among those that are words above numbers."""
    first = np.flatnonzero(counts)[:5000]
    wide = first[counts[first] > counts[first].max() // 2][: MOST_HEAD_ROWS + SAMPLED_LINES]
    used = np.flatnonzero(grid.take(wide).is_filled.any(axis=0))
    is_spanning = counts[first] > max(2, len(used) / 2)
    if len(used) < 4:  # In so narrow a table, a header without its corner has few cells.
        is_spanning |= grid.take(first, used[1:]).is_filled.all(axis=1)
    spanning = first[is_spanning]
    columns = np.union1d(used[:50], used[spread(len(used))])
    part = grid.take(spanning[: MOST_HEAD_ROWS + SAMPLED_LINES], columns)
    is_value, is_text = part.is_value, part.is_text
    # A column holds values if they outnumber the texts below the first of them.
    strays = (is_text & np.maximum.accumulate(is_value, axis=0)).sum(axis=0)
    is_numeric = is_value.sum(axis=0) >= np.maximum(strays, 1)
    n_words = is_text[:, is_numeric].sum(axis=1)
    is_wordy = (n_words > is_value[:, is_numeric].sum(axis=1)) | ~is_numeric.any()
    has_data = np.asarray(part.is_filled[~is_wordy].any(axis=0))
    best, most, are_named = int(np.argmax(counts)), (-1, 0), False
    for place, row in enumerate(spanning[:MOST_HEAD_ROWS].tolist()):
        n_numeric = int((~is_wordy[:place]).sum())
        is_record = not is_wordy[place] and part.is_filled[place, 0]
        is_past_head = n_numeric > 10 or (n_numeric and are_named and is_record)
        if row >= start if start is not None else is_past_head:
            break
        cells = part.row(place)
        is_titled = _has_title(part, cells)
        n_distinct = len(set(cells) - {""})
        is_distinct = n_distinct > 0.75 * part.is_filled[place].sum()
        is_plausible = is_titled or (is_wordy[place] and (is_distinct or not n_numeric))
        fullness = int((part.is_filled[place] & has_data)[1:].sum())
        if is_distinct and not (are_named or is_wordy[place]):  # The samples may be numbered.
            numbers = part.take([place], part.is_number[place]).numbers()
            is_last = start is not None and row == spanning[spanning < start][-1]
            is_plausible |= bool(is_last or (fullness > most[0] and (numbers % 1 == 0).all()))
        if place and not (is_plausible and (is_wordy[place] or not are_named)):
            continue
        # R leaves the corner empty, so it does not count. In a sheet of text, only titles do.
        is_comment = cells[0].startswith("#")
        score = (
            fullness + is_titled,
            is_distinct + int(is_wordy[place]) + 2 * (is_titled > is_comment),
        )
        if score > most:
            best, most = row, score
        are_named |= bool(is_distinct and is_wordy[place] and is_numeric.any())
    # Titles that repeat, or span several columns, may be completed by a row of words below.
    place = int(np.searchsorted(spanning, best))
    for below in range(place + 1, len(is_wordy) - 1 if is_numeric.sum() > 3 else 0):
        upper, lower = (part.take([row], is_numeric).row(0) for row in (place, below))
        if not is_wordy[below] or len(set(upper) - {""}) >= 0.6 * len(upper):
            break
        if len(set(zip(filled_rightwards(upper), lower, strict=True))) == len(upper):
            return int(spanning[below])
    return best


def _foot_of_header(grid: Grid, header: int) -> int:
    """Return the row that titles the columns beside the values, which may lie below the `header`.

    Such a row has words where nothing stood before and much stands after, and nothing else.
    """
    part = grid.take(slice(header, header + MOST_HEAD_ROWS), slice(SAMPLED_LINES))
    is_filled = part.is_filled
    for row in np.flatnonzero(part.is_text.sum(axis=1) > 1)[1:].tolist():
        is_own, below = is_filled[row], is_filled[row + 1 : row + 6]
        is_new = is_own & ~is_filled[:row].any(axis=0) & below.all(axis=0)
        is_bare = is_own.sum() < len(is_own) and is_own[: is_own.sum()].all() and len(below) > 1
        if is_bare and is_new.any() and not any(map(str.isdigit, "".join(part.row(row)))):
            return header + int(row)
    return header


def _has_title(part: Grid, cells: list[str]) -> bool:
    """Tell whether a row has a title of ids, features or classes, as a header does.

    In a row of classes only the first cell is a title, and a class such as "patient" recurs.
    """
    for column, text in enumerate(cells[:50]):
        is_title = names.is_title(text) if column else names.fits(text, names.SAMPLE, names.FEATURE)
        is_title |= names.fits(text, names.GROUP) and names.words(text).endswith(" id")
        if is_title and cells.count(text) == 1 and part.column(column).count(text) == 1:
            return True
    return False


def _rows_above(is_filled: BoolArray, rows: IntArray) -> list[int]:
    """Return those of the `rows` above the header that say something of each of its columns.

    Such a row fills the columns on the right, or has a title above each stretch of them.
    """
    width = is_filled.shape[1]
    found: list[int] = []
    for row in rows[::-1].tolist():
        cells = np.flatnonzero(is_filled[row])
        is_adjacent = row + 1 in (len(is_filled), *found)
        is_dense = len(cells) > 2 and (cells[-1] == width - 1 or (cells[0] and is_adjacent))
        if is_dense or (is_adjacent and (cells > 0).sum() > 1 and np.diff(cells).max() > 1):
            found.append(row)
    return found[::-1]


def filled_rightwards(cells: list[str]) -> list[str]:
    """Repeat each title that stands above a stretch of columns.

    >>> filled_rightwards(["", "case", "", "control", ""])
    ['', 'case', 'case', 'control', 'control']
    """
    places = np.maximum.accumulate([place if cell else 0 for place, cell in enumerate(cells)])
    return [cells[place] for place in places]
