"""A finished study as a file of plain data, and the trials of a store as a table."""

import warnings
from dataclasses import fields
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from .. import __version__
from ..evaluation.folds import Fold, Folds
from ..evolve.parameters import Schema
from ..formats.documents import Content
from ..formats.store import Store
from ..formats.versions import STUDY_RESULT
from ..utils.errors import InputError, listing
from ..utils.files import PathLike, write_whole
from .study import Study

TABLES = ("trials", "summary", "tests", "curves", "ranks", "fronts", "references", "searches")


class _Column(Schema):
    name: str
    # An array has a type of its own. These are the types of pandas for a list with gaps.
    dtype: Literal["object", "str", "Int64"] | None
    values: np.ndarray | list[Any]


class _Table(Schema):
    index: list[str]  # The names of the columns that are the index.
    columns: list[_Column]


class _Folds(Schema):
    description: str
    folds: list[Annotated[tuple[int, int, np.ndarray, np.ndarray, int], Field(strict=False)]]


class _Study(Schema):
    tables: dict[str, _Table]
    folds: dict[str, _Folds]
    findings: list[tuple[str, str]]
    winner: str | None
    description: str
    evaluations: int | None
    maximize: dict[str, bool]
    n_reused: int
    error: str
    optimum: float | None
    main_measures: tuple[str, ...]


def save_study(study: Study, path: PathLike) -> None:
    """Write all of a study's results. They hold no estimator, and no values of the data."""
    content = {field.name.lstrip("_"): getattr(study, field.name) for field in fields(study)}
    content["tables"] = {name: _table_data(content.pop(name)) for name in TABLES}
    content["folds"] = {
        name: {"description": folds.description, "folds": list(map(list, folds))}
        for name, folds in study.folds.items()
    }
    write_whole(path, STUDY_RESULT.text({"evoprot": __version__} | content))


def load_study(path: PathLike) -> Study:
    """Read a study as it was saved. Its tests are not computed again, so its verdict stays."""
    with STUDY_RESULT.reading(path, _Study) as content:
        parts = content | {name: _table_from(content["tables"][name]) for name in TABLES}
        parts["folds"] = {
            name: Folds([Fold(*fold) for fold in stored["folds"]], stored["description"])
            for name, stored in content["folds"].items()
        }
        study = Study(**{field.name: parts[field.name.lstrip("_")] for field in fields(Study)})
        str(study)  # This fails if its tables lack a column.
        return study


def stored_trials(folder: PathLike) -> pd.DataFrame:
    """Return a row for each trial in a store, whichever release wrote it."""
    store = Store(folder)
    trials = {key: store.get(key) for key in store.stored_keys()}
    if not trials:
        raise InputError(
            f"{folder} is a folder with no stored trials. To open a model or a study, name its "
            "file, such as model.json or study.json."
        )
    if damaged := [f"{key}.json" for key, trial in trials.items() if trial is None]:
        warnings.warn(f"Damaged trials were left out: {listing(damaged)}.", stacklevel=3)
    intact = {key: trial for key, trial in trials.items() if trial is not None}
    return pd.DataFrame(list(intact.values()), pd.Index(intact, name="key"))


def _table_data(table: pd.DataFrame) -> Content:
    index = [name for name in table.index.names if name is not None]
    columns = []
    for name, column in table.reset_index(drop=not index).items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            dtype, values = None, column.to_numpy()
        else:
            dtype, values = str(column.dtype), [None if v is pd.NA else v for v in column.tolist()]
        columns.append({"name": name, "dtype": dtype, "values": values})
    return {"index": index, "columns": columns}


def _table_from(data: Content) -> pd.DataFrame:
    columns = {}
    for column in data["columns"]:
        values = pd.Series(column["values"], dtype=column["dtype"] and object)
        # Before pandas 3, the type "str" would turn a gap into the text "nan".
        stays_object = column["dtype"] == "str" and pd.Series([""]).dtype == object
        columns[column["name"]] = (
            values if stays_object else values.astype(column["dtype"] or values.dtype)
        )
    table = pd.DataFrame(columns)
    return table.set_index(data["index"]) if data["index"] else table
