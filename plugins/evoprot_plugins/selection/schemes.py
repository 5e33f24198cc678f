"""The built-in selection schemes. They compare merit, which is the score with higher as better."""

from dataclasses import field
from typing import Annotated, Any

import moocore
import numpy as np
from pydantic import Field

from evoprot import Context, Count, NonNegative, Population, Selection
from evoprot.utils import FloatArray, IntArray, Wheel


class Tournament(Selection):
    """Picks each parent as the best of a few random individuals.

    Parameters
    ----------
    size : int
        How many individuals compete. They are drawn with replacement.
    """

    size: Count = 2

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        entrants = context.rng.integers(len(merit), size=(count, self.size))
        return np.asarray(entrants[np.arange(count), merit[entrants].argmax(axis=1)])


class Rank(Selection):
    """Draws parents with probabilities that rise linearly with rank. Ties share their mean rank.

    Parameters
    ----------
    pressure : float
        About how many times as likely the best individual is as the average one. At 2, the
        probability is proportional to the rank.
    """

    pressure: Annotated[float, Field(ge=1, le=2)] = 2.0

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        slope = 2 * (self.pressure - 1) / (len(merit) + 1)
        _, levels, ties = np.unique(merit, return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - (ties - 1) / 2)[levels]  # SciPy's `rankdata` takes far longer.
        return Wheel(2 - self.pressure + slope * ranks).spin(context.rng, count)


class Roulette(Selection):
    """Draws parents in proportion to their score, or to the reciprocal of a cost.

    If the values are not all positive, they are first shifted so that the lowest equals their
    range.
    """

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        assert context.population is not None
        return Wheel(context.population.shares).spin(context.rng, count)


class Boltzmann(Selection):
    """Draws parents with probabilities that fall exponentially below the best score.

    Parameters
    ----------
    pressure : float
        The probability is proportional to `exp(-pressure * d)`, where `d` is the distance from
        the best score as a fraction of the population's range.
    """

    pressure: NonNegative = 2.0

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        valid = np.isfinite(merit)
        weights = valid.astype(float) if valid.any() else np.ones(len(merit))
        # The values are halved so that their differences cannot overflow.
        if valid.any() and (span := np.ptp(merit[valid] / 2)) > 0:
            distance = (merit.max() / 2 - merit[valid] / 2) / span
            weights[valid] = np.exp(-self.pressure * distance)
        return Wheel(weights).spin(context.rng, count)


class Elitism(Selection):
    """Lets the best of the parents and offspring survive. The survivors keep their order.

    Parameters
    ----------
    k : int or None
        How many of the best are sure to survive. With None, all survivors are chosen by score.
    scheme : Selection
        The scheme that picks the parents, and the survivors beyond the best `k`.
    distinct : bool
        Whether further copies of a panel rank behind all other panels.
    """

    k: Annotated[int, Field(ge=0)] | None = None
    scheme: Selection = field(default_factory=Tournament)
    distinct: bool = True

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return self.scheme.select(merit, count, context.within("scheme"))

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        ranking: IntArray = np.argsort(-candidates.merit, kind="stable")
        if self.distinct:
            ranking = _duplicates_last(ranking, candidates)
        if self.k is None or self.k >= count:
            return np.sort(ranking[:count])
        elite = ranking[: self.k]
        others = np.asarray(self.scheme.survive(candidates, count, context.within("scheme")))
        others = others[np.argsort(-candidates.merit[others], kind="stable")]
        return np.sort(np.resize(np.concatenate([elite, others[~np.isin(others, elite)]]), count))


def _duplicates_last(ranking: IntArray, population: Population) -> IntArray:
    """Move repeated panels back in a ranking, to just before those whose score failed."""
    is_first = np.zeros(len(ranking), bool)
    is_first[np.unique(population.keys[ranking], return_index=True)[1]] = True
    is_first &= population.merit[ranking] > -np.inf
    return np.concatenate([ranking[is_first], ranking[~is_first]])


class Nsga2(Selection):
    """Trades score against panel size, by NSGA-II's non-dominated sorting and crowding distance.

    After the fit, `pareto_front_` has the panels that score better than every smaller one.
    """

    def select(self, merit: FloatArray, count: int, context: Context) -> IntArray:
        assert context.population is not None
        return Tournament(2).select(_crowded_merit(context.population), count, context)

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        # Copies of one panel would soon crowd out the rest of the front.
        ranking = np.lexsort((-candidates.merit, -_crowded_merit(candidates)))
        return np.sort(_duplicates_last(ranking, candidates)[:count])


def _crowded_merit(population: Population) -> FloatArray:
    """Return a number that is higher in a better front, and within a front where it is sparser."""
    result, valid = np.full(len(population), -np.inf), np.isfinite(population.merit)
    if not valid.any():
        return result
    # Individuals of equal size and merit are one point.
    losses, rank = np.unique(-population.merit[valid], return_inverse=True)
    points, point_of_row = np.unique(
        len(losses) * population.sizes[valid].astype(int) + rank, return_inverse=True
    )
    sizes, merit = points // len(losses), -losses[points % len(losses)]
    # The merit is halved so that its differences cannot overflow.
    fronts, crowding = fronts_and_crowding(np.column_stack([merit / 2, -sizes]))
    # An inner point has a distance of at most 2, so 3 keeps the ends of a front first. Divided by
    # 4, the distance never outweighs a better front.
    result[valid] = (np.minimum(crowding, 3) / 4 - fronts)[point_of_row]
    return result


def fronts_and_crowding(objectives: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each row's Pareto front and crowding distance, for objectives that are maximised."""
    fronts, crowding = moocore.pareto_rank(-objectives), np.zeros(len(objectives))
    for values in objectives.T:
        order = np.lexsort((values, fronts))
        is_inner = fronts[order[2:]] == fronts[order[:-2]]
        spans = (values[order[2:]] - values[order[:-2]]) / (np.ptp(values) or 1)
        gaps = np.full(len(order), np.inf)
        gaps[1:-1] = np.where(is_inner, spans, np.inf)
        crowding[order] += gaps
    return fronts, crowding
