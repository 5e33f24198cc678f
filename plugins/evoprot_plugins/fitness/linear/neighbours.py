"""Panels near the one that the search found: smaller ones, and those with a marker replaced."""

from typing import cast

import numpy as np

from evoprot import BoolArray, IntArray, Panels, SearchSpace

from .moments import Moments
from .separation import Geometry, separations
from .swaps import Pool, climbed, swap_bounds

POOL_SIZES = (300, 4000)  # of the most promising columns, among which local search swaps
POOL_VALUES = 2**19  # within those limits, so that the pool stays in the cache
MARKERS_KEPT = 400  # whose covariances with the pool are not computed again
LARGEST_REFINED = 20  # larger panels are only parts of the best one
MOST_STAND_INS = 5
TOLERATED_LOSS = 0.05  # of the score
# A stand-in has at least this correlation with its marker, and more than chance would give it.
LEAST_CORRELATION, STANDARD_ERRORS = 0.5, 2.5
LEAST_MADE_UP = 0.5  # of what the score loses without the marker


def climb(panels: IntArray, moments: Moments, space: SearchSpace) -> tuple[IntArray, int]:
    """From each row, which begins with `include`, a full panel that no promising swap improves.

    The best climbs on among all columns: one that promises nothing alone may still cancel noise,
    or part the only two classes that are hard to tell apart.
    """
    geometry, limits = moments.geometry, (space.max_size, len(space.include))
    promising = _promising(moments, space)
    ends, scored = climbed(panels, *limits, geometry, promising)
    if len(promising.columns) == len(space.candidates):
        return ends, scored
    best = [separations(ends, geometry).argmax()]
    ends[best], more = climbed(ends[best], *limits, geometry, _all(moments, space, limits[0]))
    return ends, scored + more


def _promising(moments: Moments, space: SearchSpace) -> Pool:
    if space not in moments.found:
        count = np.clip(POOL_VALUES // len(moments.geometry.shares), *POOL_SIZES)
        order = np.argsort(-space.chances[space.candidates], kind="stable")
        columns = space.candidates[np.sort(order[:count])]
        moments.found[space] = Pool.of(moments.geometry, columns, MARKERS_KEPT + space.max_size)
    return cast(Pool, moments.found[space])


def _all(moments: Moments, space: SearchSpace, size: int) -> Pool:
    if (pool := moments.found.get(("all", space))) is None or len(pool.rows) < size:
        pool = moments.found["all", space] = Pool.of(moments.geometry, space.candidates, 3 * size)
    return pool


def smaller_panels(best: IntArray, moments: Moments, space: SearchSpace) -> list[IntArray]:
    """For each smaller size, a part of `best` improved by swapping markers."""
    if len(best) <= space.min_size:
        return []
    key = best.tobytes(), space  # asked for twice: for the record, and to choose the size
    if key not in moments.found:
        moments.found[key] = _smaller_panels(best, moments, space)
    return list(moments.found[key])


def _smaller_panels(best: IntArray, moments: Moments, space: SearchSpace) -> list[IntArray]:
    geometry, refined = moments.geometry, np.array(space.include, np.int32)
    own = Pool.of(geometry, best, 2 * len(best))
    strongest_first = climbed(refined[None], len(best), len(refined), geometry, own)[0][0]
    found = [refined]
    for size in range(len(refined) + 1, len(best)):
        part = strongest_first[:size]
        if size <= LARGEST_REFINED:
            starts, pool = Panels.of([part, refined]).columns, _promising(moments, space)
            ends, _ = climbed(starts, size, len(space.include), geometry, pool)
            part = refined = ends[separations(ends, geometry).argmax()]
        found.append(part)
    return [panel for panel in found if space.min_size <= len(panel)]


def stand_ins(
    panel: IntArray, moments: Moments, space: SearchSpace
) -> list[list[tuple[int, float]]]:
    """For each marker, the correlated columns that do most of its work, and the score they lose."""
    geometry, pool, found = moments.geometry, _all(moments, space, len(panel)), []
    features = geometry.components
    lengths = np.sqrt(np.vecdot(features, features)) + 1e-12
    correlations = (features[panel] @ features.T / lengths / lengths[panel, None])[:, pool.columns]
    least = max(
        LEAST_CORRELATION, np.tanh(STANDARD_ERRORS / max(len(moments.data.units) - 4, 1) ** 0.5)
    )
    for position, bounds in enumerate(swap_bounds(panel, geometry, pool)):
        places = np.flatnonzero((abs(correlations[position]) >= least) & np.isfinite(bounds))
        columns = pool.columns[np.sort(places[bounds[places].argsort()[:MOST_STAND_INS]])]
        rows = np.empty((len(columns) + 2, len(panel)), np.int32)
        rows[:, :-1], rows[:, -1] = np.delete(panel, position), [panel[position], -1, *columns]
        score, without, *scores = separations(rows, geometry).tolist()
        limit = min(TOLERATED_LOSS * score, (1 - LEAST_MADE_UP) * (score - without))
        losses = sorted(zip((score - one for one in scores), columns.tolist(), strict=True))
        found.append([(column, loss) for loss, column in losses if loss < limit])
    return found


def cancels_noise(panel: IntArray, moments: Moments) -> BoolArray:
    """Which markers would do most of their work even if the classes did not differ in them."""
    geometry, size = moments.geometry, len(panel)
    own = Geometry(*(one if one is geometry.shares else one[panel] for one in geometry))
    places, found = np.arange(size), np.zeros(size, bool)
    whole = separations(places[None], own)[0] ** 2
    for position in places:
        levelled = own._replace(means=own.means * (places != position)[:, None])
        rows = Panels.of([others := places[places != position], [*others, position]]).columns
        without, level = separations(rows, levelled) ** 2
        found[position] = level - without > (whole - without) / 2 + 1e-6 * whole
    return found
