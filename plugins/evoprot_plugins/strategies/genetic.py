"""The genetic algorithm."""

from typing import Annotated, Any

from pydantic import Field

from evoprot import Encoding, Probability, Scored, Strategy, StrategyContext

from .climbing import MOST_SLOTS, Climber, can_climb

USUAL_SHARE = 0.9


class Genetic(Strategy):
    """Selects parents, crosses and mutates them, and lets the selection pick the survivors.

    After `warm_up` generations, the share `local_search` of them try neighbours of the best panel
    instead. By default that is 0.9 for small panels if the fitness says which columns are
    promising, as `linear` does, and otherwise 0. A random search never does so by default.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Probability | None = None
    warm_up: Annotated[int, Field(ge=0)] = 10

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        if not context.population:
            return context.sample(size)
        if self._climbs(context):
            return Climber(context).neighbours(size, context)
        return context.breed(size)

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if context.population and self._climbs(context):
            Climber(context).learn(scored, context)
        return context.survive(context.population, scored, context.population_size)

    def _climbs(self, context: StrategyContext) -> bool:
        share = _usual_share(context) if self.local_search is None else self.local_search
        turn = context.generation - self.warm_up
        return turn >= 0 and (turn * share) % 1 < share and can_climb(context)


def _usual_share(context: StrategyContext) -> float:
    space, encoding = context.space, context.encoding
    writes_panels = encoding.overrides(Encoding, "encode") or (
        encoding.genome == "indices" and not encoding.overrides(Encoding, "decode")
    )
    suits = space.proposal is not None and space.max_size <= MOST_SLOTS and writes_panels
    return USUAL_SHARE if suits and context.mutation.inherits else 0
