"""A genetic algorithm with local search in every generation."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from evoprot import Scored, Strategy, StrategyContext, join_genomes

from .climbing import Climber, can_climb


class Memetic(Strategy):
    """Spends the share `local_search` of each generation on neighbours of the best panel.

    They join the offspring, so what the local search finds is inherited. It suits any fitness.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def generate(self, context: StrategyContext) -> Any:
        size, bred = context.population_size, self._bred(context)
        if not context.population:
            return context.sample(size)
        offspring = context.breed(bred)
        if bred == size:
            return offspring
        neighbours = Climber(context).neighbours(size - bred, context)
        return replace(offspring, genomes=join_genomes([offspring.genomes, neighbours]))

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if context.population and (bred := self._bred(context)) < len(scored):
            Climber(context).learn(scored.take(slice(bred, None)), context)
        return context.survive(context.population, scored, context.population_size)

    def _bred(self, context: StrategyContext) -> int:
        size = context.population_size
        local = min(round(self.local_search * size), size - 1)
        return size - local if local > 2 and can_climb(context) else size
