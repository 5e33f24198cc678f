"""Checking the values of parameters against their type annotations."""

import dataclasses
import inspect
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import GenericAlias
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ..utils.errors import EvoprotError, InputError, did_you_mean

Count = Annotated[int, Field(ge=1)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]


class Check:
    """Converts a value to what an annotation asks for, or says why it cannot."""

    def __init__(self, annotation: Any) -> None:
        config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
        # The value is checked inside a tuple, since pydantic takes no config for a dataclass.
        wrapped: Any = GenericAlias(tuple, annotation)
        self._choices = [str(choice) for choice in _literals(annotation)]
        self._adapter: TypeAdapter[Any] = TypeAdapter(wrapped, config=config)

    def __call__(self, owner: str, key: str, value: Any) -> Any:
        try:
            return self._adapter.validate_python((value,))[0]
        except ValidationError as error:
            first = error.errors()[0]
            if isinstance(cause := first.get("ctx", {}).get("error"), EvoprotError):
                raise cause from None
            problem = first["msg"].replace("Input should", "it should")
            hint = did_you_mean(first["input"], self._choices)
            raise InputError(f"{owner} cannot take {key}={value!r}: {problem}.{hint}") from None


def _literals(annotation: Any) -> Sequence[Any]:
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        return arguments
    return [choice for argument in arguments for choice in _literals(argument)]


def own_annotations(cls: type) -> dict[str, Any]:
    """Return a class's annotations, adjusted so that inherited attributes keep their role.

    A parameter that only gets a new default stays a parameter, and a class variable such as
    `maximize` does not become one. String annotations are evaluated at once, because a worker
    process gets a script's class without the script's imports.
    """
    own = inspect.get_annotations(cls)
    for key, hint in own.items():
        with suppress(NameError):  # `annotation_of` tries again later.
            own[key] = _evaluated(cls, hint)
    for base in cls.__mro__[1:]:
        for key, hint in inspect.get_annotations(base).items():
            if key in own and getattr(hint, "__origin__", hint) is ClassVar:
                own[key] = hint
        for field in dataclasses.fields(base) if dataclasses.is_dataclass(base) else ():
            if field.name in vars(cls) and not isinstance(vars(cls)[field.name], property):
                own.setdefault(field.name, field.type)
    return own


def annotation_of(cls: type, key: str) -> Any:
    """Return the annotation of an attribute, or Any if it has none that can be evaluated."""
    for base in cls.__mro__:
        if key in (own := inspect.get_annotations(base)):
            with suppress(NameError):
                return _evaluated(base, own[key])
            break
    return Any


def _evaluated(cls: type, hint: Any) -> Any:
    module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    alone = type("Alone", (), {"__annotations__": {"hint": hint}})
    return get_type_hints(alone, dict(vars(cls)), module, include_extras=True)["hint"]


def split_nested(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Separate plain keys from `outer__inner` ones, which are gathered by `outer`."""
    direct: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, value in params.items():
        outer, _, inner = key.partition("__")
        if inner:
            nested.setdefault(outer, {})[inner] = value
        else:
            direct[key] = value
    return direct, nested


class Schema(BaseModel):
    """The types in a document, once it is decoded."""

    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True, defer_build=True)
