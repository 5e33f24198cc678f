"""Evolutionary search for small biomarker panels, with honest estimates of how good they are.

The public names are those of `__init__.pyi`, and the classes of the installed steps and baselines.
They load on first use, so that `evoprot --help` and a plugin's registration do not pay for numba or
scikit-learn.
"""

import lazy_loader

__version__ = "0.3.0"

_load_own, _, _own_names = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted({*_own_names, *(cls.__name__ for cls in _installed_estimators())})
    # Only the name of a class is worth loading the plugins for.
    if name in _own_names or not name[:1].isupper():
        return _load_own(name)
    matches = [cls for cls in _installed_estimators() if cls.__name__ == name]
    if len(matches) > 1:
        from .utils.errors import PluginError

        modules = " and ".join(cls.__module__ for cls in matches)
        raise PluginError(f"{name} is provided by both {modules}. Rename or uninstall one.")
    return matches[0] if matches else _load_own(name)


def _installed_estimators() -> list[type]:
    """The steps and baselines that are registered under the name of their class."""
    from .plugin.registry import installed
    from .utils.wording import snake_case

    entries = [*installed().entries("step"), *installed().entries("baseline")]
    return [entry.cls for entry in entries if entry.name == snake_case(entry.cls.__name__)]


def _new(stored_name: str) -> object:
    """An empty instance of a stored class. Pickles call this, so it keeps its name and place."""
    from .plugin.stored import stored_class

    return object.__new__(stored_class(stored_name))


def __dir__() -> list[str]:
    return __getattr__("__all__")
