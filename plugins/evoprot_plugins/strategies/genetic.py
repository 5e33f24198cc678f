"""The genetic algorithm."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from evoprot import (
    Encoding,
    FloatArray,
    Probability,
    Scored,
    Strategy,
    StrategyContext,
    join_genomes,
)

from .climbing import MOST_SLOTS, Climber, can_climb

USUAL_SHARE = 0.9
CLIMBS = 8  # in a generation, by the fitness's own local search
KEPT = 0.5  # the chance that a parent's marker is still there when a climb starts
AGREEING = 10  # climbs that reach the best panel, and the search has settled
PATIENCE = 2  # or generations in which they find nothing better
AGAIN = 10  # generations between climbs after that


class Genetic(Strategy):
    """Selects parents, crosses and mutates them, and lets the selection pick the survivors.

    After `warm_up` generations, the share `local_search` of them try neighbours of the best panel
    instead. By default that is 0.9 for small panels if the fitness says which columns are
    promising, as `linear` does, and otherwise 0. A random search never does so by default.

    Where the run offers the fitness's own local search, that default is to use it instead: a few
    parents lose some markers, climb, and join the offspring.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Probability | None = None
    warm_up: Annotated[int, Field(ge=0)] = 10

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        if not context.population:
            return context.sample(size)
        if self._tries_neighbours(context):
            return Climber(context).neighbours(size, context)
        if not self._is_time_to_climb(context):
            return context.breed(size)
        assert context.climb is not None
        count = min(CLIMBS, size // 2)
        parents = context.population.panels.columns[context.select(count)]
        summits = context.climb(np.where(context.rng.random(parents.shape) < KEPT, parents, -1))
        offspring = context.breed(size - count)
        genomes = join_genomes([offspring.genomes, context.encode(summits)])
        return replace(offspring, genomes=genomes)

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if context.population and self._tries_neighbours(context):
            Climber(context).learn(scored, context)
        elif context.population and self._is_time_to_climb(context):
            _note_summits(scored.merit[-min(CLIMBS, len(scored) // 2) :], context.state)
        return context.survive(context.population, scored, context.population_size)

    def log(self, context: StrategyContext) -> Mapping[str, float]:
        return {"settled": _has_settled(context.state)} if self._fitness_climbs(context) else {}

    def _is_time_to_climb(self, context: StrategyContext) -> bool:
        is_due = not _has_settled(context.state) or context.generation % AGAIN == 0
        return is_due and self._fitness_climbs(context)

    def _fitness_climbs(self, context: StrategyContext) -> bool:
        is_offered = context.climb is not None and context.population_size > 1
        return is_offered and self.local_search is None and _usual_share(context) > 0

    def _tries_neighbours(self, context: StrategyContext) -> bool:
        share = _usual_share(context) if self.local_search is None else self.local_search
        turn = context.generation - self.warm_up
        is_due = turn >= 0 and (turn * share) % 1 < share
        return is_due and can_climb(context) and not self._fitness_climbs(context)


def _note_summits(merit: FloatArray, state: dict[str, Any]) -> None:
    """Keep the highest summit, how many climbs reached it, and the generations since the first."""
    if merit.max() > state.get("summit", -np.inf):
        state.update(summit=float(merit.max()), reached=0, idle=-1)
    if "summit" in state:
        state["reached"] += int((merit == state["summit"]).sum())
        state["idle"] += 1


def _has_settled(state: dict[str, Any]) -> bool:
    return "summit" in state and (state["reached"] >= AGREEING or state["idle"] >= PATIENCE)


def _usual_share(context: StrategyContext) -> float:
    space, encoding = context.space, context.encoding
    writes_panels = encoding.overrides(Encoding, "encode") or (
        encoding.genome == "indices" and not encoding.overrides(Encoding, "decode")
    )
    suits = space.proposal is not None and space.max_size <= MOST_SLOTS and writes_panels
    return USUAL_SHARE if suits and context.mutation.inherits else 0
