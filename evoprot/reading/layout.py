"""Where the table lies in a grid, and whether its samples are rows or columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from ..data.dataset import SetAside
from ..data.features import Features
from ..utils.arrays import BoolArray, IntArray
from ..utils.errors import listing
from . import names
from .grid import Grid
from .options import Options, option

# The header is sought in this many first lines, which bounds the work on a tall table.
MAX_LINES_ABOVE_HEADER = 1000

ASSUMED = "assumed"
ASK_LAYOUT = f"Say which with {option('samples_in')} rows or columns."
# Unlike "class" or "group", these titles never describe features.
CLINICAL_TITLES = {"diagnosis", "dx", "outcome", "disease state", "disease status", "case control"}
# This many rows and columns show a table's character, and keep the check quick on a large one.
SAMPLED_LINES = 200


def trim_to_table(grid: Grid, header: int | None = None) -> Grid:
    """Return the header and the rows below it, without titles, comments or anything empty."""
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
    """For each column, tell whether any of these rows has a cell in it."""
    return np.asarray((is_filled if rows.all() else is_filled & rows[:, None]).any(axis=0))


def first_texts(grid: Grid) -> list[str]:
    """Return the first cell of each row that is not empty."""
    return [
        text or next(filter(None, grid.row(row)), "") for row, text in enumerate(grid.column(0))
    ]


def annotations_above(grid: Grid, samples: Sequence[int]) -> dict[str, list[str]]:
    """Return the cells above the header in the columns `samples`, by the title of their row."""
    titles = [
        next(filter(None, reversed(row[: samples[0]])), f"row {number}")
        for number, row in enumerate(grid.above, 1)
    ]
    rows = zip(names.make_unique(titles), grid.above, strict=True)
    return {title: [row[column] for column in samples] for title, row in rows}


def _are_remarks(grid: Grid, counts: IntArray) -> BoolArray:
    """Mark comments, and footnotes below an empty row. A row that was cut short is neither."""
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
    """Return the first row that spans the table, unless a later one is plainly the header."""
    used = np.flatnonzero(_any_in(is_filled, counts > counts.max() // 2))
    counts, is_filled = counts[:MAX_LINES_ABOVE_HEADER], is_filled[:MAX_LINES_ABOVE_HEADER]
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
        # In a row of classes, only the first cell is a title. A class such as "patient" looks like
        # one too, but recurs in its column.
        titles = [column for column in titles if column > used[0] or len(used) == 2]
        is_titled = any(grid.column(column).count(cells[column]) == 1 for column in titles)
        if is_titled and len({*cells, ""}) > counts[row]:
            return row
    return rows[0] if rows else int(np.argmax(counts))


def require_header(grid: Grid, options: Options) -> None:
    """Refuse a table whose first row is a sample. Ascending numbers may be names, such as m/z."""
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
    """Return the first row, with a decimal point in the names that are numbers."""
    header = grid.row(0)
    if grid.decimal == ",":
        for column in np.flatnonzero(grid.is_number[0]).tolist():
            if "," in header[column]:
                header[column] = header[column].replace(".", "").replace(",", ".")
    return header


def find_orientation(grid: Grid, options: Options, sheet_ids: Collection[str]) -> tuple[str, str]:
    """Return whether the samples are in "rows" or "columns", and why.

    Any doubt goes to the notes.
    """
    if given := options.samples_in or grid.samples_in:
        return given, "as given" if options.samples_in else "as the format has them"
    top, side = header_of(grid), header_of(grid.T)
    signs = _orientation_clues(grid, top, side, options, sheet_ids)
    why, sign = next(((why, sign) for why, sign in signs if sign), (ASSUMED, 0))
    if not sign:
        is_tall = len(side) > max(1000, 5 * len(top)) and (grid.is_mostly_text[0] or not top[0])
        sign = -1 if is_tall else 1
    # A column of classes is weak evidence, since a table of lipids has a column "class" too.
    is_weak = why in (ASSUMED, "by where the classes are")
    if sign > 0 and is_weak and (hint := _reason_against_rows(grid, top)):
        grid.notes["Doubt"] = (
            f"The samples may be in rows, or in columns, since {hint}. {ASK_LAYOUT}"
        )
    return ("rows" if sign > 0 else "columns"), why


def with_names_first(grid: Grid) -> Grid:
    """Move the column that names the rows to the front, if it stands further right."""
    is_text = grid.is_mostly_text
    if is_text[0] or not grid.is_filled[0, 0] or names.describes_samples(grid.row(0)[0]):
        return grid
    for column in np.flatnonzero(is_text)[::-1].tolist():
        name, *cells = grid.column(column)
        has_label = any(cell.casefold() in names.LABELS for cell in cells[:20])
        if len(set(cells)) == len(cells) and (has_label or names.fits(name, names.FEATURE)):
            return grid.take(columns=np.r_[column, :column, column + 1 : grid.shape[1]])
    return grid


def _orientation_clues(
    grid: Grid, top: list[str], side: list[str], options: Options, sheet_ids: Collection[str]
) -> Iterator[tuple[str, int]]:
    """Yield each clue to the orientation with its vote, from the strongest to the weakest.

    A positive vote is for samples in rows, a negative one for columns, and zero abstains.
    """
    across, down = (set(map(str.casefold, texts[1:])) for texts in (top, side))
    down |= {cell.casefold() for row in grid.above for cell in row[:1]}

    def more_across(wanted: Iterable[str]) -> int:
        keys = set(map(str.casefold, wanted))
        return len(keys & across) - len(keys & down)

    given = [*options.named_columns, *options.features]
    yield "by the names given", more_across(given) or top[0] in given
    if sheet_ids:
        keys = set(map(names.loose_id, sheet_ids)) - {""}
        in_side, in_top = (len(keys & set(map(names.loose_id, ids[1:]))) for ids in (side, top))
        yield "by the sample sheet", in_side - in_top
    yield "by where the classes are", more_across(names.LABELS - {"y"})
    yield "by the m/z values", _is_mz_axis(top[1:]) - _is_mz_axis(side[1:])
    is_numeric = ~grid.is_mostly_text
    numeric = grid.take(columns=np.r_[True, is_numeric[1:]])
    # A row of text can be a row of classes only if it has a name, which a row of units lacks.
    is_named = grid.take(columns=[0]).is_text[:, 0] & ~is_numeric[0]
    rows = np.flatnonzero((numeric.T.is_mostly_text & is_named)[1:]) + 1
    # Classes differ, so a sample that reads "failed" throughout does not count.
    yield "by a row of text", -any(len(set(numeric.row(row)[1:])) > 1 for row in rows.tolist())
    yield "by the first name", -names.fits(top[0], names.FEATURE)
    yield "by the first name", _names_samples(top[0])
    yield "by the other columns", _describes_people(top)


def _describes_people(top: list[str]) -> bool:
    plain = set(map(names.words, top[:SAMPLED_LINES])) - names.LABELS
    return any(map(_names_samples, plain)) or not plain.isdisjoint(("age", "sex", "gender"))


def _names_samples(title: str) -> bool:
    plain = names.words(title)
    is_known = plain in names.LABELS or names.fits(title, names.SAMPLE, names.GROUP)
    return is_known and plain not in ("id", "name", "unnamed 0")


def _reason_against_rows(grid: Grid, top: list[str]) -> str:
    """Return a reason to think that the rows are features, or an empty string."""
    sampled = top[:SAMPLED_LINES]
    titles = set(map(names.words, sampled))
    if _describes_people(top) or titles & CLINICAL_TITLES or _is_mz_axis(top[1:]):
        return ""
    if names.fits(top[0], names.FEATURE):
        return f"{top[0]!r} names features"
    if sum(bool(names.FILE_SUFFIX.search(names.split_quantity(text)[0])) for text in sampled) > 2:
        return "the columns are named after files"
    details = [title for title in sampled[1:] if names.fits(title, names.FEATURE_DETAIL)]
    if len(details) > 1:
        return f"{details[0]!r} and {details[1]!r} describe features"
    return "its rows differ in level, as features do" if _rows_differ_in_level(grid) else ""


def _rows_differ_in_level(grid: Grid) -> bool:
    """Tell whether the rows, and not the columns, differ in level.

    Features differ in level far more than samples do, once the class means are removed.
    """
    part = grid.take(slice(1, SAMPLED_LINES), slice(1, SAMPLED_LINES))
    is_text = np.asarray(part.is_text.any(axis=0))
    values = part.take(columns=part.is_number.any(axis=0) & ~is_text).values()
    if min(values.shape) < 6:
        return False
    ranks = pd.DataFrame(pd.Series(values.ravel()).rank().to_numpy().reshape(values.shape))
    texts = [part.column(column) for column in np.flatnonzero(is_text)[:10].tolist()]
    if classes := next((cells for cells in texts if 1 < len(set(cells)) <= len(cells) / 2), None):
        ranks -= ranks.groupby(np.array(classes)).transform("mean") - ranks.mean()
    total = ranks.stack().var()
    return bool(ranks.mean(axis=1).var() > total / 2 and ranks.mean().var() < total / 10)


def _is_mz_axis(texts: list[str]) -> int:
    """Return 1 if the names, but for a few at either end, are ascending m/z values, and else 0."""
    margin = min(len(texts) // 4, 20)
    middle = texts[margin : len(texts) - margin]
    if len(texts) < 8 or middle[0][:1].isalpha():
        return 0
    mz = Features(len(middle), middle).mz
    return int(mz is not None and bool((np.diff(mz) > 0).all()) and bool((mz % 1).any()))


def transpose_samples(
    grid: Grid, options: Options
) -> tuple[Grid, pd.DataFrame | None, pd.DataFrame]:
    """Transpose a table that has a column for each sample.

    Returns the grid with a row for each sample, the features' annotations, and the samples'
    annotations from above the header.
    """
    header = grid.row(0)
    plain = list(map(names.words, header))
    is_naming = np.array([names.fits(title, names.FEATURE) for title in header])
    is_detail = np.array([not name or names.fits(name, names.FEATURE_DETAIL) for name in plain])
    # Rows without any number, such as a row of classes, say nothing of a column's type.
    has_numbers = np.asarray(grid.is_number[:, 1:].any(axis=1))
    is_detail |= is_naming | grid.take(rows=np.r_[True, has_numbers[1:]]).is_mostly_text
    is_detail[0] = True
    samples = _one_quantity(grid, header, np.flatnonzero(~is_detail).tolist(), options)
    if not samples:
        raise grid.error("no column holds a sample's measurements.")
    details = np.setdiff1d(np.arange(len(header)), samples).tolist()
    columns = {column: grid.column(column)[1:] for column in details if is_detail[column]}
    preferred = [0] if plain[0] != "row id" else []
    usable = (
        column
        for column in preferred + np.flatnonzero(is_naming).tolist()
        if len(set(columns[column]) - {""}) == len(columns[column])
    )
    naming = next(usable, 0)
    titles = {column: column_title(header, column) for column in details if column != naming}
    grid.set_aside.append(SetAside("column", list(titles.values()), "they describe features"))
    others = {titles[column]: columns[column] for column in titles if column in columns}
    above = pd.DataFrame(annotations_above(grid, samples), [header[column] for column in samples])
    return grid.take(columns=[naming, *samples]).T, pd.DataFrame(others) if others else None, above


def _one_quantity(grid: Grid, header: list[str], columns: list[int], options: Options) -> list[int]:
    """Keep the columns of one quantity, out of several such as "S1 area" and "S1 height"."""
    families: dict[str, list[int]] = {}
    for column in columns:
        families.setdefault(names.split_quantity(header[column])[1], []).append(column)
    families = {quantity: found for quantity, found in families.items() if quantity}
    if options.values:
        return families[names.require(options.values, families, "quantity", "values")]
    families = {quantity: found for quantity, found in families.items() if len(found) > 2}
    if len(families) > 1:
        grid.notes["Doubt"] = (
            f"Each sample has columns of {listing(list(families))}. "
            f"Say which to use with {option('values')}."
        )
    largest = max(families.values(), key=len, default=[])
    return largest if len(families) > 1 or 2 * len(largest) > len(columns) else columns


def column_title(header: Sequence[str], column: int) -> str:
    """Return a column's name, or its number if it has none."""
    return header[column] or f"column {column + 1}"
