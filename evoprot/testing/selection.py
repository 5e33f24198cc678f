"""The check of a selection scheme."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..contracts.breeding import checked_indices
from ..contracts.context import Context
from ..contracts.selection import Selection
from ..core.arrays import FloatArray, IntArray
from .failures import BEYOND_CHANCE, require, trying
from .repeatability import check_repeatable
from .samples import Cost, Gain, contexts_of, reseeded

ROUNDS = 12
ADVICE = (
    "It must return exactly `count` integer indices, which may be more than there are individuals. "
    "Merit may be negative, all alike, or minus infinity for a failed score; "
    "`context.population.shares` are safe probabilities."
)


def check_selection(selection: Any) -> None:
    """Check a selection on scores and on costs, with negative values, ties and failures."""
    selection = Selection.resolve(selection)
    fitnesses = [Gain(scale=0), Gain(), Cost()]
    cases = [contexts_of(fitness=fitness) for fitness in fitnesses]
    check_repeatable(selection, _exercise, cases)
    for fitness, contexts in zip(fitnesses[1:], cases[1:], strict=True):
        _check_direction(selection, contexts)
        with trying(selection, "in a search", ADVICE):
            contexts_of(selection=selection, fitness=fitness, population_size=7)


def _exercise(selection: Selection, contexts: list[Context]) -> list[IntArray]:
    return [
        pick(selection, reseeded(context, count), count)[0]
        for context in contexts
        for count in (2, 21)
        for pick in (_parents, _survivors)
    ]


def _parents(selection: Selection, context: Context, count: int) -> tuple[IntArray, FloatArray]:
    """The chosen indices, and the merit of all that could be chosen."""
    assert context.population is not None
    merit = context.population.merit
    with trying(selection, "in `select`", ADVICE):
        return checked_indices(selection.select(merit, count, context), count, len(merit)), merit


def _survivors(selection: Selection, context: Context, count: int) -> tuple[IntArray, FloatArray]:
    population = context.population
    assert population is not None
    candidates = population + population.take(context.rng.permutation(len(population)))
    with trying(selection, "in `survive`", ADVICE):
        chosen = selection.survive(candidates, count, context)
        return checked_indices(chosen, count, len(candidates)), candidates.merit


def _check_direction(selection: Selection, contexts: list[Context]) -> None:
    """A scheme may be blind, but it must not favour the worse."""
    for pick, what in ((_parents, "parents"), (_survivors, "survivors")):
        standings = []
        for seed in range(ROUNDS):
            for context in contexts:
                chosen, merit = pick(selection, reseeded(context, seed), 10 + 10 * (seed % 2))
                ranks = rankdata(merit)
                standings.append(ranks[chosen].mean() - ranks.mean())
        by_chance = BEYOND_CHANCE * np.std(standings, ddof=1) / np.sqrt(len(standings))
        require(
            np.mean(standings) >= -by_chance,
            selection,
            f"has the wrong direction: it favours worse {what} when the fitness is "
            f"{'maximised' if contexts[0].maximize else 'minimised'}",
            "Prefer higher `merit`, which is turned so for every fitness, unlike `scores`.",
        )
