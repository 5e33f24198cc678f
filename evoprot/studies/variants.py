"""The estimators of a study: naming a grid of them, and giving them all the same budget."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

from sklearn.base import clone

from ..data.features import as_list
from ..evaluation.runner import check_estimator
from ..evolve.component import Component, FunctionComponent, Recipe
from ..evolve.encoding import Encoding
from ..evolve.from_deap import DeapStrategy
from ..evolve.parameter_table import plain
from ..evolve.stopping import AnyOf, StopRule
from ..formats.fingerprint import fingerprint
from ..formats.introspection import distribution_parts
from ..search.base import BaseSearch
from ..search.estimators import PanelSearch
from ..search.pipelines import search_in, searches_in, steps_of
from ..search.settings import BASES, BREEDING_DEFAULTS
from ..utils.errors import InputError
from ..utils.seeding import parts_of, seed_of
from .problems import SUITE_FITNESS, Problem

RANDOM_SEARCH = "random search"
# Random search draws its budget in this many batches, so that its curve has as many points.
RANDOM_SEARCH_BATCHES = 100


def variants(base: Any, /, **grid: Any) -> dict[str, Any]:
    """Make a named copy of an estimator for each combination of parameter values.

    Parameters
    ----------
    base : estimator
        A search, or any other scikit-learn estimator.
    **grid : list or dict
        For each parameter, named as for `set_params`, a list of values or `{label: value}`.

    Returns
    -------
    dict
        The estimators by name, to give to `compare`.

    Examples
    --------
    >>> from evoprot import PanelSearch
    >>> list(variants(PanelSearch(), selection=["rank", "roulette"], population_size=[50]))
    ['rank, population_size=50', 'roulette, population_size=50']
    """
    if not grid:
        raise InputError('Give something to vary, as in selection=["rank", "roulette"].')
    endings = Counter(key.rpartition("__")[2] for key in grid)
    axes = {key: _labelled(key, values, endings) for key, values in grid.items()}
    # A label such as "rank" needs no key, unless two parameters have it.
    uses = Counter(label for axis in axes.values() for label in axis)
    estimators = {}
    for labels in product(*axes.values()):
        chosen = dict(zip(axes, labels, strict=True))
        name = ", ".join(
            label if uses[label] == 1 else f"{key}={label}" for key, label in chosen.items()
        )
        params = {key: clone(axes[key][label], safe=False) for key, label in chosen.items()}
        try:
            estimators[name] = clone(base).set_params(**params)
            if isinstance(base, BaseSearch):
                estimators[name].settings()
        except ValueError as error:
            raise InputError(f"In the variant {name!r}: {error}") from error
    if isinstance(base, BaseSearch):
        _refuse_idle_operators([key for key in axes if len(axes[key]) > 1], estimators.values())
    return estimators


def _refuse_idle_operators(varied: list[str], searches: Iterable[BaseSearch]) -> None:
    """A saved configuration spells out `local_search`, under which all operators would tie."""
    operators = [key for key in varied if key.partition("__")[0] in BREEDING_DEFAULTS]
    if operators and all(
        search.settings()["strategy"].name == "local_search" for search in searches
    ):
        raise InputError(
            f"The strategy 'local_search' uses no operator, so {operators[0]} would change "
            'nothing. Set the strategy to "genetic", or leave it unset.'
        )


def _labelled(key: str, values: Any, endings: Mapping[str, int]) -> dict[str, Any]:
    """Return the values of one parameter by label. `endings` counts the keys' last parts."""
    ending = key.rpartition("__")[2]
    is_one_component = isinstance(values, Mapping) and ending in BASES and "name" in values
    if isinstance(values, str) or not isinstance(values, Iterable) or is_one_component:
        raise InputError(f"{key} takes a list of values to try, as in {key}=[{values!r}].")
    if isinstance(values, Mapping):
        labelled = {str(label): value for label, value in values.items()}
    else:
        prefix = "" if ending in BASES else f"{ending if endings[ending] == 1 else key}="
        labelled = {}
        for value in values:
            is_default = value is None and ending in BASES
            label = f"default {ending}" if is_default else prefix + describe(value)
            labelled[unique_name(label, labelled)] = value
    if not labelled:
        raise InputError(f"{key} has no values to try.")
    return labelled


def unique_name(name: str, taken: Iterable[str]) -> str:
    """Return `name`, with a number added if it is taken."""
    names = set(taken)
    numbered = (f"{name} #{number}" for number in range(2, len(names) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in names)


def describe(value: Any) -> str:
    """Describe a setting briefly. A component shows only what differs from its defaults."""
    value = plain(value)
    if isinstance(value, FunctionComponent | DeapStrategy):
        return value.name
    if isinstance(value, Component):
        value = {"name": value.name} | value.changed_params()
    if isinstance(value, Mapping) and "name" in value:
        shown = ", ".join(f"{key}={describe(value[key])}" for key in value if key != "name")
        return f"{value['name']}({shown})" if shown else str(value["name"])
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {describe(item)}' for key, item in value.items())}}}"
    if parts := distribution_parts(value):
        name, args, keywords = parts
        given = [*map(describe, args), *(f"{key}={item}" for key, item in keywords.items())]
        return f"{name}({', '.join(given)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return " ".join(str(getattr(value, "__name__", value)).split())


@dataclass(frozen=True, eq=False)
class Variant:
    """An estimator, and the name of what its search optimises. Scores compare only within that."""

    estimator: Any
    fitness: str | None = None

    def digest(self) -> str:
        """Digest all that can change a result: settings, versions and code, but not `n_jobs`."""
        model = clone(self.estimator)
        for part in parts_of(model):
            if "n_jobs" in part.get_params(deep=False):
                part.set_params(n_jobs=1)
        return fingerprint(model, versions=True)


def names_by_fitness(variants: Mapping[str, Variant]) -> dict[str, list[str]]:
    """Group the names of the variants that are searches by their fitness."""
    groups: dict[str, list[str]] = {}
    for name, variant in variants.items():
        if variant.fitness:
            groups.setdefault(variant.fitness, []).append(name)
    return groups


@dataclass(frozen=True, eq=False)
class PreparedVariants:
    by_name: dict[str, Variant]
    evaluations: int | None  # The budget that all searches share.
    overridden: list[str]  # The variants whose own budget was replaced by the shared one.
    maximize: dict[str, bool]  # The direction of each fitness.
    random_searches: dict[str, str]  # For each search, the name of the random search that it meets.
    proposals: dict[str, str]  # How each random search draws its columns.


def prepare_variants(
    variants: Any, evaluations: Any, floor: bool, problem: Problem | None = None
) -> PreparedVariants:
    """Copy the estimators, give them one budget, name their fitnesses, and add random searches."""
    if not isinstance(variants, Mapping) or not variants:
        raise InputError("Give the variants as {name: estimator}, as evoprot.variants makes them.")
    models = {
        str(name): _resolved(name, estimator, problem) for name, estimator in variants.items()
    }
    if len(models) < len(variants):
        raise InputError("Two variants have names that read the same.")
    searches = {name: search for name, model in models.items() if (search := search_in(model))}
    own_budgets = {
        name: search.stop.budget(search.population_size) for name, search in searches.items()
    }
    budget = _common_budget(evaluations, list(own_budgets.values()))
    if budget:
        for search in searches.values():
            search.stop = _with_budget(search.stop, budget)

    labels: dict[str, str] = {}  # Each fitness's name, by its digest.
    maximize: dict[str, bool] = {}
    prepared = {name: Variant(model) for name, model in models.items()}
    for name, search in searches.items():
        # Covariates and earlier steps change a search's data, and so what its scores mean.
        steps = steps_of(models[name])
        before = steps[: steps.index(search)]
        label = " after ".join(
            [describe(search.fitness), *(type(step).__name__ for step in before)]
        )
        label += (
            f" with {describe(covariates)}" if (covariates := as_list(search.covariates)) else ""
        )
        key = fingerprint([search.fitness, before, covariates])
        fitness = labels.setdefault(
            key, unique_name(SUITE_FITNESS if problem else label, labels.values())
        )
        prepared[name] = Variant(models[name], fitness)
        maximize[fitness] = search.fitness.maximize

    # Searches meet a random search that has their fitness, and draws its columns as they do.
    groups: dict[tuple[str, str], list[str]] = {}
    for name in sorted(searches) if floor else ():
        drawing = fingerprint(searches[name].proposal)
        groups.setdefault((str(prepared[name].fitness), drawing), []).append(name)
    random_searches, proposals = dict[str, str](), dict[str, str]()
    for fitness in maximize:
        alike = [rivals for (own, _), rivals in groups.items() if own == fitness]
        for rivals in alike:
            proposal = describe(searches[rivals[0]].proposal)
            parts = [
                RANDOM_SEARCH,
                *[fitness] * (len(maximize) > 1),
                *[proposal] * (len(alike) > 1),
            ]
            label = unique_name(", ".join(parts), prepared)
            limit = budget or max(own_budgets[name] for name in rivals)
            model = _random_search([models[name] for name in rivals], limit)
            prepared[label], proposals[label] = Variant(model, fitness), proposal
            random_searches |= dict.fromkeys(rivals, label)
    overridden = [
        name for name in own_budgets if evaluations == "equal" and own_budgets[name] != budget
    ]
    return PreparedVariants(prepared, budget, overridden, maximize, random_searches, proposals)


def _resolved(name: Any, estimator: Any, problem: Problem | None = None) -> Any:
    """Copy an estimator with its components as objects, which can be sent to any worker."""
    if problem and not isinstance(estimator, PanelSearch):
        raise InputError(f"The suite has no data, so {name!r} must be a plain PanelSearch.")
    try:
        check_estimator(estimator)
        model = clone(estimator)
        if problem:  # This comes first, since the default algorithm depends on the fitness.
            model.set_params(**problem.settings())
        for search in searches_in(model):
            search.set_params(**search.settings())
            seed_of(clone(search.random_state, safe=False))
    except InputError as error:
        raise InputError(f"In the variant {name!r}: {error}") from error
    return model


def _random_search(models: list[Any], budget: float) -> Any:
    """Make a random search with the settings that the models share, and defaults for the rest."""
    model = clone(models[0])
    search: Any = search_in(model)
    searches: list[Any] = list(map(search_in, models))
    first, *others = all_params = [rival.get_params(deep=False) for rival in searches]
    settings = type(search)().get_params(deep=False)
    for key, value in first.items():
        if all(fingerprint(params[key]) == fingerprint(value) for params in others):
            settings[key] = value
    max_sizes = [params["max_features"] for params in all_params]
    settings["max_features"] = None if None in max_sizes else max(max_sizes)
    # The operators have no effect on a random search. They get their defaults, so that its stored
    # trials can be used again when the grid gains other operators.
    settings |= {key: getattr(type(search), key) for key in ("selection", "variation")}
    has_built_in_genome = Encoding.resolve(settings["encoding"]).genome in ("indices", "mask")
    settings["crossover"] = type(search).crossover if has_built_in_genome else first["crossover"]
    if math.isfinite(budget):
        settings["stop"] = _with_budget(StopRule.resolve(settings["stop"]), int(budget))
        settings["population_size"] = max(int(budget) // RANDOM_SEARCH_BATCHES, 10)
    search.set_params(**settings | Recipe.resolve("random").settings())
    return _resolved(RANDOM_SEARCH, model)


def _with_budget(rule: StopRule, evaluations: int) -> StopRule:
    """Replace a rule's limits on generations and evaluations by a new limit."""
    limit = StopRule.resolve({"name": "evaluations", "limit": evaluations})
    return AnyOf((*_early_stopping_rules(rule), limit))


def _common_budget(evaluations: Any, own_budgets: list[float]) -> int | None:
    is_count = isinstance(evaluations, Integral) and not isinstance(evaluations, bool)
    if not (int(evaluations) > 0 if is_count else evaluations in ("equal", "own")):
        raise InputError(f'evaluations is "equal", "own" or a number from 1, not {evaluations!r}.')
    if evaluations == "own" or not own_budgets:
        return None
    if is_count:
        return int(evaluations)
    # The first search sets the budget, so that adding a variant changes no other's trials.
    return int(next(filter(math.isfinite, own_budgets), StopRule.resolve("evaluations").budget(1)))


def _early_stopping_rules(rule: Any) -> list[StopRule]:
    """Return the rules that are not limits on generations or evaluations."""
    if isinstance(rule, AnyOf):
        return [kept for member in rule.rules for kept in _early_stopping_rules(member)]
    return [] if math.isfinite(rule.budget(1)) else [rule]
