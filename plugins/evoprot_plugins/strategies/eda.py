"""An estimation-of-distribution algorithm."""

from typing import Any

import numpy as np

from evoprot import Probability, Scored, Strategy, StrategyContext, Wheel


class Eda(Strategy):
    """Draws panels from a chance for each column, and learns these chances from the best panels.

    The chances move by `rate` towards the columns' frequencies in the best `share` of the old and
    new panels: at 1 this is UMDA, and below it PBIL. The share `exploration` of the markers is
    drawn afresh. A new panel has the size of one of the best, give or take one.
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
