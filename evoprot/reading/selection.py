"""The samples that the user chose."""

from collections.abc import Sequence

import pandas as pd

from ..core.dataset import Dataset
from ..core.errors import InputError, unknown
from . import names
from .options import Options, option
from .roles import column_for, role_columns


def keep_where(data: Dataset, options: Options) -> None:
    known = role_columns(data, options)
    for title, wanted in (options.where or {}).items():
        _keep(data, column_for(known, "where", title), wanted, "where")
        if not len(data.X):
            raise InputError(f"No sample meets all the conditions in {option('where')}.")


def keep_classes(data: Dataset, options: Options) -> None:
    if options.classes:
        _keep(data, data.require_labels(), options.classes, "classes")


def keys_of(wanted: Sequence[str]) -> set[str]:
    """What was asked for, whether a comma is part of a value or stands between two."""
    return {names.key(part) for text in wanted for part in (text, *text.split(","))}


def _keep(data: Dataset, column: pd.Series, wanted: Sequence[str], setting: str) -> None:
    cells = column.fillna("").astype(str)
    keys = cells.map(names.key)
    present, chosen = set(keys), set()
    for text in wanted:
        for part in [text] if names.key(text) in present else text.split(","):
            if names.key(part) not in present:
                what = f"value of {column.name!r} in {option(setting)}:"
                raise unknown(what, part, set(cells) - {""})
            chosen.add(names.key(part))
    others = data.X.index[~keys.loc[data.X.index].isin(chosen)]
    data.drop_samples(others.tolist(), f"{column.name!r} is not {' or '.join(wanted)}")
