"""Panels near the one that the search found: smaller ones, and those with a marker replaced."""

from dataclasses import replace

import numpy as np

from evoprot import BoolArray, FloatArray, IntArray, SearchSpace

from .moments import Moments
from .separation import separations

LONGLIST = 200  # columns that a trial of all adds to those which the next sizes try
SHORTLIST = 12  # columns that each size adds to those which exchanges may bring in
LARGEST_REFINED = 20  # larger panels are only parts of the best one
MOST_STAND_INS = 5
TOLERATED_LOSS = 0.05  # of the score
LEAST_MADE_UP = 0.5  # of what the score loses without the marker


def smaller_panels(best: IntArray, moments: Moments, space: SearchSpace) -> list[IntArray]:
    """For each smaller size, a part of `best` improved by exchanging markers."""
    if len(best) <= space.min_size:
        return []
    key = best.tobytes(), space  # asked for twice: for the record, and to choose the size
    if key not in moments.refined:
        moments.refined[key] = _smaller_panels(best, moments, space)
    return moments.refined[key]


def _smaller_panels(best: IntArray, moments: Moments, space: SearchSpace) -> list[IntArray]:
    part, fixed = np.array(space.include, np.int32), len(space.include)
    pool, longlist, refined, found = best, best, part, [part]
    while len(part) + 1 < len(best):
        part = np.append(part, _ranked_additions(part, best, moments)[0][0])
        if len(part) > LARGEST_REFINED:
            found.append(part)
            continue
        if (len(refined) - fixed).bit_count() < 2:  # at 0, 1, 2, 4, 8 and 16 free markers
            tried = _ranked_additions(refined, space.candidates, moments, LONGLIST)[0]
            longlist = np.union1d(longlist, tried)
        promising = _ranked_additions(refined, longlist, moments, SHORTLIST)[0]
        pool = np.union1d(pool, promising)
        starts = part, np.append(refined, promising[0])
        ends = np.array([_exchanged(start, fixed, pool, moments) for start in starts])
        refined = ends[separations(ends, moments).argmax()]
        found.append(refined)
    return [panel for panel in found if space.min_size <= len(panel) < len(best)]


def stand_ins(
    panel: IntArray, moments: Moments, space: SearchSpace
) -> list[list[tuple[int, float]]]:
    """For each marker, the columns that do most of its work, and the score that each loses."""
    score, outside = separations(panel[None], moments)[0], np.setdiff1d(space.candidates, panel)
    found = []
    for position in range(len(panel)):
        others = np.delete(panel, position)
        worth = score - separations(others[None], moments)[0]
        limit = min(TOLERATED_LOSS * score, (1 - LEAST_MADE_UP) * worth)
        columns, scores = _ranked_additions(others, outside, moments, MOST_STAND_INS)
        losses = zip(columns.tolist(), (score - scores).tolist(), strict=True)
        found.append([(column, loss) for column, loss in losses if loss < limit])
    return found


def cancels_noise(panel: IntArray, moments: Moments) -> BoolArray:
    """Which markers would do most of their work even if the classes did not differ in them."""
    whole, means = separations(panel[None], moments)[0] ** 2, moments.means.copy()
    levelled, found = replace(moments, means=means), np.zeros(len(panel), bool)
    for position, column in enumerate(panel):
        without = separations(np.delete(panel, position)[None], moments)[0] ** 2
        means[column] = 0
        level = separations(panel[None], levelled)[0] ** 2
        means[column] = moments.means[column]
        found[position] = level - without > (whole - without) / 2 + 1e-6 * whole
    return found


def _extended(panel: IntArray, columns: IntArray) -> IntArray:
    """`panel` with each column that it lacks added in turn, one a row."""
    new = columns[~np.isin(columns, panel, kind="table")]
    rows = np.empty((len(new), len(panel) + 1), np.int32)
    rows[:, :-1], rows[:, -1] = panel, new
    return rows


def _ranked_additions(
    panel: IntArray, columns: IntArray, moments: Moments, count: int = 1
) -> tuple[IntArray, FloatArray]:
    """The `count` columns that add most to `panel`, best first, and the scores with them."""
    rows = _extended(panel, columns)
    scores = separations(rows, moments)
    cutoff = np.sort(scores)[-count:].min(initial=np.inf)
    top = np.flatnonzero(scores >= cutoff)
    top = top[np.argsort(-scores[top], kind="stable")[:count]]
    return rows[top, -1], scores[top]


def _exchanged(panel: IntArray, fixed: int, pool: IntArray, moments: Moments) -> IntArray:
    """Make the best exchange with `pool` until none helps. The first `fixed` markers stay."""
    score, size = separations(panel[None], moments)[0], len(panel)
    # Each order puts another marker last, where the newcomers take its place.
    orders = [[*range(out), *range(out + 1, size), size] for out in range(fixed, size)]
    while True:
        rows = _extended(panel, pool)[:, orders].swapaxes(0, 1).reshape(-1, size)
        scores = separations(rows, moments)
        if scores.max() <= score * (1 + 1e-9):
            return panel
        panel, score = rows[scores.argmax()], scores.max()
