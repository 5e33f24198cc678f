"""Eshelman's CHC, on sets of markers."""

from typing import Any

import numpy as np

from evoprot import BoolArray, IntArray, Probability, Scored, Strategy, StrategyContext


class Chc(Strategy):
    """Crosses only parents that differ enough, keeps the best of all, and restarts when stuck.

    Children get what their parents share, and half of the rest from each. The difference that a
    pair needs starts at half of a full panel, and falls whenever no child survives. Below zero,
    the population starts anew from the best panel, with the share `divergence` of it replaced.
    """

    genomes = ("indices", "mask")

    divergence: Probability = 0.35

    def generate(self, context: StrategyContext) -> Any:
        population, state, rng = context.population, context.state, context.rng
        if not population:
            return context.sample(context.population_size)
        order = rng.permutation(len(population))[: len(population) // 2 * 2]
        first, second = np.split(population.panels.columns[order], 2)
        own_first, own_second = _lacking_in(first, second), _lacking_in(second, first)
        differences = (own_first.sum(axis=1) + own_second.sum(axis=1)) / 2
        while state["threshold"] >= 0 and not (differences > state["threshold"]).any():
            state["threshold"] -= 1
        if state["threshold"] < 0:
            best = np.tile(population.best(1).panels[0], (context.population_size, 1))
            is_replaced = rng.random(best.shape) < self.divergence
            return context.encode(np.where(is_replaced, context.space.draw(rng, best.shape), best))
        parents = np.hstack([first, second])
        moves = np.hstack([_half_of(own_first, rng), _half_of(own_second, rng)])
        stays = ~moves & (np.arange(parents.shape[1]) < first.shape[1])
        arrives = moves & (np.arange(parents.shape[1]) >= first.shape[1])
        is_shared = np.hstack([~own_first, ~own_second])
        in_one, mating = stays | arrives, differences > state["threshold"]
        children = [np.where(has, parents, -1)[mating] for has in (in_one, ~in_one | is_shared)]
        return context.encode(np.vstack(children))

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


def _lacking_in(panels: IntArray, others: IntArray) -> BoolArray:
    """Which entries of each row are markers that the same row of `others` lacks."""
    stride = int(max(panels.max(initial=0), others.max(initial=0))) + 2
    offsets = stride * np.arange(len(panels))[:, None]  # so that no two rows share a number
    return np.asarray((panels >= 0) & ~np.isin(panels + offsets, others + offsets))


def _half_of(marks: BoolArray, rng: np.random.Generator) -> BoolArray:
    """A random half of each row's marks, rounded up."""
    ranks = np.where(marks, rng.random(marks.shape), 2).argsort(axis=1).argsort(axis=1)
    return np.asarray(2 * ranks < marks.sum(axis=1, keepdims=True))
