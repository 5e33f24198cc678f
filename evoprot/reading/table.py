"""From a grid of cells to samples, features and annotations."""

from collections.abc import Collection
from itertools import compress

import numpy as np
import pandas as pd

from ..core.arrays import BoolArray
from ..core.dataset import Dataset, SetAside
from . import names
from .grid import Grid
from .layout import first_texts, header_of, require_header, trim
from .long import read_long
from .measurements import UNLESS_KEPT, by_name
from .options import Options, option
from .orientation import orientation, with_names_first
from .turning import turned


def read_grid(grid: Grid, options: Options, sheet_ids: Collection[str] = ()) -> Dataset:
    """The data in a grid. The roles of the annotations are not settled yet."""
    grid = trim(grid)
    require_header(grid, options)
    if (long := read_long(grid, options, sheet_ids)) is not None:
        return long
    grid = grid if grid.samples_in else with_names_first(grid)
    samples_in, why = orientation(grid, options, sheet_ids)
    grid.notes["Layout"] = f"samples in {samples_in} ({why})"
    details, above = None, pd.DataFrame()
    if is_turned := samples_in == "columns":
        grid, details, above = turned(grid, options)
    else:
        texts = [next(filter(None, row), "") for row in grid.above]
        grid.set_aside.append(SetAside("line", texts, "above the header"))
    grid = _without_other_rows(grid, options, samples_in.removesuffix("s"))
    header, body = header_of(grid), grid.take(rows=slice(1, None))
    if is_turned:
        header[0] = "sample"
    reasons = _not_features(grid, header, options)
    is_feature = ~np.isin(np.arange(len(header)), list(reasons))
    titles = {column: header[column] or f"column {column + 1}" for column in reasons}
    titles = dict(zip(titles, names.distinct(titles.values()), strict=True))
    features = list(compress(header, is_feature.tolist()))
    known = pd.DataFrame(
        {titles[column]: body.column(column) for column in titles}, range(body.shape[0])
    )
    if len(above.columns):
        above = above[~above.index.duplicated()].reindex(body.column(0))
    values = body.take(columns=is_feature).pop_values(
        f" Correct it, or set its feature aside with {option('ignore')}."
    )
    known.index = _pop_ids(grid, known, options, first=titles.get(0), unnamed=not header[0])
    if len(above.columns):
        above = above.rename(columns={title: f"{title} (above)" for title in known})
        known = pd.concat([above.set_axis(known.index), known], axis=1)
        grid.set_aside.append(SetAside("annotation", list(above), "above the header"))
    for reason in dict.fromkeys(reasons.values()):
        aside = [titles[one] for one in titles if reasons[one] == reason and titles[one] in known]
        grid.set_aside.append(SetAside("annotation", aside, reason))
    return Dataset(
        pd.DataFrame(values, known.index, features, copy=False),
        known.get(grid.label),
        annotations=known,
        feature_annotations=None if details is None else details[is_feature[1:]].set_axis(features),
        notes=grid.notes,
        set_aside=grid.set_aside,
    )


def _not_features(grid: Grid, header: list[str], options: Options) -> dict[int, str]:
    """By column, the reason. Text among more than a few numbers is left to be an error."""
    reasons = by_name(header, options, grid.label)
    for column in np.flatnonzero(grid.is_mostly_text).tolist():
        cells = grid.take(slice(1, None), [column])
        is_plainly_text = cells.is_text.sum() > 9 * cells.is_number.sum()
        is_expected = column == 0 or column in reasons or is_plainly_text
        if is_expected and header[column] not in options.ignore:
            reasons[column] = "text"
    codes = set(grid.nominal) - {*options.keep, *options.features}
    for column in [column for column, name in enumerate(header) if name in codes]:
        reasons.setdefault(column, f"nominal; {UNLESS_KEPT}")
    return dict(sorted(reasons.items()))


def _without_other_rows(grid: Grid, options: Options, what: str) -> Grid:
    """Without the rows that are no samples: units, totals and those to be ignored."""
    first = grid.column(0)
    rows = np.arange(len(first))
    end = len(first)
    # Only below the samples and only once, since "SD" is also the class of stable disease.
    while (
        end > 2
        and names.SUMMARY.fullmatch(names.words(first[end - 1]))
        and first.count(first[end - 1]) == 1
    ):
        end -= 1
    reasons: dict[str, BoolArray] = {
        "units": (rows == 1) & _has_units(grid),
        "a summary": rows >= end,
        "ignored": (rows > 0) & np.isin(first, list(options.ignore)),
    }
    wanted = np.ones(len(first), bool)
    for why, unwanted in reasons.items():
        grid.set_aside.append(SetAside(what, first_texts(grid.take(unwanted)), why))
        wanted &= ~unwanted
    return grid.take(rows=wanted)


def _has_units(grid: Grid) -> bool:
    """Whether the second row holds units, and not a sample in which nothing could be measured."""
    if grid.shape[0] < 3 or grid.take([1]).is_number.any():
        return False
    cells, is_text = grid.row(1), grid.is_mostly_text
    has_class = any(
        cells[column] in grid.column(column)[2:]
        for column in np.flatnonzero(is_text & grid.is_text[1]).tolist()
    )
    if has_class or any(cell.startswith(("<", ">")) for cell in cells):
        return False
    return not cells[0] or bool(grid.is_text[1, ~is_text].sum() > (~is_text).sum() / 2)


def _pop_ids(
    grid: Grid, known: pd.DataFrame, options: Options, first: str | None, unnamed: bool
) -> pd.Index:
    """Take the samples' ids out of the annotations. Without any, the samples are numbered."""
    given = (options.label, options.group, options.batch, grid.label, *(options.where or ()))
    roles = {names.find(name, known) for name in given if name}
    free = {title: names.words(title) for title in known if title not in roles}
    # These must be ids, and a repeat among them is a fault. The likely ones need not be.
    certain = [title for title, name in free.items() if names.SAMPLE.fullmatch(name)]
    likely = [
        one for one, name in free.items() if names.GROUP.fullmatch(name) or name[-3:] == " id"
    ]
    if first in free and not (free[first] in names.LABELS or names.COVARIATE.search(free[first])):
        (certain if unnamed else likely).append(first)
    if options.ids and (chosen := names.find(options.ids, known)):
        certain, likely = [chosen], []
    for title in certain + likely:
        if known[title].is_unique and known[title].all():
            return pd.Index(known.pop(title), name=title)
    if not certain:
        return pd.RangeIndex(1, len(known) + 1)
    ids = known[certain[0]]
    row = int(np.argmax(ids.duplicated() | (ids == "")))
    problem = f"the sample {ids[row]!r} stands twice" if ids[row] else "a sample has no id"
    raise grid.error(
        f"{problem}. If {certain[0]!r} names subjects with several samples, "
        f"say so with {option('group')}.",
        row + 1,
    )
