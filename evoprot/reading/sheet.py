"""Sample sheets, and how their ids are matched with those of the data."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, SetAside
from ..utils.errors import InputError, listing
from ..utils.files import PathLike
from ..utils.wording import common_length
from . import names
from .cells import as_text
from .extent import trim_to_table
from .features import annotations_of, mark_as_own
from .grid import Grid
from .headers import column_title
from .options import Options, option
from .source import Source
from .typed_tables import WORKBOOKS

SHEET_NAME = re.compile(
    r"(samples?|meta|labels?|classes|annotations?|design|clinical|pheno)[ _-]?(data|info|sheet)?"
    r"|s_MTBLS.*",
    re.I,
)
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)

# Unmatched ids are compared in all pairs, so only this many of either side are taken.
MAX_IDS_COMPARED = 200


class Match(NamedTuple):
    """The ids of the data and of a sheet's column, both converted to one form."""

    ours: list[str]
    theirs: list[str]

    @property
    def n_joined(self) -> int:
        """How many samples the sheet lists, or zero if this form makes two samples equal."""
        keys = set(self.ours)
        return len(keys.intersection(self.theirs)) if len(keys) == len(self.ours) else 0


class Sheet(NamedTuple):
    """A sample sheet, with the name that messages give it."""

    name: str
    table: pd.DataFrame


def load_sheet(samples: PathLike | pd.DataFrame, data: Path, options: Options) -> Sheet:
    """Load the sheet that the user gave: a DataFrame, a file, or a sheet of the workbook `data`."""
    if isinstance(samples, pd.DataFrame):
        table = samples if isinstance(samples.index, pd.RangeIndex) else samples.reset_index()
        rows = [table.columns, *table.itertuples(index=False)]
        texts = [["" if pd.isna(cell) else as_text(cell) for cell in row] for row in rows]
        return Sheet("the sample sheet", read_sheet(Grid.from_rows(texts, "The sample sheet", ".")))
    if (place := Path(samples).expanduser()).is_file():
        return sheet_in(Source(place, options))
    if data.suffix.lower() in WORKBOOKS and not place.suffix:
        table = sheet_in(Source(data, options), str(samples)).table
        return Sheet(f"the sheet {str(samples)!r}", table)
    raise InputError(f"There is no sample sheet {str(samples)!r}.")


def sheet_in(source: Source, tab: str | None = None) -> Sheet:
    """Load a sample sheet from a file, or from the worksheet `tab` in it."""
    given = source.options
    options = Options(
        sheet=tab, decimal=given.decimal, encoding=given.encoding, missing=given.missing
    )
    return Sheet(str(source), read_sheet(replace(source, options=options).grid()))


def is_named_as_sheet(source: Source) -> bool:
    return source.suffix in SHEET_SUFFIXES and bool(SHEET_NAME.fullmatch(source.stem))


def sheets_among(
    files: dict[str, Source], ids: Sequence[str], spectrum_suffixes: set[str]
) -> dict[str, Source]:
    """Return the files that name some of the samples.

    Any other file with a suffix of the spectra may be a damaged spectrum, and raises an error.
    """
    sheets = {}
    for place, source in files.items():
        with suppress(InputError):
            if source.suffix in SHEET_SUFFIXES and match_ids(ids, sheet_in(source).table):
                sheets[place] = source
        if place not in sheets and source.suffix in spectrum_suffixes - {""}:
            raise source.error(
                "this is neither a spectrum of two columns nor a sheet that names the samples. "
                f"Set it aside with {option('ignore')}."
            )
    return sheets


def read_sheet(grid: Grid) -> pd.DataFrame:
    """Read every cell as text, so that an id such as 007 keeps its zeros."""
    is_filled = grid.is_filled
    # Two rows, of which the first is all ids, are a sheet on its side.
    if is_filled.any(axis=1).sum() == 2 and grid.shape[1] > 3 and grid.is_text[0].sum() > 3:
        ids, labels = (grid.row(row) for row in np.flatnonzero(is_filled.any(axis=1)).tolist())
        if 2 * len(set(labels)) <= len(labels) + 2 and not any(map(names.is_title, ids[1:])):
            return pd.DataFrame({"sample": ids, "label": labels})
    grid = trim_to_table(grid)
    header, body = grid.row(0), grid.body
    titles = names.make_unique(column_title(header, column) for column in range(len(header)))
    return pd.DataFrame({name: body.annotation(index) for index, name in enumerate(titles)})


def _id_column(forms: dict[str, Match], name: str) -> str:
    """Choose among the columns that match the ids.

    Numbered samples also match a column that counts the rows, and joining by that would mix them
    up.
    """
    named = [title for title in forms if names.fits(title, names.SAMPLE)]
    titles = named or [title for title in forms if not title.startswith("column ")] or list(forms)
    if len({tuple(map(names.loose_id, forms[title].theirs)) for title in titles}) > 1:
        raise InputError(
            f"In {name}, {listing(titles)} all match the samples' ids, but differ. "
            f"Choose with {option('ids')}."
        )
    return titles[0]


def join_sheet(data: Dataset, sample_sheet: Sheet, options: Options) -> list[str]:
    """Add the sheet's columns to the annotations, and return their names."""
    name, sheet = sample_sheet
    if isinstance(data.X.index, pd.RangeIndex):
        raise InputError(
            f"The samples have no ids by which to join {name}, and their order is not trusted. "
            f"Name the column of ids with {option('ids')}."
        )
    ids = data.X.index.tolist()
    given = names.find(options.ids, sheet) if options.ids else None
    candidates = sheet[[given]] if given else sheet
    own = annotations_of(data)
    forms = match_ids(ids, candidates)
    # An export may keep each sample's whole column title, of which its id is only a part.
    if not forms and "column" in own:
        forms = match_ids(own["column"].tolist(), candidates)
    if is_within := not forms:
        forms = _matches_within(ids, candidates)
    if not forms:
        title = given or max(sheet, key=lambda title: sheet[title].nunique())
        raise InputError(
            f"No id in {name} matches a sample: its column {title!r} has "
            f"{listing(sheet[title].tolist(), 3)}, and the data have {listing(ids, 3)}. "
            "Make them the same, since rows are never joined by position."
        )
    title = _id_column(forms, name)
    keys = pd.Index(forms[title].ours)
    count = keys.isin(forms[title].theirs).sum()
    sheet = sheet.set_axis(forms[title].theirs).drop_duplicates()
    is_used = sheet.index.isin(keys)
    unused = [row for row in sheet[title][~is_used] if row and row not in options.ignore]
    if options.labelled and not is_within:
        _refuse_left_out(data.X.index[~keys.isin(sheet.index)].tolist(), unused, name)
    data.set_aside.append(SetAside("sheet row", unused, "no such sample"))
    sheet = sheet[is_used]
    if len(twice := sheet[title][sheet.index.duplicated()].unique()):
        raise InputError(f"{name} has differing rows for the sample {listing(twice)}.")
    joined = sheet.reindex(keys, fill_value="").set_axis(data.X.index)
    if not keys.is_unique:  # Samples that share a row are of one subject.
        data.groups = pd.Series(keys, data.X.index, name=title)
    if not any(names.find(name, [title]) for name in options.named_columns):
        joined = joined.drop(columns=title)
    shared = own.columns.intersection(joined.columns)
    copies = [column for column in shared if own[column].tolist() == joined[column].tolist()]
    data.annotations = pd.concat([mark_as_own(own.drop(columns=copies), shared), joined], axis=1)
    data.notes["Joined"] = f"{name}: {count:,} of {len(ids):,} joined by {title!r}"
    return list(joined)


def _refuse_left_out(samples: list[str], rows: list[str], name: str) -> None:
    """Raise an error if an unlisted sample looks like one of the sheet's unused rows."""
    if pairs := near_misses(samples, rows):
        ours, theirs = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
        raise InputError(
            f"{name} would leave out samples that probably belong: the data have {listing(ours)}, "
            f"and the sheet has {listing(theirs)}. Make the ids the same, or set these samples "
            f"aside with {option('ignore')}."
        )


def _as_path(text: str) -> str:
    return names.FILE_SUFFIX.sub("", names.canonical(text).replace("\\", "/"))


def _as_file_name(text: str) -> str:
    return _as_path(text).rpartition("/")[2]


def _cores(ids: Sequence[str]) -> Iterator[list[str]]:
    """Yield the ids without more and more of the words that they all start or end with."""
    words = [names.dotted(text).split(".") for text in ids]
    backwards = [parts[::-1] for parts in words]
    start, end = common_length(words), common_length(backwards)
    for first in range(start + 1 if len(set(ids)) > 1 else 0):
        for last in range(end + 1):
            keys = [".".join(parts[first : len(parts) - last]) for parts in words]
            # Bare numbers are passed over, since they would match a column that counts the rows.
            if all(keys) and not any(map(str.isdigit, keys)):
                yield keys


def match_ids(ids: Sequence[str], sheet: pd.DataFrame) -> dict[str, Match]:
    """Find the columns that name the most samples, each in the strictest form that does."""
    columns = sheet.to_dict("list")

    def candidates() -> Iterator[list[tuple[str, Match]]]:
        forms: list[Callable[[str], str]] = [str, _as_path, _as_file_name, names.loose_id]
        for form in forms:
            ours = list(map(form, ids))
            theirs = {title: list(map(form, cells)) for title, cells in columns.items()}
            yield [(title, Match(ours, keys)) for title, keys in theirs.items()]
        yield [(title, Match(keys, theirs[title])) for keys in _cores(ids) for title in columns]
        yield [(title, Match(ours, keys)) for title in columns for keys in _cores(columns[title])]

    best: dict[str, Match] = {}
    most = 0
    for found in candidates():
        for title, match in found:
            if match.n_joined > most:
                best, most = {}, match.n_joined
            if match.n_joined == most > 0:
                best.setdefault(title, match)
        if most == len(ids):
            break
    return best


def _matches_within(ids: Sequence[str], sheet: pd.DataFrame) -> dict[str, Match]:
    """Find the column whose ids stand, as whole words, within those of most samples.

    So a sample "P7-01" joins the row of its patient "P7".
    """
    parts = []
    for words in (names.dotted(sample).split(".") for sample in ids):
        ends = combinations(range(len(words) + 1), 2)
        parts.append({".".join(words[start:stop]) for start, stop in ends})
    best, most = {}, len(ids) / 2
    for title, cells in sheet.items():
        theirs = list(map(names.dotted, cells))
        keys = {key for key in theirs if key and not key.isdigit()}
        ours = []
        for sample, within in zip(ids, parts, strict=True):
            longest = max(sorted(found := within & keys), key=len, default=sample)
            ours.append(longest if all(key in longest for key in found) else sample)
        if len(keys) > 0.9 * len(theirs) and (count := sum(key in keys for key in ours)) > most:
            best, most = {title: Match(ours, theirs)}, count
    return best


def near_misses(ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[str, str]]:
    """Return the pairs of unmatched ids that look like two spellings of the same one.

    >>> near_misses(["S7", "S12", "blank"], ["s007", "S13"])
    [('S7', 's007')]
    """
    left = {names.loose_id(text): text for text in ours[:MAX_IDS_COMPARED]}
    right = {names.loose_id(text): text for text in theirs[:MAX_IDS_COMPARED]}
    return [(left[key], right[other]) for key in left for other in right if _look_alike(key, other)]


def _look_alike(first: str, second: str) -> bool:
    """Tell whether two ids are similar, and not just neighbours in a series such as S12 and S13."""
    numbers, other_numbers = (re.findall(r"0*(\d+)", key) for key in (first, second))
    # Equal numbers are strong evidence, so the rest of the ids may then differ more.
    if numbers == other_numbers:
        return SequenceMatcher(None, first, second).ratio() > (0.3 if numbers else 0.65)
    is_next_in_series = re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second)
    return not is_next_in_series and SequenceMatcher(None, first, second).ratio() > 0.65
