"""The kinds of component that make up a search, and building one by name."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..registry import installed
from .component import Component
from .encoding import Encoding
from .fitness import Fitness
from .selection import Selection
from .stopping import StopRule
from .variation import Crossover, Mutation

BASES: dict[str, type[Component]] = {
    base.kind: base for base in (Encoding, Fitness, Selection, Crossover, Mutation, StopRule)
}


def component(kind: str, name: str, /, **params: Any) -> Any:
    """A registered component with the given parameters.

    >>> component("selection", "rank", pressure=1.5)
    rank(pressure=1.5)
    """
    return installed().find(kind, name).cls.resolve({"name": name, **params})


def spec_of(value: Any) -> Any:
    """A setting in plain data, with each component as `{"name": ..., **parameters}`.

    Anything that is neither plain nor a registered component is an InputError that names it.

    >>> spec_of([component("stop", "generations", limit=5), "perfect"])
    [{'name': 'generations', 'limit': 5}, 'perfect']
    """
    if isinstance(value, Component) and installed().provider_of(type(value)):
        return {"name": value.name, **spec_of(value.get_params(deep=False))}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: spec_of(one) for key, one in value.items()}
    if isinstance(value, list | tuple | range | set):
        return [spec_of(one) for one in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    what = f"The {value.label}" if isinstance(value, Component) else repr(value)
    raise InputError(f"{what} is not registered by a plugin, so it has no name to be stored by.")
