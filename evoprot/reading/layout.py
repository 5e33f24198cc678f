"""From a grid to a `Dataset`: the block of values, and what stands above it and beside it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, SetAside
from ..data.features import Features
from ..utils.arrays import BoolArray, IntArray
from ..utils.errors import listing
from . import headers, margins, names
from .extent import spread, trim_to_table
from .features import UNLESS_KEPT, UNSURE, by_reason, excluded_by_name, with_limits
from .grid import Grid
from .long_tables import read_long
from .options import Options, column_letters, option
from .orientation import find_orientation
from .quantities import Family, chosen_columns

ENDS_IN_ID = re.compile(".* id")
# The descriptions that give a probe's kind, and the kinds that measure nothing in the sample.
PROBE_KIND = re.compile("code ?class|class name|(probe|control|analyte|target|feature) type")
CONTROL_PROBE = re.compile(
    "(pos(itive)?|neg(ative)?)( control)?|spike ?in|ligation|binding|purification"
)
Notes = dict[str, list[str]]  # rows or columns of descriptions, by their titles


class Table(NamedTuple):
    """A table with a row for each sample. Its first row is the header, however the file has it."""

    grid: Grid
    header: list[str]
    ids: list[str] | None  # the rows' names, if the file has them as titles
    of_rows: Notes
    of_columns: Notes
    is_apart: BoolArray  # for each row, whether text parts it from the others
    is_declared: bool  # whether every row is known to be a sample


def read_grid(grid: Grid, options: Options, sheet_ids: Collection[str] = ()) -> Dataset:
    """Find the layout of a grid, and split it into features and annotations.

    `sheet_ids` are the cells of any sample sheet, which help to recognise the samples.
    """
    grid = trim_to_table(grid, None, options)
    _require_header(grid, options)
    if (long := read_long(grid, options, sheet_ids)) is not None:
        return long
    titles, above = headers.titles_of(grid)
    key = headers.key_column(grid, titles, sheet_ids)
    order = np.r_[key, :key, key + 1 : len(titles)]
    top = [titles[key], *titles[:key], *titles[key + 1 :]]
    front = grid.take(columns=order)
    samples_in, why = find_orientation(front, top, headers.header_of(front.T), options, sheet_ids)
    grid.notes["Layout"] = f"samples in {samples_in} ({why})"
    is_numeric = _holds_values(grid)
    family = chosen_columns(grid, titles, is_numeric, options, samples_in == "columns")
    if samples_in == "columns":
        table = turned(grid, headers.feature_names(grid, titles, options), family)
    else:
        table = _upright(grid, titles, above, family)
    return split(table, grid, options, sheet_ids)


def read_panel(
    grid: Grid, titles: list[str], features: Sequence[int], details: Notes, options: Options
) -> Dataset:
    """Read a table whose format tells that the rows are samples, and which columns are features."""
    grid.samples_in, grid.notes["Layout"] = "rows", "samples in rows"
    grid.nominal = set(titles) - {titles[column] for column in features}
    ids = grid.column(0)[1:]
    unique = names.make_unique(ids)
    data = split(
        Table(grid, titles, unique, {}, details, np.zeros(len(ids), bool), True), grid, options
    )
    # Samples that share an id are numbered later, and form a group.
    assert data.annotations is not None
    index = data.X.index.map(dict(zip(unique, ids, strict=True))).rename(None)
    data.X.index = data.annotations.index = index
    data.annotations = data.annotations.loc[:, (data.annotations != "").any()]
    return data


def _require_header(grid: Grid, options: Options) -> None:
    """Refuse a table whose first row is a sample. Ascending numbers may be names, such as m/z."""
    top = grid.take([0])
    is_number = top.is_number[0]
    expects_mz = Features.named(options.features).mz is not None
    if is_number.mean() < 0.5 or not top.is_filled[0, 0] or expects_mz or options.start:
        return
    steps = np.diff(top.take(columns=is_number).values()[0])
    if (len(steps) >= 7 and (steps > 0).all()) or (len(steps) >= 2 and (steps == 1).all()):
        return
    for column in np.flatnonzero(top.is_text[0]).tolist():
        name, *cells = grid.column(column)
        heads_classes = name not in cells and len(set(cells)) <= len(cells) / 2
        if heads_classes or names.is_title(name):
            return
    if {*options.named_columns, *options.features}.isdisjoint(headers.header_of(grid)):
        advice = f"or give the first value's cell with {option('start')}"
        raise grid.error(f"this looks like data. Put a header above it, {advice}.", 0)


def _holds_values(grid: Grid) -> BoolArray:
    """Mark the columns that are not text. Rows without values, such as of units, do not count."""
    has_values = np.asarray(grid.take(columns=slice(1, 200)).is_value.any(axis=1))
    has_values[~has_values] = grid.take(~has_values, slice(1, None)).is_value.any(axis=1)
    has_values[0] = True
    return ~(grid.take(rows=has_values) if has_values.sum() > 1 else grid).is_mostly_text


def turned(grid: Grid, features: tuple[int, list[str]], family: Family | None) -> Table:
    """Turn a table that has a column for each sample.

    `features` are the column that names the rows, and those names. `family` gives the samples'
    columns by their names, if they are known.
    """
    (titles, above), (naming, header) = headers.titles_of(grid), features
    is_numeric = _holds_values(grid)
    for column in np.flatnonzero(~is_numeric).tolist():  # A sample may have much stray text.
        is_plain = titles[column] and not names.is_detail(titles[column])
        is_numeric[column] = is_plain and grid.body.take(columns=[column]).is_value.any()
    is_numeric[naming] = False
    columns = list(family.values()) if family else np.flatnonzero(is_numeric).tolist()
    if not columns:
        raise grid.error(f"no column holds a sample's measurements. See {option('samples_in')}.")
    ids = list(family or (titles[column] for column in columns))
    of_rows = {title: [cells[column] for column in columns] for title, cells in above.items()}
    if family and not set(ids) <= set(titles):
        of_rows["column"] = [titles[column] for column in columns]
        grid.notes.setdefault("Values", f"columns such as {titles[columns[0]]!r}")
    others = np.setdiff1d(np.arange(len(titles)), [naming, *columns]).tolist()
    texts = [headers.column_title(titles, column) for column in others]
    grid.set_aside.append(SetAside("column", texts, "they describe features"))
    of_columns = {
        title: grid.column(column)
        for column, title in zip(others, texts, strict=True)
        if len(others) < 20 or headers.KEPT_DETAILS.search(title)
    }
    runs = np.cumsum(~is_numeric)[columns]
    sizes = np.bincount(runs)
    is_apart = (2 * sizes[runs] <= sizes.max()) & (2 * sizes.max() >= len(runs))
    cells = grid.take(columns=[naming, *columns]).T
    return Table(cells, ["sample", *header], ids, of_rows, of_columns, is_apart, bool(family))


def _upright(grid: Grid, titles: list[str], above: Notes, family: Family | None) -> Table:
    """Take a table that has a row for each sample. `family` gives the features, if known."""
    if family:
        named = {column: name for name, column in family.items()}
        is_sibling = re.compile("|".join(map(re.escape, family))).search
        rest = [column for column in range(len(titles)) if column not in named]
        is_numeric = _holds_values(grid)
        unused = [c for c in rest if is_numeric[c] and c and not names.describes_samples(titles[c])]
        unused += [c for c in rest if c > min(named) and c not in unused and is_sibling(titles[c])]
        grid.set_aside.append(SetAside("column", [titles[c] for c in unused], "not the values"))
        columns = np.setdiff1d(np.arange(len(titles)), unused).tolist()
        grid, titles = grid.take(columns=columns), [named.get(c, titles[c]) for c in columns]
        above = {title: [cells[column] for column in columns] for title, cells in above.items()}
    is_apart = np.zeros(grid.shape[0] - 1, bool)
    return Table(grid, titles, None, {}, above, is_apart, grid.samples_in == "rows")


def split(table: Table, whole: Grid, options: Options, sheet_ids: Collection[str] = ()) -> Dataset:
    """Take the samples, features and annotations from a table, which lies in the grid `whole`."""
    header, is_turned = table.header, table.ids is not None
    is_numeric = _holds_values(table.grid)
    reasons = excluded_by_name(header, options, whole.label, table.grid.body, is_turned)
    reasons |= {0: "ids"} if is_turned else {}
    is_sample, details = _samples(table, is_numeric, reasons, options, sheet_ids)
    if not is_sample.any():
        raise whole.error(f"no sample is left. See {option('start')} and {option('samples_in')}.")
    grid = table.grid.take(rows=np.r_[True, is_sample])
    body, details = grid.body, table.of_columns | details
    for flags in details.values():  # A row of a few flags may mark the label's column.
        marked = [c for c, flag in enumerate(flags) if flag in ("class", "target", "outcome") and c]
        if len(marked) == 1 and 2 * flags.count("") > len(flags) and options.labelled:
            whole.label, reasons[marked[0]] = header[marked[0]], "flagged as the label"
    reasons = _not_features(grid, header, reasons, details, is_turned, options)
    is_feature = np.ones(len(header), bool)
    is_feature[list(reasons)] = False
    corner = _corner(whole, body.take(columns=is_feature))
    titles = names.make_unique(headers.column_title(header, column) for column in reasons)
    cells = {title: body.annotation(column) for column, title in zip(reasons, titles, strict=True)}
    annotations = pd.DataFrame(cells, range(body.shape[0]))
    if table.ids is None:
        first = titles[0] if 0 in reasons else None
        annotations.index = _pop_ids(grid, annotations, options, first, not header[0], sheet_ids)
    else:
        annotations.index = ids = pd.Index(table.ids, name=titles[0])[is_sample]
        del annotations[titles[0]]
        if not ids.is_unique:
            advice = (
                f"If this is not the header, give the first value's cell with {option('start')}."
            )
            raise grid.error(f"the sample {ids[ids.duplicated()][0]!r} stands twice. {advice}", 0)
    for title, texts in reversed(table.of_rows.items()):
        title = f"{title} (above)" if title in annotations else title
        annotations.insert(0, title, np.array(texts, object)[is_sample].tolist())
    grid.set_aside.append(SetAside("annotation", list(table.of_rows), "above the header"))
    pairs = zip(titles, reasons.values(), strict=True)
    grid.set_aside += by_reason([(title, why) for title, why in pairs if title in annotations])
    features = pd.Index(header)[is_feature]
    values, kinds = body.take(columns=is_feature).pop_values()
    described = pd.DataFrame(details)[is_feature].set_axis(features) if details else None
    data = Dataset(
        pd.DataFrame(values, annotations.index, features, copy=False),
        annotations.get(whole.label),
        annotations=annotations,
        feature_annotations=described,
        notes=grid.notes,
        set_aside=grid.set_aside,
        corner=corner,
    )
    return with_limits(data, kinds, options)


def _first_lines(grid: Grid, options: Options) -> tuple[int, int]:
    """Return how many of the grid's rows and columns lie before the user's `start`."""
    before = grid.position(*options.first_cell) if options.start else (0, 0)
    return (before[1], before[0]) if grid.is_turned else before


def _samples(
    table: Table, is_numeric: BoolArray, reasons: dict[int, str], options: Options,
    sheet_ids: Collection[str],
) -> tuple[BoolArray, Notes]:  # fmt: skip
    """Mark the rows that are samples. Return the others too, since they describe the features."""
    grid, is_turned = table.grid, table.ids is not None
    is_measured = is_numeric.copy()
    is_measured[list(reasons)] = False
    key = 0 if is_turned else headers.id_column(grid, table.header, ~is_measured, options)
    ids = table.ids or ([""] * grid.shape[0] if key is None else grid.column(key))[1:]
    rows = margins.edges(np.ones(len(ids), bool))
    part = grid.take(rows + 1)
    notes = [part.column(c) for c in np.flatnonzero(~is_measured)[:30].tolist() if c != key]
    notes += [[cells[row] for row in rows] for cells in table.of_rows.values()]
    # A row without an id, such as one of limits, may have its title in another column.
    titles = [
        ids[row] or ("" if key is None else next((c[place] for c in notes[::-1] if c[place]), ""))
        for place, row in enumerate(rows.tolist())
    ]
    keys = set(map(names.loose_id, sheet_ids)) - {""}
    is_listed = np.array([names.loose_id(ids[row]) in keys for row in rows], bool)
    is_listed &= ~margins.are_named(titles)
    sure = is_listed | np.isin(titles, list(options.keep))
    is_early = np.arange(1, len(ids) + 1) < _first_lines(grid, options)[0]
    if options.start and len(rows):
        sure[np.argmin(is_early[rows])] = True
    describes, is_unsure = is_early.copy(), np.zeros(len(ids), bool)
    if not table.is_declared and is_measured.any():
        columns = np.flatnonzero(is_measured)
        block = part.take(columns=columns[spread(len(columns))])
        verdict = margins.judge_samples(block, titles, notes, table.is_apart[rows], sure)
        describes[rows] |= verdict.describes | (verdict.is_unsure & is_listed.any())
        describes[rows] |= is_turned & (np.array(titles) == "")
        is_unsure[rows] = verdict.is_unsure
    whole_titles = table.of_rows.get("column", ids)
    is_ignored = np.isin(ids, list(options.ignore)) | np.isin(whole_titles, list(options.ignore))
    what, titled = "column" if is_turned else "row", dict(zip(rows.tolist(), titles, strict=True))
    if unsure := [titled[row] for row in np.flatnonzero(is_unsure & ~describes & ~is_ignored)]:
        grid.notes.setdefault(
            "Doubt",
            f"The {what}s {listing(unsure, 10)} may be samples, or describe the features. Name "
            f"each with {option('keep')} or {option('ignore')}, or give a sample sheet.",
        )
    aside = np.flatnonzero(describes & ~is_ignored).tolist()
    texts = [titled.get(row) or ids[row] or f"{what} {row + 2}" for row in aside]
    grid.set_aside.append(SetAside(what, texts, "they describe features"))
    ignored = [name for name in options.ignore if name in ids or name in whole_titles]
    grid.set_aside.append(SetAside(what, ignored, "ignored"))
    details = dict(zip(texts[:50], (grid.row(row + 1) for row in aside), strict=False))
    return ~describes & ~is_ignored, details


def _not_features(
    grid: Grid, header: list[str], reasons: dict[int, str], details: Notes, is_turned: bool,
    options: Options,
) -> dict[int, str]:  # fmt: skip
    """Return the columns that are not features, with the reasons, which extend those given.

    Text in a column with more than a few numbers is not set aside, so that it raises an error.
    """
    body, kept = grid.body, {*options.keep, *options.features}
    for column in np.flatnonzero(grid.is_mostly_text).tolist():
        cells = body.take(columns=[column])
        is_plainly_text = cells.is_text.sum() > 9 * cells.is_number.sum()
        is_expected = column == 0 or column in reasons or is_plainly_text
        if is_expected and header[column] not in options.ignore:
            reasons[column] = "text"
    has_number = np.asarray(body.take(slice(20)).is_number.any(axis=0))
    for column in np.flatnonzero(~has_number)[:500].tolist():
        cells = body.take(columns=[column])
        if column not in reasons and header[column] not in kept and not cells.is_number.any():
            if {"<", ">"} <= {text[:1] for text in cells.column(0)}:  # bands, such as of age
                reasons[column] = "text"
            elif options.labelled and not (grid.samples_in or cells.is_filled.any()):
                # An empty feature has the descriptions of the others, which a subheading lacks.
                is_described = any(row[column] for row in details.values())
                if (details or not is_turned) and not (
                    is_described and (is_turned or has_number[:column].any())
                ):
                    reasons[column] = "empty"
    declared = {column: "nominal" for column, name in enumerate(header) if name in grid.nominal}
    for kinds in [details[title] for title in details if names.fits(title, PROBE_KIND)]:
        controls = [column for column, kind in enumerate(kinds) if names.fits(kind, CONTROL_PROBE)]
        declared |= dict.fromkeys(controls if 2 * len(controls) < len(kinds) else (), "controls")
    for column in [column for column in declared if header[column] not in kept]:
        reasons.setdefault(column, f"{declared[column]}; {UNLESS_KEPT}")
    first = _first_lines(grid, options)[1]
    reasons = dict.fromkeys(range(first), "before the start") | reasons
    is_free, parts = np.ones(len(header), bool), np.zeros(len(header), bool)
    is_free[list(reasons)] = False
    parts[[c for c, why in reasons.items() if why not in ("given a role", "ignored", "empty")]] = 1
    # Unknown compounds lack descriptions, so in a list of features that is no sign.
    notes = [] if is_turned else list(details.values())
    if not (grid.samples_in or grid.legend is not None or (options.columns and not is_turned)):
        verdict = margins.judge_features(body, header, notes, is_free, parts)
        for lines, why in zip(verdict, (f"describes samples; {UNLESS_KEPT}", UNSURE), strict=True):
            for column in np.flatnonzero(lines & (options.labelled or why != UNSURE)).tolist():
                is_started = options.start and 2 * column < first + len(header)
                if header[column] not in kept and not is_started:
                    reasons[column] = why
    if options.labelled and not options.features:
        controls = [
            column for column in names.control_columns(header) if header[column] not in kept
        ]
        reasons = dict.fromkeys(controls, UNSURE) | reasons
    return dict(sorted(reasons.items()))


def _pop_ids(
    grid: Grid, annotations: pd.DataFrame, options: Options, first: str | None, unnamed: bool,
    sheet_ids: Collection[str],
) -> pd.Index:  # fmt: skip
    """Remove the samples' ids from the annotations and return them, or else number the samples."""
    given = (options.label, options.group, options.batch, grid.label, *(options.where or ()))
    roles = {names.find(name, annotations) for name in given if name}
    free = {title: names.words(title) for title in annotations if title not in roles}
    # A column in `certain` must hold ids, so a repeat in it is an error. In `likely` it is not.
    certain = [title for title in free if names.fits(title, names.SAMPLE)]
    likely = [title for title in free if names.fits(title, names.GROUP, ENDS_IN_ID)]
    if first in free and not (free[first] in names.LABELS or names.COVARIATE.search(free[first])):
        (certain if unnamed else likely).append(first)
    # A "group" with a value for each of many samples is no class.
    likely += [title for title in free if free[title] == "group" and len(annotations) > 9]
    listed = [t for t in free if sheet_ids and annotations[t].isin(sheet_ids).mean() > 0.5]
    listed = [t for t in listed if not annotations[t].str.isdigit().all() or t in certain]
    if options.ids and (chosen := names.find(options.ids, annotations)):
        certain, likely, listed = [chosen], [], []
    for title in listed[:1] if first else ():  # Blanks and standards may have only the first name.
        annotations[title] = annotations[title].replace("", None).fillna(annotations[first])
    for title in listed + certain + likely:
        if annotations[title].is_unique and annotations[title].all():
            return pd.Index(annotations.pop(title), name=title)
    if not (certain := [t for t in certain if not re.search("bar ?code", free.get(t, ""))]):
        return pd.RangeIndex(1, len(annotations) + 1)
    ids = annotations[certain[0]]
    row = int(np.argmax(ids.duplicated() | (ids == "")))
    problem = f"the sample {ids[row]!r} stands twice" if ids[row] else "a sample has no id"
    raise grid.error(
        f"{problem}. If {certain[0]!r} names subjects with several samples, "
        f"say so with {option('group')}.",
        row + 1,
    )


def _corner(whole: Grid, block: Grid) -> pd.DataFrame | None:
    """Return the cells around the edges of the `block`, titled by their places and parts."""
    if not all(block.shape):
        return None
    kinds = ("feature", "sample") if block.is_turned else ("sample", "feature")
    rows, columns = whole.holds(block)
    shown = [_around_edges(rows, 4), _around_edges(columns, 3)]
    part = whole.take(*shown)
    down = [
        f"{part.place(place, 0)[0]} {kinds[0] if rows[row] else f'about {kinds[1]}s'}"
        for place, row in enumerate(shown[0])
    ]
    across = [
        f"{column_letters(part.place(0, place)[1])} "
        f"{kinds[1] if columns[column] else f'about {kinds[0]}s'}"
        for place, column in enumerate(shown[1])
    ]
    above = [[cells[column] for column in shown[1]] for cells in whole.above[-4:]]
    down = [f"about {kinds[1]}s"] * len(above) + [f"{part.place(0, 0)[0]} header", *down[1:]]
    return pd.DataFrame([*above, *map(part.row, range(part.shape[0]))], down, across)


def _around_edges(is_inside: BoolArray, most: int) -> Sequence[int] | IntArray:
    """Return the first line, a few before the block, its first two and its last, and one after."""
    inside = np.flatnonzero(is_inside)
    lines = [0, *range(max(inside[0] - most + 1, 0), inside[0]), *inside[:2], inside[-1]]
    return np.unique([*lines, min(inside[-1] + 1, len(is_inside) - 1)])
