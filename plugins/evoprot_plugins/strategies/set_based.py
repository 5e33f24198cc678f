"""Strategies that build panels as sets of markers, with no selection, crossover or mutation."""

from typing import Any

import numpy as np

from evoprot import Probability, Scored, Strategy, StrategyContext
from evoprot.utils import BoolArray, IntArray, Wheel


class Chc(Strategy):
    """Eshelman's CHC: crosses only parents that differ enough, keeps the best, and restarts.

    Children get the markers that their parents share, and half of the rest from each. The
    difference that a pair needs starts at half of a full panel, and falls whenever no child
    survives. When it falls below zero, the population restarts from mutants of the best panel.

    Parameters
    ----------
    divergence : float
        The probability that a marker of the best panel is replaced at a restart.
    """

    genomes = ("indices", "mask")

    divergence: Probability = 0.35

    def generate(self, context: StrategyContext) -> Any:
        population, state, rng = context.population, context.state, context.rng
        if not population:
            return context.sample(context.population_size)
        order = rng.permutation(len(population))[: len(population) // 2 * 2]
        first, second = np.split(population.panels.columns[order], 2)
        only_first, only_second = _absent_from(first, second), _absent_from(second, first)
        differences = (only_first.sum(axis=1) + only_second.sum(axis=1)) / 2
        while state["threshold"] >= 0 and not (differences > state["threshold"]).any():
            state["threshold"] -= 1
        if state["threshold"] < 0:
            best = np.tile(population.best(1).panels[0], (context.population_size, 1))
            is_replaced = rng.random(best.shape) < self.divergence
            return context.encode(np.where(is_replaced, context.space.draw(rng, best.shape), best))
        parents = np.hstack([first, second])
        moves = np.hstack([_random_half(only_first, rng), _random_half(only_second, rng)])
        stays = ~moves & (np.arange(parents.shape[1]) < first.shape[1])
        arrives = moves & (np.arange(parents.shape[1]) >= first.shape[1])
        is_shared = np.hstack([~only_first, ~only_second])
        first_child, mates = stays | arrives, differences > state["threshold"]
        children = first_child, ~first_child | is_shared
        return context.encode(np.vstack([np.where(has, parents, -1)[mates] for has in children]))

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        old, state = context.population, context.state
        if not old or state["threshold"] < 0:
            state["threshold"] = int(scored.sizes.max()) // 2
            old = old.best(1)
        elif not (scored.merit > old.merit.min()).any() or np.isin(scored.keys, old.keys).all():
            state["threshold"] -= 1
            if state["threshold"] < 0:
                return old
        return (old + scored).best(context.population_size)


def _absent_from(panels: IntArray, others: IntArray) -> BoolArray:
    """Mark the markers of each panel that are not in the same row of `others`."""
    stride = int(max(panels.max(initial=0), others.max(initial=0))) + 2
    offsets = stride * np.arange(len(panels))[:, None]  # Each row gets its own range of numbers.
    return np.asarray((panels >= 0) & ~np.isin(panels + offsets, others + offsets))


def _random_half(marks: BoolArray, rng: np.random.Generator) -> BoolArray:
    """Keep a random half of each row's marks, rounded up."""
    ranks = np.where(marks, rng.random(marks.shape), 2).argsort(axis=1).argsort(axis=1)
    return np.asarray(2 * ranks < marks.sum(axis=1, keepdims=True))


class Eda(Strategy):
    """An estimation-of-distribution algorithm, which learns a probability for each column.

    New panels are drawn with these probabilities. Each has the size of one of the best panels,
    give or take one marker.

    Parameters
    ----------
    rate : float
        How far the probabilities move towards the columns' frequencies in the best panels in each
        generation. At 1 the algorithm is UMDA, and below that PBIL.
    share : float
        The number of best panels to learn from, as a fraction of a generation.
    exploration : float
        How much is drawn without regard to the learned probabilities. Each draw is made that way
        with half this probability.
    """

    genomes = ("indices", "mask")

    rate: Probability = 0.3
    share: Probability = 0.2
    exploration: Probability = 0.15

    def generate(self, context: StrategyContext) -> Any:
        count, space, rng = context.population_size, context.space, context.rng
        if not context.population:
            return context.sample(count)
        sizes = rng.choice(context.population.sizes, count) + rng.integers(-1, 2, count)
        sizes = sizes.clip(space.min_size, space.max_size)
        # Spare draws make up for repeats, which the repair drops.
        shape = count, 4 * int(sizes.max())
        draws = Wheel(context.state["chances"]).spin(rng, shape)
        draws = np.where(rng.random(shape) < self.exploration / 2, space.draw(rng, shape), draws)
        panels = space.repair(draws, rng).columns
        return context.encode(np.where(np.arange(panels.shape[1]) < sizes[:, None], panels, -1))

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        best = (context.population + scored).best(max(round(self.share * len(scored)), 1))
        columns = best.panels.columns
        counts = np.bincount(columns[columns >= 0], minlength=context.space.n_features)
        chances = context.state.get("chances", context.space.chances)
        context.state["chances"] = chances + self.rate * (counts / counts.sum() - chances)
        return best
