"""Configurations as TOML. TOML has no null, so the string "None" stands for it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..utils.errors import InputError
from ..utils.files import PathLike

NONE = "None"
THE_WORD_NONE = {"text": NONE}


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
        return {key: _without_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_none(item) for item in value]
    return NONE if value is None else THE_WORD_NONE if value == NONE else value


def _with_none(value: Any) -> Any:
    if value == THE_WORD_NONE:
        return NONE
    if isinstance(value, dict):
        return {key: _with_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    return None if value == NONE else value
