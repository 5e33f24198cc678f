"""The objectives of the strategy `pareto`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from evoprot import Features, FloatArray, InputError, Scored, SearchSpace, listing

Objective = str | Callable[..., float]
Prices = Mapping[str, float] | Sequence[float]


def is_metric(objective: Objective) -> bool:
    """Whether the fitness must report it."""
    return isinstance(objective, str) and objective not in ("score", "size", "price")


def name_of(objective: Objective) -> str:
    return objective.removeprefix("-") if isinstance(objective, str) else objective.__name__


def sign_of(objective: Objective, maximize: bool) -> int:
    """1 if more of it is better, else -1."""
    if objective == "score":
        return 1 if maximize else -1
    return 1 if is_metric(objective) and not str(objective).startswith("-") else -1


def values_of(objective: Objective, scored: Scored, space: SearchSpace, prices: Any) -> Any:
    if objective == "score":
        return scored.scores
    if is_metric(objective):
        if (values := scored.metrics[name_of(objective)]).ndim > 1:
            raise InputError(f"An objective is one number, but the metric {objective!r} is many.")
        return values
    if space.sources is None and objective == "size":
        return scored.sizes
    if space.sources is None and objective == "price":
        return np.append(prices, 0)[scored.panels.columns].sum(axis=1)
    measures: dict[Any, Any] = {"size": len, "price": lambda columns: prices[columns].sum()}
    measure = measures.get(objective, objective)
    return np.array([measure(space.columns_of(panel)) for panel in scored.panels])


def price_list(prices: Prices, default: float | None, space: SearchSpace) -> FloatArray:
    """The price of each column of X."""
    features = Features(space.n_features, space.names)
    if isinstance(prices, Mapping):
        listed = np.full(space.n_features, np.nan if default is None else default)
        for name, price in prices.items():
            listed[list(features.find([name], "prices"))] = price
    elif len(listed := np.array(prices, float)) != space.n_features:
        raise InputError(f"There are {len(listed):,} prices for {space.n_features:,} features.")
    if len(lacking := np.flatnonzero(np.isnan(listed) & space.allowed)):
        raise InputError(
            f"There is no price for {listing(features.labels(lacking))}. Give each one, or a "
            "default_price."
        )
    return np.where(np.isnan(listed), 0.0, listed)
