"""The genetic algorithm, and its variants with local search, islands and niches."""

import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from evoprot import Count, InputError, Probability, Scored, Strategy, StrategyContext
from evoprot.evolve import join_genomes
from evoprot.utils import IntArray

from .climbing import better_neighbour


class Genetic(Strategy):
    """Selects parents, crosses and mutates them, and lets the selection pick the survivors.

    Parameters
    ----------
    local_search : float or None
        The share of generations that try neighbours of the best panel instead of breeding. With
        None or 0 this is the plain genetic algorithm, which only its operators drive.
    warm_up : int
        The number of generations of breeding before neighbours are first tried.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Probability | None = None
    warm_up: Annotated[int, Field(ge=0)] = 10

    def generate(self, context: StrategyContext) -> Any:
        size, share = context.population_size, self.local_search or 0
        if not context.population:
            return context.sample(size)
        turn = context.generation - 1 - self.warm_up
        if turn >= 0 and (turn * share) % 1 < share:  # These turns are evenly spread.
            return better_neighbour(context, size - 1)
        return context.breed(size)

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        return context.survive(context.population, scored, context.population_size)


class Memetic(Strategy):
    """A genetic algorithm that tries neighbours of the best panel in every generation.

    The best of them joins the offspring, so what local search finds is inherited. It works with any
    fitness.

    Parameters
    ----------
    local_search : float
        The share of each generation that is spent on neighbours.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        if not context.population:
            return context.sample(size)
        n_neighbours = min(round(self.local_search * size), size - 1)
        offspring = context.breed(size - n_neighbours)
        context.explorer.reserve = len(offspring.genomes) + 1
        neighbour = better_neighbour(context, n_neighbours - 1)
        return replace(offspring, genomes=join_genomes([offspring.genomes, neighbour]))

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        return context.survive(context.population, scored, context.population_size)


class Islands(Strategy):
    """Splits the population into islands, each a genetic algorithm of its own.

    The islands form a ring. At each migration, copies of an island's best individuals replace the
    worst of the next island.

    Parameters
    ----------
    count : int
        The number of islands.
    interval : int
        The number of generations between migrations.
    migrants : int
        The number of individuals that each island sends.
    """

    uses = ("selection", "crossover", "mutation")

    count: Count = 4
    interval: Count = 10
    migrants: Count = 2

    def generate(self, context: StrategyContext) -> Any:
        if context.population_size < 2 * self.count:
            raise InputError(
                f"{self.count} islands need a population_size of at least {2 * self.count}."
            )
        if not context.population:
            return context.sample(context.population_size)
        pairs, island_of_row = [], self._island_of_row(context)
        for island in range(self.count):
            rows = np.flatnonzero(island_of_row == island)
            parents = context.select(len(rows) + len(rows) % 2, context.population.take(rows))
            pairs.append(rows[parents].reshape(-1, 2))
        # The pairs are shuffled, because `breed` crosses the first ones.
        parents = context.rng.permutation(np.concatenate(pairs)).ravel()
        offspring = context.breed(len(parents), parents)
        context.state["born_on"] = island_of_row[offspring.parents[:, 0]]
        return offspring

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if not context.population:
            return scored
        islands, island_of_row = [], self._island_of_row(context)
        for island in range(self.count):
            old = context.population.take(np.flatnonzero(island_of_row == island))
            offspring = scored.take(np.flatnonzero(context.state["born_on"] == island))
            islands.append(context.survive(old, offspring, len(old)))
        if context.generation % self.interval == 0:
            neighbours = islands[-1:] + islands[:-1]
            islands = list(map(self._with_migrants, islands, neighbours))
        return sum(islands[1:], islands[0])

    def _island_of_row(self, context: StrategyContext) -> IntArray:
        return np.arange(context.population_size) * self.count // context.population_size

    def _with_migrants(self, island: Scored, neighbour: Scored) -> Scored:
        migrants = neighbour.best(min(self.migrants, len(island) - 1))
        staying = np.argsort(-island.merit, kind="stable")[: len(island) - len(migrants)]
        return island.take(staying) + migrants


class Niching(Strategy):
    """A genetic algorithm with clearing, which fills `alternatives_` with panels that differ.

    The best panel leads a niche of the panels that resemble it, and the best of the rest leads the
    next. Each niche keeps an equal part of the population and picks its own parents.

    Parameters
    ----------
    niches : int
        The largest number of niches.
    overlap : float
        A panel joins a niche if it shares more than this fraction of markers with the leader,
        counted on the smaller of the two. Markers in `include` do not count.
    """

    uses = ("selection", "crossover", "mutation")

    niches: Count = 5
    overlap: Probability = 0.2

    def generate(self, context: StrategyContext) -> Any:
        population, size = context.population, context.population_size
        if not population:
            return context.sample(size)
        niches = self._niches(population, context)
        n_parents = 2 * math.ceil(size / (2 * len(niches)))
        pairs = [rows[context.select(n_parents, population.take(rows))] for rows in niches]
        # The pairs are shuffled, because `breed` crosses the first ones.
        parents = context.rng.permutation(np.concatenate(pairs).reshape(-1, 2)).ravel()
        return context.breed(size, parents[: size + size % 2])

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        ranked = (context.population + scored).best(2 * context.population_size)
        niches = self._niches(ranked, context)[: context.population_size]
        capacity = context.population_size // len(niches)
        return ranked.take(np.sort(np.concatenate([rows[:capacity] for rows in niches])))

    def alternatives(self, context: StrategyContext) -> Scored:
        leaders = [rows[0] for rows in self._niches(context.population, context)]
        return context.population.take(np.array(leaders))

    def _niches(self, ranked: Scored, context: StrategyContext) -> list[IntArray]:
        """The rows of each niche, in a population that is sorted best first."""
        niches: list[IntArray] = []
        rows, n_fixed = np.arange(len(ranked)), len(context.space.include)
        while len(rows) and len(niches) < self.niches:
            in_leader = np.zeros(context.space.n_features + 1, bool)  # The last is for padding.
            in_leader[ranked.panels[rows[0]]] = True
            shared = in_leader[ranked.panels.columns[rows]].sum(axis=1) - n_fixed
            smaller = np.minimum(ranked.sizes[rows], ranked.sizes[rows[0]]) - n_fixed
            belongs = (shared > self.overlap * smaller + 1e-9) | (rows == rows[0])
            niches.append(rows[belongs])
            rows = rows[~belongs]
        return niches
