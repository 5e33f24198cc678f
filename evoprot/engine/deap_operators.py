"""Operators in DEAP's style, unmodified, as components."""

import inspect
from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from deap import base, tools

from ..contracts.component import FunctionComponent
from ..contracts.context import Context
from ..contracts.encoding import Encoding
from ..contracts.population import Population
from ..contracts.selection import Selection
from ..contracts.variation import Crossover, Mutation, Operator
from ..core.arrays import FloatArray, Genomes, IntArray
from ..core.errors import InputError, unknown
from ..core.process_state import seeded_globals
from .generation import Maximized

# What DEAP's own operators can do without corrupting a genome. Those not listed work on vectors.
STOCK_GENOMES = {
    "cxOnePoint": ("indices", "mask", "vector"),
    "cxTwoPoint": ("indices", "mask", "vector"),
    "cxUniform": ("indices", "mask", "vector"),
    "cxMessyOnePoint": ("indices",),
    "mutFlipBit": ("mask",),
    "mutInversion": ("indices", "mask", "vector"),
    "mutShuffleIndexes": ("indices", "mask", "vector"),
    "mutUniformInt": ("indices", "mask", "vector"),
}
# Given the scores as they are, these favour the worse of two costs and fail at zero or below.
STOCK_WHEELS = (tools.selRoulette, tools.selStochasticUniversalSampling)
# Asked for as many parents as there are individuals, these would return them all.
STOCK_TRUNCATIONS = (tools.selBest, tools.selNSGA2, tools.selSPEA2)


class ScoreAndSize(base.Fitness):
    weights = (1.0, -1.0)


class Genes(list[Any]):
    """A genome as a list: on arrays, DEAP's swaps of slices corrupt a child in silence."""

    fitness: Any
    row: int


class DeapComponent(FunctionComponent):
    """`arguments` go to the function, and can be set like parameters of the component."""

    arguments: dict[str, Any] = field(default_factory=dict)
    suited: tuple[str, ...] | None = None

    def replace(self, **params: Any) -> Self:
        own = {key: params.pop(key) for key in self.parameter_names() if key in params}
        changed = super().replace(**own)
        changed.arguments = changed.arguments | params
        _check_arguments(changed.function, changed.kind, changed.arguments)
        return changed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep=False) | (self.arguments if deep else {})

    def seeded(self, context: Context) -> Any:
        return seeded_globals(int(context.rng.integers(2**32)))

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.arguments.items())})"


class DeapOperator(DeapComponent, Operator):
    def suits(self, encoding: Encoding) -> bool:
        kind = encoding.genome if encoding.genome in ("indices", "mask") else "vector"
        return self.suited is None or kind in self.suited or encoding.genome in self.suited

    def vary(self, *genomes: Genomes) -> tuple[Any, ...]:
        lists = [
            Genes(one.astype(int).tolist() if one.dtype == bool else one.tolist())
            for one in genomes
        ]
        for genes in lists:
            genes.fitness = Maximized()
        try:
            return tuple(self.function(*lists, **self.arguments))
        except ValueError:
            if min(map(len, genomes)) > 1:
                raise
            return genomes  # DEAP's operators find no place to cut a single gene


class DeapCrossover(DeapOperator, Crossover):
    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        encoding = context.encoding
        with self.seeded(context):
            children = map(self.vary, encoding.unstack(first), encoding.unstack(second))
            ones, others = zip(*children, strict=True)
        return encoding.stack(ones), encoding.stack(others)


class DeapMutation(DeapOperator, Mutation):
    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        encoding = context.encoding
        with self.seeded(context):
            return encoding.stack([self.vary(genome)[0] for genome in encoding.unstack(genomes)])


class DeapSelection(DeapComponent, Selection):
    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        population, genomes = context.population, context.genomes
        assert population is not None and genomes is not None
        is_wheel = self.function in STOCK_WHEELS
        values = population.shares if is_wheel else merit
        individuals = [Genes(genome.tolist()) for genome in context.encoding.unstack(genomes)]
        for row, individual in enumerate(individuals):
            individual.row, individual.fitness = row, Maximized((float(values[row]),))
        # Some cannot return more than there are, which an odd population asks for.
        rows = np.resize(self.rows(individuals, count, context), count)
        # Universal sampling returns them in order, which would pair each parent with itself.
        return context.rng.permutation(rows) if is_wheel else rows

    def rows(self, individuals: list[Genes], count: int, context: Context) -> list[int]:
        with self.seeded(context):
            return [one.row for one in self.function(individuals, count, **self.arguments)]


class DeapTruncation(DeapSelection):
    """As in DEAP's `eaMuPlusLambda`: anyone may be a parent, and the function picks survivors."""

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return np.resize(context.rng.permutation(len(merit)), count)

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        merit, failed = candidates.merit, np.isinf(candidates.merit)
        individuals = []
        for row in np.flatnonzero(~failed).tolist():
            individuals.append(individual := Genes())
            individual.row = row
            individual.fitness = (
                Maximized((merit[row],))
                if self.function is tools.selBest
                else ScoreAndSize((merit[row], candidates.sizes[row]))
            )
        if len(individuals) <= count:
            return np.resize(np.argsort(failed, kind="stable"), count)
        return np.array(self.rows(individuals, count, context))


ADAPTERS: dict[str, type[DeapComponent]] = {
    "selection": DeapSelection,
    "crossover": DeapCrossover,
    "mutation": DeapMutation,
}


def from_deap(
    function: Callable[..., Any],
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
    `selBest`, `selNSGA2` and `selSPEA2` pick the survivors, and other selections the parents.

    >>> from_deap(tools.mutFlipBit, indpb=0.1)
    mutFlipBit(indpb=0.1)
    """
    name = getattr(function, "__name__", "")
    chosen = kind or _kind_of(function, name, arguments)
    if chosen not in ADAPTERS:
        raise unknown("kind of DEAP operator", chosen, ADAPTERS)
    if isinstance(function, partial) and not function.args:  # as a Toolbox holds its operators
        arguments = function.keywords | arguments
        function = function.func
        name = getattr(function, "__name__", "")
    _check_arguments(function, chosen, arguments)
    if genomes is None and getattr(tools, name, None) is function:
        genomes = STOCK_GENOMES.get(name, ("vector",))
    adapter = DeapTruncation if function in STOCK_TRUNCATIONS else ADAPTERS[chosen]
    return adapter(function, arguments, genomes)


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


def _check_arguments(function: Callable[..., Any], kind: str, arguments: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(*[None] * (1 if kind == "mutation" else 2), **arguments)
    except TypeError as error:
        name = getattr(function, "__name__", function)
        raise InputError(f"{name} cannot be called as a {kind}: {error}.") from None
