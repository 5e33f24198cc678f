"""The record that lets a run be repeated."""

import platform
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from importlib import metadata
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from ..data.features import as_names
from ..evolve.component import components_in
from ..evolve.parameters import Schema
from ..formats.fingerprint import fingerprint
from ..formats.versions import RUN
from ..plugin.registry import installed
from ..utils.errors import InputError
from ..utils.files import PathLike, write_whole
from ..utils.seeding import seed_of
from .base import BaseSearch
from .config import from_config, nameable_part, outcome_of

LIBRARIES = ("deap", "numba", "numpy", "scikit-learn", "scipy")  # They can change a result.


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
        warn_of_versions(self)
        search.fit(X, y, groups)
        if self.outcome is not None and _result(search) != self.outcome:
            warnings.warn(
                f"The run gave {self.outcome}, and its repeat {_result(search)}. A run that the "
                "clock or Ctrl-C ended does not repeat.",
                stacklevel=2,
            )
        return search


def warn_of_versions(record: RunRecord) -> None:
    """Warn if the software's versions are not those of the recorded run."""
    if changes := record.changed_versions():
        warnings.warn(f"The result may differ. {' '.join(changes)}", stacklevel=3)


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
