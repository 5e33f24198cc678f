"""The checks of what steers a search: strategies, selections, stopping rules and recipes."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..evolve.breeding import checked_indices
from ..evolve.component import Recipe
from ..evolve.context import Context
from ..evolve.operators import Selection
from ..evolve.stopping import StopRule
from ..evolve.strategy import Strategy
from ..plugin.hookspecs import hookimpl
from ..search.estimators import PanelSearch
from ..utils.arrays import FloatArray, IntArray
from .harness import MAX_STANDARD_ERRORS, check_repeatable, must_succeed, require
from .samples import (
    LOOSE_LIMITS,
    TIGHT_LIMITS,
    Cost,
    Gain,
    compatible_encodings,
    make_data,
    metrics_for,
    record_run,
    reseeded,
)
from .scoring import check_accounts

GENERATIONS = 6  # A run is interrupted halfway, which leaves a few generations on each side.
N_SEEDS = 12  # With four generations each, this many seeds show which way a selection leans.
BEYOND_ANY_BUDGET = 10**9
MERIT_ADVICE = "Prefer higher `merit`. Unlike `scores`, higher is better for every fitness."
STRATEGY_ADVICE = (
    "`generate` returns genomes, one a row, also while `context.population` is empty. `update` "
    "returns None or the next population. Merit may be negative, all alike, or minus infinity."
)
SELECTION_ADVICE = (
    "It must return exactly `count` integer indices, which may be more than there are individuals. "
    "Merit may be negative, all alike, or minus infinity for a failed score; "
    "`context.population.shares` are safe probabilities."
)
STOP_ADVICE = (
    "It is first asked at generation 0, when `history` has one row. Scores may be zero or "
    "negative, and `best.metrics` has only what the rule lists in `needs`."
)
RECIPE_ADVICE = "`settings` returns a dict of PanelSearch's parameters, which must suit each other."


def check_strategy(strategy: Any, **settings: Any) -> None:
    """Check a strategy on scores and on costs, under loose and tight limits, and across a resume.

    It must also keep a budget, and report only panels that were scored. One that names its
    `finalists` is also tried on a noisy fitness.

    Parameters
    ----------
    strategy : Strategy or str
        The component to check, in any form that a search accepts.
    **settings
        Parameters of the search. Without an `encoding`, each built-in one that it suits is tried.
    """
    strategy = Strategy.resolve(strategy)
    encodings = compatible_encodings(strategy, settings.get("encoding"))
    metrics = metrics_for(strategy, **settings | {"encoding": encodings[0]})
    common = {
        "selection": "elitism",
        "mutation": "replace_gene",
        "stop": {"name": "generations", "limit": GENERATIONS},
    }
    cases = [
        common | {"encoding": encoding, "fitness": fitness, **limits} | settings
        for encoding in encodings
        for fitness, limits in ((Cost(**metrics), TIGHT_LIMITS), (Gain(**metrics), LOOSE_LIMITS))
    ]
    if strategy.overrides(Strategy, "finalists"):  # It is meant for scores that vary.
        cases.append(cases[-1] | {"fitness": Gain(**metrics, noise=2.0)})
    check_repeatable(strategy, _exercise_strategy, cases)
    plain = cases[-1] | {"fitness": Gain(**metrics)}
    require(
        _exercise_strategy(strategy, plain, "keys")
        == _exercise_strategy(strategy, plain | {"fitness": Cost(**metrics, scale=-1.0)}, "keys"),
        strategy,
        "searches differently when a score is given as a cost",
        MERIT_ADVICE,
    )
    check_accounts(strategy, plain, metrics)
    with TemporaryDirectory() as folder:
        stored = cases[-1] | {"checkpoint": Path(folder, "run")}
        with must_succeed(strategy, "to write a checkpoint", STRATEGY_ADVICE), suppress(_Interrupt):
            record_run(**stored, strategy=strategy, observers=[_Interrupter()])
        require(
            _exercise_strategy(strategy, stored)[-1] == _exercise_strategy(strategy, cases[-1])[-1],
            strategy,
            "ends differently when it resumes from a checkpoint",
            "Keep all that it remembers in `context.state`, under keys without a leading _.",
        )


def _exercise_strategy(
    strategy: Strategy, settings: dict[str, Any], attribute: str = "scores"
) -> list[Any]:
    with must_succeed(strategy, "in a search", STRATEGY_ADVICE):
        contexts = record_run(**settings, strategy=strategy)
    return [
        (repr(getattr(end.population, attribute).tolist()), end.evaluations) for end in contexts
    ]


class _Interrupt(BaseException):
    pass


class _Interrupter:
    @hookimpl
    def evoprot_generation_end(self, context: Context) -> None:
        if context.generation == GENERATIONS // 2:
            raise _Interrupt


def check_selection(selection: Any) -> None:
    """Check a selection on scores and on costs, with negative values, ties and failures.

    Parameters
    ----------
    selection : Selection, str or callable
        The component to check, in any form that a search accepts.
    """
    selection = Selection.resolve(selection)
    metrics = metrics_for(selection)
    fitnesses = [Gain(**metrics, scale=0), Gain(**metrics), Cost(**metrics)]
    cases = [record_run(fitness=fitness) for fitness in fitnesses]
    check_repeatable(selection, _exercise_selection, cases)
    for fitness, contexts in zip(fitnesses[1:], cases[1:], strict=True):
        _check_direction(selection, contexts)
        with must_succeed(selection, "in a search", SELECTION_ADVICE):
            record_run(selection=selection, fitness=fitness, population_size=7)


def _exercise_selection(selection: Selection, contexts: list[Context]) -> list[IntArray]:
    return [
        pick(selection, reseeded(context, count), count)[0]
        for context in contexts
        for count in (2, 21)
        for pick in (_parents, _survivors)
    ]


def _parents(selection: Selection, context: Context, count: int) -> tuple[IntArray, FloatArray]:
    """Return the chosen indices, and the merit of all that could be chosen."""
    assert context.population is not None
    merit = context.population.merit
    with must_succeed(selection, "in `select`", SELECTION_ADVICE):
        return checked_indices(selection.select(merit, count, context), count, len(merit)), merit


def _survivors(selection: Selection, context: Context, count: int) -> tuple[IntArray, FloatArray]:
    population = context.population
    assert population is not None
    candidates = population + population.take(context.rng.permutation(len(population)))
    with must_succeed(selection, "in `survive`", SELECTION_ADVICE):
        chosen = selection.survive(candidates, count, context)
        return checked_indices(chosen, count, len(candidates)), candidates.merit


def _check_direction(selection: Selection, contexts: list[Context]) -> None:
    """Check that a scheme does not favour worse individuals. It may choose at random."""
    for pick, what in ((_parents, "parents"), (_survivors, "survivors")):
        rank_gains = []
        for seed in range(N_SEEDS):
            for context in contexts:
                trial = _with_random_metrics(reseeded(context, seed))
                chosen, merit = pick(selection, trial, 10 + 10 * (seed % 2))
                ranks = rankdata(merit)
                rank_gains.append(ranks[chosen].mean() - ranks.mean())
        tolerance = MAX_STANDARD_ERRORS * np.std(rank_gains, ddof=1) / np.sqrt(len(rank_gains))
        require(
            np.mean(rank_gains) >= -tolerance,
            selection,
            f"has the wrong direction: it favours worse {what} when the fitness is "
            f"{'maximised' if contexts[0].maximize else 'minimised'}",
            MERIT_ADVICE,
        )


def _with_random_metrics(context: Context) -> Context:
    """Make the metrics independent of merit, since nothing says which way a metric is better."""
    population = context.population
    assert population is not None
    metrics = {name: context.rng.random(old.shape) for name, old in population.metrics.items()}
    return replace(context, population=replace(population, metrics=metrics))


def check_stop(rule: Any) -> None:
    """Check a stopping rule at each generation of short runs, and long after them.

    Parameters
    ----------
    rule : StopRule, str or callable
        The component to check, in any form that a search accepts.
    """
    rule = StopRule.resolve(rule)
    metrics = metrics_for(rule)
    fitnesses = [Gain(**metrics, scale=0), Cost(**metrics), Gain(**metrics)]
    check_repeatable(rule, _exercise_stop, [record_run(fitness=fitness) for fitness in fitnesses])


def _exercise_stop(rule: StopRule, contexts: list[Context]) -> list[Any]:
    late = replace(contexts[-1], evaluations=BEYOND_ANY_BUDGET, seconds=BEYOND_ANY_BUDGET)
    # One answer of yes or no could repeat by luck, so the rule is asked under several seeds.
    contexts = [*contexts, late]
    return [_verdict(rule, reseeded(context, seed)) for seed in range(8) for context in contexts]


def _verdict(rule: StopRule, context: Context) -> Any:
    with must_succeed(rule, f"at generation {context.generation}", STOP_ADVICE):
        verdict = rule.check(context)
        left = min(rule.evaluations_left(context), rule.seconds_left(context))
    require(
        verdict is None or isinstance(verdict, str | bool | np.bool_),
        rule,
        f"returns {verdict!r:.60}",
        "Return True or the reason as text to stop, and False or None to go on.",
    )
    require(
        verdict or left > 0,
        rule,
        "leaves no evaluations or seconds, but does not fire",
        "`check` must fire once `evaluations_left` or `seconds_left` reaches 0.",
    )
    return verdict


def check_recipe(recipe: Any) -> None:
    """Check that a recipe's settings make a search that runs.

    Parameters
    ----------
    recipe : Recipe or str
        The component to check, or its name.
    """
    recipe = Recipe.resolve(recipe)
    check_repeatable(recipe, _exercise_recipe, [None])
    with must_succeed(recipe, "in a search", RECIPE_ADVICE):
        search = PanelSearch().set_params(**recipe.settings())
        stop = [search.stop, {"name": "generations", "limit": 1}]
        search.set_params(population_size=6, stop=stop).fit(*make_data())


def _exercise_recipe(recipe: Recipe, case: None) -> dict[str, Any]:
    with must_succeed(recipe, "in `settings`", RECIPE_ADVICE):
        return PanelSearch().set_params(**recipe.settings()).settings()
