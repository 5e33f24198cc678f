"""The kinds of component that make up a search, and building one by name."""

from typing import Any

from ..evolve.component import Component
from ..evolve.encoding import Encoding
from ..evolve.operators import Crossover, Mutation, Selection
from ..evolve.stopping import StopRule
from ..evolve.strategy import Strategy
from ..plugin.registry import installed
from .fitness import Fitness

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
