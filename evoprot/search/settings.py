"""A search's parameters: checking them, building components, and `kind__parameter` keys."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import Field

from ..evolve.component import Component
from ..evolve.encoding import Encoding
from ..evolve.operators import Crossover, Mutation, Selection
from ..evolve.parameters import Check, Count, Probability
from ..evolve.plan import Plan
from ..evolve.proposal import Proposal
from ..evolve.stopping import Combination, StopRule
from ..evolve.strategy import Strategy
from ..evolve.tuning import Tuning
from ..plugin.registry import installed
from ..utils.errors import InputError, unknown
from .fitness import Fitness

BASES: dict[str, type[Component]] = {
    base.kind: base
    for base in (Strategy, Encoding, Fitness, Proposal, Selection, Crossover, Mutation, StopRule)
}


def component(kind: str, name: str, /, **params: Any) -> Any:
    """Build a registered component.

    Parameters
    ----------
    kind
        The kind of component, such as "fitness", "selection" or "step".
    name
        The name that it is registered under. `evoprot plugins` lists them.
    **params
        Its parameters.

    Returns
    -------
    object
        The component.

    Examples
    --------
    >>> component("selection", "rank", pressure=1.5)
    rank(pressure=1.5)
    """
    cls = installed().find(kind, name).cls
    return cls.resolve({"name": name, **params}) if issubclass(cls, Component) else cls(**params)


VARIATIONS = ("sequential", "split")
NUMBERS: dict[str, Any] = {
    "crossover_rate": Probability,
    "mutation_rate": Probability,
    "population_size": Annotated[int, Field(ge=2)],
    "min_features": Count,
    "max_features": Count | None,
    "n_jobs": int | None,
}


# These are what None stands for. Setting any of them makes the default strategy "genetic".
BREEDING_DEFAULTS: dict[str, Any] = {
    # With tournaments of 2, a wrapper reached .911 in 2,000 evaluations, and with these .946.
    "selection": {"name": "elitism", "scheme": {"name": "tournament", "size": 16}},
    "crossover": "uniform",
    "mutation": "replace_gene",
    "crossover_rate": 1.0,
    "mutation_rate": 1.0,
    "variation": "sequential",
}
# A key such as `selection__k` changes one of these, if the search has left that component unset.
CLASSIC_DEFAULTS = {"strategy": "genetic", "selection": "elitism"}
MOST_MARKERS_CLIMBED = 50  # The time of a climb grows as the cube of the panel's size.


def with_defaults(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with a choice for each that is None. No budget and no data affect it."""
    fitness, chosen = Fitness.resolve(params["fitness"]), dict(BREEDING_DEFAULTS)
    encoding = Encoding.resolve(params["encoding"])
    most = number("max_features", params["max_features"])
    climbs = (
        all(params[key] is None for key in BREEDING_DEFAULTS)
        and fitness.offers_neighbours
        and encoding.is_direct
        and not (encoding.has_parameters or params["param_distributions"])
        and most is not None
        and most <= MOST_MARKERS_CLIMBED
    )
    chosen["strategy"] = "local_search" if climbs else "genetic"
    chosen["proposal"] = fitness.default_proposal
    strategy = Strategy.resolve(params["strategy"] or chosen["strategy"])
    own = {**strategy.defaults, **encoding.defaults}
    chosen |= {kind: name for kind, name in own.items() if kind in BREEDING_DEFAULTS}
    return dict(params) | {key: value for key, value in chosen.items() if params[key] is None}


def fitness_for(encoding: Any, given: Any, default: Any) -> Any:
    """The fitness that was given, but an encoding's own in the place of the search's default."""
    own = Encoding.resolve(encoding).defaults.get("fitness")
    return own if own and Fitness.resolve(given) == Fitness.resolve(default) else given


def component_to_change(kind: str, spec: Any) -> Component:
    """The component whose parameters a key such as `mutation__rate` refers to."""
    unset = BREEDING_DEFAULTS | CLASSIC_DEFAULTS
    return BASES[kind].resolve(unset.get(kind) if spec is None else spec)


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with components resolved and plain values checked."""
    params = with_defaults(params)
    result = params | {kind: base.resolve(params[kind]) for kind, base in BASES.items()}
    if params["variation"] not in VARIATIONS:
        raise unknown("variation", params["variation"], VARIATIONS)
    if params["model"] not in (None, "plain"):
        raise InputError(
            f'model is "plain", or None for the fitness\'s own, not {params["model"]!r:.60}.'
        )
    for key in NUMBERS:
        result[key] = number(key, params[key])
    Tuning(params["param_distributions"]).check(Fitness.resolve(result["fitness"]))
    if result["n_jobs"] == 0:
        raise InputError("n_jobs=0 means nothing: give a number of cores, or -1 for all.")
    return result


def number(key: str, value: Any) -> Any:
    """The value of a numeric parameter, once it is checked against its range."""
    return _check(key)("A search", key, value)


@cache
def _check(key: str) -> Check:
    return Check(NUMBERS[key])


def plan_of(settings: Mapping[str, Any]) -> Plan:
    """The part of the checked settings that the loop needs."""
    given = {**settings, "tuning": Tuning(settings["param_distributions"])}
    return Plan(**{key: given[key] for key in Plan.__dataclass_fields__})


def nested_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of the components that are given as objects, as `kind__parameter`."""
    nested: dict[str, Any] = {}
    for kind in BASES:
        spec = params[kind]
        if kind == "stop" and isinstance(spec, list | tuple):
            rules = [rule for rule in spec if isinstance(rule, StopRule)]
            inner = {
                f"{rule.name}__{key}": value
                for rule in rules
                for key, value in rule.get_params().items()
            }
        else:
            inner = spec.get_params() if isinstance(spec, Component) else {}
        nested |= {f"{kind}__{key}": value for key, value in inner.items()}
    return nested


def with_params(kind: str, spec: Any, params: dict[str, Any]) -> Any:
    """A copy of the component that `spec` stands for, with other parameters."""
    if kind not in BASES:
        raise InputError(f"{kind} is no component, so it has no {next(iter(params))!r}.")
    current = nested_params(dict.fromkeys(BASES) | {kind: spec})
    absent = object()
    if all(current.get(f"{kind}__{key}", absent) is value for key, value in params.items()):
        return spec  # scikit-learn expects `set_params(**get_params())` to keep each object.
    component = component_to_change(kind, spec)
    if kind == "stop" and not isinstance(component, Combination):
        # A lone rule answers to `stop__limit` and to `stop__generations__limit` alike.
        params = {key.removeprefix(f"{component.name}__"): value for key, value in params.items()}
    return component.replace(**params)
