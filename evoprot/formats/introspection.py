"""What decides how a function or a class behaves: its code, and the values that it reads.

Every value that the code names counts, even one that it only writes to. That may rerun a stored
trial needlessly, but never reuses a stale one.
"""

import dis
import functools
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

IsFollowed = Callable[[str], bool]  # Says whether the code of a named module counts.


def is_library(module: str) -> bool:
    """Whether a module is part of Python or installed, rather than the user's own."""
    package = module.partition(".")[0]
    if package in sys.modules:
        file = getattr(sys.modules.get(module, sys.modules[package]), "__file__", None)
    else:
        file = getattr(importlib.util.find_spec(package), "origin", None)
    if package == "__main__" or file in (None, "built-in", "frozen"):
        return package in sys.stdlib_module_names
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return installed or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def distribution_parts(value: Any) -> tuple[str, list[Any], dict[str, Any]] | None:
    """The name and the arguments of a distribution such as `scipy.stats.uniform(0, 1)`, or None."""
    if not type(value).__module__.startswith("scipy.stats") or not hasattr(value, "dist"):
        return None
    name = value.dist.name
    is_stock = type(getattr(sys.modules["scipy.stats"], name, None)) is type(value.dist)
    return (name, list(value.args), dict(value.kwds)) if is_stock else None


def contents(thing: Any, is_followed: IsFollowed) -> Any:
    """The parts of a function, a class or a module."""
    if isinstance(thing, FunctionType):
        outside = _outside_values(thing, is_followed)
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, outside]
    members = {}
    for name, member in vars(thing).items():
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        elif isinstance(member, property | functools.cached_property):
            member = member.fget if isinstance(member, property) else member.func
        is_function = isinstance(member, FunctionType)
        if not (_is_generated(thing, member) if is_function else name.startswith(("__", "_abc_"))):
            members[name] = member
    return [members, getattr(thing, "__bases__", ())]


def enclosed(function: FunctionType) -> dict[str, Any]:
    """The variables that a function keeps from the call that made it."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not yet assigned.
            values[name] = cell.cell_contents
    return values


def _is_generated(owner: Any, method: FunctionType) -> bool:
    """Methods that dataclasses write follow from the fields."""
    file = inspect.unwrap(method).__code__.co_filename
    is_own = method.__name__ == "__init__" and getattr(owner, "_has_own_init", False)
    is_usual = method.__name__ in ("__init__", "__repr__", "__eq__")
    return hasattr(owner, "__dataclass_fields__") and is_usual and not is_own and file == "<string>"


def _outside_values(function: FunctionType, is_followed: IsFollowed) -> dict[str, Any]:
    codes = [function.__code__]
    for code in codes:
        codes.extend(inner for inner in code.co_consts if isinstance(inner, CodeType))
    names = sorted({name for code in codes for name in code.co_names})
    values = enclosed(function)
    for code in codes:
        values |= _loaded(code, function.__globals__, is_followed)

    if {"eval", "globals"}.intersection(names):
        values |= {key: item for key, item in function.__globals__.items() if key[0] != "_"}
    if {"getattr", "vars"}.intersection(names):  # It may look up anything in a module.
        return values
    # Only the members of a module that the function names count. The rest may change freely.
    pending = list(values.items())
    for label, module in pending:
        if isinstance(module, ModuleType) and is_followed(module.__name__):
            values[label] = None
            path = label.split(".")[1:]
            named = [name for name in names if name in vars(module) and name not in path]
            found = {f"{label}.{name}": vars(module)[name] for name in named}
            values |= found
            pending += found.items()

    return values


def _loaded(
    code: CodeType, namespace: dict[str, Any], is_followed: IsFollowed
) -> Iterator[tuple[str, Any]]:
    """The globals that some code reads, and the followed modules that it imports."""
    steps = _instructions(code)
    for position, (name, argument) in enumerate(steps):
        if name in ("LOAD_GLOBAL", "LOAD_NAME") and argument in namespace:
            yield argument, namespace[argument]
        elif name == "IMPORT_NAME":
            (_, level), (_, wanted) = steps[position - 2 : position]
            with suppress(ImportError):
                package = namespace.get("__package__")
                module = importlib.util.resolve_name("." * level + argument, package)
                if is_followed(module):
                    yield f"import {module.replace('.', ' ')}", __import__(module, fromlist=wanted)


@functools.lru_cache(4096)
def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """Cached, since the variants of a study share most of their code."""
    steps = dis.get_instructions(code)
    return [(step.opname, step.argval) for step in steps if step.opname != "EXTENDED_ARG"]
