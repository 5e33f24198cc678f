"""Search on several objectives."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import moocore
import numpy as np
from pydantic import Field

from evoprot import Count, FloatArray, InputError, NonNegative, Scored, Strategy, StrategyContext

from .objectives import is_metric, name_of, price_list, sign_of, values_of


class Pareto(Strategy):
    """NSGA-II on any `objectives`, with an archive of the panels that no other one dominates.

    An objective is "score", "size", "price", a metric of the fitness to maximise, one to minimise
    such as "-clusters", or a function of a panel's columns to minimise. `prices` has one for each
    column, or by name with `default_price` for the others.

    The archive, of at most `archive` panels, becomes `pareto_front_`. `hypervolume_` is what it
    dominates up to `reference`, a worst value for each objective. By default that is 0 for a
    positive score that is maximised, and just beyond the greatest possible size and price;
    otherwise the worst of the first generation, so give it to compare runs.
    """

    uses = ("crossover", "mutation")

    objectives: Annotated[tuple[str | Callable[..., float], ...], Field(min_length=2)] = (
        "score",
        "size",
    )
    prices: dict[str | int | float, NonNegative] | tuple[NonNegative, ...] | None = None
    default_price: NonNegative | None = None
    reference: tuple[float, ...] | None = None
    archive: Count = 500

    def needs(self) -> set[str]:
        return {name_of(one) for one in self.objectives if is_metric(one)}

    def generate(self, context: StrategyContext) -> Any:
        size = context.population_size
        if ("price" in self.objectives) != (self.prices is not None):
            raise InputError(f'The {self.label} needs both prices and the objective "price".')
        if self.reference and len(self.reference) != len(self.objectives):
            raise InputError(f"The {self.label} needs one reference value for each objective.")
        if not context.population:
            return context.sample(size)
        # The population is kept best first, so a tournament goes to the lower row.
        entrants = context.rng.integers(len(context.population), size=(2, size + size % 2))
        return context.breed(size, entrants.min(axis=0))

    def objectives_of(self, scored: Scored, context: StrategyContext) -> FloatArray:
        prices, space = self._prices(context), context.space
        values = [values_of(one, scored, space, prices) for one in self.objectives]
        return np.asarray(np.column_stack(values) * self._signs(context))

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
        state["archive"] = _ranked(front, self.archive) if len(front) > self.archive else front
        both = context.population + scored
        return _ranked(both.best(len(both)), context.population_size)

    def log(self, context: StrategyContext) -> dict[str, float]:
        points, reference = context.state["archive"].objectives, context.state["reference"]
        return {"hypervolume": moocore.hypervolume(points, ref=reference, maximise=True)}

    def front(self, context: StrategyContext) -> Scored:
        archive: Scored = context.state["archive"]
        archive = archive.take(np.lexsort((-archive.merit, archive.sizes)))
        values = (archive.objectives * self._signs(context)).T
        named = dict(zip(map(name_of, self.objectives), values, strict=True))
        named = {name: one for name, one in named.items() if name not in ("score", "size")}
        return replace(archive, metrics=named | dict(archive.metrics))

    def _signs(self, context: StrategyContext) -> FloatArray:
        return np.array([sign_of(one, context.maximize) for one in self.objectives], float)

    def _prices(self, context: StrategyContext) -> Any:
        if self.prices is not None and "_prices" not in context.state:
            space = context.space.measured or context.space
            context.state["_prices"] = price_list(self.prices, self.default_price, space)  # type: ignore[arg-type]
        return context.state.get("_prices")

    def _reference(self, first: Scored, context: StrategyContext) -> FloatArray:
        if self.reference:
            return np.asarray(self.reference * self._signs(context))
        largest = (context.space.measured or context.space).max_size
        worst = first.objectives.min(axis=0)
        for place, objective in enumerate(self.objectives):
            if objective == "score":
                worst[place] = min(worst[place], 0)
            elif objective == "size":
                worst[place] = -(largest + 1)
            elif objective == "price":
                worst[place] = -(largest + 1) * self._prices(context).max()
        return np.asarray(worst)


def _ranked(scored: Scored, count: int) -> Scored:
    """The best `count`, by front and then by the distance to their neighbours in it."""
    fronts = moocore.pareto_rank(-scored.objectives)
    crowding = np.zeros(len(scored))
    for values in scored.objectives.T:
        order = np.lexsort((values, fronts))
        gaps = np.full(len(order), np.inf)
        is_inner = fronts[order[2:]] == fronts[order[:-2]]
        spans = (values[order[2:]] - values[order[:-2]]) / (np.ptp(values) or 1)
        gaps[1:-1] = np.where(is_inner, spans, np.inf)
        crowding[order] += gaps
    return scored.take(np.lexsort((-crowding, fronts))[:count])
