"""Telling what a piece of DEAP is, and whether it can serve."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from deap import tools

from ..core.errors import InputError, unknown
from .deap_operators import STOCK_GENOMES, DeapCrossover, DeapMutation, check_arguments
from .deap_selections import selection_for
from .deap_strategy import DeapStrategy

KINDS = ("selection", "crossover", "mutation")
REFUSED = {
    **dict.fromkeys(
        ["cxESBlend", "cxESTwoPoint", "cxESTwoPoints", "mutESLogNormal"],
        "it needs step sizes in `individual.strategy`, which genomes lack. Give from_deap a "
        "cma.Strategy instead",
    ),
    "migRing": 'it acts on several populations. Use strategy="islands"',
    "selWorst": "it picks the worst, and merit is already turned so that higher is better. Use "
    "selBest",
}


def from_deap(
    function: Any,
    /,
    *,
    kind: Literal["selection", "crossover", "mutation"] | None = None,
    genomes: tuple[str, ...] | None = None,
    **arguments: Any,
) -> Any:
    """A DEAP operator, stock or your own, as a component. Runs that use it stay repeatable.

    `arguments` go to the operator. `kind` is needed only if neither the name (sel..., cx...,
    mut...) nor the signature tells it. `genomes` limits your own operator to some kinds of genome.
    A selection sees fitness values that are to be maximised, whatever the fitness's direction.
    `selBest`, `selNSGA2`, `selNSGA3` and `selSPEA2` pick the survivors, and other selections the
    parents. An object with `generate` and `update`, such as `cma.Strategy`, becomes a strategy.

    >>> from_deap(tools.mutFlipBit, indpb=0.1)
    mutFlipBit(indpb=0.1)
    """
    if hasattr(function, "generate") and hasattr(function, "update"):
        if isinstance(function, type) or arguments:
            raise InputError("Give from_deap the strategy as an object, built with its arguments.")
        return DeapStrategy(function)
    if function is tools.selNSGA3WithMemory:
        function, arguments = function(**arguments), {}
    alias = getattr(function, "__name__", type(function).__name__)
    if isinstance(function, partial) and not function.args:  # as a Toolbox holds its operators
        function, arguments = function.func, function.keywords | arguments
    name = getattr(function, "__name__", "")
    is_stock = getattr(tools, name, None) is function
    if is_stock and name in REFUSED:
        raise InputError(f"{name} cannot serve: {REFUSED[name]}.")
    chosen = kind or _kind_of(function, name if is_stock else alias, arguments)
    if chosen not in KINDS:
        raise unknown("kind of DEAP operator", chosen, KINDS)
    check_arguments(function, chosen, arguments)
    if genomes is None and is_stock:
        genomes = STOCK_GENOMES.get(name, ("vector",))
    if chosen == "selection":
        return selection_for(function, arguments)(function, arguments, genomes)
    return (DeapCrossover if chosen == "crossover" else DeapMutation)(function, arguments, genomes)


def _kind_of(function: Callable[..., Any], name: str, arguments: dict[str, Any]) -> str:
    for prefix, kind in (("sel", "selection"), ("cx", "crossover"), ("mut", "mutation")):
        if name.startswith(prefix):
            return kind
    parameters = inspect.signature(function).parameters.values()
    open_ = [
        one.name for one in parameters if one.default is one.empty and one.name not in arguments
    ]
    if len(open_) == 1:
        return "mutation"
    if len(open_) == 2 and open_[1] in ("k", "n", "count"):
        return "selection"
    if len(open_) == 2:
        return "crossover"
    raise InputError(f"from_deap cannot tell what {name}({', '.join(open_)}) is: give kind=.")
