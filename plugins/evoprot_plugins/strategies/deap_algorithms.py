"""DEAP's own algorithms, stepped a generation at a time."""

from typing import Any

import numpy as np
from deap import algorithms

from evoprot import Count, InputError, Scored, Selection, Strategy, StrategyContext
from evoprot.evolve import Breeder
from evoprot.utils import seeded_globals


class DeapAlgorithm(Strategy):
    """The base of strategies that let an algorithm of DEAP's breed, one generation at a time."""

    uses = ("selection", "crossover", "mutation")

    def step(self, population: list[Any], toolbox: Any, context: StrategyContext) -> None:
        """Run one generation, and leave the candidates for survival in `population`."""
        raise NotImplementedError

    def generate(self, context: StrategyContext) -> Any:
        if not context.population:
            return context.sample(context.population_size)
        breeder = Breeder(context)
        toolbox, population = breeder.toolbox(), breeder.individuals(context.population.genomes)
        for individual, merit in zip(population, context.population.merit.tolist(), strict=True):
            individual.fitness.wvalues = (merit,)
        # The engine scores the offspring and `update` picks survivors, so DEAP does neither.
        toolbox.register("evaluate", list)
        toolbox.register("map", lambda evaluate, individuals: ())
        toolbox.register("select", lambda individuals, k: individuals)
        with seeded_globals(int(context.rng.integers(2**32))):
            self.step(population, toolbox, context)
        # As in DEAP, an individual that was not varied is not scored again.
        context.state["unchanged"] = [child.origin for child in population if child.fitness.valid]
        return breeder.offspring([child for child in population if not child.fitness.valid])

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if not context.population:
            return scored
        candidates = context.population.take(np.array(context.state["unchanged"], int)) + scored
        return self.survivors(candidates, context)

    def survivors(self, candidates: Scored, context: StrategyContext) -> Scored:
        size = context.population_size
        if context.selection.overrides(Selection, "survive"):
            return candidates.take(context.survivors(candidates, size))
        return candidates.take(context.select(size, candidates))


class Simple(DeapAlgorithm):
    """DEAP's `eaSimple`: the selection picks parents, and their offspring replace them all."""

    def step(self, population: list[Any], toolbox: Any, context: StrategyContext) -> None:
        toolbox.register("select", lambda pool, k: [pool[row] for row in context.select(k)])
        rates = context.crossover_rate, context.mutation_rate
        algorithms.eaSimple(population, toolbox, *rates, ngen=1, verbose=False)

    def survivors(self, candidates: Scored, context: StrategyContext) -> Scored:
        return candidates


class MuPlusLambda(DeapAlgorithm):
    """DEAP's `eaMuPlusLambda`: the selection picks survivors among parents and offspring.

    Each child of random parents comes from either crossover or mutation. If the two rates add up
    to more than 1, they are scaled to add up to 1.

    Parameters
    ----------
    offspring : int or None
        The number of children in a generation, lambda. With None it equals `population_size`, mu.
    """

    offspring: Count | None = None

    def step(self, population: list[Any], toolbox: Any, context: StrategyContext) -> None:
        mu = context.population_size
        sizes = mu, self.offspring or mu
        algorithms.eaMuPlusLambda(population, toolbox, *sizes, *_rates(context), 1, verbose=False)


class MuCommaLambda(DeapAlgorithm):
    """DEAP's `eaMuCommaLambda`: as `mu_plus_lambda`, but only offspring survive.

    Parameters
    ----------
    offspring : int or None
        The number of children in a generation. With None it is twice `population_size`.
    """

    offspring: Count | None = None

    def generate(self, context: StrategyContext) -> Any:
        if self.offspring and self.offspring < context.population_size:
            raise InputError(
                f"The {self.label} needs at least population_size={context.population_size} "
                f"offspring, not {self.offspring}."
            )
        return super().generate(context)

    def step(self, population: list[Any], toolbox: Any, context: StrategyContext) -> None:
        mu = context.population_size
        sizes = mu, self.offspring or 2 * mu
        algorithms.eaMuCommaLambda(population, toolbox, *sizes, *_rates(context), 1, verbose=False)


def _rates(context: StrategyContext) -> tuple[float, float]:
    """Return the rates of crossover and mutation, whose sum DEAP needs to be at most 1."""
    crossed = context.crossover_rate / max(context.crossover_rate + context.mutation_rate, 1)
    return crossed, min(context.mutation_rate, 1 - crossed)
