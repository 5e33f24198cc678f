"""Weighted draws and biased coins in bulk, several times quicker than a Generator's own."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import BoolArray, FloatArray, IntArray
from .compiling import kernel


class Wheel:
    """A roulette wheel, which draws indices with replacement in proportion to their weights.

    Parameters
    ----------
    weights
        A finite weight for each index. None may be negative, and not all may be zero.

    Examples
    --------
    >>> Wheel([0, 2, 0]).spin(np.random.default_rng(0), 3).tolist()
    [1, 1, 1]
    """

    def __init__(self, weights: ArrayLike) -> None:
        weights = np.asarray(weights, float)
        self._edges = weights.cumsum()
        if not (0 < self._edges[-1] < np.inf and weights.min() >= 0):
            raise ValueError("weights must be finite, not negative, and not all zero")
        self._edges /= self._edges[-1]
        self._starts = _first_slot_of_each_sector(self._edges)

    def spin(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> IntArray:
        """Return an array of this `shape`, with indices that are drawn by the generator `rng`."""
        points = rng.random(shape)
        slots = np.empty(points.shape, np.int32)
        _find_slots(self._edges, self._starts, points.ravel(), slots.reshape(-1))
        return slots


def _first_slot_of_each_sector(edges: FloatArray) -> IntArray:
    """With as many equal sectors as slots, a spin ends about one step from its sector's start."""
    sectors = (edges * len(edges)).astype(np.intp)
    return np.bincount(sectors + 1, minlength=len(edges) + 2).cumsum(dtype=np.int32)


@kernel()
def _find_slots(edges: FloatArray, starts: IntArray, points: FloatArray, slots: IntArray) -> None:
    for i in range(len(points)):
        slot = starts[np.uintp(points[i] * len(edges))]
        slot += edges[slot] <= points[i]
        while edges[slot] <= points[i]:
            slot += 1
        slots[i] = slot


def coin_flips(rng: np.random.Generator, by_row: ArrayLike, by_column: ArrayLike) -> BoolArray:
    """Draw a matrix of independent biased coins.

    Parameters
    ----------
    rng
        The random generator.
    by_row, by_column
        The coin in row i and column j is True with the probability `by_row[i] * by_column[j]`.

    Returns
    -------
    numpy.ndarray
        Booleans, rows x columns.
    """
    rows, columns = np.array(by_row, np.float32), np.array(by_column, np.float32)
    coins = np.empty((len(rows), len(columns)), bool)
    _flip(rows, columns, rng.bit_generator.random_raw(len(rows)), coins)
    return coins


@kernel()
def _flip(by_row: FloatArray, by_column: FloatArray, seeds: IntArray, coins: BoolArray) -> None:
    """Each coin is a hash of its row's seed and its column, so that the loop vectorises."""
    word = np.uint32
    for i in range(len(by_row)):
        offset, twist = word(seeds[i]), word(seeds[i] >> np.uint64(32))
        scale, row = np.float32(by_row[i] * 2.0**31), coins[i]
        for j in range(len(by_column)):
            x = word(word(word(j) + offset) * word(0x9E3779B1))
            x = word(word(word(x ^ word(x >> word(16))) ^ twist) * word(0x85EBCA6B))
            x = word(word(x ^ word(x >> word(13))) * word(0xC2B2AE35))
            # 24 bits convert exactly, so a chance of 1 never fails.
            row[j] = np.float32(np.int32(word(x >> word(8)) << word(7))) < scale * by_column[j]
