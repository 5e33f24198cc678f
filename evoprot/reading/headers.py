"""The names of a table's columns and rows, wherever in its margins they stand."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from ..utils.arrays import BoolArray
from . import names
from .extent import SAMPLED_LINES, filled_rightwards
from .grid import Grid
from .options import Options

# Of many columns that describe features, these are kept to be shown beside a marker.
KEPT_DETAILS = re.compile(
    r"gene|symbol|name|descr|identifi|formula|adduct|m.?z\b|mzmed|mass|rtmed|retention|rt ?[(\[]"
    r"|protein.ids|accession|uniprot",
    re.IGNORECASE,
)
# What tools write for a feature that they could not identify.
UNNAMED = ("", "unknown", "Unknown", "na", "NA", "null")
MZ, RT = re.compile(r"(\w+ )?m ?z|mass"), re.compile(r"(\w+ )?(rt|retention time)( \w+)?")
NAME = re.compile(r"(.* )?(name|id)|assay|target|species|taxonomy")
# The names of the rows are in one of this many first columns, or in a column of text.
FIRST_COLUMNS = 30


def header_of(grid: Grid) -> list[str]:
    """Return the first row, with a decimal point in the names that are numbers."""
    header = grid.row(0)
    if grid.decimal == ",":
        for column in np.flatnonzero(grid.take([0]).is_number[0]).tolist():
            if "," in header[column]:
                header[column] = header[column].replace(".", "").replace(",", ".")
    return header


def column_title(header: Sequence[str], column: int) -> str:
    """Return a column's name, or its number if it has none."""
    return header[column] or f"column {column + 1}"


def titles_of(grid: Grid) -> tuple[list[str], dict[str, list[str]]]:
    """Return the columns' titles, and the other rows of the head by their own titles.

    If the header repeats itself or is empty, a row above it gives the titles, or their first part.
    """
    titles = header_of(grid)
    if not grid.above:
        return titles, {}
    rows = [filled_rightwards(row) if is_sparse(row) else row for row in grid.above]
    is_numeric, counts = ~grid.is_mostly_text, Counter(titles)
    numeric = np.flatnonzero(is_numeric).tolist()
    counts[""] *= not any(titles[column] for column in numeric)
    repeated = [column for column in numeric if counts[titles[column]] > 1]
    are_most = 2 * len(repeated) > is_numeric.sum()
    tiers = [row for row, cells in zip(rows, grid.above, strict=True) if are_most or row != cells]
    alone = [row for row in tiers if len({row[c] for c in repeated} - {""}) == len(repeated)]
    joined = [row for row in tiers if len({(row[c], titles[c]) for c in repeated}) == len(repeated)]
    if row := next(iter(alone or joined), None) if repeated else None:
        rows[rows.index(row)] = titles.copy() if alone and titles[repeated[0]] else []
        for column in range(repeated[0], len(titles) if alone else repeated[-1] + 1):
            titles[column] = row[column] if alone else f"{row[column]} {titles[column]}".strip()
    for column in np.flatnonzero(~is_numeric).tolist():  # Its title may stand higher.
        higher = (cells[column] for cells in reversed(grid.above) if row or not any(titles[:2]))
        titles[column] = titles[column] or next(filter(None, higher), "")
    rows = [row for row in rows if any(row)]
    heads = []
    for number, row in enumerate(rows):
        title = _title_of(row, is_numeric)
        heads.append(f"row {number + 1}" if title is None else row[title])
        rows[number] = row if title is None else [*[""] * (title + 1), *row[title + 1 :]]
    return titles, dict(zip(names.make_unique(heads), rows, strict=True))


def _title_of(row: list[str], is_numeric: BoolArray) -> int | None:
    """Return the column of a row's own title: the last before the values, or an odd first cell."""
    filled = [column for column, cell in enumerate(row) if cell]
    values = [column for column in filled if column and is_numeric[column]]
    middle = values[len(values) // 2] if values else len(row)
    sides = [c for c in filled if not (c and is_numeric[c]) and c < middle]
    if sides:
        return sides[-1]
    first, *rest = (row[column] for column in values)
    are_numbers = all(cell[-1].isdigit() and not cell[0].isalpha() for cell in rest)
    is_odd = (are_numbers and first[0].isalpha()) or len(set(rest)) < len(rest) / 2
    return values[0] if first not in rest and (is_odd or names.is_title(first)) else None


def is_sparse(row: list[str]) -> bool:
    """Tell whether a row has its titles only at the start of each stretch of columns."""
    places = np.flatnonzero(np.array(row) != "")
    cells = [row[place] for place in places]
    return len(places) > 1 and (np.diff(places) > 1).mean() >= 0.5 and cells[-1] != cells[-2]


def _naming_columns(grid: Grid, titles: list[str]) -> dict[int, list[str]]:
    """Return the first cells of the columns that may name the rows, since few of them repeat."""
    top = grid.take(slice(SAMPLED_LINES))
    is_text, found = top.is_mostly_text, {}
    for column in sorted({*range(min(FIRST_COLUMNS, len(titles))), *np.flatnonzero(is_text)[:50]}):
        is_titled = names.fits(titles[column], names.SAMPLE, names.FEATURE)
        if is_text[column] or is_titled or not column:
            cells = [cell for cell in top.column(column)[1:] if cell not in UNNAMED]
            if 2 * len(set(cells)) > len(cells):
                found[int(column)] = cells
    return found


def key_column(grid: Grid, titles: list[str], sheet_ids: Collection[str]) -> int:
    """Return the column that names the rows, before it is known what those are."""
    found, keys = _naming_columns(grid, titles), set(sheet_ids)
    is_text = grid.take(slice(SAMPLED_LINES)).is_mostly_text

    def rank(column: int) -> tuple[bool, bool]:
        is_listed = is_text[column] and not keys.isdisjoint(found[column])
        return is_listed, is_text[column] or names.is_title(titles[column])

    return max(found, key=rank, default=0)


def id_column(grid: Grid, titles: list[str], is_side: BoolArray, options: Options) -> int | None:
    """Return the column that names the rows of samples, among those that `is_side` marks."""
    is_side = is_side.copy()
    is_side[0] &= names.words(titles[0]) not in names.LABELS
    found = [column for column in _naming_columns(grid, titles) if is_side[column]]
    given = options.ids and names.find(options.ids, titles)

    def rank(column: int) -> tuple[bool, bool]:
        return titles[column] == given, names.fits(titles[column], names.SAMPLE)

    return max(found, key=rank, default=0 if is_side[0] else None)


def feature_names(grid: Grid, titles: list[str], options: Options) -> tuple[int, list[str]]:
    """Return the column that names the rows of features, and the names.

    A model's features decide. Otherwise the first column does, unless it only numbers the rows.
    """
    found = _naming_columns(grid, titles)
    is_text = grid.take(slice(SAMPLED_LINES)).is_mostly_text
    titled = [c for c in found if names.fits(titles[c], names.FEATURE, NAME)]
    texts = [c for c in titled if is_text[c]] or [c for c in found if is_text[c]]
    is_named = (
        is_text[0] or names.fits(titles[0], names.FEATURE) or MZ.match(names.words(titles[0]))
    )
    numbers = grid.take(slice(1, 6), [0]).numbers()
    is_count = not is_named and ((numbers < 1000).any() or (np.floor(numbers) < numbers).any())
    is_count = is_count or (len(numbers) > 2 and (np.diff(numbers[:, 0]) == 1).all())
    is_passed = (is_count and texts) or names.words(titles[0]) == "row id"
    order = list(dict.fromkeys([*([0] if 0 in found and not is_passed else []), *texts, *titled]))
    if not options.features:  # A number names a feature only if no text does.
        order = [c for c in order if not c or is_text[c]] or order
    columns: dict[int, list[str]] = {}
    wanted = set(options.features)
    for column in [*order, *([0] if wanted or not order else [])]:
        cells = columns[column] = header_of(grid.take(columns=[column]).T)[1:]
        distinct = set(cells)
        if wanted <= distinct and (wanted or len(distinct - {""}) == len(cells)):
            return column, cells
    column, cells = next(iter(columns.items()))
    lacking = [row for row, cell in enumerate(cells) if cell in UNNAMED]
    # A mass and a time name an unknown compound in the next file too, which its place does not.
    ways = [[c for c, title in enumerate(titles[:99]) if names.fits(title, p)] for p in (MZ, RT)]
    if lacking and all(ways) and wanted.isdisjoint(names.make_unique(cells)[r] for r in lacking):
        parts = [grid.body.take(lacking).annotation(way[0]) for way in ways]
        for row, mz, time in zip(lacking, *parts, strict=True):
            cells[row] = f"{mz}_{time}"
    return column, [cell or "unnamed" for cell in cells]
