"""Search on several objectives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import moocore
import numpy as np
from pydantic import Field

from evoprot import (
    Count,
    Features,
    InputError,
    NonNegative,
    Scored,
    SearchSpace,
    Strategy,
    StrategyContext,
)
from evoprot.utils import FloatArray, listing

from ..selection.schemes import fronts_and_crowding

Objective = str | Callable[..., float]


class Pareto(Strategy):
    """NSGA-II on any objectives, with an archive of the panels that no other one dominates.

    The archive becomes `pareto_front_`, and the volume that it dominates `hypervolume_`.

    Parameters
    ----------
    objectives : tuple of str or callable
        Each is "score", "size", "price", a metric of the fitness to maximise, a metric to
        minimise such as "-clusters", or a function of a panel's columns to minimise.
    prices : dict, tuple or None
        The price of each column, in order or by name. The objective "price" needs it.
    default_price : float or None
        The price of the columns that `prices` does not name.
    reference : tuple of float or None
        The worst value of each objective, up to which the hypervolume is measured. With None it
        is 0 for a positive score that is maximised, just beyond the greatest possible size and
        price, and otherwise the worst value of the first generation. A study sets its own.
    archive : int
        The largest number of panels in the archive.
    """

    uses = ("crossover", "mutation")

    objectives: Annotated[tuple[Objective, ...], Field(min_length=2)] = ("score", "size")
    prices: dict[str | int | float, NonNegative] | tuple[NonNegative, ...] | None = None
    default_price: NonNegative | None = None
    reference: tuple[float, ...] | None = None
    archive: Count = 500

    def needs(self) -> set[str]:
        return set(map(_name, filter(_is_metric, self.objectives)))

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        if ("price" in self.objectives) != (self.prices is not None):
            raise InputError(f'The {self.label} needs both prices and the objective "price".')
        if self.reference and len(self.reference) != len(self.objectives):
            raise InputError(f"The {self.label} needs one reference value for each objective.")
        if not context.population:
            return context.sample(size)
        # The population is kept best first, so the lower row wins a tournament.
        entrants = context.rng.integers(len(context.population), size=(2, size + size % 2))
        return context.breed(size, entrants.min(axis=0))

    def objectives_of(self, scored: Scored, context: StrategyContext) -> FloatArray:
        prices, space = self._prices(context), context.space
        values = [_values(objective, scored, space, prices) for objective in self.objectives]
        return np.asarray(np.column_stack(values) * self._signs(context))

    def objective_directions(self, maximize: bool) -> list[tuple[str, bool]]:
        return [(_name(goal), _sign(goal, maximize) > 0) for goal in self.objectives]

    def update(self, scored: Scored, context: StrategyContext) -> Scored:
        state = context.state
        scored = scored.take(np.flatnonzero(np.isfinite(scored.objectives).all(axis=1)))
        scored = scored.best(len(scored))
        if "archive" not in state:
            if not scored:
                raise InputError("No panel of the first generation has all of its objectives.")
            state["archive"], state["reference"] = scored, self._reference(scored, context)
        known = state["archive"] + scored
        front = known.take(np.flatnonzero(moocore.is_nondominated(known.objectives, maximise=True)))
        state["archive"] = _truncate(front, self.archive) if len(front) > self.archive else front
        candidates = context.population + scored
        return _truncate(candidates.best(len(candidates)), context.population_size)

    def log(self, context: StrategyContext) -> dict[str, float]:
        points, reference = context.state["archive"].objectives, context.state["reference"]
        return {"hypervolume": moocore.hypervolume(points, ref=reference, maximise=True)}

    def front(self, context: StrategyContext) -> Scored:
        archive: Scored = context.state["archive"]
        archive = archive.take(np.lexsort((-archive.merit, archive.sizes)))
        values = (archive.objectives * self._signs(context)).T
        named = dict(zip(map(_name, self.objectives), values, strict=True))
        named = {name: named[name] for name in named if name not in ("score", "size")}
        return replace(archive, metrics=named | dict(archive.metrics))

    def _signs(self, context: StrategyContext) -> FloatArray:
        return np.array([_sign(goal, context.maximize) for goal in self.objectives], float)

    def _prices(self, context: StrategyContext) -> Any:
        if self.prices is not None and "_prices" not in context.state:
            space = context.space.measured or context.space
            context.state["_prices"] = _column_prices(self.prices, self.default_price, space)
        return context.state.get("_prices")

    def _reference(self, first: Scored, context: StrategyContext) -> FloatArray:
        if self.reference:
            return np.asarray(self.reference * self._signs(context))
        largest = (context.space.measured or context.space).max_size
        worst = first.objectives.min(axis=0)
        for index, objective in enumerate(self.objectives):
            if objective == "score":
                worst[index] = min(worst[index], 0)
            elif objective == "size":
                worst[index] = -(largest + 1)
            elif objective == "price":
                worst[index] = -(largest + 1) * self._prices(context).max()
        return np.asarray(worst)


def _truncate(scored: Scored, count: int) -> Scored:
    """Keep the best `count` panels, by Pareto front and then by crowding distance."""
    fronts, crowding = fronts_and_crowding(scored.objectives)
    return scored.take(np.lexsort((-crowding, fronts))[:count])


def _is_metric(objective: Objective) -> bool:
    """Tell whether the fitness must report this objective."""
    return isinstance(objective, str) and objective not in ("score", "size", "price")


def _name(objective: Objective) -> str:
    return objective.removeprefix("-") if isinstance(objective, str) else objective.__name__


def _sign(objective: Objective, maximize: bool) -> int:
    """Return 1 if the objective is maximised, and -1 if it is minimised."""
    if objective == "score":
        return 1 if maximize else -1
    return 1 if _is_metric(objective) and not str(objective).startswith("-") else -1


def _values(objective: Objective, scored: Scored, space: SearchSpace, prices: Any) -> Any:
    """Return each panel's value. Derived features count by the columns that they are made of."""
    if objective == "score":
        return scored.scores
    if _is_metric(objective):
        if (values := scored.metrics[_name(objective)]).ndim > 1:
            raise InputError(f"An objective is one number, but the metric {objective!r} is many.")
        return values
    if space.sources is None and objective == "size":
        return scored.sizes
    if space.sources is None and objective == "price":
        return np.append(prices, 0)[scored.panels.columns].sum(axis=1)
    measures: dict[Any, Any] = {"size": len, "price": lambda columns: prices[columns].sum()}
    measure = measures.get(objective, objective)
    return np.array([measure(space.columns_of(panel)) for panel in scored.panels])


def _column_prices(
    prices: Mapping[Any, float] | Sequence[float], default: float | None, space: SearchSpace
) -> FloatArray:
    """Return the price of each column of X."""
    features = Features(space.n_features, space.names)
    if isinstance(prices, Mapping):
        listed = np.full(space.n_features, np.nan if default is None else default)
        for name, price in prices.items():
            listed[list(features.find([name], "prices"))] = price
    elif len(listed := np.array(prices, float)) != space.n_features:
        raise InputError(f"There are {len(listed):,} prices for {space.n_features:,} features.")
    if len(unpriced := np.flatnonzero(np.isnan(listed) & space.allowed)):
        raise InputError(
            f"There is no price for {listing(features.labels(unpriced))}. Give each one, or a "
            "default_price."
        )
    return np.where(np.isnan(listed), 0.0, listed)
