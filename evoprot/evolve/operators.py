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
        """Pick parents.

        Parameters
        ----------
        merit
            A value for each individual. Higher is better whatever the fitness's direction, and
            minus infinity marks a failed score.
        count
            How many to pick. It may be more than there are individuals.
        context
            The run so far. `context.population` has the scores themselves and the sizes.

        Returns
        -------
        array-like of int
            The indices of `count` parents. Neighbours in this list are paired.
        """
        raise NotImplementedError("implement select(self, merit, count, context)")

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        """Optional: pick the next population. By default the offspring replace their parents.

        Parameters
        ----------
        candidates
            The old population, followed by its offspring.
        count
            How many to pick.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        ndarray of int
            The indices of `count` candidates, in the order of the next population.
        """
        return np.arange(len(candidates) - count, len(candidates))

    def needs(self) -> set[str]:
        """Return the metrics that the fitness must report, by default for nested selections."""
        parameters = self.get_params(deep=False).values()
        return set().union(*(part.needs() for part in parameters if isinstance(part, Selection)))

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Selection":
        return FunctionSelection(function)


class FunctionSelection(FunctionComponent, Selection):
    called_with = ("merit", "count", "context")

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return self.function(merit, count, context)


@dataclass(frozen=True, eq=False)
class Fate:
    """What became of an operator's children, with a row for each in the order it made them.

    A crossover's first children come before its second ones.

    Attributes
    ----------
    parents
        Two rows of `context.population` for each child.
    parent_merit
        The merit of the better parent.
    merit
        The child's merit. It is minus infinity if the child was never scored.
    survived
        Whether the child is in the next population.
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
    """Makes new genomes, and leaves the given ones unchanged. The search repairs the results.

    `genomes` lists the kinds of genome that it suits (see `Encoding`). With None it suits every
    kind that the operators among its parameters suit.
    """

    genomes: ClassVar[tuple[str, ...] | None] = None

    def suits(self, encoding: Encoding) -> bool:
        """Tell whether this operator can work on an encoding's genomes.

        Parameters
        ----------
        encoding
            The search's `Encoding`.

        Returns
        -------
        bool
            If False, the search is refused before it runs.
        """
        if self.genomes is not None:
            return encoding.genome in self.genomes
        parameters = self.get_params(deep=False).values()
        return all(part.suits(encoding) for part in parameters if isinstance(part, Operator))

    def learn(self, fate: Fate, context: Context) -> None:
        """Optional: adapt to how this generation's children did.

        Parameters
        ----------
        fate
            The `Fate` of the children that this operator made.
        context
            The run so far. Keep what is learned in `context.state`.
        """


class Crossover(Operator):
    """Makes two children of two parents. Implement `cross`, or for speed `cross_all`."""

    kind = "crossover"

    def cross(self, first: Genomes, second: Genomes, context: Context) -> tuple[Any, Any]:
        """Cross one pair of parents.

        Parameters
        ----------
        first, second
            The parents' genomes, which must not be changed.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        tuple of two arrays
            The children's genomes.
        """
        if not self.overrides(Crossover, "cross_all"):
            raise NotImplementedError("implement cross(self, first, second, context)")
        encoding = context.encoding
        parents = encoding.stack([first, second])
        firsts, seconds = self.cross_all(parents[:1], parents[1:], context)
        return encoding.unstack(firsts)[0], encoding.unstack(seconds)[0]

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        """Cross many pairs of parents.

        Parameters
        ----------
        first, second
            One genome a row. Rows with the same number are a pair.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        tuple of two arrays
            The first child of each pair, and the second.
        """
        encoding = context.encoding
        pairs = zip(encoding.unstack(first), encoding.unstack(second), strict=True)
        firsts, seconds = zip(*(self.cross(a, b, context) for a, b in pairs), strict=True)
        return encoding.stack(firsts), encoding.stack(seconds)

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Crossover":
        return FunctionCrossover(function)


class Mutation(Operator):
    """Changes one genome. Implement `mutate`, or for speed `mutate_all`."""

    kind = "mutation"

    def mutate(self, genome: Genomes, context: Context) -> Any:
        """Mutate one genome.

        Parameters
        ----------
        genome
            The parent's genome, which must not be changed.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        array-like
            A changed copy.
        """
        if not self.overrides(Mutation, "mutate_all"):
            raise NotImplementedError("implement mutate(self, genome, context)")
        encoding = context.encoding
        return encoding.unstack(self.mutate_all(encoding.stack([genome]), context))[0]

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        """Mutate many genomes.

        Parameters
        ----------
        genomes
            One genome a row.
        context
            The run so far. Draw random numbers from `context.rng`.

        Returns
        -------
        ndarray
            A changed copy of each row.
        """
        encoding = context.encoding
        return encoding.stack([self.mutate(row, context) for row in encoding.unstack(genomes)])

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Mutation":
        return FunctionMutation(function)


class FunctionCrossover(FunctionComponent, Crossover):
    called_with = ("first", "second", "context")

    def cross(self, first: Genomes, second: Genomes, context: Context) -> tuple[Any, Any]:
        child, sibling = self.function(first, second, context)
        return child, sibling


class FunctionMutation(FunctionComponent, Mutation):
    called_with = ("genome", "context")

    def mutate(self, genome: Genomes, context: Context) -> Any:
        return self.function(genome, context)
