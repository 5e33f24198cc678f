"""Digests of data and settings that are the same in every process."""

import hashlib
import io
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from importlib import metadata
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from ..evolve.component import Component
from ..plugin.registry import installed
from ..plugin.stored import stored_name
from .introspection import contents, distribution_parts, enclosed, is_library

STATELESS_TYPES = (logging.Logger, io.IOBase)  # What they hold cannot change a result.

Parameters = Callable[[Component], dict[str, Any]]


def all_parameters(component: Component) -> dict[str, Any]:
    return component.get_params(deep=False)


def fingerprint(
    value: Any, *, versions: bool = False, parameters: Parameters = all_parameters
) -> str:
    """A SHA-256 digest of arrays, components, estimators and functions, nested in any way.

    The user's own functions and classes count by their code, with the helpers and constants that
    it names, as they are now. Registered components and libraries count by name, so that neither
    an upgrade nor a moved module changes the digest. Checkpoints, run records and study stores
    hold these digests, so a change to what is digested orphans users' files.

    Parameters
    ----------
    value
        What to digest.
    versions
        Whether the version of each library and plugin counts too, and a component's code.
    parameters
        Gives those parameters of a component that count.
    """
    digest = hashlib.sha256()
    for piece in _Walk(versions, parameters).pieces(value):
        digest.update(ascii(piece).encode() if isinstance(piece, str) else piece)
    return digest.hexdigest()


class _Walk:
    """Yields the text and the bytes that stand for a value."""

    def __init__(self, versions: bool, parameters: Parameters) -> None:
        self.versions, self.parameters = versions, parameters
        self.inside: list[int] = []
        self.met: dict[int, tuple[int, Any]] = {}
        self.defined: dict[Any, int] = {}
        self.plugin_packages: set[str] = set()

    def pieces(self, value: Any) -> Iterator[Any]:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | complex | str | bytes):
            yield repr(value)
        elif isinstance(value, type | FunctionType | ModuleType):
            yield from self.definition(value)
        elif id(value) in self.inside:
            yield f"cycle {self.inside.index(id(value))}"
        else:
            self.inside.append(id(value))
            yield from self.compound(value)
            self.inside.pop()

    def compound(self, value: Any) -> Iterator[Any]:
        if isinstance(value, WeakKeyDictionary | WeakValueDictionary):
            yield from self.compound({})  # It is a cache, which the garbage collector empties.
        elif isinstance(value, Mapping):
            yield "mapping"
            yield from self.pieces(sorted(value.items(), key=lambda item: _text(item[0])))
        elif isinstance(value, list | tuple):
            yield f"[{len(value)}"
            for item in value:
                yield from self.pieces(item)
        elif isinstance(value, set | frozenset):
            yield from self.pieces(sorted(value, key=_text))
        elif isinstance(value, CodeType):
            yield from self.pieces([value.co_code, value.co_names, value.co_consts])
        elif any(base.__module__.startswith("numba.") for base in type(value).__mro__):
            # Kernels and types carry counters of this process, so only their source counts.
            yield from self.pieces(getattr(value, "__wrapped__", None) or _text(value))
        elif hasattr(type(value), "__array__"):
            yield from self.array(value)
        elif id(value) in self.met:
            yield f"again {self.met[id(value)][0]}"
        else:
            if not hasattr(type(value), "get_params"):  # An estimator and its copy count the same.
                self.met[id(value)] = len(self.met), value
            yield from self.definition(type(value))
            is_component = isinstance(value, Component)
            yield from self.pieces(self.parameters(value) if is_component else _state(value))

    def array(self, value: Any) -> Iterator[Any]:
        array = np.atleast_1d(np.asarray(value))
        yield f"{array.shape} {[axis.tolist() for axis in getattr(value, 'axes', ())]}"
        if array.dtype.kind in "biuf":
            yield array.dtype.str
            rows = max(1, 2**20 * len(array) // max(array.size, 1))
            for start in range(0, len(array), rows):  # Blocks spare a copy of a large matrix.
                yield np.ascontiguousarray(array[start : start + rows]).ravel().data
        elif set(map(type, items := array.tolist())) == {str}:  # This is quick for many names.
            yield repr(items)
        else:
            yield from self.pieces(items)

    def definition(self, thing: Any) -> Iterator[Any]:
        module = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
        package = module.partition(".")[0]
        if isinstance(thing, type) and issubclass(thing, Component) and hasattr(thing, "kind"):
            provider = installed().provider_of(thing)
            if self.versions:
                self.plugin_packages.add(package)
                yield str(provider)
            elif provider:
                yield f"{thing.kind} {thing.name}"
                return
        lasting_name = stored_name(thing) if isinstance(thing, type) else None
        yield lasting_name if lasting_name and package == "evoprot" else thing.__name__
        # A registered step or baseline counts by name, even in a checkout of its package.
        is_followed = self.is_followed(module) and (self.versions or not lasting_name)
        if not is_followed:
            yield f"{package} {_version(package) if self.versions else ''}"
        if thing in self.defined:
            yield f"as {self.defined[thing]}"
            return
        self.defined[thing] = len(self.defined)
        if is_followed:
            yield from self.pieces(contents(thing, self.is_followed))
        elif isinstance(thing, FunctionType) and "<locals>" in thing.__qualname__:
            yield from self.pieces(enclosed(thing))

    def is_followed(self, module: str) -> bool:
        package = module.partition(".")[0]
        return package != "evoprot" and (package in self.plugin_packages or not is_library(module))


def _state(value: Any) -> Any:
    """What tells an object from others of its class."""
    if isinstance(value, STATELESS_TYPES):
        return None
    if parts_of_distribution := distribution_parts(value):  # It also holds the global generator.
        return parts_of_distribution
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(type(value), "get_params"):
        own = getattr(value, "__dict__", {})
        learned = {key: own[key] for key in own if key.endswith("_") and key[0] != "_"}
        return value.get_params(deep=False) | learned
    if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):
        return wrapped
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # Locks, connections and the like cannot be pickled.
        return getattr(value, "__dict__", None) or getattr(value, "__name__", None)
    if isinstance(recipe, str):
        return recipe
    parts = [list(part) if isinstance(part, Iterator) else part for part in recipe[1:]]
    if len(parts) > 1 and isinstance(state := parts[1], dict):
        parts[1] = {key: state[key] for key in state if not _is_cache(type(value), str(key))}
    return parts


def _is_cache(cls: type, name: str) -> bool:
    """Whether an attribute only remembers something that was worked out on first use."""
    is_named_so = name.startswith("_") and "cache" in name and is_library(cls.__module__)
    return is_named_so or isinstance(getattr(cls, name, None), cached_property)


def _text(value: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))


@cache
def _version(package: str) -> str:
    try:
        return str(getattr(sys.modules.get(package), "__version__", 0) or metadata.version(package))
    except metadata.PackageNotFoundError:
        return ""
