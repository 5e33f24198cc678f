"""Choosing which swaps of a marker for another column are worth an evaluation."""

import numpy as np

from evoprot import BoolArray, FloatArray, IntArray, kernel

BEST_FOR_SLOT = 8  # columns that are tried again in a slot after each move
BEST_OVERALL = 3  # columns that are tried again in every slot
PROMISING = 20  # columns that are tried once in every slot
HEAD = 30  # beyond this rank, the chance of being scouted falls as 1 / rank
REPEATS = 0.3  # the chance that a scout tries again what was tried before the last move


@kernel()
def highest(values: FloatArray, count: int) -> IntArray:
    """The places of up to `count` values above minus infinity, highest first."""
    places, tops = np.empty(count, np.intp), np.full(count, -np.inf)
    for place in range(len(values)):
        if values[place] > tops[-1]:
            at = count - 1
            while at and tops[at - 1] < values[place]:
                tops[at], places[at] = tops[at - 1], places[at - 1]
                at -= 1
            tops[at], places[at] = values[place], place
    return places[: (tops > -np.inf).sum()]


@kernel()
def swaps_to_try(
    gains: FloatArray,
    promise: FloatArray,
    tried: IntArray,
    move: int,
    barred: BoolArray,
    weakest_first: IntArray,
    uniforms: FloatArray,
    count: int,
) -> IntArray:
    """Up to `count` rows of a slot and a column, which `tried` then has as tried at this `move`.

    First come those that did well before, and then scouts. Columns are numbered best first.
    """
    n_slots, n_columns = gains.shape
    wanted = [(slot, one) for slot in range(n_slots) for one in highest(gains[slot], BEST_FOR_SLOT)]
    leaders = highest(promise, n_slots + PROMISING)
    for place, column in enumerate(leaders[~barred[leaders]]):
        for slot in range(n_slots):
            if place < BEST_OVERALL or tried[slot, column] < 0:
                wanted.append((slot, column))
    for rank, weakness, repeat in uniforms:
        column = min(int(HEAD * (1 + n_columns / HEAD) ** rank) - HEAD, n_columns - 1)
        slot = weakest_first[int(n_slots * weakness * np.sqrt(weakness))]
        if tried[slot, column] < 0 or repeat < REPEATS:
            wanted.append((slot, column))
    swaps, found = np.empty((count, 2), np.intp), 0
    for slot, column in wanted:
        if found < count and not barred[column] and tried[slot, column] != move:
            swaps[found, 0], swaps[found, 1], tried[slot, column] = slot, column, move
            found += 1
    return swaps[:found]
