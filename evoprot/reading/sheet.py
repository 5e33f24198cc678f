"""Sample sheets, joined to the samples by id."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..core.dataset import Dataset, SetAside
from ..core.errors import InputError, listing
from ..core.files import PathLike
from . import names
from .grid import Grid
from .layout import trim
from .options import Options, option
from .source import Source
from .workbook import WORKBOOKS, as_text

FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|dat|asc|xy|mzml|mzxml|raw|d|wiff|dia|cel)(\.gz)?$")
SHEET_NAME = re.compile(
    r"(samples?|meta|labels?|classes|annotations?|design|clinical|pheno)[ _-]?(data|info|sheet)?",
    re.I,
)
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)

Form = Callable[[str], str]  # of an id, such as a file's name without its folder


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
        return Sheet(
            f"the sheet {str(samples)!r}", sheet_in(Source(data, options), str(samples)).table
        )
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
            if source.suffix in SHEET_SUFFIXES and _best_matches(ids, sheet_in(source).table)[0]:
                sheets[place] = source
        if place not in sheets and source.suffix in kinds:
            raise source.error(
                "this is neither a spectrum of two columns nor a sheet that names the samples. "
                f"Set it aside with {option('ignore')}."
            )
    return sheets


def read_sheet(grid: Grid) -> pd.DataFrame:
    """Every cell as text, so that the id 007 stays what it is."""
    grid = trim(grid)
    header = [name or f"column {index + 1}" for index, name in enumerate(grid.row(0))]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise grid.error(f"the column {listing(repeated)} stands more than once.", 0)
    return pd.DataFrame({name: grid.column(index)[1:] for index, name in enumerate(header)})


def _as_path(text: str) -> str:
    return FILE_SUFFIX.sub("", names.key(text).replace("\\", "/"))


def _as_file_name(text: str) -> str:
    return _as_path(text).rpartition("/")[2]


def _best_matches(ids: Sequence[str], sheet: pd.DataFrame) -> tuple[int, dict[str, Form]]:
    """How many samples the sheet names, in which columns, and by which form of their ids."""
    forms: list[Form] = [_as_file_name, _as_path, str]  # the strictest has the last word
    keys = {form: set(map(form, ids)) for form in forms}
    counts = {
        (title, form): len(keys[form].intersection(map(form, sheet[title])))
        for form in forms
        if len(keys[form]) == len(ids)
        for title in sheet
    }
    most = max(counts.values())
    return most, dict(match for match, count in counts.items() if count == most)


def _id_column(sheet: pd.DataFrame, forms: dict[str, Form], name: str) -> str:
    """Numbered samples also match a column that counts the rows, which would mix them up."""
    named = [title for title in forms if names.SAMPLE.fullmatch(names.words(title))]
    titles = named or [title for title in forms if not title.startswith("column ")] or list(forms)
    if len({tuple(map(_as_file_name, sheet[title])) for title in titles}) > 1:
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
    count, forms = _best_matches(ids, sheet[[given]] if given else sheet)
    if not count:
        title = given or max(sheet, key=lambda title: sheet[title].nunique())
        raise InputError(
            f"No id in {name} matches a sample: its column {title!r} has "
            f"{listing(sheet[title].tolist(), 3)}, and the data have {listing(ids, 3)}. "
            "Make them the same, since rows are never joined by position."
        )
    title = _id_column(sheet, forms, name)
    form = forms[title]
    keys = pd.Index(map(form, ids))
    sheet = sheet.drop_duplicates()
    sheet.index = sheet[title].map(form)
    is_used = sheet.index.isin(keys)
    data.set_aside.append(SetAside("sheet row", sheet[title][~is_used].tolist(), "no such sample"))
    sheet = sheet[is_used]
    if len(twice := sheet[title][sheet.index.duplicated()].unique()):
        raise InputError(f"{name} has differing rows for the sample {listing(twice)}.")
    joined = sheet.reindex(keys, fill_value="").set_axis(data.X.index)
    if not any(names.find(name, [title]) for name in options.named_columns):
        joined = joined.drop(columns=title)
    own = (
        None
        if data.annotations is None
        else data.annotations.drop(columns=joined.columns, errors="ignore")
    )
    data.annotations = pd.concat([own, joined], axis=1)
    data.notes["Joined"] = f"{name}: {count:,} of {len(ids):,} joined by {title!r}"
    return list(joined)
