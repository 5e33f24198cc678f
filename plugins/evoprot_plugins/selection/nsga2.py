"""NSGA-II on two objectives: the score and the panel's size."""

import moocore
import numpy as np

from evoprot import Context, FloatArray, IntArray, Population, Selection

from .elitism import copies_last
from .tournament import Tournament


class Nsga2(Selection):
    """Trades score against panel size, by non-dominated sorting and crowding distance.

    After the fit, `pareto_front_` has the panels that no smaller one matches.
    """

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        assert context.population is not None
        return Tournament(2).select(_standing(context.population), count, context)

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        # Copies of one panel would soon crowd out the rest of the front.
        ranking = np.lexsort((-candidates.merit, -_standing(candidates)))
        return np.sort(copies_last(ranking, candidates)[:count])


def _standing(population: Population) -> FloatArray:
    """Higher is better: minus the front's number, plus less than 1 for lying in a sparse spot."""
    standing, valid = np.full(len(population), -np.inf), np.isfinite(population.merit)
    if not valid.any():
        return standing
    # The distinct points, by rising size and then by falling merit. Equal points stand alike.
    losses, rank = np.unique(-population.merit[valid], return_inverse=True)
    points, which = np.unique(
        len(losses) * population.sizes[valid].astype(int) + rank, return_inverse=True
    )
    sizes, merit = points // len(losses), -losses[points % len(losses)]
    fronts = moocore.pareto_rank(np.column_stack([sizes, -merit]))
    order = np.argsort(fronts, kind="stable")
    crowding = np.zeros(len(points))
    for objective in (merit[order] / 2, sizes[order]):
        crowding[order[1:-1]] += (objective[2:] - objective[:-2]) / (np.ptp(objective) or 1)
    boundaries = np.diff(fronts[order], prepend=-1, append=-1) != 0
    crowding[order[boundaries[:-1] | boundaries[1:]]] = 3  # more than any inner point can have
    standing[valid] = (crowding / 4 - fronts)[which]
    return standing
