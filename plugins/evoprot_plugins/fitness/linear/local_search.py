"""Panels near a given one: better ones, smaller ones, and those with a marker replaced."""

from typing import cast

import numpy as np
from scipy.special import ndtri

from evoprot import Panels, SearchSpace
from evoprot.utils import BoolArray, IntArray

from .moments import Moments
from .separation import Geometry, Pool, hill_climb, separations, swap_bounds

# Swaps are tried among the most promising columns. Their pool has about POOL_VALUES values, so that
# it stays in the processor's cache, within these limits on the number of columns.
POOL_VALUES, POOL_SIZES = 2**19, (300, 4000)
CACHED_MARKERS = 400  # Climbs meet the same markers often, so their covariances are kept.
LARGEST_REFINED = 20  # To save time, larger panels are only subsets of the best one.
MAX_STAND_INS = 5  # This many fit in a cell of the table of markers.
# A stand-in must be a like-for-like replacement. It loses at most MAX_LOSS of the score, and
# recovers at least MIN_RECOVERED of what the panel loses without the marker.
MAX_LOSS, MIN_RECOVERED = 0.05, 0.5
# It also correlates with the marker this much, and beyond what chance gives among all the features.
MIN_CORRELATION = 0.5


def climb(panels: IntArray, moments: Moments, space: SearchSpace) -> tuple[IntArray, int]:
    """Climb from each row, which begins with `include`, to a full panel that no swap improves.

    Swaps are limited to the promising columns. The best result then climbs on among all columns,
    since one that is weak alone may still cancel noise, or separate the only two classes that are
    hard to tell apart. Returns the panels, and how many were scored.
    """
    geometry, limits = moments.geometry, (space.max_size, len(space.include))
    promising = _promising_pool(moments, space)
    ends, scored = hill_climb(panels, *limits, geometry, promising)
    if len(promising.columns) == len(space.candidates):
        return ends, scored
    best = [separations(ends, geometry).argmax()]
    ends[best], more = hill_climb(
        ends[best], *limits, geometry, _full_pool(moments, space, limits[0])
    )
    return ends, scored + more


def _promising_pool(moments: Moments, space: SearchSpace) -> Pool:
    if space not in moments.cache:
        count = np.clip(POOL_VALUES // len(moments.geometry.shares), *POOL_SIZES)
        order = np.argsort(-space.chances[space.candidates], kind="stable")
        columns = space.candidates[np.sort(order[:count])]
        moments.cache[space] = Pool.of(moments.geometry, columns, CACHED_MARKERS + space.max_size)
    return cast(Pool, moments.cache[space])


def _full_pool(moments: Moments, space: SearchSpace, size: int) -> Pool:
    if (pool := moments.cache.get(("all", space))) is None or len(pool.rows) < size:
        pool = moments.cache["all", space] = Pool.of(moments.geometry, space.candidates, 3 * size)
    return pool


def smaller_panels(best: IntArray, moments: Moments, space: SearchSpace) -> list[IntArray]:
    """Return a panel of each smaller size: a subset of `best`, improved by swapping markers."""
    if len(best) <= space.min_size:
        return []
    key = best.tobytes(), space  # Both the record and the choice of size ask for these.
    if key not in moments.cache:
        moments.cache[key] = _smaller_panels(best, moments, space)
    return list(moments.cache[key])


def _smaller_panels(best: IntArray, moments: Moments, space: SearchSpace) -> list[IntArray]:
    geometry, refined = moments.geometry, np.array(space.include, np.int32)
    own = Pool.of(geometry, best, 2 * len(best))
    strongest_first = hill_climb(refined[None], len(best), len(refined), geometry, own)[0][0]
    found = [refined]
    for size in range(len(refined) + 1, len(best)):
        part = strongest_first[:size]
        if size <= LARGEST_REFINED:
            starts, pool = Panels.of([part, refined]).columns, _promising_pool(moments, space)
            ends, _ = hill_climb(starts, size, len(space.include), geometry, pool)
            part = refined = ends[separations(ends, geometry).argmax()]
        found.append(part)
    return [panel for panel in found if space.min_size <= len(panel)]


def stand_ins(
    panel: IntArray, moments: Moments, space: SearchSpace
) -> list[list[tuple[int, float]]]:
    """Return for each marker the correlated columns that can replace it, and the score lost."""
    geometry, pool, found = moments.geometry, _full_pool(moments, space, len(panel)), []
    features = geometry.components
    lengths = np.sqrt(np.vecdot(features, features)) + 1e-12
    correlations = (features[panel] @ features.T / lengths / lengths[panel, None])[:, pool.columns]
    by_chance = -ndtri(0.025 / correlations.size) / max(len(moments.data.units) - 4, 1) ** 0.5
    threshold = max(MIN_CORRELATION, np.tanh(by_chance))
    for position, bounds in enumerate(swap_bounds(panel, geometry, pool)):
        places = np.flatnonzero((abs(correlations[position]) >= threshold) & np.isfinite(bounds))
        columns = pool.columns[np.sort(places[bounds[places].argsort()[:MAX_STAND_INS]])]
        rows = np.empty((len(columns) + 2, len(panel)), np.int32)
        rows[:, :-1], rows[:, -1] = np.delete(panel, position), [panel[position], -1, *columns]
        score, without, *scores = separations(rows, geometry).tolist()
        limit = min(MAX_LOSS * score, (1 - MIN_RECOVERED) * (score - without))
        losses = sorted(zip((score - swapped for swapped in scores), columns.tolist(), strict=True))
        found.append([(column, loss) for loss, column in losses if loss < limit])
    return found


def cancels_noise(panel: IntArray, moments: Moments) -> BoolArray:
    """Return which markers would add most of what they do even with equal class means."""
    geometry, size = moments.geometry, len(panel)
    own = Geometry(*(part if part is geometry.shares else part[panel] for part in geometry))
    places, found = np.arange(size), np.zeros(size, bool)
    full = separations(places[None], own)[0] ** 2
    for position in places:
        no_effect = own._replace(means=own.means * (places != position)[:, None])
        rows = Panels.of([others := places[places != position], [*others, position]]).columns
        without, with_no_effect = separations(rows, no_effect) ** 2
        found[position] = with_no_effect - without > (full - without) / 2 + 1e-6 * full
    return found
