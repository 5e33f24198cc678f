"""Tables with a row for each sample and feature."""

import re
from collections.abc import Collection
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core import limits
from ..core.arrays import IntArray
from ..core.dataset import Dataset, SetAside
from ..core.errors import listing, unknown
from . import names
from .grid import CUT_SHORT, Grid
from .options import Options, option

MOST_COLUMNS, MOST_SPELLINGS = 40, 2000
OF_FEATURES = re.compile(r"assay|variable|target|precursor id|(.* )?protein (name|groups?)")
OF_VALUES = re.compile(
    r"(.* )?(value|intensity|abundance|area|quantity|concentration|conc|expression|counts?|npx)"
)


class Key(NamedTuple):
    """For each row, the number of its sample or feature among the `names`."""

    title: str
    codes: IntArray
    names: list[str]

    @classmethod
    def of(cls, body: Grid, header: list[str], column: int) -> "Key":
        return cls(header[column], *body.coded(column))

    def unified(self) -> "Key":
        """With "Case" and "case" as one. Among very many, there are no such slips to find."""
        if len(self.names) > MOST_SPELLINGS:
            return self
        same, _ = pd.factorize(np.array(list(map(names.key, self.names)), object))
        first = np.unique(same, return_index=True)[1]
        if len(first) == len(self.names):
            return self
        return Key(self.title, same[self.codes], [self.names[one] for one in first])

    @property
    def rows(self) -> IntArray:
        """A row of each."""
        rows = np.empty(len(self.names), np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def lacks_only_last(self, other: "Key") -> bool:
        """Whether each has a row for each of the other's names, but the one in the last row."""
        is_short = np.bincount(self.codes) < len(other.names)
        return len(is_short) > 2 and np.flatnonzero(is_short).tolist() == [self.codes[-1]]

    def determines(self, codes: IntArray) -> bool:
        """Whether another column has one value for each of these."""
        return bool((codes == codes[self.rows][self.codes]).all())


def read_long(grid: Grid, options: Options, sheet_ids: Collection[str]) -> Dataset | None:
    """The pivoted table, if the grid is a long one."""
    header, body = grid.row(0), grid.take(rows=slice(1, None))
    if grid.samples_in or options.samples_in or not 3 <= len(header) <= MOST_COLUMNS:
        return None
    plain = list(map(names.words, header))
    given = {names.find(name, header) for name in (*options.named_columns, *options.ignore)}
    is_text = grid.is_mostly_text
    of_features = [
        bool(names.FEATURE.fullmatch(name) or OF_FEATURES.fullmatch(name)) for name in plain
    ]
    of_samples = [bool(names.SAMPLE.fullmatch(one) or names.GROUP.fullmatch(one)) for one in plain]
    if chosen := options.ids and names.find(options.ids, header):
        of_samples = [name == chosen for name in header]
    is_key = is_text | of_features | of_samples
    numeric = [one for one in np.flatnonzero(~is_key).tolist() if header[one] not in given]
    measured = [one for one in numeric if not names.describes_samples(header[one])] or numeric
    named = [one for one in measured if OF_VALUES.fullmatch(plain[one])]
    if is_key.sum() < 2 or not (measured or options.values):
        return None
    keys = {one: Key.of(body, header, one) for one in np.flatnonzero(is_key).tolist()}
    in_sheet, wanted = set(sheet_ids), set(options.features)

    def evidence(pair: tuple[int, int]) -> tuple[int, int]:
        sample, feature = pair
        is_sample = of_samples[sample] or not in_sheet.isdisjoint(keys[sample].names)
        is_sample |= any(
            plain[one] in names.LABELS or header[one] == options.label
            for one in keys
            if one not in pair and keys[sample].determines(keys[one].unified().codes)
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
        varying = [one for one in measured if _varies_within(body, one, sample, feature)]
        varying = varying or measured
    # Subjects at several visits cross too, and have many measurements in each row.
    if not (strength == 2 or options.values or len(varying) == 1 or (named and len(varying) < 4)):
        return None
    if not strength:
        raise grid.error(
            f"it has a row for each {sample.title!r} and {feature.title!r}. Say which names the "
            f"samples with {option('ids')}."
        )
    likely = [one for one in varying if one in named and not re.search(r"\b[pq] ", plain[one])]
    return pivoted(grid, sample, feature, value_column(grid, likely or varying, options))


def _form_a_matrix(sample: Key, feature: Key, by_name: bool) -> bool:
    """Whether most samples have most features, once. A lone sample is known by the names."""
    count, sizes = len(sample.codes), (len(sample.names), len(feature.names))
    if sizes[0] == 1:
        return by_name and count == sizes[1] > 1
    if max(sizes) > 0.75 * count or sizes[0] * sizes[1] > 10 * count:
        return False
    is_there = np.zeros(sizes[0] * sizes[1], bool)
    is_there[sample.codes * sizes[1] + feature.codes] = True
    return bool(np.count_nonzero(is_there) > (0.5 if by_name else 0.95) * count)


def _varies_within(body: Grid, column: int, *keys: Key) -> bool:
    cells = body.take(columns=[column])
    if cells.is_text.any():
        codes = Key("", *body.coded(column)).unified().codes
    else:
        codes = cells.values()[:, 0].view(np.intp)
    return not any(key.determines(codes) for key in keys)


def value_column(grid: Grid, candidates: list[int], options: Options) -> int:
    header = grid.row(0)
    if options.values:
        if (found := names.find(options.values, header)) is None:
            raise unknown(f"column for {option('values')}:", options.values, header)
        return header.index(found)
    if len(candidates) != 1:
        raise grid.error(
            f"it has a row for each sample and feature, and the values may be in any of "
            f"{listing([header[one] for one in candidates] or header, 10)}. "
            f"Choose with {option('values')}."
        )
    return candidates[0]


def pivoted(grid: Grid, sample: Key, feature: Key, column: int) -> Dataset:
    """The values in `column`, and the other columns that describe samples or features."""
    header, body = grid.row(0), grid.take(rows=slice(1, None))
    sample = sample.unified()
    limits.check_values(grid.name, len(sample.names) * len(feature.names))
    if body.is_cut_in(-1) and (sample.lacks_only_last(feature) or feature.lacks_only_last(sample)):
        raise body.error(f"the table is complete but for its end. {CUT_SHORT}", -1)
    values = body.take(columns=[column]).values()[:, 0]
    X = np.full((len(sample.names), len(feature.names)), np.nan)
    places, rows = sample.codes * X.shape[1] + feature.codes, np.flatnonzero(~np.isnan(values))
    if len(rows) < len(values):
        places, values = places[rows], values[rows]
    X.ravel()[places] = values
    # Equal ones are a protein's, repeated for each of its peptides.
    if np.count_nonzero(X == X) < len(rows) and (differs := X.ravel()[places] != values).any():
        row = int(rows[differs.argmax()])
        raise body.error(
            f"the sample {sample.names[sample.codes[row]]!r} has several values of "
            f"{feature.names[feature.codes[row]]!r} in {header[column]!r}. Leave one.",
            row,
        )
    known: dict[str, list[str]] = {}
    details: dict[str, list[str]] = {}
    unused = []
    for other, title in enumerate(names.distinct(header)):
        if other == column or title in (sample.title, feature.title):
            continue
        if not _varies_within(body, other, sample):
            known[title] = body.take(sample.rows).column(other)
        elif not _varies_within(body, other, feature):
            details[title] = body.take(feature.rows).column(other)
        else:
            unused.append(title)
    index = pd.Index(sample.names, name=sample.title)
    layout = f"a row for each {sample.title!r} and {feature.title!r}"
    return Dataset(
        pd.DataFrame(X, index, feature.names, copy=False),
        annotations=pd.DataFrame(known, index),
        feature_annotations=pd.DataFrame(details, feature.names),
        notes=grid.notes | {"Layout": layout, "Values": f"the column {header[column]!r}"},
        set_aside=[
            *grid.set_aside,
            SetAside("annotation", list(known), "they describe samples"),
            SetAside("column", list(details), "they describe features"),
            SetAside("column", unused, "they differ within a sample, and are not the values"),
        ],
    )
