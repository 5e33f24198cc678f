"""A search's settings as plain data, and back.

A component is `{"name": ..., **parameters}`, and a scikit-learn object is `{"class": ...,
**parameters}`. A SciPy distribution is `{"distribution": name, "args": [...], **keywords}`.
People write these files, so the tags have no prefix.
"""

import importlib
import inspect
import os
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from ..evolve.component import Component
from ..plugin.registry import installed
from ..utils.errors import InputError, unknown
from .codec import Codec
from .documents import DAMAGE
from .fingerprint import fingerprint
from .introspection import distribution_parts


class SettingsCodec(Codec):
    """Adds registered components, and scikit-learn's estimators and splitters.

    Parameters
    ----------
    may_stay
        Says whether an object that has no plain form may be left in the data as it is.
    """

    prefix = ""

    def __init__(self, may_stay: Callable[[Any], bool] = lambda value: False) -> None:
        super().__init__()
        self.may_stay = may_stay

    def encode(self, value: Any) -> Any:
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, range):
            value = list(value)
        if isinstance(value, set | frozenset):
            value = sorted(value, key=repr)
        return super().encode(value)

    def is_reserved(self, key: str) -> bool:
        return key in (
            *self.tags,
            "class",
            "distribution",
            "text",
        )  # TOML needs the last for the word "None".

    def encode_array(self, array: NDArray[Any]) -> Any:
        return {"array": [self.encode(array.tolist()), array.dtype.str]}

    def encode_object(self, value: Any) -> Any:
        if isinstance(value, Component):
            return self._component_data(value)
        if parts := distribution_parts(value):
            name, args, keywords = parts
            return {"distribution": name, "args": self.encode(args), **self.encode(keywords)}
        try:
            if _is_storable_class(type(value)):
                return self._sklearn_data(value)
            label = getattr(value, "__name__", value)
            raise InputError(
                f"{label!r:.80} is not plain data: it is code without a registered name."
            )
        except InputError:
            if self.may_stay(value):
                return value
            raise

    def decode(self, data: Any) -> Any:
        if isinstance(data, Mapping) and "class" in data:
            params = {key: self.decode(item) for key, item in data.items() if key != "class"}
            return _sklearn_object(str(data["class"]), params)
        if isinstance(data, Mapping) and "distribution" in data:
            return _distribution(**{key: self.decode(item) for key, item in data.items()})
        return super().decode(data)

    def decode_tagged(self, tag: str, content: Any) -> Any:
        return str(content) if tag == "text" else super().decode_tagged(tag, content)

    def _component_data(self, component: Component) -> dict[str, Any]:
        if installed().provider_of(type(component)) is None:
            raise InputError(f"The {component.label} is not registered by an installed plugin.")
        data = {"name": component.name}
        for key, value in component.get_params(deep=False).items():
            # Where the annotation makes a tuple of a list, the list reads better.
            if isinstance(value, tuple) and _becomes_tuple(component, key, list(value)):
                value = list(value)
            try:
                data[key] = self.encode(value)
            except InputError as error:
                raise InputError(f"In {key} of the {component.label}: {error}") from None
        if fingerprint(type(component).resolve(decode(data))) != fingerprint(component):
            raise InputError(f"The {component.label} has a parameter that plain data would change.")
        return data

    def _sklearn_data(self, thing: Any) -> dict[str, Any]:
        cls, values = type(thing), dict(vars(thing))
        if "n_repeats" in values and hasattr(thing, "split"):  # It keeps no `n_splits` of its own.
            values["n_splits"] = thing.get_n_splits() // thing.n_repeats
        params = {
            key: values[key]
            for key, parameter in inspect.signature(cls).parameters.items()
            if key in values and fingerprint(values[key]) != fingerprint(parameter.default)
        }
        if vars(clone(thing, safe=False)).keys() - vars(cls(**params)).keys():
            raise InputError(
                f"This {cls.__name__} has requests or outputs set beyond its parameters."
            )
        public_module = cls.__module__.partition("._")[0]
        return {"class": f"{public_module}.{cls.__name__}", **self.encode(params)}


def encode(value: Any) -> Any:
    """A setting as plain data. Code without a registered name is an InputError that names it."""
    return SettingsCodec().encode(value)


def decode(data: Any) -> Any:
    """Settings from their plain data. Components stay tables, which a search takes as they are."""
    try:
        value = SettingsCodec().decode(data)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{data!r:.80} has a table that is not valid: {error}.") from None
    refuse_caches(value)
    return value


def refuse_caches(value: Any, in_sklearn: bool = False) -> None:
    """Raise if an estimator has a `memory` folder: scikit-learn would unpickle what lies there."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        value, in_sklearn = value.get_params(deep=False), not isinstance(value, Component)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        for key, item in value.items():
            *owners, parameter = str(key).split("__")
            # A plugin's own parameter may have that name too.
            is_sklearns = in_sklearn or len(owners) > ("name" not in value)
            if parameter == "memory" and is_sklearns and item is not None:
                raise InputError(
                    f"A file cannot set {key}: scikit-learn would run code from that folder. "
                    "Leave it None, or set it in Python if you trust the folder."
                )
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        refuse_caches(item, in_sklearn)


def _becomes_tuple(component: Component, key: str, value: list[Any]) -> bool:
    try:
        return isinstance(component._checked(key, value), tuple)
    except InputError:
        return False


def _is_storable_class(cls: Any) -> bool:
    """Only scikit-learn's estimators and splitters are, so that a file cannot run foreign code."""
    if not isinstance(cls, type) or not cls.__module__.startswith("sklearn."):
        return False
    return issubclass(cls, BaseEstimator) or hasattr(cls, "get_n_splits")


def _distribution(distribution: str, args: Any = (), **keywords: Any) -> Any:
    from scipy import stats

    kinds = stats.rv_continuous | stats.rv_discrete
    families = {name: family for name, family in vars(stats).items() if isinstance(family, kinds)}
    if distribution not in families:
        raise unknown("distribution in scipy.stats:", distribution, families)
    return families[distribution](*args, **keywords)


def _sklearn_object(path: str, params: dict[str, Any]) -> Any:
    module, _, name = path.rpartition(".")
    public = [f"sklearn.{package}" for package in sklearn.__all__]
    if ".".join(module.split(".")[:2]) not in public or ".tests" in module:
        raise InputError(f"A class must be scikit-learn's, such as sklearn.svm.SVC, not {path!r}.")
    try:
        members = vars(importlib.import_module(module))
    except ImportError:
        raise InputError(f"scikit-learn has no module {module!r}.") from None
    classes = {key: member for key, member in members.items() if _is_storable_class(member)}
    if name not in classes:
        raise unknown(f"class in {module}:", name, classes)
    known = inspect.signature(classes[name]).parameters
    for key in params.keys() - known.keys():
        raise unknown(f"parameter of {name}:", key, known)
    try:
        return classes[name](**params)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be built: {error}") from error
