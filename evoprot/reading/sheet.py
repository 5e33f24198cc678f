"""Sample sheets, joined to the samples by id."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..core.dataset import Dataset, SetAside
from ..core.errors import InputError, listing
from ..core.files import PathLike
from . import names
from .cells import as_text
from .grid import Grid
from .ids import Match, loose, matches, near_misses
from .layout import trim
from .options import Options, option
from .roles import annotations_of
from .source import Source
from .workbook import WORKBOOKS

SHEET_NAME = re.compile(
    r"(samples?|meta|labels?|classes|annotations?|design|clinical|pheno)[ _-]?(data|info|sheet)?"
    r"|s_MTBLS.*",
    re.I,
)
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)


class Sheet(NamedTuple):
    name: str
    table: pd.DataFrame


def given_sheet(samples: PathLike | pd.DataFrame, data: Path, options: Options) -> Sheet:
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
    # Its cells stay text, so the decimal mark is of no concern.
    options = Options(sheet=tab, decimal=".", encoding=source.options.encoding)
    return Sheet(str(source), read_sheet(replace(source, options=options).grid()))


def is_named_as_sheet(source: Source) -> bool:
    return source.suffix in SHEET_SUFFIXES and bool(SHEET_NAME.fullmatch(source.stem))


def sheets_among(
    files: dict[str, Source], ids: Sequence[str], kinds: set[str]
) -> dict[str, Source]:
    """The files that name some of the samples.

    Any other with one of the spectra's suffixes, `kinds`, may be a spectrum that is damaged.
    """
    sheets = {}
    for place, source in files.items():
        with suppress(InputError):
            if source.suffix in SHEET_SUFFIXES and _matches(ids, sheet_in(source).table):
                sheets[place] = source
        if place not in sheets and source.suffix in kinds - {""}:
            raise source.error(
                "this is neither a spectrum of two columns nor a sheet that names the samples. "
                f"Set it aside with {option('ignore')}."
            )
    return sheets


def read_sheet(grid: Grid) -> pd.DataFrame:
    """Every cell as text, so that the id 007 stays what it is."""
    grid = trim(grid)
    header = [name or f"column {index + 1}" for index, name in enumerate(grid.row(0))]
    titles = names.distinct(header)
    return pd.DataFrame({name: grid.column(index)[1:] for index, name in enumerate(titles)})


def _matches(ids: Sequence[str], sheet: pd.DataFrame) -> dict[str, Match]:
    return matches(ids, sheet.to_dict("list"))


def _id_column(forms: dict[str, Match], name: str) -> str:
    """Numbered samples also match a column that counts the rows, which would mix them up."""
    named = [title for title in forms if names.SAMPLE.fullmatch(names.words(title))]
    titles = named or [title for title in forms if not title.startswith("column ")] or list(forms)
    if len({tuple(map(loose, forms[title].theirs)) for title in titles}) > 1:
        raise InputError(
            f"In {name}, {listing(titles)} all match the samples' ids, but differ. "
            f"Choose with {option('ids')}."
        )
    return titles[0]


def join(data: Dataset, sheet: pd.DataFrame, name: str, options: Options) -> list[str]:
    """Add the sheet's columns to the annotations, and return their names."""
    if isinstance(data.X.index, pd.RangeIndex):
        raise InputError(
            f"The samples have no ids by which to join {name}, and their order is not trusted. "
            f"Name the column of ids with {option('ids')}."
        )
    ids = data.X.index.tolist()
    given = names.find(options.ids, sheet) if options.ids else None
    candidates = sheet[[given]] if given else sheet
    own = annotations_of(data)
    forms = _matches(ids, candidates)
    if not forms and "column" in own:  # an export's whole header, of which the id is a part
        forms = _matches(own["column"].tolist(), candidates)
    if not forms:
        title = given or max(sheet, key=lambda title: sheet[title].nunique())
        raise InputError(
            f"No id in {name} matches a sample: its column {title!r} has "
            f"{listing(sheet[title].tolist(), 3)}, and the data have {listing(ids, 3)}. "
            "Make them the same, since rows are never joined by position."
        )
    title = _id_column(forms, name)
    keys, count = pd.Index(forms[title].ours), forms[title].n_joined
    sheet = sheet.set_axis(forms[title].theirs).drop_duplicates()
    is_used = sheet.index.isin(keys)
    unused = [one for one in sheet[title][~is_used] if one and one not in options.ignore]
    if options.labelled:
        _refuse_left_out(data.X.index[~keys.isin(sheet.index)].tolist(), unused, name)
    data.set_aside.append(SetAside("sheet row", unused, "no such sample"))
    sheet = sheet[is_used]
    if len(twice := sheet[title][sheet.index.duplicated()].unique()):
        raise InputError(f"{name} has differing rows for the sample {listing(twice)}.")
    joined = sheet.reindex(keys, fill_value="").set_axis(data.X.index)
    if not any(names.find(name, [title]) for name in options.named_columns):
        joined = joined.drop(columns=title)
    shared = own.columns.intersection(joined.columns)
    own = own.drop(columns=[one for one in shared if own[one].tolist() == joined[one].tolist()])
    own = own.rename(columns={one: f"{one} (in the data)" for one in shared})
    data.annotations = pd.concat([own, joined], axis=1)
    data.notes["Joined"] = f"{name}: {count:,} of {len(ids):,} joined by {title!r}"
    return list(joined)


def _refuse_left_out(samples: list[str], rows: list[str], name: str) -> None:
    if pairs := near_misses(samples, rows):
        ours, theirs = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
        raise InputError(
            f"{name} would leave out samples that probably belong: the data have {listing(ours)}, "
            f"and the sheet has {listing(theirs)}. Make the ids the same, or set these samples "
            f"aside with {option('ignore')}."
        )
