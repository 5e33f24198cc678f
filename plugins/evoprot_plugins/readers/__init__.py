"""The built-in file formats. A new one is a class in any module of this folder."""

import importlib
import pkgutil

import evoprot


@evoprot.hookimpl
def evoprot_register_reader() -> "list[type[evoprot.Reader]]":
    paths = (f"{__name__}.{found.name}" for found in pkgutil.iter_modules(__path__))
    return [
        cls
        for module in map(importlib.import_module, paths)
        for name, cls in vars(module).items()
        if isinstance(cls, type) and issubclass(cls, evoprot.Reader)
        if cls.__module__ == module.__name__ and not name.startswith("_")
    ]
