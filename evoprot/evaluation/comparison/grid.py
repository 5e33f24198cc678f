"""A grid of variants, with names that people can read."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from ...contracts.component import Component, FunctionComponent
from ...contracts.kinds import BASES
from ...core.errors import InputError
from ...engine.deap_strategy import DeapStrategy
from ...search.base import BaseSearch


def variants(base: Any, /, **grid: Any) -> dict[str, Any]:
    """A named copy of the estimator `base` for each combination of the values in `grid`.

    Keys are as for `set_params`. Each takes a list of values, or `{label: value}`.

    >>> from evoprot import PanelSearch
    >>> list(variants(PanelSearch(), selection=["rank", "roulette"], population_size=[50]))
    ['rank, population_size=50', 'roulette, population_size=50']
    """
    if not grid:
        raise InputError('Give something to vary, as in selection=["rank", "roulette"].')
    endings = Counter(key.rpartition("__")[2] for key in grid)
    axes = {key: _labelled(key, values, endings) for key, values in grid.items()}
    # "mixed" or "rank" alone will do, unless it could belong to two axes.
    uses = Counter(label for axis in axes.values() for label in axis)
    made = {}
    for labels in product(*axes.values()):
        chosen = dict(zip(axes, labels, strict=True))
        name = ", ".join(one if uses[one] == 1 else f"{key}={one}" for key, one in chosen.items())
        params = {key: clone(axes[key][label], safe=False) for key, label in chosen.items()}
        try:
            made[name] = clone(base).set_params(**params)
            if isinstance(base, BaseSearch):
                made[name].settings()
        except ValueError as error:
            raise InputError(f"In the variant {name!r}: {error}") from error
    return made


def _labelled(key: str, values: Any, endings: Mapping[str, int]) -> dict[str, Any]:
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
            labelled[unused(prefix + describe(value), labelled)] = value
    if not labelled:
        raise InputError(f"{key} has no values to try.")
    return labelled


def unused(name: str, taken: Iterable[str]) -> str:
    """`name`, numbered if it is taken."""
    names = set(taken)
    numbered = (f"{name} #{number}" for number in range(2, len(names) + 3))
    return next(one for one in (name, *numbered) if one not in names)


def describe(value: Any) -> str:
    """A setting in few words: a component shows only what differs from its defaults."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, FunctionComponent | DeapStrategy):
        return value.name
    if isinstance(value, Component):
        value = {"name": value.name} | value.changed_params()
    if isinstance(value, Mapping) and "name" in value:
        shown = ", ".join(f"{key}={describe(one)}" for key, one in value.items() if key != "name")
        return f"{value['name']}({shown})" if shown else str(value["name"])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return " ".join(str(getattr(value, "__name__", value)).split())
