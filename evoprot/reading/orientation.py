"""Which way a table lies, and whether that is certain."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from ..core.features import Features
from . import names
from .grid import Grid
from .ids import loose
from .layout import header_of
from .options import Options, option

ASSUMED = "assumed"
ASK = f"Say which with {option('samples_in')} rows or columns."
OF_SAMPLES_ONLY = {"diagnosis", "dx", "outcome", "disease state", "disease status", "case control"}
GLANCE = 200  # rows and columns whose values are looked at


def orientation(grid: Grid, options: Options, sheet_ids: Collection[str]) -> tuple[str, str]:
    """Whether the samples are in "rows" or "columns", and why. A doubt goes into the notes."""
    if given := options.samples_in or grid.samples_in:
        return given, "as given" if options.samples_in else "as the format has them"
    top, side = header_of(grid), header_of(grid.T)
    signs = _signs(grid, top, side, options, sheet_ids)
    why, sign = next(((why, sign) for why, sign in signs if sign), (ASSUMED, 0))
    if not sign:
        is_tall = len(side) > max(1000, 5 * len(top)) and (grid.is_mostly_text[0] or not top[0])
        sign = -1 if is_tall else 1
    # A table of lipids has a column "class" too.
    is_weak = why in (ASSUMED, "by where the classes are")
    if sign > 0 and is_weak and (against := _against_rows(grid, top)):
        grid.notes["Doubt"] = f"The samples may be in rows, or in columns, since {against}. {ASK}"
    return ("rows" if sign > 0 else "columns"), why


def with_names_first(grid: Grid) -> Grid:
    """Some tables have the names of their rows in a later column."""
    is_text = grid.is_mostly_text
    if is_text[0] or not grid.is_filled[0, 0] or names.describes_samples(grid.row(0)[0]):
        return grid
    for column in np.flatnonzero(is_text)[::-1].tolist():
        name, *cells = grid.column(column)
        has_label = any(cell.casefold() in names.LABELS for cell in cells[:20])
        if len(set(cells)) == len(cells) and (has_label or _names_features(name)):
            return grid.take(columns=np.r_[column, :column, column + 1 : grid.shape[1]])
    return grid


def _names_features(title: str) -> bool:
    return bool(names.FEATURE.fullmatch(names.words(title)))


def _signs(
    grid: Grid, top: list[str], side: list[str], options: Options, sheet_ids: Collection[str]
) -> Iterator[tuple[str, int]]:
    """The strongest first. Each is positive for samples in rows, and negative for columns."""
    across, down = (set(map(str.casefold, texts[1:])) for texts in (top, side))
    down |= {cell.casefold() for row in grid.above for cell in row[:1]}

    def more_across(wanted: Iterable[str]) -> int:
        keys = set(map(str.casefold, wanted))
        return len(keys & across) - len(keys & down)

    given = [*options.named_columns, *options.features]
    yield "by the names given", more_across(given) or top[0] in given
    if sheet_ids:
        keys = set(map(loose, sheet_ids)) - {""}
        in_side, in_top = (len(keys.intersection(map(loose, one[1:]))) for one in (side, top))
        yield "by the sample sheet", in_side - in_top
    yield "by where the classes are", more_across(names.LABELS - {"y"})
    yield "by the m/z values", _is_axis(top[1:]) - _is_axis(side[1:])
    is_numeric = ~grid.is_mostly_text
    numeric = grid.take(columns=np.r_[True, is_numeric[1:]])
    # A row of units has no name, and a numeric first column holds no names at all.
    is_named = grid.take(columns=[0]).is_text[:, 0] & ~is_numeric[0]
    rows = np.flatnonzero((numeric.T.is_mostly_text & is_named)[1:]) + 1
    # A sample that reads "failed" throughout is no row of classes.
    yield "by a row of text", -any(len(set(numeric.row(row)[1:])) > 1 for row in rows.tolist())
    yield "by the first name", -_names_features(top[0])
    yield "by the first name", _names_samples(top[0])
    yield "by the other columns", _describes_people(top)


def _describes_people(top: list[str]) -> bool:
    plain = set(map(names.words, top[:GLANCE])) - names.LABELS
    return any(map(_names_samples, plain)) or not plain.isdisjoint(("age", "sex", "gender"))


def _names_samples(title: str) -> bool:
    plain = names.words(title)
    is_known = (
        plain in names.LABELS or names.SAMPLE.fullmatch(plain) or names.GROUP.fullmatch(plain)
    )
    return bool(is_known) and plain not in ("id", "name", "unnamed 0")


def _against_rows(grid: Grid, top: list[str]) -> str:
    """What suggests that the rows are features."""
    titles = set(map(names.words, top[:GLANCE]))
    if _describes_people(top) or titles & OF_SAMPLES_ONLY or _is_axis(top[1:]):
        return ""
    if _names_features(top[0]):
        return f"{top[0]!r} names features"
    if sum(bool(names.FILE_SUFFIX.search(names.undecorated(one)[0])) for one in top[:GLANCE]) > 2:
        return "the columns are named after files"
    details = [one for one in top[1:GLANCE] if names.FEATURE_DETAIL.fullmatch(names.words(one))]
    if len(details) > 1:
        return f"{details[0]!r} and {details[1]!r} describe features"
    return "its rows differ in level, as features do" if _rows_differ(grid) else ""


def _rows_differ(grid: Grid) -> bool:
    """Features differ in level far more than samples do, even those of one class."""
    part = grid.take(slice(1, GLANCE), slice(1, GLANCE))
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


def _is_axis(texts: list[str]) -> int:
    """Whether the names, but for a few at either end, are ascending m/z values."""
    margin = min(len(texts) // 4, 20)
    middle = texts[margin : len(texts) - margin]
    if len(texts) < 8 or middle[0][:1].isalpha():
        return 0
    mz = Features(len(middle), middle).mz
    return int(mz is not None and bool((np.diff(mz) > 0).all()) and bool((mz % 1).any()))
