"""A search's settings as plain data, and as a TOML file."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..evolve.stopping import AnyOf
from ..formats.toml import read_toml, to_toml
from ..formats.values import SettingsCodec, decode, refuse_caches
from ..formats.versions import CONFIGURATION
from ..plugin.registry import installed
from ..utils.errors import InputError, unknown
from ..utils.files import PathLike, write_whole
from ..utils.seeding import seed_of
from .base import BaseSearch
from .estimators import recipe, search_for
from .settings import BASES, component_to_change

FEATURE_LISTS = ("include", "exclude", "initial_panels", "covariates")


def to_config(search: BaseSearch) -> dict[str, Any]:
    """Every setting as plain data, with defaults spelt out so that new ones change nothing.

    Parameters
    ----------
    search
        A search, fitted or not, whose components all have registered names.

    Returns
    -------
    dict
        The configuration, which `from_config` turns into an equal search.

    Examples
    --------
    >>> from evoprot import PanelSearch
    >>> to_config(PanelSearch(selection="tournament"))["selection"]
    {'name': 'tournament', 'size': 2}
    """
    config, unnamed = nameable_part(search.settings() | outcome_of(search))
    if unnamed:
        raise InputError(f"This search cannot be written as a configuration. {' '.join(unnamed)}")
    return config


def outcome_of(search: BaseSearch) -> dict[str, str]:
    """The setting that chooses the kind of search. Without it, that is for classes."""
    return {} if (kind := search.outcome_type.kind) == "classes" else {"outcome": kind}


def nameable_part(
    settings: Mapping[str, Any], codec: SettingsCodec | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The configuration without the settings that have no name, and a sentence on each of those."""
    encode = (codec or SettingsCodec()).encode
    config: dict[str, Any] = {"version": CONFIGURATION.version}
    unnamed = []
    for key, value in settings.items():
        if key in FEATURE_LISTS:
            value = _nested(list, value)
        try:
            config[key] = encode(list(value.rules) if type(value) is AnyOf else value)
        except InputError as error:
            unnamed.append(str(error) if key in BASES else f"In {key}: {error}")
    return config, unnamed


def from_config(config: Mapping[str, Any]) -> BaseSearch:
    """The search that a configuration describes: its `recipe`, if any, changed by its other keys.

    Parameters
    ----------
    config
        Parameters of a search as plain data, and optionally `recipe`, `outcome` and `version`. A
        table with a `name` replaces a component. One without changes the component that is there.

    Returns
    -------
    PanelSearch, PanelRegressor or PanelSurvival
        An unfitted search for the `outcome`, which is "classes" by default.

    Examples
    --------
    >>> from_config({"recipe": "leader", "selection": {"pressure": 1.5}}).selection
    rank(pressure=1.5)
    """
    config = CONFIGURATION.upgraded({"version": CONFIGURATION.version, **config})
    outcome = config.pop("outcome", "classes")
    search = recipe(config.pop("recipe"), outcome) if "recipe" in config else search_for(outcome)
    known = search.get_params(deep=False)
    for key, value in config.items():
        if str(key).partition("__")[0] not in known:
            raise unknown("setting", key, [*known, "outcome", "recipe", "version"])
        _refuse_misplaced(key, value, known, search)
    changes = {
        key: _nested(tuple, decode(value)) if key in FEATURE_LISTS else decode(value)
        for key, value in config.items()
    }
    partial = {key: changes.pop(key) for key in BASES if _is_partial(changes.get(key))}
    search.set_params(**changes)
    for kind, table in partial.items():
        current = component_to_change(kind, getattr(search, kind)).get_params()
        plain = {key for key, value in current.items() if not hasattr(value, "get_params")}
        flat = flattened(table, plain.__contains__)
        search.set_params(**{f"{kind}__{key}": value for key, value in flat.items()})
    settings = search.settings()
    seed_of(settings["random_state"])
    refuse_caches(settings)
    # What is unset stays so, and an operator that is set later still gets its algorithm.
    given = {key: value for key, value in settings.items() if getattr(search, key) is not None}
    return search.set_params(**given)


def save_config(search: BaseSearch, path: PathLike) -> None:
    """Write every setting of a search to a TOML file.

    Parameters
    ----------
    search
        A search whose components all have registered names.
    path
        The file, which is replaced if it exists.
    """
    write_whole(path, to_toml(to_config(search)).encode())


def load_config(path: PathLike) -> BaseSearch:
    """Return the unfitted search that the TOML file `path` describes, as `from_config` does."""
    config = read_toml(path)
    try:
        return from_config(config)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _refuse_misplaced(kind: str, value: Any, known: Mapping[str, Any], base: BaseSearch) -> None:
    """Refuse a search's setting in a component's table, where TOML puts an appended line."""
    for table in value if isinstance(value, list) else [value]:
        if kind not in BASES or not isinstance(table, Mapping):
            continue
        for key in table.keys() & {*known, "outcome", "recipe"}:
            owner = (
                installed().find(kind, table["name"]).cls
                if "name" in table
                else component_to_change(kind, getattr(base, kind))
            )
            if key not in owner.parameter_names():
                raise InputError(
                    f"{key} is a setting of the search, not of its {kind}. Move it above the "
                    "first [table]."
                )


def _is_partial(value: Any) -> bool:
    """Whether a table changes the object that is there, since it names no other."""
    return isinstance(value, Mapping) and value.keys().isdisjoint({"name", "class"})


def flattened(
    table: Mapping[str, Any], stays_whole: Callable[[str], bool], prefix: str = ""
) -> dict[str, Any]:
    """Turn nested TOML tables into keys for `set_params`, such as `fitness__radius`.

    A table with a `name` or a `class` builds a new object, so it stays one value. So does a table
    for whose key `stays_whole` is true, as for a parameter that takes a dict.
    """
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if _is_partial(value) and not stays_whole(prefix + key):
            flat |= flattened(value, stays_whole, f"{prefix}{key}__")
        else:
            flat[prefix + key] = value
    return flat


def _nested(container: type, value: Any) -> Any:
    """Features, however they are held, in lists or tuples."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return value
    items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return container(_nested(container, item) for item in items)
