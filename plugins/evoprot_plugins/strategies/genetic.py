"""The genetic algorithm."""

from typing import Any

from evoprot import Scored, Strategy, StrategyContext


class Genetic(Strategy):
    """Selects parents, crosses and mutates them, and lets the selection pick the survivors."""

    uses = ("selection", "crossover", "mutation")

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        return context.breed(size) if context.population else context.sample(size)

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        return context.survive(context.population, scored, context.population_size)
