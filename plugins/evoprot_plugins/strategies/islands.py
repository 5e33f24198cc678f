"""Populations that evolve apart."""

from typing import Any

import numpy as np

from evoprot import Count, InputError, IntArray, Scored, Strategy, StrategyContext


class Islands(Strategy):
    """Splits the population into `count` islands, each a genetic algorithm of its own.

    Every `interval` generations, copies of an island's best `migrants` replace the worst of the
    next island in a ring.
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
        pairs, homes = [], self._homes(context)
        for island in range(self.count):
            rows = np.flatnonzero(homes == island)
            parents = context.select(len(rows) + len(rows) % 2, context.population.take(rows))
            pairs.append(rows[parents].reshape(-1, 2))
        # Shuffled, since the first pairs are those that get crossed.
        parents = context.rng.permutation(np.concatenate(pairs)).ravel()
        offspring = context.breed(len(parents), parents)
        context.state["born_on"] = homes[offspring.parents[:, 0]]
        return offspring

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if not context.population:
            return scored
        islands, homes = [], self._homes(context)
        for island in range(self.count):
            old = context.population.take(np.flatnonzero(homes == island))
            young = scored.take(np.flatnonzero(context.state["born_on"] == island))
            islands.append(context.survive(old, young, len(old)))
        if (context.generation + 1) % self.interval == 0:
            neighbours = islands[-1:] + islands[:-1]
            islands = list(map(self._with_migrants, islands, neighbours))
        return sum(islands[1:], islands[0])

    def _homes(self, context: StrategyContext) -> IntArray:
        """The island of each row of the population."""
        return np.arange(context.population_size) * self.count // context.population_size

    def _with_migrants(self, island: Scored, neighbour: Scored) -> Scored:
        migrants = neighbour.best(min(self.migrants, len(island) - 1))
        staying = np.argsort(-island.merit, kind="stable")[: len(island) - len(migrants)]
        return island.take(staying) + migrants
