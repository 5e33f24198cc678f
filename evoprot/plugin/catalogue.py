"""The installed components as data: what `evoprot plugins` and the reference in the docs show."""

import dataclasses
import inspect
import re
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from ..utils.errors import PluginError
from .registry import KINDS, Entry, Provider, Registry, installed

BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


@dataclass(frozen=True)
class Parameter:
    name: str
    takes: str  # Its type and limits, such as "float >= 0, <= 1".
    default: str | None  # The default as Python prints it, or None if the parameter is required.
    doc: str = ""


@dataclass(frozen=True)
class Description:
    kind: str
    name: str
    doc: str  # The docstring up to its first numpydoc section, and its notes.
    parameters: tuple[Parameter, ...]
    traits: tuple[str, ...]  # Such as "lower is better".
    provider: Provider

    @property
    def summary(self) -> str:
        """The docstring's first paragraph."""
        return " ".join(self.doc.partition("\n\n")[0].split())


@dataclass(frozen=True)
class Catalogue:
    """Components by kind, and a sentence on each faulty plugin and each name that is used twice."""

    components: dict[str, list[Description]]
    problems: list[str]


def catalogue(registry: Registry | None = None) -> Catalogue:
    """Describe every component of `registry`, which by default has the installed plugins.

    >>> schemes = {scheme.name: scheme for scheme in catalogue().components["selection"]}
    >>> [(parameter.name, parameter.takes) for parameter in schemes["rank"].parameters]
    [('pressure', 'float >= 1, <= 2')]
    """
    registry = registry or installed()
    components: dict[str, list[Description]] = {kind: [] for kind in KINDS}
    problems = []
    for kind, described in components.items():
        for entry in registry.entries(kind):
            try:
                described.append(_describe(kind, entry))
                registry.find(kind, entry.name)
            except PluginError as duplicate:
                problems.append(str(duplicate))
            except Exception as error:
                problems.append(f"{entry.provider}: the {kind} {entry.name!r} is faulty: {error}")
    return Catalogue(components, list(dict.fromkeys([*registry.problems, *problems])))


def _describe(kind: str, entry: Entry) -> Description:
    cls, doc = entry.cls, inspect.cleandoc(entry.cls.__doc__ or "")
    if doc.startswith(f"{cls.__name__}("):  # A dataclass without a docstring gets its signature.
        doc = ""
    introduction, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", doc, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    doc = f"{introduction.strip()}\n{sections.get('Notes', '')}".strip()
    parameters = _parameters(cls, sections.get("Parameters", "")) if kind != "model" else ()
    return Description(kind, entry.name, doc, parameters, _traits(cls), entry.provider)


def _parameters(cls: Any, section: str) -> tuple[Parameter, ...]:
    """Describe a class's parameters, with their explanations from its numpydoc `section`."""
    docs = {
        name.strip(): " ".join(text.split())
        for names, text in re.findall(r"^(\w[^:\n]*).*((?:\n(?: .*|$))*)", section, re.MULTILINE)
        for name in names.split(",")
    }
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    hints = get_type_hints(cls if fields else cls.__init__, include_extras=True)
    factories = {field.name: field.default_factory for field in fields}
    parameters = []
    for name, parameter in inspect.signature(cls).parameters.items():
        default = factory() if callable(factory := factories.get(name)) else parameter.default
        shown = None if default is parameter.empty else repr(default)
        takes = _type_text(hints.get(name, Any))
        parameters.append(Parameter(name, takes, shown, docs.get(name, "")))
    return tuple(parameters)


def _type_text(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        limits = [item for extra in arguments[1:] for item in getattr(extra, "metadata", [extra])]
        bounds = [
            f"{sign} {getattr(limit, key)}"
            for limit in limits
            for key, sign in BOUNDS.items()
            if hasattr(limit, key)
        ]
        return f"{_type_text(arguments[0])} {', '.join(bounds)}".strip()
    if origin in (Union, UnionType):
        return " or ".join(map(_type_text, arguments))
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin is not None and arguments:
        return f"{_type_text(origin)}[{', '.join(map(_type_text, arguments))}]"
    plain = {NoneType: "None", Ellipsis: "...", Any: "any"}
    named = (text for value, text in plain.items() if value is annotation)
    return next(named, getattr(annotation, "__name__", str(annotation)))


def _traits(cls: type) -> tuple[str, ...]:
    """List what the class declares. Properties are left out, since they depend on parameters."""
    traits = []
    if isinstance(maximize := getattr(cls, "maximize", None), bool):
        traits.append(f"{'higher' if maximize else 'lower'} is better")
    if getattr(cls, "allows_missing", None) is True:
        traits.append("takes missing values")
    for key in ("metrics", "genome", "genomes", "suffixes"):
        value = getattr(cls, key, None)
        if value and isinstance(value, str | tuple):
            traits.append(f"{key}: {value if isinstance(value, str) else ', '.join(value)}")
    return tuple(traits)
