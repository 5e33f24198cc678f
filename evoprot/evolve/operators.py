"""The contracts of the genetic operators: selection, crossover and mutation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, Genomes, IntArray
from .component import Component, FunctionComponent
from .context import Context
from .encoding import Encoding
from .population import Population


class Selection(Component):
    """Picks parents, and if it wishes survivors, by index. Implement `select`."""

    kind = "selection"

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        """The indices of `count` parents; neighbours in this list are paired.

        Higher `merit` is better whatever the fitness's direction, and minus infinity marks a
        failed score. `context.population` has the scores themselves and the panels' sizes.
        """
        raise NotImplementedError("implement select(self, merit, count, context)")

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        """The indices of `count` survivors among the old population followed by its offspring.

        They make up the next population in this order. By default the offspring replace their
        parents.
        """
        return np.arange(len(candidates) - count, len(candidates))

    def needs(self) -> set[str]:
        """The metrics that the fitness must report: by default, for the schemes that this holds."""
        parameters = self.get_params(deep=False).values()
        return set().union(*(one.needs() for one in parameters if isinstance(one, Selection)))

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Selection":
        return FunctionSelection(function)


class FunctionSelection(FunctionComponent, Selection):
    called_with = ("merit", "count", "context")

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return self.function(merit, count, context)


@dataclass(frozen=True, eq=False)
class Fate:
    """What became of an operator's children, a row for each in the order in which it made them.

    A crossover's first children come before its second ones. `parents` has two rows of
    `context.population` for each child, and `parent_merit` is that of the better one. A child
    that was never scored has a merit of minus infinity.
    """

    parents: IntArray
    parent_merit: FloatArray
    merit: FloatArray
    survived: BoolArray

    @property
    def improved(self) -> BoolArray:
        """Whether each child beats both of its parents."""
        return self.merit > self.parent_merit


class Operator(Component):
    """Makes new genomes and leaves the given ones as they are. The engine repairs the results.

    `genomes` lists the kinds of genome that it suits (see `Encoding`). None stands for all that
    the operators among its parameters suit.
    """

    genomes: ClassVar[tuple[str, ...] | None] = None

    def suits(self, encoding: Encoding) -> bool:
        if self.genomes is not None:
            return encoding.genome in self.genomes
        parameters = self.get_params(deep=False).values()
        return all(one.suits(encoding) for one in parameters if isinstance(one, Operator))

    def learn(self, fate: Fate, context: Context) -> None:
        """Optional: hear how this generation's children did, and note it in `context.state`."""


class Crossover(Operator):
    """Implement `cross`, or for speed `cross_all`."""

    kind = "crossover"

    def cross(self, first: Genomes, second: Genomes, context: Context) -> tuple[Any, Any]:
        """Two children of two parents."""
        if not self.overrides(Crossover, "cross_all"):
            raise NotImplementedError("implement cross(self, first, second, context)")
        encoding = context.encoding
        parents = encoding.stack([first, second])
        one, other = self.cross_all(parents[:1], parents[1:], context)
        return encoding.unstack(one)[0], encoding.unstack(other)[0]

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        """Two children of each pair of rows."""
        encoding = context.encoding
        pairs = zip(encoding.unstack(first), encoding.unstack(second), strict=True)
        ones, others = zip(*(self.cross(a, b, context) for a, b in pairs), strict=True)
        return encoding.stack(ones), encoding.stack(others)

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Crossover":
        return FunctionCrossover(function)


class Mutation(Operator):
    """Implement `mutate`, or for speed `mutate_all`.

    Set `inherits` to False if a mutant owes nothing to its parent: the search then stays random.
    """

    kind = "mutation"
    inherits: ClassVar[bool] = True

    def mutate(self, genome: Genomes, context: Context) -> Any:
        """A changed copy of a genome."""
        if not self.overrides(Mutation, "mutate_all"):
            raise NotImplementedError("implement mutate(self, genome, context)")
        encoding = context.encoding
        return encoding.unstack(self.mutate_all(encoding.stack([genome]), context))[0]

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        """A changed copy of each row."""
        encoding = context.encoding
        return encoding.stack([self.mutate(one, context) for one in encoding.unstack(genomes)])

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Mutation":
        return FunctionMutation(function)


class FunctionCrossover(FunctionComponent, Crossover):
    called_with = ("first", "second", "context")

    def cross(self, first: Genomes, second: Genomes, context: Context) -> tuple[Any, Any]:
        one, other = self.function(first, second, context)
        return one, other


class FunctionMutation(FunctionComponent, Mutation):
    called_with = ("genome", "context")

    def mutate(self, genome: Genomes, context: Context) -> Any:
        return self.function(genome, context)
