"""Digests of data and settings that are the same in every process."""

import hashlib
import io
import logging
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property, partial
from importlib import metadata
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..contracts.component import Component
from ..plugin.registry import installed
from .introspection import contents, enclosed, is_library

NOTHING_TO_TELL = (logging.Logger, io.IOBase)


def fingerprint(
    value: Any, *, versions: bool = False, without: Collection[tuple[str, str]] = ()
) -> str:
    """A digest of arrays, components, estimators and functions, nested in any way.

    The user's own functions and classes count by their code, with the helpers and constants that
    it names, as they are now. Registered components and libraries count by name, so that an upgrade
    keeps the digest; with `versions`, their version counts too, and so does a component's code.
    `without` lists (component, parameter) pairs to pass over.
    """
    digest = hashlib.sha256()
    for piece in _Walk(versions, without).pieces(value):
        digest.update(ascii(piece).encode() if isinstance(piece, str) else piece)
    return digest.hexdigest()


class _Walk:
    def __init__(self, versions: bool, without: Collection[tuple[str, str]]) -> None:
        self.versions, self.without = versions, without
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
        if isinstance(value, Mapping):
            yield "mapping"
            yield from self.pieces(sorted(value.items(), key=lambda item: _text(item[0])))
        elif isinstance(value, list | tuple):
            yield f"[{len(value)}"
            for one in value:
                yield from self.pieces(one)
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
            if not hasattr(type(value), "get_params"):  # for these, a copy is as good
                self.met[id(value)] = len(self.met), value
            yield from self.definition(type(value))
            state = _state(value)
            if isinstance(value, Component):
                state = {key: state[key] for key in state if (value.name, key) not in self.without}
                for key, earlier in () if self.versions else value.earlier_defaults.items():
                    state |= {key: earlier} if state.get(key, earlier) is None else {}
            yield from self.pieces(state)

    def array(self, value: Any) -> Iterator[Any]:
        array = np.atleast_1d(np.asarray(value))
        yield f"{array.shape} {[axis.tolist() for axis in getattr(value, 'axes', ())]}"
        if array.dtype.kind in "biuf":
            yield array.dtype.str
            rows = max(1, 2**20 * len(array) // max(array.size, 1))
            for start in range(0, len(array), rows):  # in blocks, not to copy a large matrix
                yield np.ascontiguousarray(array[start : start + rows]).ravel().data
        elif set(map(type, items := array.tolist())) == {str}:  # names, which may be many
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
        yield thing.__name__
        is_followed = self.is_followed(module)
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
    if isinstance(value, NOTHING_TO_TELL):
        return None
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(type(value), "get_params"):
        own = getattr(value, "__dict__", {})
        learned = {key: own[key] for key in own if key.endswith("_") and key[0] != "_"}
        return value.get_params(deep=False) | ({} if isinstance(value, Component) else learned)
    if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):
        return wrapped
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # a lock, a connection and the like
        return getattr(value, "__dict__", None) or getattr(value, "__name__", None)
    if isinstance(recipe, str):
        return recipe
    parts = [list(part) if isinstance(part, Iterator) else part for part in recipe[1:]]
    if len(parts) > 1 and isinstance(state := parts[1], dict):
        parts[1] = {key: one for key, one in state.items() if not _is_memo(type(value), str(key))}
    return parts


def _is_memo(cls: type, name: str) -> bool:
    """Whether an attribute only remembers something that was worked out on first use."""
    is_cache = name.startswith("_") and "cache" in name and is_library(cls.__module__)
    return is_cache or isinstance(getattr(cls, name, None), cached_property)


def _text(value: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))


@cache
def _version(package: str) -> str:
    try:
        return str(getattr(sys.modules.get(package), "__version__", 0) or metadata.version(package))
    except metadata.PackageNotFoundError:
        return ""
