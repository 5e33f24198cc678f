"""Components and their parameters as plain data, and back.

A component is `{"name": ..., **parameters}`, and a scikit-learn object is `{"class": ...,
**parameters}`. People write these files, so the tags have no mark.
"""

import importlib
import inspect
import os
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from ..contracts.component import Component
from ..core.errors import InputError, unknown
from ..plugin.registry import installed
from .codec import TAGS, Codec
from .documents import DAMAGE
from .fingerprint import fingerprint


class SettingsCodec(Codec):
    mark = ""

    def encode(self, value: Any) -> Any:
        if isinstance(value, Component):
            return _component_data(value)
        if isinstance(value, Enum):
            return self.encode(value.value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, set | frozenset):
            return self.encode(sorted(value, key=repr))
        return _sklearn_data(value) if _is_storable_class(type(value)) else super().encode(value)

    def is_reserved(self, key: str) -> bool:
        return key in (*TAGS, "class", "text")  # the last is for the word "None" in TOML

    def encode_array(self, array: NDArray[Any]) -> dict[str, Any]:
        return {"array": [self.encode(array.tolist()), array.dtype.str]}

    def decode(self, data: Any) -> Any:
        if isinstance(data, Mapping) and "class" in data:
            params = {key: self.decode(one) for key, one in data.items() if key != "class"}
            return _sklearn_object(str(data["class"]), params)
        return (
            str(data["text"])
            if isinstance(data, Mapping) and [*data] == ["text"]
            else super().decode(data)
        )


def encode(value: Any) -> Any:
    """`value` as plain data. Code that has no registered name is an InputError that names it."""
    try:
        return SettingsCodec().encode(value)
    except TypeError as error:
        raise InputError(f"{error}: it is code without a registered name.") from None


def decode(data: Any) -> Any:
    """Undo `encode`. Components stay tables, which `PanelSearch` takes as they are."""
    try:
        value = SettingsCodec().decode(data)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{data!r:.80} has a table that is not valid: {error}.") from None
    refuse_caches(value)
    return value


def refuse_caches(value: Any, in_sklearn: bool = False) -> None:
    """scikit-learn unpickles what lies in a `memory` folder, so no file may name one."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        value, in_sklearn = value.get_params(deep=False), not isinstance(value, Component)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        for key, one in value.items():
            *owners, parameter = str(key).split("__")
            # A plugin's own parameter may have that name too.
            is_sklearns = in_sklearn or len(owners) > ("name" not in value)
            if parameter == "memory" and is_sklearns and one is not None:
                raise InputError(
                    f"A file cannot set {key}: scikit-learn would run code from that folder. "
                    "Set it in Python, if you trust the folder."
                )
        value = list(value.values())
    for one in value if isinstance(value, list | tuple) else ():
        refuse_caches(one, in_sklearn)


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


def _sklearn_object(path: str, params: dict[str, Any]) -> Any:
    module, _, name = path.rpartition(".")
    public = [f"sklearn.{one}" for one in importlib.import_module("sklearn").__all__]
    if ".".join(module.split(".")[:2]) not in public or ".tests" in module:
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


def _sklearn_data(thing: Any) -> dict[str, Any]:
    cls, values = type(thing), dict(vars(thing))
    if "n_repeats" in values and hasattr(thing, "split"):  # it keeps no `n_splits` of its own
        values["n_splits"] = thing.get_n_splits() // thing.n_repeats
    params = {
        key: values[key]
        for key, parameter in inspect.signature(cls).parameters.items()
        if key in values and fingerprint(values[key]) != fingerprint(parameter.default)
    }
    if vars(clone(thing, safe=False)).keys() - vars(cls(**params)).keys():
        raise InputError(f"This {cls.__name__} has requests or outputs set beyond its parameters.")
    return {"class": f"{cls.__module__.partition('._')[0]}.{cls.__name__}", **encode(params)}
