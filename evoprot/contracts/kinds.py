"""The kinds of component that make up a search, and building one by name."""

from typing import Any

from ..plugin.registry import installed
from .component import Component
from .encoding import Encoding
from .fitness import Fitness
from .selection import Selection
from .stopping import StopRule
from .strategy import Strategy
from .variation import Crossover, Mutation

BASES: dict[str, type[Component]] = {
    base.kind: base
    for base in (Strategy, Encoding, Fitness, Selection, Crossover, Mutation, StopRule)
}


def component(kind: str, name: str, /, **params: Any) -> Any:
    """A registered component with the given parameters.

    >>> component("selection", "rank", pressure=1.5)
    rank(pressure=1.5)
    """
    cls = installed().find(kind, name).cls
    return cls.resolve({"name": name, **params}) if issubclass(cls, Component) else cls(**params)
