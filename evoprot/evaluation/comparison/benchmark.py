"""One line for a plugin's author: a component against the built-in ones, on the suite."""

from typing import Any

from sklearn import clone

from ...contracts.component import Component
from ...core.errors import InputError
from ...plugin.registry import installed
from ...search.classifier import PanelSearch
from ...search.settings import plan_of
from .compare import compare
from .grid import describe, unused, variants
from .problems import suite
from .study import Study

KINDS = ("strategy", "selection", "crossover", "mutation")
EVALUATIONS = 10_000


def benchmark(component: Any, search: Any = None, **options: Any) -> Study:
    """Compare a strategy or operator with the registered ones of its kind, on `suite()`.

    It is the control, and random search is the floor. `search` gives the other settings, and
    `options` go to `compare`: by default 10 runs of 10,000 evaluations on each problem.
    """
    if not isinstance(component, Component) or component.kind not in KINDS:
        raise InputError(
            "Give a strategy, selection, crossover or mutation as an object, such as "
            f'evoprot.component("selection", "rank"), not {component!r:.80}.'
        )
    search, kind = PanelSearch() if search is None else search, component.kind
    grid = variants(search, **{kind: {describe(component): component}})
    for entry in installed().entries(kind):
        try:
            rival = entry.cls.resolve(entry.name)
            variant = clone(search).set_params(**{kind: rival})
            plan_of(variant.settings())
        except InputError:  # it needs parameters, or another encoding
            continue
        if rival != component:
            grid[unused(entry.name, grid)] = variant
    defaults: dict[str, Any] = {"repeats": 2, "evaluations": EVALUATIONS, "floor": True}
    return compare(grid, suite(), **defaults | options)
