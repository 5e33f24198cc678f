"""A Sphinx extension that writes the API reference from the docstrings.

In a page, the directive `{public} PACKAGE` documents the names in its body, or without a body all
of the package's `__all__`. The build warns of each public name that no page documents.
"""

import inspect
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from docutils.nodes import Node
from sphinx.util.docutils import SphinxDirective
from sphinx.util.logging import getLogger

import evoprot


def public_objects(package: ModuleType = evoprot) -> Iterator[tuple[str, Any]]:
    """Yield the full name and the value of all that a package and its subpackages export."""
    for name in package.__all__:
        value = getattr(package, name)
        if inspect.ismodule(value):
            yield from public_objects(value)
        else:
            yield f"{package.__name__}.{name}", value


class Public(SphinxDirective):
    """A table of names with their summaries, followed by the full description of each."""

    required_arguments = 1
    has_content = True

    def run(self) -> list[Node]:
        package = import_module(self.arguments[0])
        names = " ".join(self.content).split() or package.__all__
        if private := set(names) - set(package.__all__):
            raise self.error(f"{package.__name__} does not export {', '.join(sorted(private))}.")
        values = {name: getattr(package, name) for name in names}
        lines = [f".. currentmodule:: {package.__name__}", "", ".. autosummary::", ""]
        lines += [f"   {name}" for name, value in values.items() if _has_own_docstring(value)]
        for name, value in values.items():
            lines += ["", *_describe(name, value)]
        return self.parse_text_to_nodes("\n".join(["```{eval-rst}", *lines, "```"]))


def _has_own_docstring(value: Any) -> bool:
    """Whether it is a class or a function, and not a constant or an alias of a type."""
    return inspect.isclass(value) or inspect.isroutine(value)


def _describe(name: str, value: Any) -> list[str]:
    if not _has_own_docstring(value):
        return [f".. py:data:: {name}"]
    if not inspect.isclass(value):
        return [f".. autofunction:: {name}"]
    options = [f"   :members: {', '.join(members)}"] if (members := _members(value)) else []
    return [f".. autoclass:: {name}", *options]


def _members(cls: type) -> list[str]:
    """The methods and properties of a class, with those of its bases that have no entry."""
    with_entry = [value for _, value in public_objects() if value is not cls]
    members = {}
    for base in cls.__mro__:
        if base.__module__.startswith("evoprot") and base not in with_entry:
            members = vars(base) | members
    # scikit-learn adds methods such as `set_fit_request` to each subclass.
    return [
        name
        for name, member in members.items()
        if hasattr(member, "__get__") and not name.startswith("_") and not name.endswith("_request")
    ]


def _protect_colons(app: Any, what: str, name: str, obj: Any, options: Any, lines: Any) -> None:
    """Start with an empty comment, or napoleon takes the words before a colon for a type."""
    if what == "property":
        lines[:0] = ["..", ""]


def _warn_of_missing_names(app: Any, env: Any) -> None:
    documented = env.get_domain("py").objects
    for name, _ in public_objects():
        if name not in documented:
            getLogger(__name__).warning(f"{name} is public. Add it to a page in docs/api.")


def _reference_pages(app: Any, env: Any, *changes: Any) -> list[str]:
    return [page for page in env.found_docs if page.startswith("api/")]


def setup(app: Any) -> dict[str, bool]:
    app.add_directive("public", Public)
    app.connect("autodoc-process-docstring", _protect_colons, priority=0)
    app.connect("env-updated", _warn_of_missing_names)
    # These pages change with `__all__`, which Sphinx does not watch.
    app.connect("env-get-outdated", _reference_pages)
    return {"parallel_read_safe": True}
