"""The user's limits on a panel as a search space, of measured or of derived features."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.features import Features
from ..evolve.encoding import Encoding
from ..evolve.space import SearchSpace
from ..utils.arrays import IntArray
from ..utils.errors import InputError, listing
from ..utils.wording import counted


def search_space(
    features: Features,
    min_size: int,
    max_size: int | None,
    include: Any,
    exclude: Any,
    counts_columns: bool = True,
) -> SearchSpace:
    """Check the user's limits on a panel against each other, and make a space of them.

    Unless the sizes count columns, `include` is held against them once the features are derived.
    """
    included = features.find(include, "include")
    excluded = features.find(exclude, "exclude")
    available = features.count - len(excluded)
    if both := sorted(set(included) & set(excluded)):
        raise InputError(f"Both include and exclude have {listing(features.labels(both))}.")
    if max_size is not None and min_size > max_size:
        raise InputError(f"min_features={min_size} is more than max_features={max_size}.")
    n_forced = len(included) if counts_columns else 0
    if max_size is not None and n_forced > max_size:
        raise InputError(f"include has {n_forced} features, more than max_features={max_size}.")
    if min_size > available:
        left = " that are not excluded" if excluded else ""
        raise InputError(f"min_features={min_size}, but X has only {available} feature(s){left}.")
    sizes = max(min_size, n_forced), min(max_size or available, available)
    return SearchSpace(
        features.count, *sizes, included, excluded, names=features.names, mz=features.mz
    )


def starting_panels(
    features: Features, panels: Any, space: SearchSpace, counts_columns: bool = True
) -> list[IntArray]:
    """Find the columns of `initial_panels`. A panel that a repair would cut is refused."""
    starts: list[IntArray] = []
    if not isinstance(panels, Iterable):
        panels = [] if panels is None else [panels]
    for panel in panels:
        if isinstance(panel, str) or not isinstance(panel, Iterable):
            raise InputError(f"initial_panels is a list of panels, each a list, not of {panel!r}.")
        columns = sorted({*features.find(panel, "initial_panels"), *space.include})
        if banned := [column for column in columns if not space.allowed[column]]:
            raise InputError(f"initial_panels has the excluded {listing(features.labels(banned))}.")
        if counts_columns:
            _check_start(len(columns), "features", space)
        starts.append(np.array(columns, np.int32))
    return starts


def derived_start(columns: IntArray, space: SearchSpace, encoding: Encoding) -> IntArray:
    """Return the features of a derived space that need no other columns than these."""
    assert space.sources is not None
    start = np.flatnonzero(np.isin(space.sources, [-1, *columns]).all(axis=1))
    if not len(start):
        raise InputError(f"The {encoding.label} derives nothing from one of initial_panels.")
    if encoding.counts_features:
        _check_start(len({*start, *space.include}), f"features of the {encoding.label}", space)
    return start


def _check_start(size: int, what: str, space: SearchSpace) -> None:
    if size > space.max_size:
        raise InputError(
            f"initial_panels has one of {size} {what}, more than max_features={space.max_size}."
        )


def derived_space(space: SearchSpace, sources: IntArray, encoding: Encoding) -> SearchSpace:
    """Limit the derived features so that the columns they need keep the limits of `space`."""
    forced, widths = _forced_features(space, sources, encoding), (sources >= 0).sum(axis=1)
    width, n_forced_columns = int(widths.max()), len(np.setdiff1d(sources[forced], [-1]))
    lacking = math.ceil((space.min_size - n_forced_columns) / widths.min())
    fewest = max(len(forced) + lacking, len(forced), 1)
    most = len(forced) + (space.max_size - n_forced_columns) // width
    if fewest > max(len(forced), 1):  # Overlapping features could fall short of min_features.
        sources, forced = _disjoint_rows(sources, forced), list(range(len(forced)))
    if fewest > min(most, len(sources)):
        needed = width if widths.min() == width else f"{widths.min()} to {width}"
        raise InputError(
            f"Each feature of the {encoding.label} needs {needed} columns, so no panel has from "
            f"{space.min_size} to {space.max_size}. Change min_features, max_features or include."
        )
    sizes = fewest, min(most, len(sources))
    return SearchSpace(len(sources), *sizes, tuple(sorted(forced)), sources=sources, measured=space)


def counted_space(space: SearchSpace, sources: IntArray, encoding: Encoding) -> SearchSpace:
    """Apply the sizes of `space` to the derived features themselves."""
    forced = _forced_features(space, sources, encoding)
    if space.min_size > len(sources):
        raise InputError(
            f"min_features={space.min_size}, but the {encoding.label} has only "
            f"{counted(len(sources), 'feature')}."
        )
    if len(forced) > space.max_size:
        raise InputError(
            f"include brings in {len(forced)} features of the {encoding.label}, more than "
            f"max_features={space.max_size}."
        )
    sizes = max(space.min_size, len(forced)), min(space.max_size, len(sources))
    most_columns = np.sort((sources >= 0).sum(axis=1))[-space.max_size :].sum()
    space = replace(space, min_size=1, max_size=min(int(most_columns), len(space.candidates)))
    return SearchSpace(len(sources), *sizes, tuple(sorted(forced)), sources=sources, measured=space)


def _forced_features(space: SearchSpace, sources: IntArray, encoding: Encoding) -> list[int]:
    """Return derived features that between them have every column of `include`."""
    forced: list[int] = []
    for column in space.include:
        rows, places = np.nonzero(sources == column)
        if not len(rows):
            name = Features(space.n_features, space.names).labels([column])[0]
            raise InputError(f"include has {name!r}, of which the {encoding.label} makes nothing.")
        if column not in sources[forced]:
            # Of several groups take the smallest, and of several windows the one centred on it.
            widths = (sources[rows] >= 0).sum(axis=1)
            forced.append(int(rows[np.lexsort((abs(places - widths // 2), widths))[0]]))
    return forced


def _disjoint_rows(sources: IntArray, first: list[int]) -> IntArray:
    """Keep the rows `first`, and each other row that shares no column with a kept one."""
    kept, used = list(first), set(sources[first].ravel().tolist()) - {-1}
    for row, columns in enumerate(sources.tolist()):
        if used.isdisjoint(columns):
            kept.append(row)
            used.update(column for column in columns if column >= 0)
    return sources[kept]
