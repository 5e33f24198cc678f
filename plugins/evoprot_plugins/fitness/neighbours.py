"""The vote of the k nearest neighbours, for a query in each lane of a vector (see `lanes`).

A squared distance is |x|² - 2 x·q + |q|², which is quick to compute but rounds badly. So that form
only screens: it rules out the samples that are too far even after the worst rounding. The few that
remain are measured by their differences, and the vote is the same as if all had been.
"""

from typing import Any

import numpy as np

from evoprot import kernel
from evoprot.utils import FloatArray, IntArray

from . import lanes
from .lanes import (
    WIDTH,
    any_at_most,
    if_at_most,
    if_less,
    least,
    load,
    lowest_bit,
    splat,
    squared,
    store,
    table,
)

_TILE = 8  # This many known samples are screened at a time, which keeps the processor busy.
_GROUPS_PER_NEIGHBOUR = 8  # With so many groups, few of the nearest samples share one.
_ROUNDING = 2.0**-24  # This is the largest relative error of one step in float32.
_UNDERFLOW = 1e-30  # This exceeds what products can lose when they are too small for float32.


@kernel()
def _tiles(known: FloatArray) -> FloatArray:
    """Return tiles x rows x samples, with a row for each marker and a last one of |x|² / 2."""
    height, n = known.shape
    tiles = np.empty((-(-n // _TILE), height + 1, _TILE), np.float32)
    for tile in range(len(tiles)):
        for i in range(_TILE):
            sample = tile * _TILE + i
            total = np.float32(0 if sample < n else np.inf)
            for j in range(height):
                tiles[tile, j, i] = value = known[j, np.uintp(min(sample, n - 1))]
                total += value * value
            tiles[tile, height, i] = total / 2
    return tiles


@kernel(uses=[lanes])
def vote(
    known: FloatArray, y: IntArray, queries: FloatArray, neighbors: int, divisors: FloatArray
) -> FloatArray:
    """Return queries x classes, with each class's share of the vote.

    `known` and `queries` are markers x samples. Any sample that ties with the k-th nearest votes.
    """
    shares, height = np.empty((queries.shape[1], len(divisors))), len(known)
    tiles = _tiles(known)
    rough, tile_minima = table(len(tiles) * _TILE), table(len(tiles))  # |x|² / 2 - x·q
    points, nearest, votes = table(height), table(neighbors), table(len(divisors))
    distances, labels = table(len(y)), np.empty(len(y), np.intp)  # of the samples that remain
    zeros, ones, infinity = splat(0), splat(1), splat(np.inf)

    # The steps are closures, which numba inlines without counting references to the arrays.
    def screen(tile: Any) -> Any:
        """Fill in the rough distances to a tile's samples, and return the least."""

        def x(j: Any, i: int) -> Any:
            return splat(tiles[tile, j, i])

        a, b, c, d = x(height, 0), x(height, 1), x(height, 2), x(height, 3)
        e, f, g, h = x(height, 4), x(height, 5), x(height, 6), x(height, 7)
        for j in range(np.uintp(height)):
            q = load(points, j)
            a, b, c, d = a - x(j, 0) * q, b - x(j, 1) * q, c - x(j, 2) * q, d - x(j, 3) * q
            e, f, g, h = e - x(j, 4) * q, f - x(j, 5) * q, g - x(j, 6) * q, h - x(j, 7) * q
        values, lowest = (a, b, c, d, e, f, g, h), infinity
        for i in range(_TILE):
            store(rough, np.intp(tile) * _TILE + i, values[i])
            lowest = least(values[i], lowest)
        store(tile_minima, tile, lowest)
        return lowest

    def square(j: int, tile: Any, i: Any) -> Any:
        return squared(splat(tiles[tile, j, i]) - load(points, j)) if j < height else zeros

    def distance(tile: Any, i: Any) -> Any:
        """Sum the squares in fours. The order is fixed, since it decides which distances tie."""
        total = zeros
        for j in range(0, height, 4):
            left = square(j, tile, i) + square(j + 1, tile, i)
            total = total + (left + (square(j + 2, tile, i) + square(j + 3, tile, i)))
        return total

    def within(bound: Any, rows: FloatArray, start: int, count: int) -> int:
        """Return a bit for each of up to 64 rows, set if it is within the bound in some lane."""
        bits = 0
        for row in range(count):
            bits |= any_at_most(load(rows, start + row), bound) << row
        return bits

    def forget_nearest() -> None:
        for place in range(neighbors):
            store(nearest, place, infinity)

    def offer(value: Any) -> None:
        """Keep in `nearest`, in order, the smallest of the values offered."""
        before = splat(-np.inf)
        for place in range(neighbors):
            old = load(nearest, place)
            new = least(value, old)
            store(nearest, place, if_less(new, before, before, new))
            before = old

    def rough_bound() -> Any:
        """Screen all samples, and return a rough distance that no neighbour can exceed."""
        # The least values of k groups belong to k samples, so the k-th nearest is no farther.
        forget_nearest()
        step = max(len(tiles) // (_GROUPS_PER_NEIGHBOUR * neighbors), 1)
        for start in range(0, len(tiles), step):
            lowest = infinity
            for tile in range(start, min(start + step, len(tiles))):
                lowest = least(screen(np.uintp(tile)), lowest)
            offer(lowest)
        bound, norm = load(nearest, neighbors - 1), zeros
        for j in range(height):
            norm = norm + squared(load(points, j))
        # Together, the two forms of a distance d err by under e (|x|² + |q|²), and |x|² is at most
        # 2 |q|² + 2 d. Allowing for that in both a neighbour and the k-th sample gives this margin.
        e = 4 * (height + 4) * _ROUNDING
        margin = splat(8 * e if e < 0.1 else np.inf) * (bound + norm + splat(_UNDERFLOW))
        return bound + margin

    def measure_within(bound: Any) -> int:
        """Measure the samples that remain, find the nearest, and return how many remain."""
        forget_nearest()
        count = 0
        for start in range(0, len(tiles), 64):
            near_tiles = within(bound, tile_minima, start, min(64, len(tiles) - start))
            while near_tiles:
                tile, near_tiles = start + lowest_bit(near_tiles), near_tiles & (near_tiles - 1)
                near = within(bound, rough, tile * _TILE, _TILE)
                while near:
                    i, near = lowest_bit(near), near & (near - 1)
                    if tile * _TILE + i < len(y):
                        store(distances, count, distance(np.uintp(tile), np.uintp(i)))
                        offer(load(distances, count))
                        labels[count] = y[tile * _TILE + i]
                        count += 1
        return count

    for first in range(0, len(shares), WIDTH):
        for j in range(height):
            for lane in range(WIDTH):
                points[j, lane] = queries[j, min(first + lane, len(shares) - 1)]
        n_remaining = measure_within(rough_bound())
        radius = load(nearest, neighbors - 1)
        for label in range(len(divisors)):
            store(votes, label, zeros)
        for i in range(n_remaining):
            is_near = if_at_most(load(distances, i), radius, ones, zeros)
            store(votes, labels[i], load(votes, labels[i]) + is_near)
        for lane in range(min(WIDTH, len(shares) - first)):
            total = 0.0
            for label in range(len(divisors)):
                shares[first + lane, label] = votes[label, lane] / divisors[label]
                total += shares[first + lane, label]
            for label in range(len(divisors)):
                shares[first + lane, label] /= total
    return shares
