"""The estimators of a study, put on equal terms: one budget, and seeds drawn alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sklearn import clone

from ...contracts.encoding import Encoding
from ...contracts.recipe import Recipe
from ...contracts.stopping import AnyOf, StopRule
from ...core.errors import InputError
from ...core.features import as_list
from ...core.seeding import parts_of, seed_of
from ...formats.fingerprint import fingerprint
from ...search.base import BaseSearch
from ...search.classifier import PanelSearch
from ...search.pipelines import search_in, steps_of
from ..runner import check_estimator
from .grid import describe, unused
from .problems import LABEL, Problem

FLOOR = "random search"
FLOOR_GENERATIONS = 100


@dataclass(frozen=True, eq=False)
class Variant:
    """`fitness` names what the search optimises. Scores compare only under one such name."""

    estimator: Any
    fitness: str | None = None

    def digest(self) -> str:
        """Of all that can change a result: settings, versions and code, but not `n_jobs`."""
        model = clone(self.estimator)
        for part in parts_of(model):
            if "n_jobs" in part.get_params(deep=False):
                part.set_params(n_jobs=1)
        return fingerprint(model, versions=True)


@dataclass(frozen=True, eq=False)
class Variants:
    by_name: dict[str, Variant]
    evaluations: int | None  # the common budget
    overruled: list[str]  # the variants whose own budget the default replaced
    maximize: dict[str, bool]  # by fitness
    floors: dict[str, str]  # by fitness, the name of its random search


def on_equal_terms(
    variants: Any, evaluations: Any, floor: bool, problem: Problem | None = None
) -> Variants:
    if not isinstance(variants, Mapping) or not variants:
        raise InputError("Give the variants as {name: estimator}, as evoprot.variants makes them.")
    models = {str(name): _resolved(name, estimator) for name, estimator in variants.items()}
    if len(models) < len(variants):
        raise InputError("Two variants have names that read the same.")
    searches = {name: one for name, model in models.items() if (one := search_in(model))}
    for name, model in models.items() if problem else ():
        if not isinstance(model, PanelSearch):
            raise InputError(f"The suite has no data, so {name!r} must be a plain PanelSearch.")
        model.set_params(**problem.settings())  # type: ignore[union-attr]
    own = {name: one.stop.budget(one.population_size) for name, one in searches.items()}
    budget = _common_budget(evaluations, list(own.values()))
    for search in searches.values() if budget else ():
        search.stop = AnyOf((*_other_rules(search.stop), _rule("evaluations", limit=budget)))

    labels: dict[str, str] = {}
    firsts: dict[str, str] = {}
    prepared = {name: Variant(model) for name, model in models.items()}
    for name, search in searches.items():
        # Covariates and earlier steps change a search's data, and so what its scores mean.
        steps = steps_of(models[name])
        before = steps[: steps.index(search)]
        words = " after ".join([describe(search.fitness), *(type(s).__name__ for s in before)])
        words += f" with {describe(adjusted)}" if (adjusted := as_list(search.covariates)) else ""
        key = fingerprint([search.fitness, before, adjusted])
        fitness = labels.setdefault(key, unused(LABEL if problem else words, labels.values()))
        prepared[name] = Variant(models[name], fitness)
        firsts.setdefault(fitness, name)

    floors = {}
    for fitness in firsts if floor else ():
        floors[fitness] = unused(FLOOR if len(firsts) == 1 else f"{FLOOR}, {fitness}", prepared)
        rivals = sorted(one for one in searches if prepared[one].fitness == fitness)
        most = budget or max(own[one] for one in rivals)
        prepared[floors[fitness]] = Variant(_at_random([models[n] for n in rivals], most), fitness)
    overruled = [name for name, most in own.items() if evaluations == "equal" and most != budget]
    maximize = {fitness: searches[name].fitness.maximize for fitness, name in firsts.items()}
    return Variants(prepared, budget, overruled, maximize, floors)


def _resolved(name: Any, estimator: Any) -> Any:
    """A copy with components as objects: these have a source, and travel to any worker."""
    try:
        check_estimator(estimator)
        model = clone(estimator)
        for part in parts_of(model):
            if isinstance(part, BaseSearch):
                part.set_params(**part.settings())
                seed_of(clone(part.random_state, safe=False))
    except InputError as error:
        raise InputError(f"In the variant {name!r}: {error}") from error
    return model


def _at_random(models: list[Any], budget: float) -> Any:
    """A random search with the settings that the models share, and defaults for the rest."""
    twin = clone(models[0])
    search: Any = search_in(twin)
    first, *others = every = [search_in(one).get_params(deep=False) for one in models]  # type: ignore[union-attr]
    settings = type(search)().get_params(deep=False)
    for key, value in first.items():
        if all(fingerprint(one[key]) == fingerprint(value) for one in others):
            settings[key] = value
    caps = [one["max_features"] for one in every]
    settings["max_features"] = None if None in caps else max(caps)
    # These mean nothing to a random search. Fixed, they let its stored trials serve a wider grid.
    settings |= {key: getattr(type(search), key) for key in ("selection", "variation")}
    is_usual = Encoding.resolve(settings["encoding"]).genome in ("indices", "mask")
    settings["crossover"] = type(search).crossover if is_usual else first["crossover"]
    if math.isfinite(budget):
        early = _other_rules(StopRule.resolve(settings["stop"]))
        settings["stop"] = AnyOf((*early, _rule("evaluations", limit=int(budget))))
        settings["population_size"] = max(int(budget) // FLOOR_GENERATIONS, 10)
    search.set_params(**settings | Recipe.resolve("random").settings())
    return _resolved(FLOOR, twin)


def _rule(name: str, **params: Any) -> Any:
    return StopRule.resolve({"name": name, **params})


def _common_budget(evaluations: Any, own: list[float]) -> int | None:
    is_count = isinstance(evaluations, Integral) and not isinstance(evaluations, bool)
    if not (int(evaluations) > 0 if is_count else evaluations in ("equal", "own")):
        raise InputError(f'evaluations is "equal", "own" or a number from 1, not {evaluations!r}.')
    if evaluations == "own" or not own:
        return None
    if is_count:
        return int(evaluations)
    # The first, not the least or the most, so that one more variant changes no other's trials.
    return int(next(filter(math.isfinite, own), _rule("evaluations").limit))


def _other_rules(rule: Any) -> list[StopRule]:
    """The rules that are no budget of generations or evaluations. They may end a run early."""
    if isinstance(rule, AnyOf):
        return [kept for one in rule.rules for kept in _other_rules(one)]
    return [] if math.isfinite(rule.budget(1)) else [rule]
