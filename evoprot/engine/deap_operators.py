"""Crossovers and mutations in DEAP's style, unmodified, as components."""

import inspect
from collections.abc import Callable
from dataclasses import field
from typing import Any, Self

from ..contracts.component import FunctionComponent
from ..contracts.context import Context
from ..contracts.encoding import Encoding
from ..contracts.individuals import Maximized
from ..contracts.variation import Crossover, Mutation, Operator
from ..core.arrays import Genomes
from ..core.errors import InputError
from ..core.process_state import seeded_globals

# What DEAP's own operators can do without corrupting a genome. Those not listed work on vectors.
STOCK_GENOMES = {
    "cxOnePoint": ("indices", "mask", "vector"),
    "cxTwoPoint": ("indices", "mask", "vector"),
    "cxTwoPoints": ("indices", "mask", "vector"),
    "cxUniform": ("indices", "mask", "vector"),
    "cxMessyOnePoint": ("indices",),
    "cxOrdered": ("permutation",),
    "cxPartialyMatched": ("permutation",),
    "cxUniformPartialyMatched": ("permutation",),
    "mutFlipBit": ("mask",),
    "mutInversion": ("indices", "mask", "vector"),
    "mutShuffleIndexes": ("indices", "mask", "vector"),
    "mutUniformInt": ("indices", "mask", "vector"),
}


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
        check_arguments(changed.function, changed.kind, changed.arguments)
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


def check_arguments(function: Callable[..., Any], kind: str, arguments: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(*[None] * (1 if kind == "mutation" else 2), **arguments)
    except TypeError as error:
        name = getattr(function, "__name__", function)
        raise InputError(f"{name} cannot be called as a {kind}: {error}.") from None
