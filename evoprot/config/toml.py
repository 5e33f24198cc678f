"""Configurations as TOML. TOML has no null, so the string "None" stands for it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..errors import InputError
from ..files import PathLike, atomic_write
from ..search.estimator import PanelSearch
from .settings import from_config, to_config

NONE = "None"
THE_WORD_NONE = {"text": NONE}


def save_config(search: PanelSearch, path: PathLike) -> None:
    """Write every setting of a search to a TOML file."""
    text = to_toml(to_config(search))
    with atomic_write(path) as file:
        file.write(text.encode())


def load_config(path: PathLike) -> PanelSearch:
    """The search that a TOML file describes, as for `from_config`."""
    config = read_toml(path)
    try:
        return from_config(config)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def to_toml(config: Mapping[str, Any]) -> str:
    """Plain data as TOML text."""
    return tomli_w.dumps(_without_none(config))


def read_toml(path: PathLike) -> dict[str, Any]:
    """A TOML file as plain data."""
    try:
        return dict(_with_none(tomllib.loads(Path(path).read_text("utf-8-sig"))))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def _without_none(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_none(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_without_none(one) for one in value]
    return NONE if value is None else THE_WORD_NONE if value == NONE else value


def _with_none(value: Any) -> Any:
    if value == THE_WORD_NONE:
        return NONE
    if isinstance(value, dict):
        return {key: _with_none(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_with_none(one) for one in value]
    return None if value == NONE else value
