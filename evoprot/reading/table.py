"""From a grid of cells to samples, features and annotations."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress, permutations

import numpy as np
import pandas as pd

from ..core.arrays import BoolArray
from ..core.dataset import Dataset, SetAside
from ..core.errors import listing
from . import names
from .grid import Grid
from .layout import header_of, orientation, require_header, trim
from .measurements import by_name
from .options import Options, option


def understand(grid: Grid, options: Options, sheet_ids: Collection[str] = ()) -> Dataset:
    """The data in a grid. The roles of the annotations are not settled yet."""
    grid = trim(grid)
    require_header(grid, options)
    samples_in, why = orientation(grid, options, sheet_ids)
    grid.notes["Layout"] = f"samples in {samples_in} ({why})"
    is_turned = samples_in == "columns"
    grid, details = _turned(grid, options) if is_turned else (grid, None)
    grid = _without_other_rows(grid, options, samples_in.removesuffix("s"))
    header, body = header_of(grid), grid.take(rows=slice(1, None))
    if is_turned:
        header[0] = "sample"
    reasons = _not_features(grid, header, options)
    is_feature = ~np.isin(np.arange(len(header)), list(reasons))
    features = list(compress(header, is_feature.tolist()))
    titles = {column: header[column] or f"column {column + 1}" for column in reasons}
    _require_distinct(
        grid, [*features, *(one for one in titles.values() if one not in options.ignore)]
    )
    values = body.take(columns=is_feature).values(
        f" Correct it, or set its feature aside with {option('ignore')}."
    )
    known = pd.DataFrame(
        {titles[column]: body.column(column) for column in titles}, range(len(values))
    )
    _refuse_long_form(grid, known, len(features), options)
    known.index = _pop_ids(grid, known, options, first=titles.get(0), unnamed=not header[0])
    for reason in dict.fromkeys(reasons.values()):
        aside = [titles[one] for one in titles if reasons[one] == reason and titles[one] in known]
        grid.set_aside.append(SetAside("annotation", aside, reason))
    return Dataset(
        pd.DataFrame(values, known.index, features, copy=False),
        known[grid.label] if grid.label else None,
        annotations=known,
        feature_annotations=None if details is None else details[is_feature[1:]].set_axis(features),
        notes=grid.notes,
        set_aside=grid.set_aside,
    )


def _not_features(grid: Grid, header: list[str], options: Options) -> dict[int, str]:
    """By column, the reason. Text among more than a few numbers is left to be an error."""
    is_text, is_number = grid.is_text[1:], grid.is_number[1:]
    reasons = by_name(header, options, grid.label)
    for column in np.flatnonzero(grid.is_mostly_text).tolist():
        is_plainly_text = is_text[:, column].sum() > 9 * is_number[:, column].sum()
        if (column == 0 or column in reasons or is_plainly_text) and header[
            column
        ] not in options.ignore:
            reasons[column] = "text"
    return dict(sorted(reasons.items()))


def _turned(grid: Grid, options: Options) -> tuple[Grid, pd.DataFrame | None]:
    """The grid with a row for each sample, and what else it said of each feature."""
    header = grid.row(0)
    plain = list(map(names.words, header))
    is_naming = np.array([bool(names.FEATURE.fullmatch(name)) for name in plain])
    is_detail = np.array([not name or bool(names.FEATURE_DETAIL.fullmatch(name)) for name in plain])
    has_numbers = np.asarray(grid.is_number[:, 1:].any(axis=1))  # unlike a row of classes
    is_detail |= is_naming | grid.take(rows=np.r_[True, has_numbers[1:]]).is_mostly_text
    is_detail[0] = True
    details = np.flatnonzero(is_detail).tolist()
    columns = {column: grid.column(column)[1:] for column in details}
    preferred = [0] if plain[0] != "row id" else []
    usable = (
        column
        for column in preferred + np.flatnonzero(is_naming).tolist()
        if len(set(columns[column]) - {""}) == len(columns[column])
    )
    naming = next(usable, 0)
    if is_detail.all():
        raise grid.error("no column holds a sample's measurements.")
    others = {
        header[column] or f"column {column + 1}": columns[column]
        for column in details
        if column != naming
    }
    grid.set_aside.append(SetAside("column", list(others), "they describe features"))
    turned = grid.take(columns=[naming, *np.flatnonzero(~is_detail).tolist()]).T
    return turned, pd.DataFrame(others) if others else None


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
        texts = [next(filter(None, grid.row(row)), "") for row in rows[unwanted].tolist()]
        grid.set_aside.append(SetAside(what, texts, why))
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


def _refuse_long_form(grid: Grid, known: pd.DataFrame, n_features: int, options: Options) -> None:
    """With a row for each measurement, all features would be pooled into one."""
    given = {names.find(name, known) for name in (*options.named_columns, *options.ignore)}
    free = known.loc[:, ~known.columns.duplicated()] if n_features <= 10 else known[[]]
    plain = {title: names.words(title) for title in free}
    for feature, sample in permutations(plain, 2):
        if (
            feature not in given
            and (names.FEATURE.fullmatch(plain[feature]) or plain[feature] in ("assay", "variable"))
            and (names.SAMPLE.fullmatch(plain[sample]) or names.GROUP.fullmatch(plain[sample]))
            and free[[sample, feature]].nunique().max() <= len(free) / 2
            and not free.duplicated([sample, feature]).any()
        ):
            raise grid.error(
                f"it has a row for each {sample!r} and {feature!r}. Pivot it to a column for each "
                f"{feature!r}, or if these are the classes, say so with {option('label')}."
            )


def _require_distinct(grid: Grid, header: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise grid.error(
            f"features are matched by name, but these repeat: {listing(repeated)}. "
            f"Rename them, or set them aside with {option('ignore')}."
        )


def _pop_ids(
    grid: Grid, known: pd.DataFrame, options: Options, first: str | None, unnamed: bool
) -> pd.Index:
    """Take the samples' ids out of the annotations. Without any, the samples are numbered."""
    given = (options.label, options.group, options.batch, grid.label)
    roles = {names.find(name, known) for name in given if name}
    free = {title: names.words(title) for title in known if title not in roles}
    # These must be ids, and a repeat among them is a fault. The likely ones need not be.
    certain = [title for title, name in free.items() if names.SAMPLE.fullmatch(name)]
    likely = [
        one for one, name in free.items() if names.GROUP.fullmatch(name) or name[-3:] == " id"
    ]
    if (
        first in free
        and free[first] not in names.LABELS
        and not names.COVARIATE.search(free[first])
    ):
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
