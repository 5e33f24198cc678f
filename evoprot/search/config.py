"""A search as plain data: its configuration, and the record that lets a run be repeated."""

import platform
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from importlib import metadata
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from ..data.features import as_names
from ..evolve.component import components_in
from ..evolve.parameters import Schema
from ..evolve.stopping import AnyOf
from ..formats.fingerprint import fingerprint
from ..formats.toml import read_toml, to_toml
from ..formats.values import SettingsCodec, decode, refuse_caches
from ..formats.versions import CONFIGURATION, RUN
from ..plugin.registry import installed
from ..utils.errors import InputError, unknown
from ..utils.files import PathLike, write_whole
from ..utils.seeding import seed_of
from .base import BaseSearch
from .estimators import recipe, search_for
from .settings import BASES, component_to_change

FEATURE_LISTS = ("include", "exclude", "initial_panels", "covariates")
LIBRARIES = ("deap", "numba", "numpy", "scikit-learn", "scipy")  # They can change a result.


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


class _RecordSchema(Schema):
    config: dict[str, Any]
    unnamed: list[str]
    seed: int
    data: Annotated[dict[Literal["X", "y", "groups"], str], Field(min_length=3)]
    versions: dict[str, str]
    outcome: dict[str, Any] | None
    options: dict[str, Any]
    dtype: str | None


@dataclass(frozen=True)
class RunRecord:
    """All that decides a run's result, so that it can be repeated.

    Attributes
    ----------
    config, seed
        The search's configuration, and the seed that it ran with.
    unnamed
        A sentence on each setting that `config` lacks because it is code without a name.
    data, dtype
        SHA-256 digests of X, y and groups, and the type of X's values if it is known.
    versions
        Those of Python, the plugins used and the numerical libraries.
    outcome
        The markers, evaluations and stop reason, or None if the search had not been fitted.
    options
        The caller's own plain data, such as the options of a command.
    """

    config: dict[str, Any]
    unnamed: list[str]
    seed: int
    data: dict[str, str]
    versions: dict[str, str]
    outcome: dict[str, Any] | None
    options: dict[str, Any]
    dtype: str | None = None

    @classmethod
    def of(
        cls,
        search: BaseSearch,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        options: Mapping[str, Any] | None = None,
        also_used: Iterable[tuple[str, str]] = (),
    ) -> Self:
        """The record of a search on some data.

        Parameters
        ----------
        search
            A search that is fitted, or whose `random_state` is a number.
        X, y, groups
            The data of the run.
        options
            Plain data to keep with the record.
        also_used
            The `(kind, name)` of plugins that are no part of the search, such as a reader.

        Returns
        -------
        RunRecord
        """
        is_fitted = hasattr(search, "seed_")
        if not is_fitted and not isinstance(search.random_state, int | np.integer):
            raise InputError("This search draws its seed when it is fitted: fit it first.")
        seed = search.seed_ if is_fitted else seed_of(search.random_state)
        settings = search.settings() | {"random_state": seed}
        config, unnamed = nameable_part(settings | outcome_of(search))
        registry, components = installed(), components_in(list(settings.values()))
        providers = [
            *(registry.provider_of(type(part)) for part in components),
            *(registry.find(kind, name).provider for kind, name in also_used),
            *registry.observing_providers(),
        ]
        plugins = [provider.package for provider in providers if provider]
        packages = ["python", "evoprot", *plugins, *LIBRARIES]
        values = np.asarray(X)
        return cls(
            config=config,
            unnamed=unnamed,
            seed=seed,
            data=_digests(X, values, y, groups),
            versions={package: _version(package) for package in packages},
            outcome=_result(search) if is_fitted else None,
            options=dict(options or {}),
            dtype=values.dtype.name,
        )

    def write(self, path: PathLike) -> None:
        """Write the record as JSON to the file `path`, which is replaced if it exists."""
        write_whole(path, RUN.text(vars(self), indent=2))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Return the record that any release wrote to the file `path`, such as a `run.json`."""
        with RUN.reading(path, _RecordSchema) as content:
            return cls(**{field.name: content[field.name] for field in fields(cls)})

    def search(self) -> BaseSearch:
        """The search, unfitted and with the run's seed."""
        if self.unnamed:
            raise InputError(f"This run cannot be repeated. {' '.join(self.unnamed)}")
        try:
            return from_config(self.config)
        except InputError as error:
            raise InputError(" ".join([str(error), *self.changed_versions()])) from error

    def check_data(self, X: Any, y: Any, groups: Any = None) -> None:
        """Raise an InputError unless `X`, `y` and `groups` have the values that the run had."""
        values = np.asarray(X)
        if (values.dtype.name, self.dtype) == ("float32", "float64"):
            values = values.astype(float)
        now = _digests(X, values, y, groups)
        if changed := [part for part in now if now[part] != self.data[part]]:
            raise InputError(f"These are not the data of the run: {' and '.join(changed)} changed.")

    def changed_versions(self) -> list[str]:
        """A sentence on each package whose version is not the run's."""
        return [
            f"The run used {package} {then}, which is now {now}."
            for package, then in self.versions.items()
            if (now := _version(package)) != then
        ]

    def repeat(self, X: Any, y: Any, groups: Any = None) -> BaseSearch:
        """Run the search again, with a warning if the versions or the result differ.

        Parameters
        ----------
        X, y, groups
            The data of the run. Other data are refused.

        Returns
        -------
        PanelSearch, PanelRegressor or PanelSurvival
            The fitted search.
        """
        search = self.search()
        self.check_data(X, y, groups)
        if changes := self.changed_versions():
            warnings.warn(f"The result may differ. {' '.join(changes)}", stacklevel=2)
        search.fit(X, y, groups)
        if self.outcome is not None and _result(search) != self.outcome:
            warnings.warn(
                f"The run gave {self.outcome}, and its repeat {_result(search)}. A run that the "
                "clock or Ctrl-C ended does not repeat.",
                stacklevel=2,
            )
        return search


def _digests(X: Any, values: Any, y: Any, groups: Any) -> dict[str, str]:
    """Only content counts: a list, an array and a Series of the same labels are the same."""
    return {
        "X": fingerprint([values, as_names(X.columns) if hasattr(X, "columns") else None]),
        "y": fingerprint(np.asarray(y).tolist()),
        "groups": fingerprint(np.asarray(groups).tolist()),
    }


def _result(search: BaseSearch) -> dict[str, Any]:
    return {
        "markers": search.names_of(search.panel_),
        "evaluations": search.n_evaluations_,
        "stop_reason": search.stop_reason_,
    }


def _version(package: str) -> str:
    try:
        return platform.python_version() if package == "python" else metadata.version(package)
    except (metadata.PackageNotFoundError, ValueError):
        return "not installed"
