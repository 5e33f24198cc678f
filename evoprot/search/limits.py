"""From the user's size limits and named features to a search space."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..contracts.space import SearchSpace
from ..core.arrays import IntArray
from ..core.errors import InputError, listing
from ..core.features import Features


def search_space(
    features: Features, smallest: int, largest: int | None, include: Any, exclude: Any
) -> SearchSpace:
    included, excluded = (
        features.find(include, "include"),
        features.find(exclude, "exclude"),
    )
    available = features.count - len(excluded)
    if both := sorted(set(included) & set(excluded)):
        raise InputError(f"Both include and exclude have {listing(features.labels(both))}.")
    if largest is not None and smallest > largest:
        raise InputError(f"min_features={smallest} is more than max_features={largest}.")
    if largest is not None and len(included) > largest:
        raise InputError(f"include has {len(included)} features, more than max_features={largest}.")
    if smallest > available:
        left = " that are not excluded" if excluded else ""
        raise InputError(f"min_features={smallest}, but X has only {available} feature(s){left}.")
    sizes = max(smallest, len(included)), min(largest or available, available)
    return SearchSpace(features.count, *sizes, included, excluded, names=features.names)


def starting_panels(features: Features, panels: Any, space: SearchSpace) -> list[IntArray]:
    """The user's first panels. One that a repair would cut is refused."""
    starts: list[IntArray] = []
    for panel in () if panels is None else panels:
        if isinstance(panel, str) or not isinstance(panel, Iterable):
            raise InputError(f"initial_panels is a list of panels, each a list, not of {panel!r}.")
        columns = sorted({*features.find(panel, "initial_panels"), *space.include})
        if banned := [column for column in columns if not space.allowed[column]]:
            raise InputError(f"initial_panels has the excluded {listing(features.labels(banned))}.")
        if len(columns) > space.max_size:
            raise InputError(
                f"initial_panels has one of {len(columns)} features, "
                f"more than max_features={space.max_size}."
            )
        starts.append(np.array(columns, np.int32))
    return starts
