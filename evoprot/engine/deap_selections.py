"""Selections in DEAP's style, unmodified, as components."""

import copy
from typing import Any

import numpy as np
from deap import base, tools

from ..contracts.context import Context
from ..contracts.individuals import Maximized
from ..contracts.population import Population
from ..contracts.selection import Selection
from ..core.arrays import FloatArray, IntArray
from ..core.errors import InputError
from .deap_operators import DeapComponent, Genes

# Given the scores as they are, these favour the worse of two costs and fail at zero or below.
WHEELS = (tools.selRoulette, tools.selStochasticUniversalSampling)
# Asked for as many parents as there are individuals, these would return them all.
TRUNCATIONS = (tools.selBest, tools.selNSGA2, tools.selNSGA3, tools.selSPEA2)
LEXICASES = (tools.selLexicase, tools.selEpsilonLexicase, tools.selAutomaticEpsilonLexicase)
CASES = "errors"


class ScoreAndSize(base.Fitness):
    weights = (1.0, -1.0)


def _individual(row: int, fitness: Any, genes: Any = ()) -> Genes:
    individual = Genes(genes)
    individual.row, individual.fitness = row, fitness
    return individual


def _on_two_objectives(population: Population) -> list[Genes]:
    """Those that did not fail."""
    merit, sizes = population.merit.tolist(), population.sizes.tolist()
    rows = np.flatnonzero(np.isfinite(population.merit)).tolist()
    return [_individual(row, ScoreAndSize((merit[row], sizes[row]))) for row in rows]


class DeapSelection(DeapComponent, Selection):
    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        # Some cannot return more than there are, which an odd population asks for.
        rows = np.resize(self.rows(self.individuals(merit, context), count, context), count)
        # Universal sampling returns them in order, which would pair each parent with itself.
        return context.rng.permutation(rows) if self.function in WHEELS else rows

    def individuals(self, merit: FloatArray, context: Context) -> list[Genes]:
        population, genomes = context.population, context.genomes
        assert population is not None and genomes is not None
        values = (population.shares if self.function in WHEELS else merit).tolist()
        genes: Any = (genome.tolist() for genome in context.encoding.unstack(genomes))
        if self.function is tools.selDoubleTournament:  # it takes the length for the size
            genes = map(range, population.sizes.tolist())
        return [_individual(row, Maximized((values[row],)), one) for row, one in enumerate(genes)]

    def rows(self, individuals: list[Genes], count: int, context: Context) -> list[int]:
        with self.seeded(context):
            return [one.row for one in self.function(individuals, count, **self.arguments)]


class DeapLexicase(DeapSelection):
    """The cases are the fitness's metric `errors`."""

    def needs(self) -> set[str]:
        return {CASES}

    def individuals(self, merit: FloatArray, context: Context) -> list[Genes]:
        assert context.population is not None
        errors = context.population.metrics[CASES].astype(float)
        if errors.ndim != 2:
            raise InputError(f"{self.name} needs {CASES!r} to be an array, with one for each case.")
        is_sound = np.isfinite(merit) & np.isfinite(errors).all(axis=1)
        cases: Any = type("Cases", (base.Fitness,), {"weights": (-1.0,) * errors.shape[1]})
        rows = np.flatnonzero(is_sound if is_sound.any() else ~is_sound).tolist()
        return [_individual(row, cases(np.nan_to_num(errors[row]).tolist())) for row in rows]


class DeapCrowdedTournament(DeapSelection):
    """`selTournamentDCD` takes crowding distances, and individuals in fours."""

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        assert context.population is not None
        if not (individuals := _on_two_objectives(context.population)):
            return context.rng.integers(len(merit), size=count)
        for front in tools.sortLogNondominated(individuals, len(individuals)):
            tools.emo.assignCrowdingDist(front)
        fours = count + -count % 4
        return self.rows(individuals * -(-fours // len(individuals)), fours, context)[:count]


class DeapTruncation(DeapSelection):
    """As in DEAP's `eaMuPlusLambda`: anyone may be a parent, and the function picks survivors."""

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return np.resize(context.rng.permutation(len(merit)), count)

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        individuals = _on_two_objectives(candidates)
        if self.function is tools.selBest:
            for one in individuals:
                one.fitness = Maximized(one.fitness.values[:1])
        if len(individuals) <= count:
            return np.resize(np.argsort(np.isinf(candidates.merit), kind="stable"), count)
        with np.errstate(invalid="ignore", divide="ignore"):  # NSGA-III, if all sizes are alike
            return np.array(self.rows(individuals, count, context))


class DeapRememberingTruncation(DeapTruncation):
    """`selNSGA3WithMemory`, whose memory belongs to the run."""

    def rows(self, individuals: list[Genes], count: int, context: Context) -> list[int]:
        select = copy.copy(self.function)
        vars(select).update(context.state)
        with self.seeded(context):
            rows = [one.row for one in select(individuals, count)]
        context.state.update(vars(select))
        return rows


def selection_for(function: Any, arguments: dict[str, Any]) -> type[DeapSelection]:
    remembers = isinstance(function, tools.selNSGA3WithMemory)
    points: Any = function.ref_points if remembers else arguments.get("ref_points")
    if (remembers or function is tools.selNSGA3) and np.shape(points)[1:] != (2,):
        raise InputError(
            "selNSGA3 sees two objectives, the score and the size, so its ref_points need two "
            "columns, as from tools.uniform_reference_points(2, 12)."
        )
    if remembers:
        return DeapRememberingTruncation
    if function is tools.selTournamentDCD:
        return DeapCrowdedTournament
    if function in LEXICASES:
        return DeapLexicase
    return DeapTruncation if function in TRUNCATIONS else DeapSelection
