"""From a grid to a `Dataset`, for wide tables and for long ones.

A long table has a row for each sample and feature, and is pivoted.
"""

import re
from collections.abc import Collection
from itertools import compress, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, SetAside
from ..utils import limits
from ..utils.arrays import BoolArray, IntArray
from ..utils.errors import listing
from . import layout, names
from .features import UNLESS_KEPT, excluded_by_name
from .grid import CUT_SHORT, Grid
from .options import Options, option

ENDS_IN_ID = re.compile(".* id")
# A table with more columns is taken to have one for each feature or sample, and is not pivoted.
MAX_LONG_COLUMNS = 40
# A column with more distinct texts was written by a program, and is not searched for typing slips.
MAX_SPELLINGS = 2000
# Further titles of a long table's column of features, and those of its column of values.
FEATURE_TITLE = re.compile(r"assay|variable|target|precursor id|(.* )?protein (name|groups?)")
VALUE_TITLE = re.compile(
    r"(.* )?(value|intensity|abundance|area|quantity|concentration|conc|expression|counts?|npx)"
)


def read_grid(grid: Grid, options: Options, sheet_ids: Collection[str] = ()) -> Dataset:
    """Find the layout of a grid, and split it into features and annotations.

    `sheet_ids` are the cells of any sample sheet, which help to recognise the samples.
    """
    grid = layout.trim_to_table(grid)
    layout.require_header(grid, options)
    if (long := read_long(grid, options, sheet_ids)) is not None:
        return long
    grid = grid if grid.samples_in else layout.with_names_first(grid)
    samples_in, why = layout.find_orientation(grid, options, sheet_ids)
    grid.notes["Layout"] = f"samples in {samples_in} ({why})"
    details, above = None, pd.DataFrame()
    if is_transposed := samples_in == "columns":
        grid, details, above = layout.transpose_samples(grid, options)
    else:
        texts = [next(filter(None, row), "") for row in grid.above]
        grid.set_aside.append(SetAside("line", texts, "above the header"))
    grid = _without_other_rows(grid, options, samples_in.removesuffix("s"))
    header, body = layout.header_of(grid), grid.body
    if is_transposed:
        header[0] = "sample"
    reasons = _not_features(grid, header, options)
    is_feature = ~np.isin(np.arange(len(header)), list(reasons))
    titles = {column: layout.column_title(header, column) for column in reasons}
    titles = dict(zip(titles, names.make_unique(titles.values()), strict=True))
    features = list(compress(header, is_feature.tolist()))
    texts_by_title = {title: body.column(column) for column, title in titles.items()}
    annotations = pd.DataFrame(texts_by_title, range(body.shape[0]))
    if len(above.columns):
        above = above[~above.index.duplicated()].reindex(body.column(0))
    advice = f" Correct it, or set its feature aside with {option('ignore')}."
    values = body.take(columns=is_feature).pop_values(advice)
    annotations.index = _pop_ids(grid, annotations, options, titles.get(0), unnamed=not header[0])
    if len(above.columns):
        above = above.rename(columns={title: f"{title} (above)" for title in annotations})
        annotations = pd.concat([above.set_axis(annotations.index), annotations], axis=1)
        grid.set_aside.append(SetAside("annotation", list(above), "above the header"))
    for reason in dict.fromkeys(reasons.values()):
        aside = [title for column, title in titles.items() if reasons[column] == reason]
        aside = [title for title in aside if title in annotations]
        grid.set_aside.append(SetAside("annotation", aside, reason))
    return Dataset(
        pd.DataFrame(values, annotations.index, features, copy=False),
        annotations.get(grid.label),
        annotations=annotations,
        feature_annotations=None if details is None else details[is_feature[1:]].set_axis(features),
        notes=grid.notes,
        set_aside=grid.set_aside,
    )


def _not_features(grid: Grid, header: list[str], options: Options) -> dict[int, str]:
    """Return the columns that are not features, with the reasons.

    Text in a column with more than a few numbers is not set aside, so that it raises an error.
    """
    reasons = excluded_by_name(header, options, grid.label)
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
    """Drop the rows that are not samples: units, totals and those that the user ignores."""
    first = grid.column(0)
    rows = np.arange(len(first))
    end = len(first)
    # A summary must stand below the samples and only once, since "SD" also means stable disease.
    while (
        end > 2 and names.fits(first[end - 1], names.SUMMARY) and first.count(first[end - 1]) == 1
    ):
        end -= 1
    reasons: dict[str, BoolArray] = {
        "units": (rows == 1) & _has_units(grid),
        "a summary": rows >= end,
        "ignored": (rows > 0) & np.isin(first, list(options.ignore)),
    }
    wanted = np.ones(len(first), bool)
    for why, unwanted in reasons.items():
        grid.set_aside.append(SetAside(what, layout.first_texts(grid.take(unwanted)), why))
        wanted &= ~unwanted
    return grid.take(rows=wanted)


def _has_units(grid: Grid) -> bool:
    """Tell whether the second row holds units, and not a sample in which nothing was measured."""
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
    grid: Grid, annotations: pd.DataFrame, options: Options, first: str | None, unnamed: bool
) -> pd.Index:
    """Remove the samples' ids from the annotations and return them, or else number the samples."""
    given = (options.label, options.group, options.batch, grid.label, *(options.where or ()))
    roles = {names.find(name, annotations) for name in given if name}
    free = {title: names.words(title) for title in annotations if title not in roles}
    # A column in `certain` must hold ids, so a repeat in it is an error. In `likely` it is not.
    certain = [title for title in free if names.fits(title, names.SAMPLE)]
    likely = [title for title in free if names.fits(title, names.GROUP, ENDS_IN_ID)]
    if first in free and not (free[first] in names.LABELS or names.COVARIATE.search(free[first])):
        (certain if unnamed else likely).append(first)
    if options.ids and (chosen := names.find(options.ids, annotations)):
        certain, likely = [chosen], []
    for title in certain + likely:
        if annotations[title].is_unique and annotations[title].all():
            return pd.Index(annotations.pop(title), name=title)
    if not certain:
        return pd.RangeIndex(1, len(annotations) + 1)
    ids = annotations[certain[0]]
    row = int(np.argmax(ids.duplicated() | (ids == "")))
    problem = f"the sample {ids[row]!r} stands twice" if ids[row] else "a sample has no id"
    raise grid.error(
        f"{problem}. If {certain[0]!r} names subjects with several samples, "
        f"say so with {option('group')}.",
        row + 1,
    )


class KeyColumn(NamedTuple):
    """A long table's column of samples or features, as codes into its distinct `names`."""

    title: str
    codes: IntArray
    names: list[str]

    @classmethod
    def of(cls, body: Grid, header: list[str], column: int) -> "KeyColumn":
        return cls(header[column], *body.factorize(column))

    def merge_spellings(self) -> "KeyColumn":
        """Merge names that differ only in spelling, such as "Case" and "case"."""
        if len(self.names) > MAX_SPELLINGS:
            return self
        same, _ = pd.factorize(np.array(list(map(names.canonical, self.names)), object))
        first = np.unique(same, return_index=True)[1]
        if len(first) == len(self.names):
            return self
        return KeyColumn(self.title, same[self.codes], [self.names[code] for code in first])

    @property
    def rows(self) -> IntArray:
        """For each name, one of the rows that have it."""
        rows = np.empty(len(self.names), np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def lacks_only_last(self, other: "KeyColumn") -> bool:
        """Tell whether the name in the last row is the only one that lacks some of `other`'s."""
        is_short = np.bincount(self.codes) < len(other.names)
        return len(is_short) > 2 and np.flatnonzero(is_short).tolist() == [self.codes[-1]]

    def determines(self, codes: IntArray) -> bool:
        """Tell whether another column, given as codes, has a single value for each name."""
        return bool((codes == codes[self.rows][self.codes]).all())


def read_long(grid: Grid, options: Options, sheet_ids: Collection[str]) -> Dataset | None:
    """Pivot the grid if it has a row for each sample and feature, and else return None."""
    header, body = grid.row(0), grid.body
    if grid.samples_in or options.samples_in or not 3 <= len(header) <= MAX_LONG_COLUMNS:
        return None
    plain = list(map(names.words, header))
    given = {names.find(name, header) for name in (*options.named_columns, *options.ignore)}
    is_text = grid.is_mostly_text
    of_features = [names.fits(title, names.FEATURE, FEATURE_TITLE) for title in header]
    of_samples = [names.fits(title, names.SAMPLE, names.GROUP) for title in header]
    if chosen := options.ids and names.find(options.ids, header):
        of_samples = [name == chosen for name in header]
    is_key = is_text | of_features | of_samples
    numeric = [column for column in np.flatnonzero(~is_key).tolist() if header[column] not in given]
    measured = [column for column in numeric if not names.describes_samples(header[column])]
    measured = measured or numeric
    named = [column for column in measured if VALUE_TITLE.fullmatch(plain[column])]
    if is_key.sum() < 2 or not (measured or options.values):
        return None
    key_columns = np.flatnonzero(is_key).tolist()
    keys = {column: KeyColumn.of(body, header, column) for column in key_columns}
    in_sheet, wanted = set(sheet_ids), set(options.features)

    def evidence(pair: tuple[int, int]) -> tuple[int, int]:
        """Count the signs that the two columns name samples and features.

        More samples win a tie.
        """
        sample, feature = pair
        is_sample = of_samples[sample] or not in_sheet.isdisjoint(keys[sample].names)
        is_sample |= any(
            plain[column] in names.LABELS or header[column] == options.label
            for column in keys
            if column not in pair and keys[sample].determines(keys[column].merge_spellings().codes)
        )
        is_feature = of_features[feature] or not wanted.isdisjoint(keys[feature].names)
        return is_sample + is_feature, len(keys[sample].names)

    pairs = [
        (sample, feature)
        for sample, feature in permutations(keys, 2)
        if header[feature] not in given
        and plain[feature] not in names.LABELS
        and _form_a_matrix(keys[sample], keys[feature], of_features[feature] and of_samples[sample])
    ]
    if not pairs:
        return None
    strength, _ = evidence(best := max(pairs, key=evidence))
    sample, feature = keys[best[0]], keys[best[1]]
    varying = measured
    if len(measured) > 1:
        varying = [column for column in measured if _varies_within(body, column, sample, feature)]
        varying = varying or measured
    # Subjects and visits also form a matrix, but such a table has many measurements in each row.
    if not (strength == 2 or options.values or len(varying) == 1 or (named and len(varying) < 4)):
        return None
    if not strength:
        raise grid.error(
            f"it has a row for each {sample.title!r} and {feature.title!r}. Say which names the "
            f"samples with {option('ids')}."
        )
    likely = [column for column in varying if column in named]
    likely = [column for column in likely if not re.search(r"\b[pq] ", plain[column])]  # p-values
    return pivot(grid, sample, feature, value_column(grid, likely or varying, options))


def _form_a_matrix(sample: KeyColumn, feature: KeyColumn, by_name: bool) -> bool:
    """Tell whether most samples have most features, and have each only once.

    `by_name` says that the columns' titles are those of samples and features. It makes the test
    more lenient, and is the only evidence if there is a single sample.
    """
    count, sizes = len(sample.codes), (len(sample.names), len(feature.names))
    if sizes[0] == 1:
        return by_name and count == sizes[1] > 1
    # In a long table both kinds of name repeat, and at least a tenth of their pairs occur.
    if max(sizes) > 0.75 * count or sizes[0] * sizes[1] > 10 * count:
        return False
    is_there = np.zeros(sizes[0] * sizes[1], bool)
    is_there[sample.codes * sizes[1] + feature.codes] = True
    return bool(np.count_nonzero(is_there) > (0.5 if by_name else 0.95) * count)


def _varies_within(body: Grid, column: int, *keys: KeyColumn) -> bool:
    """Tell whether, for every key, the column has several values for one of the key's names."""
    cells = body.take(columns=[column])
    if cells.is_text.any():
        codes = KeyColumn("", *body.factorize(column)).merge_spellings().codes
    else:
        codes = cells.values()[:, 0].view(np.intp)
    return not any(key.determines(codes) for key in keys)


def value_column(grid: Grid, candidates: list[int], options: Options) -> int:
    """Return the column of values that the user chose, or else the only candidate."""
    header = grid.row(0)
    if options.values:
        return header.index(names.require(options.values, header, "column", "values"))
    if len(candidates) != 1:
        raise grid.error(
            f"it has a row for each sample and feature, and the values may be in any of "
            f"{listing([header[column] for column in candidates] or header, 10)}. "
            f"Choose with {option('values')}."
        )
    return candidates[0]


def pivot(grid: Grid, sample: KeyColumn, feature: KeyColumn, column: int) -> Dataset:
    """Pivot the values in `column`. Other columns become annotations of samples or features."""
    header, body = grid.row(0), grid.body
    sample = sample.merge_spellings()
    limits.check_values(grid.name, len(sample.names) * len(feature.names))
    if body.is_cut_in(-1) and (sample.lacks_only_last(feature) or feature.lacks_only_last(sample)):
        raise body.error(f"the table is complete but for its end. {CUT_SHORT}", -1)
    values = body.take(columns=[column]).values()[:, 0]
    X = np.full((len(sample.names), len(feature.names)), np.nan)
    places, rows = sample.codes * X.shape[1] + feature.codes, np.flatnonzero(~np.isnan(values))
    if len(rows) < len(values):
        places, values = places[rows], values[rows]
    X.ravel()[places] = values
    # Equal repeats are harmless: a report gives a protein's quantity again for each peptide.
    if np.count_nonzero(X == X) < len(rows) and (differs := X.ravel()[places] != values).any():
        row = int(rows[differs.argmax()])
        raise body.error(
            f"the sample {sample.names[sample.codes[row]]!r} has several values of "
            f"{feature.names[feature.codes[row]]!r} in {header[column]!r}. Leave one.",
            row,
        )
    annotations: dict[str, list[str]] = {}
    details: dict[str, list[str]] = {}
    unused = []
    for other, title in enumerate(names.make_unique(header)):
        if other == column or title in (sample.title, feature.title):
            continue
        if not _varies_within(body, other, sample):
            annotations[title] = body.take(sample.rows).column(other)
        elif not _varies_within(body, other, feature):
            details[title] = body.take(feature.rows).column(other)
        else:
            unused.append(title)
    index = pd.Index(sample.names, name=sample.title)
    description = f"a row for each {sample.title!r} and {feature.title!r}"
    return Dataset(
        pd.DataFrame(X, index, feature.names, copy=False),
        annotations=pd.DataFrame(annotations, index),
        feature_annotations=pd.DataFrame(details, feature.names),
        notes=grid.notes | {"Layout": description, "Values": f"the column {header[column]!r}"},
        set_aside=[
            *grid.set_aside,
            SetAside("annotation", list(annotations), "they describe samples"),
            SetAside("column", list(details), "they describe features"),
            SetAside("column", unused, "they differ within a sample, and are not the values"),
        ],
    )
