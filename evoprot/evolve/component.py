"""The base of every component: a small value object whose parameters are checked."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, ClassVar, Self, cast, dataclass_transform

import numpy as np
from pydantic_core import core_schema

from ..plugin.registry import installed
from ..plugin.stored import PicklesByName
from ..utils.errors import EvoprotError, InputError, PluginError, unknown
from ..utils.wording import snake_case
from .parameters import Check, annotation_of, own_annotations, split_nested


def _named_by_instance(cls: type) -> bool:
    return any(isinstance(vars(base).get("name"), property) for base in cls.__mro__)


@dataclass_transform()
class Component(PicklesByName):
    """The base class of every plugin that has parameters.

    Annotated class attributes are the parameters, as in a dataclass, and each value is checked
    against its annotation. `name` defaults to the class's name in snake case. Keep what changes
    during a run in `context.state`, since one component may serve several runs at once.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    _has_own_init: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls) and not _named_by_instance(cls):
            cls.name = snake_case(cls.__name__)
        for key in ("genomes", "metrics", "prepare_reads", "suffixes", "uses"):
            if isinstance(lone := vars(cls).get(key), str):  # ("accuracy") lacks its comma.
                setattr(cls, key, (lone,))
        cls._has_own_init = cls._has_own_init or "__init__" in vars(cls)
        cls.__annotations__ = own_annotations(cls)
        dataclasses.dataclass(cls, init=not cls._has_own_init, eq=False, repr=False)

    def __post_init__(self) -> None:
        # Some fields may not be set yet, since a class's own `__init__` may call its parent's.
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if field.name in vars(self):
                setattr(self, field.name, self._checked(field.name, vars(self)[field.name]))

    def _checked(self, key: str, value: Any) -> Any:
        cls: type = type(self)
        return _check(cls, key)(f"The {self.label}", key, value)

    @property
    def label(self) -> str:
        """How messages refer to this component."""
        return f"{self.kind} {self.name!r}"

    @classmethod
    def parameter_names(cls) -> tuple[str, ...]:
        """Return the names of the parameters, in the constructor's order."""
        return _parameter_names(cast(type, cls))

    @classmethod
    def _refuse_unknown(cls, keys: Mapping[str, Any]) -> None:
        for key in keys:
            if key not in cls.parameter_names():
                raise unknown(
                    f"parameter of the {cls.kind} {cls.name!r}:", key, cls.parameter_names()
                )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, as in scikit-learn.

        Parameters
        ----------
        deep
            Whether to add those of nested objects, as `outer__inner`.

        Returns
        -------
        dict
            The value of each parameter, by its name.
        """
        try:
            params = {key: getattr(self, key) for key in self.parameter_names()}
        except AttributeError as error:
            raise PluginError(
                f"The {self.label} cannot be copied: its `__init__` must name each parameter and "
                f"keep it under that name, but there is no `self.{error.name}`."
            ) from error
        for key, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{key}__{inner}": item for inner, item in value.get_params().items()}
        return params

    def changed_params(self) -> dict[str, Any]:
        """Return the parameters that differ from their default, as a dict."""
        params = self.get_params(deep=False)
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            default = field.default_factory() if callable(field.default_factory) else field.default
            is_given = field.name in params and default is not dataclasses.MISSING
            with suppress(InputError):  # A default need not pass its own check.
                if is_given and _same(self._checked(field.name, default), params[field.name]):
                    del params[field.name]
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters in place. If any is invalid, none is changed.

        Parameters
        ----------
        **params
            The new values. A key `outer__inner` reaches into a nested object.

        Returns
        -------
        self
            The changed component.
        """
        vars(self).update(vars(self.replace(**params)))
        return self

    def replace(self, **params: Any) -> Self:
        """Make a copy with other parameters.

        Parameters
        ----------
        **params
            The new values, as for `set_params`. Nested objects are copied before they change.

        Returns
        -------
        Component
            The copy.
        """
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
        """Build a component of this kind from any form that a search accepts.

        Parameters
        ----------
        spec
            A registered name, `{"name": ..., **parameters}`, a class, an instance or a function.

        Returns
        -------
        Component
            The component. An instance is returned as it is.
        """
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
            return cast(Self, cls.from_function(spec))
        given = f"the {spec.label}" if isinstance(spec, Component) else repr(spec)
        raise InputError(
            f"A {cls.kind} is a name, an evoprot.{cls.__name__} or a function, not {given}."
        )

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> Any:
        """Wrap a plain function as a component, if its kind allows that.

        Parameters
        ----------
        function
            A function with the arguments of the kind's main method, but without `self`.

        Returns
        -------
        Component
            A component that calls the function.
        """
        raise InputError(f"A plain function cannot be the {cls.kind}: subclass {cls.__name__}.")

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        # A parameter annotated as a component takes whatever PanelSearch takes for one.
        return core_schema.no_info_plain_validator_function(cls.resolve)

    def overrides(self, base: type, method: str) -> bool:
        """Tell whether this component has its own version of a method.

        Parameters
        ----------
        base, method
            A base class, and the name of one of its methods.

        Returns
        -------
        bool
            False if the method is inherited from `base`.
        """
        return getattr(type(self), method) is not getattr(base, method)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Component) or type(self) is not type(other):
            return False
        return all(map(_same, self.get_params(False).values(), other.get_params(False).values()))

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
        except ValueError:  # A compiled function may have no signature to check.
            pass

    @property
    def name(self) -> str:  # type: ignore[override]
        return getattr(self.function, "__name__", None) or repr(self.function)

    def __repr__(self) -> str:
        return self.name


class Recipe(Component):
    """A name for a set of `PanelSearch` arguments. Implement `settings`."""

    kind = "recipe"

    def settings(self) -> dict[str, Any]:
        """Return the parameters of a search as a dict. The others keep their default."""
        raise NotImplementedError("implement settings(self)")


def components_in(value: Any) -> Iterator[Component]:
    """The components in a value, and those among their parameters."""
    if isinstance(value, Component):
        yield value
        value = list(value.get_params(deep=False).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from components_in(item)


def _same(first: Any, second: Any) -> bool:
    if hasattr(first, "__array__") or hasattr(second, "__array__"):
        return first is second or np.array_equal(first, second)
    return first is second or bool(first == second)


def _replaced(value: Any, key: str, params: dict[str, Any]) -> Any:
    """Return a copy of the nested object `value`, with other parameters."""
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
def _check(cls: type, key: str) -> Check:
    return Check(annotation_of(cls, key))


@contextmanager
def blaming(component: Component) -> Iterator[None]:
    """Turn an exception in the block into a `PluginError` that names the component."""
    try:
        yield
    except (EvoprotError, MemoryError):
        raise
    except Exception as error:
        raise failure(component, error) from error


def failure(component: Component, error: Exception, where: str = "") -> PluginError:
    return PluginError(f"The {component.label} failed{where}: {type(error).__name__}: {error}")
