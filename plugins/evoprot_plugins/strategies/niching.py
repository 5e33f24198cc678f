"""Several good panels at once."""

import math
from typing import Any

import numpy as np

from evoprot import Count, IntArray, Probability, Scored, Strategy, StrategyContext


class Niching(Strategy):
    """A genetic algorithm with clearing, which fills `alternatives_` with panels that differ.

    The best panel leads a niche, which takes every panel that has more than the share `overlap`
    of its markers in common with it. The best of the rest leads the next, up to `niches`. Each
    niche keeps an equal part of the population and picks its own parents. Markers in `include` do
    not count as shared.
    """

    uses = ("selection", "crossover", "mutation")

    niches: Count = 5
    overlap: Probability = 0.2

    def generate(self, context: StrategyContext) -> Any:
        population, size = context.population, context.population_size
        if not population:
            return context.sample(size)
        niches = self._niches(population, context)
        each = 2 * math.ceil(size / (2 * len(niches)))
        pairs = [rows[context.select(each, population.take(rows))] for rows in niches]
        # Shuffled, since the first pairs are those that get crossed.
        parents = context.rng.permutation(np.concatenate(pairs).reshape(-1, 2)).ravel()
        return context.breed(size, parents[: size + size % 2])

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        ranked = (context.population + scored).best(2 * context.population_size)
        niches = self._niches(ranked, context)[: context.population_size]
        room = context.population_size // len(niches)
        return ranked.take(np.sort(np.concatenate([rows[:room] for rows in niches])))

    def alternatives(self, context: StrategyContext) -> Scored:
        leaders = [rows[0] for rows in self._niches(context.population, context)]
        return context.population.take(np.array(leaders))

    def _niches(self, ranked: Scored, context: StrategyContext) -> list[IntArray]:
        """The rows of each niche, in a population that is sorted best first."""
        niches: list[IntArray] = []
        rows, fixed = np.arange(len(ranked)), len(context.space.include)
        while len(rows) and len(niches) < self.niches:
            in_leader = np.zeros(context.space.n_features + 1, bool)  # the last is for padding
            in_leader[ranked.panels[rows[0]]] = True
            shared = in_leader[ranked.panels.columns[rows]].sum(axis=1) - fixed
            smaller = np.minimum(ranked.sizes[rows], ranked.sizes[rows[0]]) - fixed
            belongs = (shared > self.overlap * smaller + 1e-9) | (rows == rows[0])
            niches.append(rows[belongs])
            rows = rows[~belongs]
        return niches
