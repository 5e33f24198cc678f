"""Digests of data and settings that are the same in every process."""

import ast
import functools
import hashlib
import inspect
import re
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .contracts.component import Component
from .registry import installed

LIBRARY_FOLDERS = tuple(sysconfig.get_path(key) for key in ("stdlib", "purelib", "platlib"))
MUTATORS = {"add", "append", "extend", "update", "put", "set", "write"}


def fingerprint(value: Any, *, versions: bool = False) -> str:
    """A digest of arrays, components, estimators and functions, nested in any way.

    The user's own functions and classes count by their code, with the helpers and constants that
    it names. Registered components and libraries count by name, so that an upgrade keeps the
    digest; with `versions`, their version counts too, and so does a component's code.
    """
    digest = hashlib.sha256()
    for piece in _Walk(versions).pieces(value):
        digest.update(f"{piece}\0".encode(errors="replace") if isinstance(piece, str) else piece)
    return digest.hexdigest()


class _Walk:
    def __init__(self, versions: bool) -> None:
        self.versions = versions
        self.seen: dict[int, Any] = {}
        self.plugin_packages: set[str] = set()

    def pieces(self, value: Any) -> Iterator[Any]:
        value = getattr(value, "py_func", value)  # a numba kernel's Python function
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str | bytes):
            yield repr(value)
        elif isinstance(value, Mapping):
            yield from self.pieces(sorted(value.items(), key=lambda item: repr(item[0])))
        elif isinstance(value, list | tuple):
            yield f"[{len(value)}"
            for one in value:
                yield from self.pieces(one)
        elif isinstance(value, set | frozenset):
            yield from self.pieces(sorted(value, key=repr))
        elif isinstance(value, CodeType):
            yield from self.pieces([value.co_code, value.co_names, value.co_consts])
        elif isinstance(value, type | FunctionType | ModuleType):
            yield from self.definition(value)
        elif hasattr(value, "__array__"):
            yield from self.array(value)
        else:
            yield from self.instance(value)

    def array(self, value: Any) -> Iterator[Any]:
        array = np.atleast_1d(np.asarray(value))
        yield f"{array.shape} {list(getattr(value, 'columns', ()))}"
        if array.dtype.kind in "biuf":
            yield array.dtype.str
            rows = max(1, 2**20 * len(array) // max(array.size, 1))
            for start in range(0, len(array), rows):  # in blocks, not to copy a large matrix
                yield np.ascontiguousarray(array[start : start + rows]).data
        else:
            yield repr(array.tolist())

    def instance(self, value: Any) -> Iterator[Any]:
        yield from self.definition(type(value))
        if isinstance(value, functools.partial):
            yield from self.pieces([value.func, value.args, value.keywords])
        elif isinstance(value, MethodType):
            yield from self.pieces([value.__func__, value.__self__])
        elif isinstance(value, np.random.Generator):
            yield from self.pieces(value.bit_generator.state)
        elif isinstance(value, np.random.RandomState):
            yield from self.pieces(value.get_state())
        elif hasattr(value, "get_params"):
            yield from self.pieces(value.get_params(deep=False))
        elif not getattr(value, "__dict__", None):
            yield re.sub(r" at 0x\w+", "", repr(value))
        elif id(value) not in self.seen:
            self.seen[id(value)] = value
            yield from self.pieces(vars(value))

    def definition(self, thing: Any) -> Iterator[Any]:
        module = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
        package = module.partition(".")[0]
        is_component = isinstance(thing, type) and issubclass(thing, Component)
        provider = (
            installed().provider_of(thing) if is_component and hasattr(thing, "kind") else None
        )
        if provider and not self.versions:
            yield f"{thing.kind} {thing.name}"
            return
        yield f"{thing.__name__} {provider}"
        if provider:
            self.plugin_packages.add(package)
        if package == "evoprot" or (_is_library(module) and package not in self.plugin_packages):
            version = getattr(sys.modules.get(package), "__version__", "") if self.versions else ""
            yield f"{package} {version}"
        elif id(thing) not in self.seen:
            self.seen[id(thing)] = thing
            yield from self.pieces(_contents(thing))


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" or module not in sys.modules:
        return False
    return file is None or file.startswith(LIBRARY_FOLDERS)


def _contents(thing: Any) -> Any:
    """What decides how a function, a class or a module behaves."""
    if isinstance(thing, FunctionType):
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, _outside_values(thing)]
    members = {}
    for name, member in vars(thing).items():
        for wrapped in ("__func__", "fget", "func"):  # class methods and properties
            member = getattr(member, wrapped, member) if inspect.isclass(thing) else member
        is_code = isinstance(getattr(member, "py_func", member), FunctionType)
        if is_code or (name[0] != "_" and isinstance(member, bool | int | float | str | tuple)):
            members[name] = member
    # Methods that dataclasses generate follow from the fields.
    generated = ("__init__", "__repr__", "__eq__", "__replace__")
    if hasattr(thing, "__dataclass_fields__") and not getattr(thing, "_has_own_init", False):
        members = {name: one for name, one in members.items() if name not in generated}
    return [members, getattr(thing, "__bases__", ())]


def _outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that a function reads, less those it keeps tallies in."""
    codes, values = [function.__code__], {}
    for code in codes:
        codes.extend(one for one in code.co_consts if isinstance(one, CodeType))
        values |= {
            key: function.__globals__[key] for key in code.co_names if key in function.__globals__
        }
    values |= inspect.getclosurevars(function).nonlocals
    return {
        name: one for name, one in values.items() if name not in _written_names(function.__code__)
    }


@functools.lru_cache(maxsize=1024)
def _written_names(code: CodeType) -> frozenset[str]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):  # typed at a prompt, or a lambda in the middle of a statement
        return frozenset()
    written: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Global | ast.Nonlocal):
            written.update(node.names)
        elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.value, ast.Name):
            writes = isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in MUTATORS
            written.update([node.value.id] if writes else [])
    return frozenset(written)
