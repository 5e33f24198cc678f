"""Writes the package of a new plugin."""

import importlib.util
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from ... import __version__
from ...utils.errors import InputError, unknown
from ...utils.files import PathLike
from ..registry import KINDS, installed

# A model comes with its fitness, so it has no template of its own.
BASE_NAMES = {kind: kind.title() for kind in KINDS if kind != "model"} | {"stop": "StopRule"}


def new_plugin(name: str, kind: str | Sequence[str], parent: PathLike = ".") -> Path:
    """Write a package with a working component of each kind into `parent/name`, and return that."""
    kinds = [kind] if isinstance(kind, str) else list(dict.fromkeys(kind))
    if strange := [kind for kind in kinds if kind not in BASE_NAMES]:
        raise unknown("kind of plugin", strange[0], BASE_NAMES)
    component = component_name(name)
    module, folder = f"evoprot_{component}", Path(parent) / name
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Choose another name, or remove it.")
    for kind in kinds:
        if owners := [own.provider for own in installed().entries(kind) if own.name == component]:
            raise InputError(f"{owners[0]} has a {kind} {component!r}. Choose another name.")
    if importlib.util.find_spec(module):
        raise InputError(f"A module {module} is installed already. Choose another name.")

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    classes = {kind: component.title().replace("_", "") + BASE_NAMES[kind] for kind in kinds}
    values = {
        "classes": classes,
        "name": component,
        "module": module,
        "package": module.replace("_", "-"),
        "evoprot_version": __version__,
    }
    for path, template in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/{module}/__init__.py": "hook.py",
        **{f"src/{module}/{kind}.py": f"{kind}.py" for kind in kinds},
        f"tests/test_{component}.py": "test.py",
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        own_class = classes.get(Path(template).stem)
        text = templates.get_template(f"{template}.jinja").render(values, cls=own_class)
        (folder / path).write_text(text, "utf-8")
    return folder


def component_name(name: str) -> str:
    """Return the name by which a new plugin's component is chosen.

    >>> component_name("evoprot-Peak-Swap")
    'peak_swap'
    """
    words = re.sub("^evoprot[-_]", "", name.lower())
    if not re.fullmatch("[a-z][a-z0-9]*([-_][a-z0-9]+)*", words):
        raise InputError(
            f"A plugin's name is words of letters and digits joined by - or _, such as peak-swap, "
            f"not {name!r}."
        )
    return words.replace("-", "_")
