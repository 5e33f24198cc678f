"""The names under which files and pickles refer to classes, so that any module is free to move.

A registered class is known by its kind and name, such as "selection tournament". A class of
evoprot itself is known by its class name. To rename such a class, give it the attribute
`stored_as` with the name that it had.
"""

import copy
from collections.abc import Iterator
from typing import Any, Self, SupportsIndex

import evoprot

from .registry import KINDS, installed

STATE_KEY = "evoprot_state"  # The entry of a pickled state that holds the versioned part.


def stored_name(cls: type[Any]) -> str | None:
    """The lasting name of a class, or None if it belongs to a script or another library."""
    if cls.__module__.partition(".")[0] == "evoprot":
        return str(vars(cls).get("stored_as", cls.__name__))
    is_registered = getattr(cls, "kind", None) in KINDS and installed().provider_of(cls)
    return f"{cls.kind} {cls.name}" if is_registered else None


def stored_class(name: str) -> Any:
    """The class that has this `stored_name`. Raises KeyError if evoprot has none."""
    kind, _, registered_name = name.partition(" ")
    if registered_name:
        return installed().find(kind, registered_name).cls
    if name in evoprot._own_names:
        return getattr(evoprot, name)
    # Public names load lazily. These two bring in the wrappers of functions and DEAP operators.
    _ = evoprot.component, evoprot.from_deap
    return {stored_name(cls): cls for cls in _own_subclasses(PicklesByName)}[name]


def _own_subclasses(base: type[Any]) -> Iterator[type[Any]]:
    for cls in base.__subclasses__():
        if cls.__module__.startswith("evoprot."):
            yield cls
            yield from _own_subclasses(cls)


class PicklesByName:
    """A mixin whose pickles hold the `stored_name` of the class in place of its module's path."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if (name := stored_name(type(self))) is None:
            return super().__reduce_ex__(protocol)
        return evoprot._new, (name,), self.__getstate__()


class PicklesVersionedState(PicklesByName):
    """A mixin for classes that convert their state for a pickle. Copies skip that conversion."""

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin
