"""Schemes that give each individual a chance, and draw the parents independently."""

from typing import Annotated

import numpy as np
from pydantic import Field

from evoprot import Context, FloatArray, IntArray, NonNegative, Selection, Wheel, kernel


class Rank(Selection):
    """Chances rise linearly with rank, ties alike.

    The best is about `pressure` times as likely as the average; at 2, chance is proportional to
    rank.
    """

    pressure: Annotated[float, Field(ge=1, le=2)] = 2.0

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        ranks = _mean_ranks(merit, np.argsort(merit))
        slope = 2 * (self.pressure - 1) / (len(merit) + 1)
        return Wheel(2 - self.pressure + slope * ranks).spin(context.rng, count)


@kernel()
def _mean_ranks(merit: FloatArray, order: IntArray) -> FloatArray:
    ranks, start = np.empty(len(merit)), 0
    for end in range(1, len(merit) + 1):
        if end == len(merit) or merit[order[end]] != merit[order[start]]:
            for place in range(start, end):
                ranks[order[place]] = (start + end + 1) / 2
            start = end
    return ranks


class Roulette(Selection):
    """Chances in proportion to the score, or to the reciprocal of a cost.

    Values that are not all positive are first shifted to lie one range above zero.
    """

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        assert context.population is not None
        return Wheel(context.population.shares).spin(context.rng, count)


class Boltzmann(Selection):
    """Chances in proportion to exp(-`pressure` d).

    d is the distance from the best score, as a share of the population's range.
    """

    pressure: NonNegative = 2.0

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        valid = np.isfinite(merit)
        weights = valid.astype(float) if valid.any() else np.ones(len(merit))
        if valid.any() and (span := np.ptp(merit[valid] / 2)) > 0:
            distance = (merit.max() / 2 - merit[valid] / 2) / span  # halves cannot overflow
            weights[valid] = np.exp(-self.pressure * distance)
        return Wheel(weights).spin(context.rng, count)
