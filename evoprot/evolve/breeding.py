"""The search's encoding and operators, as a strategy uses them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from ..utils.arrays import Genomes, IntArray, read_only
from ..utils.errors import InputError
from .component import Component, blaming
from .context import Budget, Context
from .encoding import Encoding
from .fitness import Data
from .neighbours import Explorer
from .operators import Crossover, Mutation, Selection
from .population import Population
from .space import join_genomes

# From this size, copying the genomes of all candidates to pick survivors is worth avoiding.
LARGE_BYTES = 2**22
# Components share all of a context but its last fields: the population, its genomes and the state.
_SHARED = [field.name for field in fields(Context)][:-3]
_shared_of = attrgetter(*_SHARED)


@dataclass(frozen=True, eq=False)
class Offspring:
    """New genomes and their descent. Return it from `generate`, and operators learn their fate.

    Attributes
    ----------
    genomes : array
        One genome a row.
    parents : array of int
        Two rows of `context.population` for each of the first genomes.
    crossed, mutated : arrays of int
        The rows of each operator's children in the order in which it made them, with -1 for a
        child that was dropped.
    """

    genomes: Genomes
    parents: IntArray
    crossed: IntArray
    mutated: IntArray


@dataclass(frozen=True, eq=False, kw_only=True)
class StrategyContext(Context):
    """A `Context` with the search's settings, and checked calls of its operators.

    Attributes
    ----------
    population
        The current survivors. It is empty until generation 0 is scored.
    data
        The `TrainingData`, as the fitness gets them. Its columns are those of `space`.
    budget
        The `Budget`: what is left to spend, and the share that is spent.
    selection, crossover, mutation, crossover_rate, mutation_rate, variation, population_size
        The search's parameters of these names.
    explorer
        The `Explorer`, which scores panels and their neighbours during `generate`.
    """

    encoding: Encoding
    population: Population
    data: Data
    budget: Budget
    selection: Selection
    crossover: Crossover
    mutation: Mutation
    crossover_rate: float
    mutation_rate: float
    variation: Literal["sequential", "split"]
    population_size: int
    starts: list[IntArray]  # These are the `initial_panels` that `sample` has yet to give.
    states: Mapping[str, dict[Any, Any]]  # Each kind of component has its own.
    explorer: Explorer

    def given_to(self, component: Component, population: Population | None = None) -> Context:
        """Make the context for calling one of the search's other components directly.

        Parameters
        ----------
        component
            The search's encoding, selection, crossover or mutation.
        population
            The population that it is to see. By default it is the current one.

        Returns
        -------
        Context
            A context with that component's own `state`.
        """
        seen = population or self.population or None
        genomes = None if seen is None else read_only(seen.genomes)
        return Context(*_shared_of(self), seen, genomes, self.states[component.kind])  # type: ignore[call-arg]

    def sample(self, count: int) -> Genomes:
        """Make new genomes: the search's `initial_panels` if any are left, then random ones.

        Parameters
        ----------
        count
            How many to make.

        Returns
        -------
        ndarray
            One genome a row.
        """
        starts, self.starts[:] = self.starts[:count], self.starts[count:]
        parts = [self.encode(starts)] if starts else []
        if lacking := count - len(starts):
            with blaming(self.encoding):
                parts.append(self.encoding.sample_all(lacking, self.given_to(self.encoding)))
        return join_genomes(parts)

    def encode(self, panels: Any) -> Genomes:
        """Write panels as genomes of the search's encoding.

        Parameters
        ----------
        panels
            A row of column indices for each panel. Negative entries are padding.

        Returns
        -------
        ndarray
            One genome a row.
        """
        with blaming(self.encoding):
            return self.encoding.encode_all(panels, self.space)

    def select(self, count: int, among: Population | None = None) -> IntArray:
        """Pick parents with the search's selection.

        Parameters
        ----------
        count
            How many to pick.
        among
            The individuals to pick from. By default they are the current population.

        Returns
        -------
        ndarray of int
            Their rows. Neighbours in this list are paired.
        """
        among = among or self.population
        with blaming(self.selection):
            chosen = self.selection.select(among.merit, count, self.given_to(self.selection, among))
            return checked_indices(chosen, count, len(among))

    def survivors(self, candidates: Population, count: int) -> IntArray:
        """Pick survivors with the search's selection.

        Parameters
        ----------
        candidates
            The old population, followed by its offspring.
        count
            The most to pick.

        Returns
        -------
        ndarray of int
            Their rows, in the selection's order.
        """
        count = min(count, len(candidates))
        with blaming(self.selection):
            chosen = self.selection.survive(candidates, count, self.given_to(self.selection))
            return checked_indices(chosen, count, len(candidates))

    def survive(self, old: Population, young: Population, count: int) -> Population:
        """Form the next population with the search's selection.

        Parameters
        ----------
        old, young
            The current population, and its scored offspring.
        count
            The most to keep.

        Returns
        -------
        Population
            The survivors.
        """
        replaces = len(young) == count and not self.selection.overrides(Selection, "survive")
        if not old or replaces:  # Nothing needs to be copied.
            return young
        if young.genomes.nbytes < LARGE_BYTES or old.genomes.shape[1] != young.genomes.shape[1]:
            return (candidates := old + young).take(self.survivors(candidates, count))
        # Large genomes are left out of the candidates, so that only the survivors' are copied.
        candidates = replace(old, genomes=old.genomes[:, :0])
        candidates += replace(young, genomes=young.genomes[:, :0])
        rows, genomes = self.survivors(candidates, count), [*old.genomes, *young.genomes]
        return replace(candidates.take(rows), genomes=np.array([genomes[row] for row in rows]))

    def cross(self, first: Genomes, second: Genomes) -> tuple[Genomes, Genomes]:
        """Apply the search's crossover.

        Parameters
        ----------
        first, second
            Copies of the parents' genomes. Rows with the same number are a pair.

        Returns
        -------
        tuple of two arrays
            The first child of each pair, and the second.
        """
        if not len(first):
            return first, second
        crossover = self._checked_operator(self.crossover)
        with blaming(crossover):
            firsts, seconds = crossover.cross_all(first, second, self.given_to(crossover))
            return self._checked_children(firsts, first), self._checked_children(seconds, second)

    def mutate(self, genomes: Genomes) -> Genomes:
        """Apply the search's mutation.

        Parameters
        ----------
        genomes
            A copy of the parents' genomes, one a row.

        Returns
        -------
        ndarray
            A mutant of each row.
        """
        if not len(genomes):
            return genomes
        mutation = self._checked_operator(self.mutation)
        with blaming(mutation):
            return self._checked_children(
                mutation.mutate_all(genomes, self.given_to(mutation)), genomes
            )

    def breed(self, count: int, parents: IntArray | None = None) -> Offspring:
        """Make children by crossover and mutation, at the search's rates and `variation`.

        Parameters
        ----------
        count
            How many to make.
        parents
            Rows of the population, of which neighbours are paired. By default the search's
            selection picks them.

        Returns
        -------
        Offspring
            The children and their descent, ready to return from `generate`.
        """
        parents = self.select(count + count % 2) if parents is None else parents
        pairs, is_split = len(parents) // 2, self.variation == "split"
        if is_split:  # Rates that add up to more than 1 are taken as shares.
            rates = np.array([self.crossover_rate, self.mutation_rate])
            crossed, mutants, _ = 2 * self.rng.multinomial(pairs, [*rates / max(rates.sum(), 1), 0])
        else:
            crossed = 2 * self.rng.binomial(pairs, self.crossover_rate)
        first, second, rest = parents[0:crossed:2], parents[1:crossed:2], parents[crossed:]
        descent = np.concatenate([first, second, rest, second, first, rest]).reshape(2, -1).T
        copies, rows = partial(self.population.genomes.take, axis=0), np.arange(len(parents))
        crosses, mutated = rows[:crossed], rows
        if is_split:
            mutated = rows[crossed : crossed + mutants]
            others = [self.mutate(copies(rest[:mutants])), copies(rest[mutants:])]
            children = join_genomes([*self.cross(copies(first), copies(second)), *others])
        else:
            children = join_genomes([*self.cross(copies(first), copies(second)), copies(rest)])
            if self.mutation_rate == 1:
                children = self.mutate(children)
            else:  # The mutants move to the front.
                chosen = self.rng.random(len(children)) < self.mutation_rate
                children = join_genomes([self.mutate(children[chosen]), children[~chosen]])
                order = np.argsort(~chosen, kind="stable")
                descent, mutated = descent[order], rows[: chosen.sum()]
                crosses = np.argsort(order)[:crossed]
        if count < len(parents):
            crosses, mutated = (np.where(made < count, made, -1) for made in (crosses, mutated))
        return Offspring(children[:count], descent[:count], crosses, mutated)

    def _checked_operator(self, operator: Any) -> Any:
        if not operator.suits(self.encoding):
            raise InputError(f"The {operator.label} does not suit the {self.encoding.label}.")
        return operator

    def _checked_children(self, made: Genomes, given: Genomes) -> Genomes:
        """Return `made`, if it is a population of the same shape and type as `given`."""
        made, are_lists = np.asarray(made), self.encoding.genome == "indices"
        if (
            made.ndim != 2
            or len(made) != len(given)
            or not (are_lists or made.shape == given.shape)
        ):
            raise ValueError(f"it made genomes of shape {made.shape} from ones of {given.shape}")
        if are_lists:
            check_columns(made, self.space.n_features)
        # A mask of 0 and 1 is a mask, but fractions in a genome of whole numbers would be lost.
        casting: Any = "unsafe" if given.dtype == bool else "same_kind"
        return made.astype(given.dtype, casting=casting, copy=False)


def check_columns(lists: Genomes, n_features: int) -> None:
    if lists.dtype.kind not in "iu":
        raise ValueError(f"column indices are whole numbers, not {lists.dtype}")
    if lists.max(initial=0) >= n_features:
        raise ValueError(f"column {lists.max()} does not exist: X has {n_features}")


def checked_indices(chosen: Any, count: int, among: int) -> IntArray:
    """Return a selection's answer, if it is `count` indices below `among`."""
    indices = np.asarray(chosen)
    if indices.shape != (count,) or indices.dtype.kind not in "iu":
        given = f"{indices.dtype} of shape {indices.shape}"
        raise ValueError(f"it must return {count} whole numbers, not {given}")
    if indices.min() < 0 or indices.max() >= among:
        raise ValueError(f"it must return indices from 0 to {among - 1}")
    return indices
