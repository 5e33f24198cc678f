"""The estimators of a study, put on equal terms: one budget, and seeds drawn alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import clone

from ..assessment.fitting import check_classifier
from ..assessment.panels import search_in, steps_of
from ..assessment.routing import parts_of
from ..contracts.recipe import Recipe
from ..contracts.stopping import AllOf, AnyOf, StopRule
from ..errors import InputError
from ..fingerprint import fingerprint
from ..search.estimator import PanelSearch
from ..search.settings import seed_of
from .grid import describe, unused

FLOOR = "random search"


@dataclass(frozen=True, eq=False)
class Entrant:
    """`fitness` names what the search optimises. Scores compare only under one such name."""

    estimator: Any
    fitness: str | None = None

    def seeded(self, *entropy: int) -> Any:
        """A copy for one trial. Variants with equal seeds of their own get equal new ones."""
        model = clone(self.estimator)
        for part in parts_of(model):
            if "random_state" in (params := part.get_params(deep=False)):
                own = 0 if params["random_state"] is None else seed_of(params["random_state"])
                seed = np.random.SeedSequence([*entropy, own]).generate_state(1)[0] >> 1
                part.set_params(random_state=int(seed))
        return model

    def digest(self) -> str:
        """Of all that can change a result: settings, versions and code, but not `n_jobs`."""
        model = clone(self.estimator)
        for part in parts_of(model):
            if "n_jobs" in part.get_params(deep=False):
                part.set_params(n_jobs=1)
        return fingerprint(model, versions=True)


@dataclass(frozen=True, eq=False)
class Lineup:
    entrants: dict[str, Entrant]
    evaluations: int | None  # the common budget
    overruled: list[str]  # the variants whose own budget the default replaced
    maximize: dict[str, bool]  # by fitness
    floors: dict[str, str]  # by fitness, the name of its random search


def line_up(variants: Any, evaluations: Any, floor: bool) -> Lineup:
    if not isinstance(variants, Mapping) or not variants:
        raise InputError("Give the variants as {name: estimator}, as evoprot.variants makes them.")
    models = {str(name): _resolved(name, estimator) for name, estimator in variants.items()}
    if len(models) < len(variants):
        raise InputError("Two variants have names that read the same.")
    searches = {name: one for name, model in models.items() if (one := search_in(model))}
    own = {name: _most_evaluations(one.stop, one.population_size) for name, one in searches.items()}
    budget = _common_budget(evaluations, list(own.values()))
    for search in searches.values() if budget else ():
        search.stop = AnyOf((*_other_rules(search.stop), _rule("evaluations", limit=budget)))

    labels: dict[str, str] = {}
    firsts: dict[str, str] = {}
    entrants = {name: Entrant(model) for name, model in models.items()}
    for name, search in searches.items():
        # Steps before the search change its data, and so what its scores mean.
        steps = steps_of(models[name])
        before = steps[: steps.index(search)]
        words = " after ".join([describe(search.fitness), *(type(s).__name__ for s in before)])
        key = fingerprint([search.fitness, before])
        fitness = labels.setdefault(key, unused(words, labels.values()))
        entrants[name] = Entrant(models[name], fitness)
        firsts.setdefault(fitness, name)

    floors = {}
    for fitness, name in firsts.items() if floor else ():
        floors[fitness] = unused(FLOOR if len(firsts) == 1 else f"{FLOOR}, {fitness}", entrants)
        entrants[floors[fitness]] = Entrant(_at_random(models[name]), fitness)
    overruled = [name for name, most in own.items() if evaluations == "equal" and most != budget]
    maximize = {fitness: searches[name].fitness.maximize for fitness, name in firsts.items()}
    return Lineup(entrants, budget, overruled, maximize, floors)


def _resolved(name: Any, estimator: Any) -> Any:
    """A copy with components as objects: these have a source, and travel to any worker."""
    try:
        check_classifier(estimator)
        model = clone(estimator)
        for part in parts_of(model):
            if isinstance(part, PanelSearch):
                part.set_params(**part.settings())
                seed_of(clone(part.random_state, safe=False))
    except InputError as error:
        raise InputError(f"In the variant {name!r}: {error}") from error
    return model


def _at_random(model: Any) -> Any:
    twin = clone(model)
    if search := search_in(twin):
        search.set_params(**Recipe.resolve("random").settings())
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


def _most_evaluations(rule: Any, population_size: int) -> float:
    if isinstance(rule, AnyOf | AllOf):
        parts = [_most_evaluations(one, population_size) for one in rule.rules]
        return min(parts) if isinstance(rule, AnyOf) else max(parts)
    if type(rule) is type(_rule("generations")):
        return float(population_size * (rule.limit + 1))
    return rule.limit if type(rule) is type(_rule("evaluations")) else math.inf


def _other_rules(rule: Any) -> list[StopRule]:
    """The rules that are no budget of generations or evaluations. They may end a run early."""
    if isinstance(rule, AnyOf):
        return [kept for one in rule.rules for kept in _other_rules(one)]
    return [] if math.isfinite(_most_evaluations(rule, 1)) else [rule]
