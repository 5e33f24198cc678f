"""The base of every component: a small value object whose parameters are checked."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, ClassVar, Self, dataclass_transform, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import core_schema

from ..errors import EvoprotError, InputError, did_you_mean, unknown
from ..registry import installed

Count = Annotated[int, Field(ge=1)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]


def snake_case(class_name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", class_name).lower()


def _named_by_instance(cls: type) -> bool:
    return any(isinstance(vars(base).get("name"), property) for base in cls.__mro__)


@dataclass_transform()
class Component:
    """Annotated class attributes are the parameters, and their annotations the checks.

    `name` defaults to the class's name in snake case. Run state does not belong on a component:
    one object may serve several runs at once.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    _has_own_init: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls) and not _named_by_instance(cls):
            cls.name = snake_case(cls.__name__)
        for key in ("genomes", "metrics", "suffixes"):
            if isinstance(lone := vars(cls).get(key), str):  # ("accuracy") is easily written
                setattr(cls, key, (lone,))
        cls._has_own_init = cls._has_own_init or "__init__" in vars(cls)
        dataclasses.dataclass(cls, init=not cls._has_own_init, eq=False, repr=False)

    def __post_init__(self) -> None:
        for key, value in self.get_params(deep=False).items():
            setattr(self, key, self._checked(key, value))

    def _checked(self, key: str, value: Any) -> Any:
        try:
            return _validator(type(self), key).validate_python((value,))[0]
        except ValidationError as error:
            first = error.errors()[0]
            if isinstance(cause := first.get("ctx", {}).get("error"), EvoprotError):
                raise cause from None
            problem = first["msg"].replace("Input should", "it should")
            choices = re.findall("'(.*?)'", first.get("ctx", {}).get("expected", ""))
            hint = did_you_mean(first["input"], choices)
            raise InputError(
                f"The {self.label} cannot take {key}={value!r}: {problem}.{hint}"
            ) from None

    @property
    def label(self) -> str:
        """How messages refer to this component."""
        return f"{self.kind} {self.name!r}"

    @classmethod
    def parameter_names(cls) -> tuple[str, ...]:
        return _parameter_names(cls)

    @classmethod
    def _refuse_unknown(cls, keys: Mapping[str, Any]) -> None:
        for key in keys:
            if key not in cls.parameter_names():
                raise unknown(
                    f"parameter of the {cls.kind} {cls.name!r}:", key, cls.parameter_names()
                )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep`, also those of nested objects, as `outer__inner`."""
        params = {key: getattr(self, key) for key in self.parameter_names()}
        for key, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{key}__{inner}": one for inner, one in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters in place. If one is wrong, none is changed."""
        vars(self).update(vars(self.replace(**params)))
        return self

    def replace(self, **params: Any) -> Self:
        """A copy with other parameters. Nested objects are copied before they are changed."""
        direct, nested = split_nested(params)
        self._refuse_unknown(direct | nested)
        values = self.get_params(deep=False) | direct
        for key, inner in nested.items():
            values[key] = _replaced(self._checked(key, values[key]), key, inner)
        return type(self)(**values)

    def __sklearn_clone__(self) -> Self:
        return self.replace()

    @classmethod
    def resolve(cls, spec: Any) -> Self:
        """The component that a name, a `{"name": ..., **parameters}` or a function stands for."""
        if isinstance(spec, cls):
            return spec
        if isinstance(spec, str):
            spec = {"name": spec}
        if isinstance(spec, Mapping) and "name" in spec:
            chosen: type[Self] = installed().find(cls.kind, spec["name"]).cls
            direct, nested = split_nested({key: spec[key] for key in spec if key != "name"})
            chosen._refuse_unknown(direct | nested)
            try:
                built = chosen(**direct)
            except TypeError as error:
                raise InputError(
                    f"The {cls.kind} {chosen.name!r} is incomplete: {error}."
                ) from error
            return built.replace(**{key: spec[key] for key in spec if "__" in key})
        if isinstance(spec, type) and issubclass(spec, cls):
            return spec()
        if callable(spec) and not isinstance(spec, type):
            return cls.from_function(spec)
        given = f"the {spec.label}" if isinstance(spec, Component) else repr(spec)
        raise InputError(
            f"A {cls.kind} is a name, an evoprot.{cls.__name__} or a function, not {given}."
        )

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> Any:
        """Wrap a plain function as a component of this kind."""
        raise InputError(f"A plain function cannot be the {cls.kind}: subclass {cls.__name__}.")

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        # A parameter annotated as a component takes whatever PanelSearch takes for one.
        return core_schema.no_info_plain_validator_function(cls.resolve)

    def overrides(self, base: type, method: str) -> bool:
        """Whether this component has its own form of one of `base`'s methods."""
        return getattr(type(self), method) is not getattr(base, method)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        params = ", ".join(f"{key}={value!r}" for key, value in self.get_params(False).items())
        return f"{self.name}({params})"


class FunctionComponent(Component):
    """Mixed into a kind's base class, to let a plain function serve as that kind."""

    function: Callable[..., Any]
    called_with: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.called_with:
            return
        if str(getattr(self.function, "__module__", "")).startswith("deap."):
            raise InputError(f"{self.name} is DEAP's: wrap it in evoprot.from_deap.")
        try:
            inspect.signature(self.function).bind(*self.called_with)
        except TypeError as error:
            raise InputError(
                f"The {self.label} must take ({', '.join(self.called_with)}): {error}."
            ) from None
        except ValueError:  # a compiled function may have no signature to check
            pass

    @property
    def name(self) -> str:  # type: ignore[override]
        return getattr(self.function, "__name__", None) or repr(self.function)

    def __repr__(self) -> str:
        return self.name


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


def _replaced(value: Any, key: str, params: dict[str, Any]) -> Any:
    if isinstance(value, Component):
        return value.replace(**params)
    if not hasattr(value, "set_params"):
        raise InputError(f"{key}={value!r} has no parameter {next(iter(params))!r}.")
    from sklearn.base import clone

    return clone(value).set_params(**params)


@cache
def _parameter_names(cls: type) -> tuple[str, ...]:
    return tuple(inspect.signature(cls).parameters)


@cache
def _validator(cls: type, key: str) -> TypeAdapter[Any]:
    annotation = get_type_hints(cls, include_extras=True).get(key, Any)
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    # Inside a tuple, since pydantic takes no config for a bare dataclass.
    return TypeAdapter(GenericAlias(tuple, annotation), config=config)
