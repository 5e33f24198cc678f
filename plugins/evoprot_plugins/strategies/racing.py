"""A genetic algorithm for noisy fitnesses, which scores promising panels again."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from evoprot import NonNegative, Scored, Strategy, StrategyContext
from evoprot.utils import FloatArray

TIMES = "times_scored"
ROUNDS = 3  # Each round of a race prepares the fitness anew, so there are few.
# The estimate of the noise keeps this share of its weight after a round. It must forget, since
# good panels may be less noisy than poor ones.
MEMORY = 0.9
EQUAL_SCORES = 15  # Fewer scores than this may all repeat by luck, as accuracies do.
# Parents are the panels that races have tested, but at least this many. With 10, small populations
# lost all that racing gains on the noisy test problem.
FEWEST_PARENTS = 40


class Racing(Strategy):
    """A genetic algorithm that does not believe one lucky score.

    In each generation, the panels that could be the best are scored again on other folds and seeds,
    in rounds that each halve the field. A panel's score is the mean of all that it got, and its
    metric `times_scored` counts them. Selection and the choice of the winner go by a lower
    confidence bound, and only the best `share` of the population breeds. If scores turn out never
    to differ, it stops racing.

    Parameters
    ----------
    share : float
        The share of each generation's evaluations that is spent on scoring again.
    caution : float
        How many standard errors the confidence bounds lie from a panel's mean.
    """

    uses = ("selection", "crossover", "mutation")
    defaults: ClassVar = {"selection": "elitism"}  # Large tournaments would be won by luck.

    share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    caution: NonNegative = 1.0

    def generate(self, context: StrategyContext) -> Any:
        size, state = context.population_size, context.state
        if not context.population:
            return context.sample(size)
        population = _with_times(context.population)
        is_exact = state.get("weight", 0) >= EQUAL_SCORES and not state["squares"]
        # The rounds have 4, 2 and 1 sevenths of the evaluations.
        fields = self.share * size * 2 ** np.arange(ROUNDS)[::-1] / (2**ROUNDS - 1)
        for field in () if is_exact else np.ceil(fields).astype(int):
            population = self._after_round(population, field, context)
        state["raced"] = population
        bounded, count = self._bounded(population, context), max(size - context.explorer.spent, 1)
        n_elite = max(round(self.share * size), FEWEST_PARENTS)
        elite = np.argsort(-bounded.merit, kind="stable")[:n_elite]
        parents = elite[context.select(count + count % 2, bounded.take(elite))]
        return replace(context, population=bounded).breed(count, parents)

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        scored = _with_times(scored)
        if not context.population:
            return scored
        old: Scored = context.state.pop("raced")
        # A child that is known already brings no news, since its first score would be the same.
        candidates = old + scored.take(np.flatnonzero(~np.isin(scored.keys, old.keys)))
        bounded = self._bounded(candidates, context)
        rows = context.survivors(bounded, context.population_size)
        if (leader := bounded.merit.argmax()) not in rows:  # Its scores were paid for.
            rows = np.append(rows[1:], leader)
        return candidates.take(rows)

    def finalists(self, context: StrategyContext) -> Scored:
        """The panel with the best lower bound, and those that do not seem to be better."""
        population = context.population
        order = np.argsort(-self._bounded(population, context).merit, kind="stable")
        times = population.metrics[TIMES][order]
        ranked = population.take(order[times >= min(times.max(), 2)])
        return ranked.take(np.flatnonzero(ranked.merit <= ranked.merit[0]))

    def _margins(self, population: Scored, context: StrategyContext) -> FloatArray:
        state = context.state
        variance = state["squares"] / state["weight"] if state.get("weight") else 0.0
        return np.asarray(self.caution * np.sqrt(variance / population.metrics[TIMES]))

    def _bounded(self, population: Scored, context: StrategyContext) -> Scored:
        """The population with each score at the worse end of its confidence interval."""
        sign = 1 if context.maximize else -1
        bounds = population.scores - sign * self._margins(population, context)
        return _with_values(population, {**population.metrics, "score": bounds})

    def _after_round(self, population: Scored, field: int, context: StrategyContext) -> Scored:
        """Score again the panels with the best upper bounds, and update their means."""
        state = context.state
        rows = np.argsort(-population.merit - self._margins(population, context), kind="stable")
        rows = rows[np.sort(np.unique(population.keys[rows], return_index=True)[1])]
        rows = rows[np.isfinite(population.merit[rows])][:field]
        state["repeat"] = state.get("repeat", 0) + 1
        if not (fresh := context.explorer.rescore(population.take(rows), state["repeat"])):
            return population
        # A score that fails on other folds says nothing of its size, and is left out.
        is_valid = np.isfinite(fresh.merit)
        rows, fresh = rows[: len(fresh)][is_valid], fresh.take(np.flatnonzero(is_valid))
        times = population.metrics[TIMES][rows] + 1
        squares = (fresh.scores - population.scores[rows]) ** 2 * (times - 1) / times
        state["squares"] = MEMORY * state.get("squares", 0.0) + float(squares.sum())
        state["weight"] = MEMORY * state.get("weight", 0.0) + len(rows)

        values = {"score": population.scores, **population.metrics}
        values = {name: old.astype(int if name == TIMES else float) for name, old in values.items()}
        for name, new in {"score": fresh.scores, **fresh.metrics}.items():
            values[name][rows] += ((new - values[name][rows]).T / times).T
        values[TIMES][rows] = times
        return _with_values(population, values)


def _with_times(scored: Scored) -> Scored:
    return replace(scored, metrics={TIMES: np.ones(len(scored), int), **scored.metrics})


def _with_values(scored: Scored, values: dict[str, Any]) -> Scored:
    return Scored.of(scored.genomes, scored.panels, values, scored.maximize)
