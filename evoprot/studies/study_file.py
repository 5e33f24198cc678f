"""A study written as a TOML file."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_type_hints

from ..data.dataset import Dataset
from ..evolve.parameters import Check
from ..formats.toml import read_toml
from ..formats.values import decode, refuse_caches
from ..formats.versions import STUDY
from ..outcomes.kinds import kind_of
from ..reading.read import read
from ..search.config import flattened, from_config, outcome_of, to_config
from ..search.fitness import UnsuitedError
from ..search.settings import BASES
from ..utils.errors import InputError, unknown
from ..utils.files import PathLike
from .variants import variants

OPTIONS = (
    *("cv", "repeats", "seeds", "evaluations", "floor", "target", "random_state", "store"),
    *("control", "pairs", "margin", "truth"),
)
TABLES = ("data", "search", "grid", "variants")


def read_study(path: PathLike, data: Any = None) -> dict[str, Any]:
    """Read the arguments of `compare` from a TOML file.

    Parameters
    ----------
    path : path
        The study file. Paths in it are relative to its folder.
    data : Dataset or dict, optional
        A data set, or several by name, to use instead of the file's `[data]` table.

    Returns
    -------
    dict
        Keyword arguments, to be used as `compare(**read_study(path))`.
    """
    content = read_toml(path)
    try:
        return _arguments(content, Path(path).parent, data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _arguments(content: dict[str, Any], folder: Path, data: Any) -> dict[str, Any]:
    content = STUDY.upgraded(content)
    for key in content.keys() - {*OPTIONS, *TABLES}:
        raise unknown("setting of a study", key, [*OPTIONS, *TABLES])
    tables = {key: _table(key, content.pop(key, {})) for key in TABLES}
    arguments = {key: decode(value) for key, value in content.items()}
    if "store" in arguments:
        arguments["store"] = _resolve_path("store", arguments["store"], folder)
    searches = tables["search"], tables["grid"], tables["variants"]
    with suppress(UnsuitedError):  # This finds a misspelt name before the data are read.
        _variants(*searches)
    data = _data(tables["data"], folder) if data is None else data
    first = next(iter(data.values()), None) if isinstance(data, Mapping) else data
    return arguments | {"variants": _variants(*searches, kind_of(None, first).kind), "X": data}


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table, begun by [{name}], not {value!r}.")
    # In TOML, a line added at the end of the file lands in the last table.
    for key in value.keys() & set(OPTIONS) - {"random_state"}:
        if "class" not in value and not isinstance(value[key], dict):
            raise InputError(f"{key} is a setting of the study. Move it above the first [table].")
    return value


def _variants(
    search: dict[str, Any], grid: dict[str, Any], named: dict[str, Any], outcome: str = "classes"
) -> dict[str, Any]:
    base = from_config({"outcome": outcome} | search)
    axes = {key: decode(values) for key, values in flattened(grid, _is_plain_setting).items()}
    estimators = variants(base, **axes) if axes else {}
    for name, value in named.items():
        if name in estimators:
            raise InputError(f"The variant {name!r} has the name of one in the grid.")
        table = _table(f"variants.{name}", value)
        try:
            if "class" in table:
                estimators[name] = decode(table)
            elif "recipe" in table:
                estimators[name] = from_config(outcome_of(base) | table)
            else:
                changes = flattened(table, _is_plain_setting)
                estimators[name] = from_config(to_config(base) | changes)
        except InputError as error:
            raise InputError(f"In the variant {name!r}: {error}") from error
    if not estimators:
        raise InputError("There is nothing to compare: add a [grid] or some [variants.NAME].")
    refuse_caches(list(estimators.values()))
    return estimators


def _is_plain_setting(key: str) -> bool:
    """Whether a table under this key is a setting's own value, and changes no component."""
    return key.partition("__")[0] not in BASES


def _data(table: dict[str, Any], folder: Path) -> Dataset | dict[str, Dataset]:
    if table and all(isinstance(value, dict) for value in table.values()):
        return {name: _read(_table(f"data.{name}", table[name]), folder) for name in table}
    return _read(table, folder)


def _read(options: dict[str, Any], folder: Path) -> Dataset:
    known = get_type_hints(read)
    del known["return"]
    for key, value in options.items():
        if key not in known:
            raise unknown("setting of the data", key, known)
        if key not in ("path", "samples", "reader"):
            Check(known[key])("The data", key, value)
    if "path" not in options:
        raise InputError('The study has no data: add a [data] table with path = "...".')
    paths: dict[str, Any] = {
        key: _resolve_path(key, options[key], folder)
        for key in ("path", "samples")
        if key in options
    }
    if re.fullmatch(r"G(SE|DS)\d+", options["path"], re.I) and not paths["path"].exists():
        del paths["path"]  # It is a GEO accession, not a file.
    data = read(**(options | paths))
    if data.y is None:
        raise InputError(f"No outcome was found in {options['path']}. Name its column in label.")
    return data


def _resolve_path(key: str, value: Any, folder: Path) -> Path:
    if not isinstance(value, str):
        raise InputError(f"{key} is a path in quotes, not {value!r}.")
    return folder / Path(value).expanduser()
