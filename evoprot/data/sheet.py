"""Sample sheets, joined to the samples by id."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd

from ..errors import InputError, listing
from . import names
from .dataset import Dataset, SetAside
from .grid import Grid
from .layout import trim
from .options import Options, option

FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|dat|asc|xy|mzml|mzxml|raw|d|wiff|dia|cel)(\.gz)?$")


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


def best_match(ids: Sequence[str], sheet: pd.DataFrame) -> tuple[int, str, Callable[[str], str]]:
    """How many samples the sheet names, in which column, and by which form of their ids."""
    forms: list[Callable[[str], str]] = [str, _as_path, _as_file_name]
    keys = {form: set(map(form, ids)) for form in forms}
    matches = [
        (len(keys[form].intersection(map(form, sheet[title]))), title, form)
        for form in forms
        if len(keys[form]) == len(ids)
        for title in sheet
    ]
    return max(matches, key=lambda one: (one[0], bool(names.SAMPLE.fullmatch(names.words(one[1])))))


def join(data: Dataset, sheet: pd.DataFrame, name: str, options: Options) -> list[str]:
    """Add the sheet's columns to the annotations, and return their names."""
    if isinstance(data.X.index, pd.RangeIndex):
        raise InputError(
            f"The samples have no ids by which to join {name}, and their order is not trusted. "
            f"Name the column of ids with {option('ids')}."
        )
    ids = data.X.index.tolist()
    given = names.find(options.ids, sheet) if options.ids else None
    count, title, form = best_match(ids, sheet[[given]] if given else sheet)
    if not count:
        title = given or max(sheet, key=lambda title: sheet[title].nunique())
        raise InputError(
            f"No id in {name} matches a sample: its column {title!r} has "
            f"{listing(sheet[title].tolist(), 3)}, and the data have {listing(ids, 3)}. "
            "Make them the same, since rows are never joined by position."
        )
    keys = pd.Index(map(form, ids))
    sheet = sheet.drop_duplicates().set_axis(sheet.drop_duplicates()[title].map(form))
    is_used = sheet.index.isin(keys)
    data.set_aside.append(SetAside("sheet row", sheet[title][~is_used].tolist(), "no such sample"))
    sheet = sheet[is_used]
    if len(twice := sheet[title][sheet.index.duplicated()].unique()):
        raise InputError(f"{name} has differing rows for the sample {listing(twice)}.")
    joined = sheet.reindex(keys, fill_value="").set_axis(data.X.index)
    if not {title, names.words(title)} & {options.group, options.label, options.batch}:
        joined = joined.drop(columns=title)
    own = (
        None
        if data.annotations is None
        else data.annotations.drop(columns=joined.columns, errors="ignore")
    )
    data.annotations = pd.concat([own, joined], axis=1)
    data.notes["Joined"] = f"{name}: {count:,} of {len(ids):,} joined by {title!r}"
    return list(joined)
