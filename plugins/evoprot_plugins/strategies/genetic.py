"""The genetic algorithm, and its variants with local search, islands and niches."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from evoprot import (
    Count,
    Encoding,
    InputError,
    Offspring,
    Probability,
    Scored,
    Strategy,
    StrategyContext,
)
from evoprot.evolve import join_genomes
from evoprot.utils import FloatArray, Genomes, IntArray

from .local_search import BEST_OPTIMUM, MAX_SLOTS, LocalSearch, has_free_slots

# The default share of generations for local search. A population that has converged mostly breeds
# panels that were tried before, so few generations are left to breeding.
DEFAULT_LOCAL_SEARCH = 0.9

# The remaining constants apply where the fitness has a hill climber of its own.
# A climb costs far more than a child does, so a generation has only a few.
CLIMBS_PER_GENERATION = 8
# A parent keeps each marker with this probability before it climbs. With all of them, it would
# usually be at a local optimum already.
KEEP_PROBABILITY = 0.5
# The search has settled once this many climbs end at the best panel. That is more than one
# generation has, so the first generation cannot settle it alone.
CLIMBS_TO_SETTLE = 10
# It has also settled after this many generations in which no climb finds a better panel.
PATIENCE = 2
# A settled search that goes on climbs once in this many generations, from what breeding has found.
SETTLED_INTERVAL = 10


class Genetic(Strategy):
    """Selects parents, crosses and mutates them, and lets the selection pick the survivors.

    Parameters
    ----------
    local_search : float or None
        The share of generations that try neighbours of the best panel instead of breeding. With
        None it is 0.9 if panels are small and the fitness says which columns are promising, as
        `linear` does, and otherwise 0. Random search gets 0. Where the run offers the fitness's
        own hill climber, None uses that instead: in each generation a few parents lose some
        markers, climb to a local optimum, and join the offspring.
    warm_up : int
        The number of generations of breeding before neighbours are first tried.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Probability | None = None
    warm_up: Annotated[int, Field(ge=0)] = 10

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        if not context.population:
            return context.sample(size)
        if self._tries_neighbours(context):
            return LocalSearch(context).neighbours(size, context)
        if not self._is_time_to_climb(context):
            return context.breed(size)
        assert context.climb is not None
        count = min(CLIMBS_PER_GENERATION, size // 2)
        parents = context.population.panels.columns[context.select(count)]
        is_kept = context.rng.random(parents.shape) < KEEP_PROBABILITY
        local_optima = context.climb(np.where(is_kept, parents, -1))
        return _with_extra_genomes(context.breed(size - count), context.encode(local_optima))

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if context.population and self._tries_neighbours(context):
            LocalSearch(context).learn(scored, context)
        elif context.population and self._is_time_to_climb(context):
            n_climbs = min(CLIMBS_PER_GENERATION, len(scored) // 2)
            _record_local_optima(scored.merit[-n_climbs:], context.state)
        return context.survive(context.population, scored, context.population_size)

    def log(self, context: StrategyContext) -> Mapping[str, float]:
        return {"settled": _has_settled(context.state)} if self._fitness_climbs(context) else {}

    def _is_time_to_climb(self, context: StrategyContext) -> bool:
        is_due = not _has_settled(context.state) or context.generation % SETTLED_INTERVAL == 1
        return is_due and self._fitness_climbs(context)

    def _fitness_climbs(self, context: StrategyContext) -> bool:
        is_offered = context.climb is not None and context.population_size > 1
        return is_offered and self.local_search is None and _default_local_search(context) > 0

    def _tries_neighbours(self, context: StrategyContext) -> bool:
        share = _default_local_search(context) if self.local_search is None else self.local_search
        turn = context.generation - 1 - self.warm_up
        is_due = turn >= 0 and (turn * share) % 1 < share  # These turns are evenly spread.
        return is_due and has_free_slots(context) and not self._fitness_climbs(context)


def _record_local_optima(merit: FloatArray, state: dict[str, Any]) -> None:
    """Keep the best merit, how many climbs reached it, and the generations since it was found."""
    if merit.max() > state.get(BEST_OPTIMUM, -np.inf):
        state.update({BEST_OPTIMUM: float(merit.max()), "reached": 0, "idle": -1})
    if BEST_OPTIMUM in state:
        state["reached"] += int((merit == state[BEST_OPTIMUM]).sum())
        state["idle"] += 1


def _has_settled(state: dict[str, Any]) -> bool:
    return bool(state.get("reached", 0) >= CLIMBS_TO_SETTLE or state.get("idle", 0) >= PATIENCE)


def _default_local_search(context: StrategyContext) -> float:
    space, encoding = context.space, context.encoding
    can_encode = encoding.overrides(Encoding, "encode") or (
        encoding.genome == "indices" and not encoding.overrides(Encoding, "decode")
    )
    is_suitable = space.proposal is not None and space.max_size <= MAX_SLOTS and can_encode
    return DEFAULT_LOCAL_SEARCH if is_suitable and context.mutation.inherits else 0


def _with_extra_genomes(offspring: Offspring, genomes: Genomes) -> Offspring:
    return replace(offspring, genomes=join_genomes([offspring.genomes, genomes]))


class Memetic(Strategy):
    """A genetic algorithm that tries neighbours of the best panel in every generation.

    The neighbours join the offspring, so what local search finds is inherited. It works with any
    fitness.

    Parameters
    ----------
    local_search : float
        The share of each generation that is spent on neighbours.
    """

    uses = ("selection", "crossover", "mutation")

    local_search: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def generate(self, context: StrategyContext) -> Any:
        size, n_offspring = context.population_size, self._n_offspring(context)
        if not context.population:
            return context.sample(size)
        offspring = context.breed(n_offspring)
        if n_offspring == size:
            return offspring
        return _with_extra_genomes(
            offspring, LocalSearch(context).neighbours(size - n_offspring, context)
        )

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        if context.population and (n_offspring := self._n_offspring(context)) < len(scored):
            LocalSearch(context).learn(scored.take(slice(n_offspring, None)), context)
        return context.survive(context.population, scored, context.population_size)

    def _n_offspring(self, context: StrategyContext) -> int:
        size = context.population_size
        n_neighbours = min(round(self.local_search * size), size - 1)
        # Local search spends two evaluations on the panel itself and on dropping a marker.
        return size - n_neighbours if n_neighbours > 2 and has_free_slots(context) else size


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
