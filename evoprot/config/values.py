"""Components and their parameters as plain data, and back.

A component is `{"name": ..., **parameters}`, and a scikit-learn object is `{"class": ...,
**parameters}`. What JSON and TOML would blur is a table with one of `TAGS` as its only key.
"""

import importlib
import inspect
import os
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..contracts.component import Component
from ..errors import InputError, unknown
from ..fingerprint import fingerprint
from ..registry import installed

TAGS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "array": lambda parts: np.array(*parts),
    "pairs": dict,
    "text": str,  # for the word "None" in TOML
}


def encode(value: Any) -> Any:
    """`value` as plain data. Code that has no registered name is an InputError that names it."""
    if isinstance(value, Component):
        return _component_data(value)
    if isinstance(value, Enum):
        return encode(value.value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(one) for one in value]
    if isinstance(value, set | frozenset):
        return encode(sorted(value, key=repr))
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, np.ndarray):
        return {"array": [encode(value.tolist()), value.dtype.str]}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key not in (*TAGS, "class") for key in value):
            return {key: encode(one) for key, one in value.items()}
        return {"pairs": [[encode(key), encode(one)] for key, one in value.items()]}
    if _is_storable_class(type(value)):
        return _sklearn_data(value)
    raise InputError(f"{getattr(value, '__name__', value)!r} is code without a registered name.")


def decode(data: Any) -> Any:
    """Undo `encode`. Components stay tables, which `PanelSearch` takes as they are."""
    if isinstance(data, list):
        return [decode(one) for one in data]
    if not isinstance(data, Mapping):
        return data
    table = {key: decode(one) for key, one in data.items()}
    if "class" in table:
        return _sklearn_object(str(table.pop("class")), table)
    if len(table) == 1 and (tag := next(iter(table))) in TAGS:
        try:
            return TAGS[tag](table[tag])
        except (TypeError, ValueError) as error:
            raise InputError(f"{table!r} is not a valid {tag!r} table: {error}.") from None
    return table


def _component_data(component: Component) -> dict[str, Any]:
    if installed().provider_of(type(component)) is None:
        raise InputError(f"The {component.label} is not registered by an installed plugin.")
    data = {"name": component.name}
    for key, value in component.get_params(deep=False).items():
        # Where the annotation makes a tuple of a list, the list reads better.
        if isinstance(value, tuple) and _checks_to_tuple(component, key, list(value)):
            value = list(value)
        try:
            data[key] = encode(value)
        except InputError as error:
            raise InputError(f"In {key} of the {component.label}: {error}") from None
    if fingerprint(type(component).resolve(decode(data))) != fingerprint(component):
        raise InputError(f"The {component.label} has a parameter that plain data would change.")
    return data


def _checks_to_tuple(component: Component, key: str, value: list[Any]) -> bool:
    try:
        return isinstance(component._checked(key, value), tuple)
    except InputError:
        return False


def _is_storable_class(cls: Any) -> bool:
    """Only scikit-learn's estimators and splitters, so that a file cannot run foreign code."""
    if not isinstance(cls, type) or not cls.__module__.startswith("sklearn."):
        return False
    return issubclass(cls, BaseEstimator) or hasattr(cls, "get_n_splits")


def _sklearn_data(thing: Any) -> dict[str, Any]:
    cls = type(thing)
    if vars(thing).keys() & {"_metadata_request", "_sklearn_output_config"}:
        raise InputError(f"This {cls.__name__} has requests or outputs set beyond its parameters.")
    data = {"class": f"{cls.__module__.partition('._')[0]}.{cls.__name__}"}
    values = vars(thing) | getattr(thing, "cvargs", {})  # repeated splitters keep n_splits there
    for key, parameter in inspect.signature(cls).parameters.items():
        if key in values and fingerprint(values[key]) != fingerprint(parameter.default):
            data[key] = encode(values[key])
    return data


def _sklearn_object(path: str, params: dict[str, Any]) -> Any:
    module, _, name = path.rpartition(".")
    public = [f"sklearn.{one}" for one in importlib.import_module("sklearn").__all__]
    if ".".join(module.split(".")[:2]) not in public:
        raise InputError(f"A class must be scikit-learn's, such as sklearn.svm.SVC, not {path!r}.")
    try:
        members = vars(importlib.import_module(module))
    except ImportError:
        raise InputError(f"scikit-learn has no module {module!r}.") from None
    classes = {key: one for key, one in members.items() if _is_storable_class(one)}
    if name not in classes:
        raise unknown(f"class in {module}:", name, classes)
    known = inspect.signature(classes[name]).parameters
    for key in params.keys() - known.keys():
        raise unknown(f"parameter of {name}:", key, known)
    try:
        return classes[name](**params)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be built: {error}") from error
