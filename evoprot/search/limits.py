"""From the user's size limits and named features to a search space."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.features import Features
from ..evolve.encoding import Encoding
from ..evolve.space import SearchSpace
from ..utils.arrays import IntArray
from ..utils.errors import InputError, listing


def search_space(
    features: Features, smallest: int, largest: int | None, include: Any, exclude: Any
) -> SearchSpace:
    included = features.find(include, "include")
    excluded = features.find(exclude, "exclude")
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
    return SearchSpace(
        features.count, *sizes, included, excluded, names=features.names, mz=features.mz
    )


def starting_panels(features: Features, panels: Any, space: SearchSpace) -> list[IntArray]:
    """The user's first panels. One that a repair would cut is refused."""
    starts: list[IntArray] = []
    if not isinstance(panels, Iterable):
        panels = [] if panels is None else [panels]
    for panel in panels:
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


def derived_space(space: SearchSpace, sources: IntArray, encoding: Encoding) -> SearchSpace:
    """Limits on derived features, under which the columns that they need keep those of `space`."""
    forced: list[int] = []
    for column in space.include:
        if not (places := np.argwhere(sources == column)).size:
            name = Features(space.n_features, space.names).labels([column])[0]
            raise InputError(f"include has {name!r}, of which the {encoding.label} makes nothing.")
        if column not in sources[forced]:  # for a window, the one that has it in the middle
            forced.append(places[abs(places[:, 1] - sources.shape[1] // 2).argmin(), 0])
    width = sources.shape[1]
    n_forced_columns = len(np.unique(sources[forced]))
    lacking = math.ceil((space.min_size - n_forced_columns) / width)
    fewest = max(len(forced) + lacking, len(forced), 1)
    most = len(forced) + (space.max_size - n_forced_columns) // width
    if fewest > max(len(forced), 1):  # features that overlap could fall short of min_features
        sources, forced = _apart(sources, forced), list(range(len(forced)))
    if fewest > min(most, len(sources)):
        raise InputError(
            f"Each feature of the {encoding.label} needs {width} columns, so no panel has from "
            f"{space.min_size} to {space.max_size}. Change min_features, max_features or include."
        )
    sizes, include = (fewest, min(most, len(sources))), tuple(sorted(map(int, forced)))
    return SearchSpace(len(sources), *sizes, include, sources=sources, measured=space)


def _apart(sources: IntArray, first: list[int]) -> IntArray:
    """The rows `first`, and each other that has no column in common with one before it."""
    kept, used = list(first), set(sources[first].ravel().tolist())
    for row, columns in enumerate(sources.tolist()):
        if used.isdisjoint(columns):
            kept.append(row)
            used.update(columns)
    return sources[kept]
