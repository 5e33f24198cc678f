"""Long tables, which have a row for each sample and feature, and are pivoted."""

import re
from collections.abc import Collection, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, SetAside
from ..data.numerals import ABOVE, NA, NUMBER, are_beyond
from ..utils import limits
from ..utils.arrays import FloatArray, IntArray
from ..utils.errors import listing
from . import names
from .features import with_limits
from .grid import CUT_SHORT, Grid
from .options import Options, option

# A table with more columns is taken to have one for each feature or sample, and is not pivoted.
MAX_LONG_COLUMNS = 80
# A column with more distinct texts was written by a program, and is not searched for typing slips.
MAX_SPELLINGS = 2000
NO_AMPLIFICATION = 999  # what some PCR instruments write in place of a cycle
# Further titles of a long table's columns of features and of samples.
FEATURE_TITLE = re.compile(
    r"(assay|variable|target|detector|parameter|test)( name| id)?|precursor id"
    r"|(.* )?protein (name|groups?)"
)
SAMPLE_TITLE = re.compile(r"replicate( name)?|data file|filename")
# The columns in which repeated measurements may differ, and those that tell how to combine them.
HANDLING = re.compile(r"plate|file|acq|index|order|location|job|\b(sd|cv|rank)\b")
REPEATS = {
    "mean": re.compile(r"\b(wells?|pos|position|replicate|rep|injection)\b"),
    "sum": re.compile(r"\b(product|fragment|transition)\b"),
}


class KeyColumn(NamedTuple):
    """A long table's column of samples or features, as codes into its distinct `names`."""

    title: str
    codes: IntArray
    names: list[str]

    @classmethod
    def of(cls, body: Grid, header: list[str], column: int, *more: int) -> "KeyColumn":
        """Take the names from one column, or join them from several."""
        key = cls(header[column], *body.factorize(column))
        for codes, texts in map(body.factorize, more):
            codes, pairs = pd.factorize(key.codes * len(texts) + codes)
            parts = zip(*np.divmod(pairs, len(texts)), strict=True)
            key = cls(key.title, codes, [f"{key.names[a]} {texts[b]}".strip() for a, b in parts])
        return key

    def take(self, rows: np.ndarray) -> "KeyColumn":
        codes, used = pd.factorize(self.codes[rows])
        return KeyColumn(self.title, codes, [self.names[code] for code in used])

    def merge_spellings(self) -> "KeyColumn":
        """Merge names that differ only in spelling, such as "Case" and "case", to the commonest."""
        if len(self.names) > MAX_SPELLINGS:
            return self
        same, _ = pd.factorize(np.array(list(map(names.canonical, self.names)), object))
        if same.max(initial=-1) + 1 == len(self.names):
            return self
        order = np.argsort(-np.bincount(self.codes), kind="stable")
        usual = order[np.unique(same[order], return_index=True)[1]]
        return KeyColumn(self.title, same[self.codes], [self.names[code] for code in usual])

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


def _header(grid: Grid) -> list[str]:
    """Return the titles. If some repeat, they are completed by the row above or else numbered."""
    titles = grid.row(0)
    if grid.above and len(set(titles) - {""}) < len(list(filter(None, titles))):
        titles = [" ".join(pair).strip() for pair in zip(grid.above[-1], titles, strict=True)]
    return [new if old else "" for old, new in zip(titles, names.make_unique(titles), strict=True)]


def read_long(grid: Grid, options: Options, sheet_ids: Collection[str]) -> Dataset | None:
    """Pivot the grid if it has a row for each sample and feature, and else return None."""
    if grid.samples_in or options.samples_in or not 3 <= grid.shape[1] <= MAX_LONG_COLUMNS:
        return None
    header, body = _header(grid), grid.body
    plain = list(map(names.words, header))
    given = {names.find(name, header) for name in (*options.named_columns, *options.ignore)}
    is_text = grid.is_mostly_text
    of_features = [names.fits(title, names.FEATURE, FEATURE_TITLE) for title in header]
    of_samples = [names.fits(title, names.SAMPLE, names.GROUP) for title in header]
    is_vague = [title == "name" for title in plain]  # beside the samples' ids, it names features
    if sum(of_samples) > sum(is_vague):
        of_samples = [fits and not vague for fits, vague in zip(of_samples, is_vague, strict=True)]
    for column in np.flatnonzero(is_text).tolist():
        of_samples[column] |= names.fits(header[column], SAMPLE_TITLE)
    ids = options.ids and ([options.ids] if options.ids in header else options.ids.split("+"))
    chosen = [header.index(name) for part in ids or () if (name := names.find(part, header))]
    if chosen:
        of_samples = [column == chosen[0] for column in range(len(header))]
    is_key = is_text | of_features | of_samples
    first = body.take(slice(500), [0]).numbers()  # Numbers that repeat there may be ids.
    is_key[0] |= (np.floor(first) == first).all() and 2 * len(np.unique(first)) <= len(first)
    is_filled = np.asarray(body.take(slice(5000)).is_value.any(axis=0))
    numeric = [c for c in np.flatnonzero(~is_key & is_filled).tolist() if header[c] not in given]
    measured = [column for column in numeric if not names.describes_samples(header[column])]
    measured = measured or numeric
    named = [column for column in measured if names.MEASURE.search(plain[column])]
    if is_key.sum() < 2 or not (measured or options.values):
        return None
    keys = {
        column: KeyColumn.of(body, header, column) for column in np.flatnonzero(is_key).tolist()
    }
    keys |= {chosen[0]: KeyColumn.of(body, header, *chosen)} if len(chosen) > 1 else {}
    in_sheet, wanted = set(sheet_ids), set(options.features)

    def evidence(pair: tuple[int, int]) -> tuple[int, ...]:
        """Count the signs that the two columns name samples and features, and then their names."""
        sample, feature = pair
        is_listed = not in_sheet.isdisjoint(keys[sample].names)
        is_needed = not wanted.isdisjoint(keys[feature].names)
        is_sample = of_samples[sample] or is_listed or any(
            (plain[column] in names.LABELS or header[column] == options.label)
            and keys[sample].determines(keys[column].merge_spellings().codes)
            for column in keys
            if column not in pair
        )  # fmt: skip
        signs = int(is_sample) + int(of_features[feature] or is_needed)
        sizes = len(keys[sample].names), len(keys[feature].names)
        is_listed &= bool(is_text[sample])
        is_titled = of_samples[sample] or is_listed
        return signs, is_titled, is_needed, sizes[0] * sizes[1], is_listed, sizes[0]

    def may_name_features(column: int) -> bool:
        is_other = names.describes_samples(header[column]) and not is_vague[column]
        is_other |= plain[column] in names.LABELS
        return header[column] not in given and (of_features[column] or not is_other)

    pairs = [
        (sample, feature)
        for sample, feature in permutations(keys, 2)
        if may_name_features(feature)
        and _form_a_matrix(
            keys[sample],
            keys[feature],
            of_samples[sample] and (of_features[feature] or bool(named)),
        )
    ]
    if not pairs:
        return None
    strength = evidence(best := max(pairs, key=evidence))[0]
    sample, feature = keys[best[0]], keys[best[1]]
    varying = measured
    if len(measured) > 1:
        varying = [column for column in measured if _varies_within(body, column, sample, feature)]
        varying = varying or measured
    # Subjects and visits also form a matrix, but such a table has many measurements in each row.
    unknown = [c for c in varying if c not in named and not names.is_detail(header[c])]
    is_long = strength == 2 or options.values or len(varying) == 1 or (named and len(unknown) < 3)
    has_ids = any(len(key.names) == len(key.codes) for key in keys.values())
    # A list of features has a measurement for each sample, and two of its descriptions may cross.
    if has_ids and len(named) > 9 and strength < 2 and not options.ids:
        return None
    if not is_long and (has_ids or len(feature.names) < 4 or len(unknown) > 9):
        return None
    if not (strength and (is_long or options.ids)):
        raise grid.error(
            f"it has a row for each {sample.title!r} and {feature.title!r}. Say which names the "
            f"samples with {option('ids')}, and which holds the values with {option('values')}. If "
            f"each row is a sample, say {option('samples_in')} rows."
        )
    likely = names.best_quantities(header[column] for column in varying if header[column])
    column = value_column(grid, list(map(header.index, likely)) or varying, options)
    return pivot(grid, sample, feature, column, options)


def _form_a_matrix(sample: KeyColumn, feature: KeyColumn, by_name: bool) -> bool:
    """Tell whether most samples have most features, and have each only once.

    `by_name` says that the columns' titles are those of samples and features. It makes the test
    more lenient, and is the only evidence if there is a single sample.
    """
    count, sizes = len(sample.codes), (len(sample.names), len(feature.names))
    if sizes[0] == 1:
        return by_name and sizes[1] > 1 and count % sizes[1] == 0
    # In a long table both kinds of name repeat, and at least a tenth of their pairs occur.
    if max(sizes) > 0.75 * count or sizes[0] * sizes[1] > 10 * count:
        return False
    n_pairs = _n_pairs(sample, feature)
    is_full = n_pairs > 0.5 * sizes[0] * sizes[1] and min(sizes) > 1  # with repeated wells, say
    return bool(n_pairs > (0.5 if by_name else 0.95) * count or (by_name and is_full))


def _n_pairs(sample: KeyColumn, feature: KeyColumn) -> int:
    is_there = np.zeros(len(sample.names) * len(feature.names), bool)
    is_there[sample.codes * len(feature.names) + feature.codes] = True
    return int(np.count_nonzero(is_there))


def _varies_within(body: Grid, column: int, *keys: KeyColumn) -> bool:
    """Tell whether, for every key, the column has several values for one of the key's names."""
    cells = body.take(columns=[column])
    if cells.is_text.any():
        codes = KeyColumn("", *body.factorize(column)).merge_spellings().codes
    else:
        codes = cells.numbers()[:, 0].view(np.intp)
    return not any(key.determines(codes) for key in keys)


def value_column(grid: Grid, candidates: list[int], options: Options) -> int:
    """Return the column of values that the user chose, or else the only candidate."""
    header = _header(grid)
    if options.values:
        return header.index(names.require(options.values, header, "column", "values"))
    if len(candidates) != 1:
        raise grid.error(
            f"it has a row for each sample and feature, and the values may be in any of "
            f"{listing([header[column] for column in candidates] or header, 10)}. "
            f"Choose with {option('values')}."
        )
    return candidates[0]


def pivot(
    grid: Grid, sample: KeyColumn, feature: KeyColumn, column: int, options: Options
) -> Dataset:
    """Pivot the values in `column`. Other columns become annotations of samples or features."""
    header, body = _header(grid), grid.body
    if "" in sample.names or "" in feature.names:  # empty wells
        is_named = np.logical_and(
            *(np.array(key.names)[key.codes] != "" for key in (sample, feature))
        )
        if not is_named.any():
            raise grid.error(f"no row names both a sample and a feature. See {option('ids')}.")
        lines = [str(body.place(row, 0)[0]) for row in np.flatnonzero(~is_named).tolist()]
        grid.set_aside.append(SetAside("line", lines, "no sample or no feature"))
        keys = (key.take(is_named) for key in (sample, feature))
        return pivot(grid.take(np.r_[True, is_named]), next(keys), next(keys), column, options)
    limits.check_values(grid.name, len(sample.names) * len(feature.names))
    sample, merged = sample.merge_spellings(), feature.merge_spellings()
    # Two spellings are two features only if one sample has both, as with "Apoe" and "APOE".
    if merged is not feature and _n_pairs(sample, merged) == _n_pairs(sample, feature):
        feature = merged
    if body.is_cut_in(-1) and (sample.lacks_only_last(feature) or feature.lacks_only_last(sample)):
        raise body.error(f"the table is complete but for its end. {CUT_SHORT}", -1)
    X, kinds = _gathered(grid, sample, feature, column, options)
    annotations: dict[str, list[str]] = {}
    details: dict[str, list[str]] = {}
    unused = []
    for other, title in enumerate(names.make_unique(header)):
        if other == column or title in (sample.title, feature.title):
            continue
        if not _varies_within(body, other, sample):
            annotations[title] = body.take(sample.rows).annotation(other)
        elif not _varies_within(body, other, feature):
            details[title] = body.take(feature.rows).column(other)
        else:
            unused.append(title)
    index = pd.Index(sample.names, name=sample.title)
    description = f"a row for each {sample.title!r} and {feature.title!r}"
    data = Dataset(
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
    return with_limits(data, kinds, options)


def _values(grid: Grid, column: int) -> tuple[FloatArray, IntArray]:
    """Return a column's values and their kinds. A gap may be explained in another column.

    There, "<1.0" or "below range" counts unless it also stands beside a number, as a norm would.
    """
    body = grid.body
    body.take(columns=[column]).refuse_text()
    values, kinds = body.take(columns=[column]).numbers()[:, 0].copy(), body.kinds[:, column].copy()
    if re.search(r"\bc[tqp]\b", names.words(_header(grid)[column])):
        kinds[values == NO_AMPLIFICATION], values[values == NO_AMPLIFICATION] = ABOVE, np.nan
    for other in np.flatnonzero(are_beyond(body.kinds[kinds <= NA]).any(axis=0)).tolist():
        codes, marks = body.factorize(other)[0], body.kinds[:, other]
        rows = (kinds <= NA) & are_beyond(marks) & ~np.isin(codes, codes[kinds == NUMBER])
        values[rows], kinds[rows] = body.take(rows, [other]).numbers()[:, 0], marks[rows]
    return values, kinds


def _gathered(
    grid: Grid, sample: KeyColumn, feature: KeyColumn, column: int, options: Options
) -> tuple[FloatArray, IntArray | None]:
    """Return samples x features of the values, and of their kinds if some lie beyond a limit."""
    X = np.full((len(sample.names), len(feature.names)), np.nan)
    places, flat, all_kinds = sample.codes * X.shape[1] + feature.codes, X.ravel(), None
    values, kinds = _values(grid, column)
    is_measured, is_beyond = kinds == NUMBER, are_beyond(kinds)
    if is_beyond.any():  # A repeat that was measured replaces one that lies beyond a limit.
        all_kinds = np.zeros(X.shape, np.uint8)
        flat[places[is_beyond]] = values[is_beyond]
        all_kinds.ravel()[places[is_beyond]] = kinds[is_beyond]
        all_kinds.ravel()[places[is_measured]] = NUMBER
    rows = np.flatnonzero(is_measured)
    at, measured = (places, values) if len(rows) == len(values) else (places[rows], values[rows])
    flat[at] = measured
    # Equal repeats are harmless: a report gives a protein's quantity again for each peptide.
    may_repeat = all_kinds is not None or np.count_nonzero(X == X) < len(rows)
    if may_repeat and ((differs := flat[at] != measured).any() or options.combine):
        how = options.combine or _how_to_combine(
            grid, places, column, [sample.title, feature.title]
        )
        if how is None:
            row = int(rows[differs.argmax()])
            raise grid.body.error(
                f"the sample {sample.names[sample.codes[row]]!r} has several values of "
                f"{feature.names[feature.codes[row]]!r} in {_header(grid)[column]!r}. Combine them "
                f"with {option('combine')} mean or sum, or name all the columns that tell samples "
                f"apart with {option('ids')}, as in '{sample.title}+visit'.",
                row,
            )
        counts = np.bincount(at)[at] if how == "mean" else 1
        flat[at] = np.bincount(at, measured)[at] / counts
        grid.notes["Repeated"] = f"the {how} of a sample's values of one feature is used"
    return X, all_kinds


def _how_to_combine(grid: Grid, places: IntArray, column: int, keys: Sequence[str]) -> str | None:
    """Return "mean" for repeated wells and "sum" for transitions, if nothing else differs."""
    header, body, is_text = _header(grid), grid.body, grid.is_mostly_text
    codes, used = pd.factorize(places)
    pairs, found = KeyColumn("", codes, [""] * len(used)), set()
    n_repeats = len(codes) - len(used)
    for other, title in enumerate(header):
        if other == column or title in keys or not _varies_within(body, other, pairs):
            continue
        cells, plain = KeyColumn.of(body, header, other), names.words(title)
        ways = {how for how, pattern in REPEATS.items() if pattern.search(plain)}
        # A visit or an isotope has few values, and tells most of the repeats apart.
        is_design = (cells.codes != cells.codes[pairs.rows][codes]).sum() > n_repeats / 2
        is_design &= is_text[other] or (len(cells.names) < 25 and not names.is_detail(title))
        if is_design and not (ways or HANDLING.search(plain) or not title):
            return None
        found |= ways
    is_area = re.search("area|intensity|height", names.words(header[column]))
    if is_area:
        return "sum" if "sum" in found else "mean" if found else None
    return "mean" if found == {"mean"} or (not found and n_repeats >= len(used) / 2) else None
