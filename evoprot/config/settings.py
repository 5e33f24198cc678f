"""A search's settings as a plain dict, and back."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..contracts.kinds import BASES
from ..contracts.stopping import AnyOf
from ..errors import InputError, unknown
from ..registry import installed
from ..search.estimator import PanelSearch
from ..search.recipes import recipe
from ..search.settings import seed_of
from .values import decode, encode

FORMAT_VERSION = 1
FEATURE_LISTS = ("include", "exclude", "initial_panels")


def to_config(search: PanelSearch) -> dict[str, Any]:
    """Every setting as plain data, with defaults spelt out so that new ones change nothing.

    >>> to_config(PanelSearch(selection="tournament"))["selection"]
    {'name': 'tournament', 'size': 2}
    """
    config, unnamed = nameable_part(search.settings())
    if unnamed:
        raise InputError(f"This search cannot be written as a configuration. {' '.join(unnamed)}")
    return config


def nameable_part(settings: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The configuration without the settings that have no name, and a sentence on each of those."""
    config: dict[str, Any] = {"version": FORMAT_VERSION}
    unnamed = []
    for key, value in settings.items():
        if key in FEATURE_LISTS:
            value = _nested(list, value)
        try:
            config[key] = encode(list(value.rules) if type(value) is AnyOf else value)
        except InputError as error:
            unnamed.append(str(error) if key in BASES else f"In {key}: {error}")
    return config, unnamed


def from_config(config: Mapping[str, Any]) -> PanelSearch:
    """The search that a configuration describes: its `recipe`, if any, changed by its other keys.

    A table with a `name` replaces a component. One without changes the component that is there.

    >>> from_config({"recipe": "leader", "selection": {"pressure": 1.5}}).selection
    rank(pressure=1.5)
    """
    config = dict(config)
    _check_version(config.pop("version", FORMAT_VERSION))
    search = recipe(config.pop("recipe")) if "recipe" in config else PanelSearch()
    known = search.get_params(deep=False)
    for key, value in config.items():
        if str(key).partition("__")[0] not in known:
            raise unknown("setting", key, [*known, "recipe", "version"])
        _refuse_misplaced(key, value, known, search)
    changes = {
        key: _nested(tuple, decode(value)) if key in FEATURE_LISTS else decode(value)
        for key, value in config.items()
    }
    partial = {key: changes.pop(key) for key in BASES if _is_partial(changes.get(key))}
    search.set_params(**changes)
    for kind, table in partial.items():
        current = BASES[kind].resolve(getattr(search, kind)).get_params()
        flat = _flattened(table, current)
        search.set_params(**{f"{kind}__{key}": value for key, value in flat.items()})
    settings = search.settings()
    seed_of(settings["random_state"])
    return search.set_params(**settings)


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"version is the number of the format, such as 1, not {version!r}.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"This configuration has format {version}, and this evoprot reads up to "
            f"{FORMAT_VERSION}. Upgrade evoprot."
        )


def _refuse_misplaced(kind: str, value: Any, known: Mapping[str, Any], base: PanelSearch) -> None:
    """In TOML, a line added at the end of the file lands in the last table."""
    for table in value if isinstance(value, list) else [value]:
        if kind not in BASES or not isinstance(table, Mapping):
            continue
        for key in table.keys() & {*known, "recipe"}:
            owner = (
                installed().find(kind, table["name"]).cls
                if "name" in table
                else BASES[kind].resolve(getattr(base, kind))
            )
            if key not in owner.parameter_names():
                raise InputError(
                    f"{key} is a setting of the search, not of its {kind}. Move it above the "
                    "first [table]."
                )


def _is_partial(value: Any) -> bool:
    return isinstance(value, Mapping) and "name" not in value


def _flattened(
    table: Mapping[str, Any], current: Mapping[str, Any], at: str = ""
) -> dict[str, Any]:
    """Nested tables as `outer__inner` keys, except where a table is a parameter's own value."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_plain = at + key in current and not hasattr(current[at + key], "get_params")
        if _is_partial(value) and not is_plain:
            flat |= _flattened(value, current, f"{at}{key}__")
        else:
            flat[at + key] = value
    return flat


def _nested(container: type, value: Any) -> Any:
    """Features, however they are held, in lists or tuples."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return value
    items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return container(_nested(container, one) for one in items)
