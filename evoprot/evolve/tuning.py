"""Hyperparameters of the fitness that evolve with the panel: a search's `param_distributions`.

They travel beside the genome and follow its descent, so no encoding, operator or strategy needs
to know of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..utils.arrays import IntArray
from ..utils.errors import InputError
from .context import Context
from .fitness import BaseFitness
from .parameter_table import ParameterTable, as_bytes, plain, table_of
from .space import Panels

SomeFitness = TypeVar("SomeFitness", bound=BaseFitness)

PREFIX = "fitness__"
# A distribution stands for this many of its quantiles. Over four decades they lie 4% apart, which
# is finer than a cross-validation can tell, and a candidate that comes up again is recognised.
QUANTILES = 256
# A step is a Cauchy variate with this scale, as a share of all quantiles. Half of the steps are
# shorter than that, and one in eight is longer than half of the range.
STEP = 0.1


class Choices:
    """The values that one parameter may take.

    A run knows a value by its label, which is plain data and so can be stored. That is the value
    itself, or for an object such as an estimator, its position and its class.
    """

    def __init__(self, name: str, given: Any) -> None:
        self.is_ordered = hasattr(given, "rvs") or hasattr(given, "icdf")
        self.values = _quantiles(name, given) if self.is_ordered else _listed(name, given)
        self.labels = np.fromiter(map(_label, self.values, range(len(self.values))), object)
        places: dict[bytes, list[int]] = {}
        for place, label in enumerate(self.labels):
            places.setdefault(as_bytes(label), []).append(place)
        # Many quantiles of a discrete distribution are equal.
        self._places = {key: equal[len(equal) // 2] for key, equal in places.items()}

    def place(self, label: Any) -> int:
        return self._places[as_bytes(label)]

    def mutated(self, places: IntArray, rng: np.random.Generator) -> IntArray:
        """A nearby quantile for each place, or any item of a list."""
        count = len(self.values)
        if not self.is_ordered:
            return rng.integers(count, size=len(places))
        moved = (places + 0.5 + STEP * count * rng.standard_cauchy(len(places))) % (2 * count)
        reflected = np.minimum(moved, 2 * count - moved)
        return np.asarray(reflected.astype(np.intp).clip(max=count - 1))


def _quantiles(name: str, distribution: Any) -> list[Any]:
    inverse = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
    try:
        if inverse:
            values = np.asarray(inverse((np.arange(QUANTILES) + 0.5) / QUANTILES))
        else:
            random = np.random.RandomState(0)
            values = np.sort([distribution.rvs(random_state=random) for _ in range(QUANTILES)])
        if values.shape != (QUANTILES,) or (values != values).any():
            raise ValueError("its own parameters are out of range")
    except (TypeError, ValueError) as error:
        raise InputError(f"The distribution of {name} gives no values: {error}.") from None
    is_discrete = hasattr(getattr(distribution, "dist", distribution), "_pmf")
    is_whole = is_discrete and not (values % 1).any()
    return list((values.astype(int) if is_whole else values).tolist())


def _listed(name: str, given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray) or not len(given):
        raise InputError(
            f"In param_distributions, {name} needs a list of values or a SciPy distribution, not "
            f"{given!r:.60}."
        )
    return list(map(plain, given))


def _label(value: Any, place: int) -> Any:
    try:
        as_bytes(value)
    except TypeError:
        return f"{getattr(value, '__name__', type(value).__name__)} #{place + 1}"
    return value


class Tuning:
    """Draws and passes on the parameters that `param_distributions` names. It may name none."""

    def __init__(self, distributions: Any = None) -> None:
        distributions = {} if distributions is None else distributions
        if not isinstance(distributions, Mapping):
            raise InputError(
                "param_distributions is one dict, from each parameter's name to a list or a SciPy "
                f"distribution, not {distributions!r:.60}."
            )
        for name in distributions:
            if not str(name).startswith(PREFIX):
                raise InputError(
                    f"param_distributions has {name!r}, but only parameters of the fitness can "
                    f"evolve, and their names begin with {PREFIX!r}."
                )
        self.choices = {name: Choices(name, distributions[name]) for name in sorted(distributions)}

    def __bool__(self) -> bool:
        return bool(self.choices)

    def check(self, fitness: BaseFitness) -> None:
        """Refuse a name or a value that the fitness, or an estimator within it, cannot take."""
        middle = self.middle()
        for name, choices in self.choices.items():
            for label in choices.labels[[0, -1]] if choices.is_ordered else choices.labels:
                try:
                    variant = self.applied(fitness, middle | {name: label})
                    for estimator in _estimators_in(variant):
                        estimator._validate_params()
                except (ValueError, TypeError) as error:
                    raise InputError(f"In param_distributions: {error}") from error
                if (variant.maximize, variant.metrics) != (fitness.maximize, fitness.metrics):
                    raise InputError(
                        f"{name} cannot evolve: with {label!r} the {fitness.label} measures "
                        "something else, so its scores could not be compared."
                    )

    def read_by_prepare(self, fitness: BaseFitness) -> list[bool]:
        """For each parameter, whether the result of the fitness's `prepare` may depend on it."""
        read = fitness.parameters_prepared()
        return [name.removeprefix(PREFIX).partition("__")[0] in read for name in self.choices]

    def middle(self) -> dict[str, Any]:
        """The labels to use before any has been tried."""
        return {name: own.labels[len(own.labels) // 2] for name, own in self.choices.items()}

    def resolved(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """A candidate's parameters, with the value itself in place of each label."""
        named = ((name, own) for name, own in self.choices.items() if name in parameters)
        return {**parameters} | {
            name: own.values[own.place(parameters[name])] for name, own in named
        }

    def applied(self, fitness: SomeFitness, parameters: Mapping[str, Any]) -> SomeFitness:
        """A copy of the fitness with a candidate's parameters."""
        # A listed estimator is copied, since another of the parameters may reach into it.
        values = deepcopy(self.resolved({name: parameters[name] for name in self.choices}))
        changes = {name.removeprefix(PREFIX): values[name] for name in self.choices}
        return fitness.replace(**changes) if changes else fitness

    def given_to(
        self, panels: Panels, context: Context, descent: IntArray | None, tried: Mapping[str, Any]
    ) -> Panels:
        """Return a new generation with its values.

        The first panels inherit them from their two rows of `descent`, and the others from winners
        of tournaments. But a new panel that the explorer found keeps what it was `tried` with.
        """
        population, rng, count = context.population, context.rng, len(panels)
        if not population:
            drawn = {name: rng.choice(own.labels, count) for name, own in self.choices.items()}
            return replace(panels, parameters={**panels.parameters, **drawn})
        one, other = rng.integers(len(population), size=(2, count, 2))
        parents = np.where(population.merit[one] >= population.merit[other], one, other)
        n_children = 0 if descent is None else len(descent)
        if n_children:
            parents[:n_children] = descent
        table = self._inherited(population.panels.parameters, parents, rng)
        for name, value in table_of([tried]).items():
            is_new = ~np.isin(panels.column_keys(), population.panels.column_keys())
            table[name][is_new & (np.arange(count) >= n_children)] = value
        return replace(panels, parameters={**panels.parameters, **table})

    def _inherited(
        self, table: ParameterTable, parents: IntArray, rng: np.random.Generator
    ) -> ParameterTable:
        """Give each child every value from one of its two rows of `table`, and mutate some.

        About half of the children have no mutation, so that a good setting spreads.
        """
        inherited, children = {}, np.arange(len(parents))
        for name, own in self.choices.items():
            donors = parents[children, rng.integers(2, size=len(parents))]
            places = np.fromiter(map(own.place, table[name][donors]), np.intp, len(parents))
            mutates = rng.random(len(parents)) < 0.5 / len(self.choices)
            inherited[name] = own.labels[np.where(mutates, own.mutated(places, rng), places)]
        return inherited


def _estimators_in(fitness: BaseFitness) -> Iterator[Any]:
    """The scikit-learn estimators among its parameters that declare what their own may be."""
    for value in fitness.get_params().values():
        if hasattr(value, "_parameter_constraints") and not isinstance(value, type):
            yield value
