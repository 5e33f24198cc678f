"""Limits of detection: one floor and one ceiling for each feature.

Each plate has limits of its own. Were they left in the data, a value below the limit would tell on
which plate a sample ran, and so often its class. The floor is therefore the highest limit of any
plate, and all values below it are raised to it. The ceiling is the lowest.
"""

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, IntArray
from .numerals import ABOVE, BELOW, NUMBER, STARRED, UNDETECTED, are_beyond

# No PCR runs for more cycles. In a table of such values, what is undetected lies above the others.
MOST_CYCLES = 50
# Fewer samples than this are no plate, and their limit cannot give a class away.
LEAST_ON_PLATE = 5


def set_to_limits(values: FloatArray, kinds: IntArray, clips: bool) -> FloatArray:
    """Put the cells that lie beyond a limit at their feature's floor or ceiling, in place.

    Parameters
    ----------
    values, kinds
        Samples x features: the numbers and any stated limits, and each cell's kind.
    clips
        Whether measured values are moved too. In new samples they are left to the model.

    Returns
    -------
    numpy.ndarray
        Features x (floor, ceiling), which are NaN where no value lies beyond them.

    >>> values, kinds = np.array([[0.5], [0.7], [0.6], [2]]), np.c_[[BELOW, BELOW, NUMBER, NUMBER]]
    >>> set_to_limits(values, kinds.astype(np.uint8), clips=True).tolist(), values.ravel().tolist()
    ([[0.7, nan]], [0.7, 0.7, 0.7, 2.0])
    """
    limits, everything = np.full((values.shape[1], 2), np.nan), values[kinds == NUMBER]
    undetected = ABOVE if 0 < everything.max(initial=0) <= MOST_CYCLES else BELOW
    for column in np.flatnonzero(are_beyond(kinds).any(axis=0)):
        cells, kind = values[:, column], kinds[:, column].copy()
        measured = cells[kind == NUMBER]
        kind[kind == UNDETECTED] = undetected
        # Some instruments star single values at either end of their range. A plate's limit recurs.
        is_high = (kind == STARRED) & (cells > measured.max(initial=-np.inf)) & (len(measured) > 2)
        kind[kind == STARRED] = BELOW
        kind[is_high] = ABOVE if len(set(cells[is_high])) == is_high.sum() else BELOW
        known = measured if len(measured) else everything if len(everything) else np.zeros(1)
        # A limit that is not stated lies just beyond the measured values, so that it stays apart.
        step = np.ptp(known) / len(known) or 1
        low = max(known.min() - step, known.min() / 2 if known.min() >= 0 else -np.inf)
        for side, (mark, unstated, tightest) in enumerate(
            [(BELOW, low, np.fmax), (ABOVE, known.max() + step, np.fmin)]
        ):
            is_beyond, sign = kind == mark, 1 - 2 * side
            if clips:
                is_stray = _are_stray(np.where(is_beyond, sign * cells, np.nan), sign * measured)
                cells[is_stray], is_beyond = np.nan, is_beyond & ~is_stray
            if is_beyond.any():
                limit = np.nan_to_num(tightest.reduce(cells[is_beyond]), nan=unstated)
                cells[is_beyond] = limits[column, side] = limit
        if clips:
            cells[:] = within(cells, limits[column])
    return limits


def _are_stray(floors: FloatArray, measured: FloatArray) -> BoolArray:
    """Mark the few `floors` that lie above very many measured values, as after a dilution.

    Such a cell says next to nothing, and its limit would flatten the feature for all samples.
    """
    highest = -np.sort(-floors)[: LEAST_ON_PLATE - 1]
    n_cells = (floors >= highest[:, None]).sum(axis=1)
    is_stray = (n_cells < LEAST_ON_PLATE) & ((measured < highest[:, None]).sum(1) > 10 * n_cells)
    return np.asarray(floors >= highest[is_stray].min(initial=np.inf))


def within(values: FloatArray, limits: FloatArray) -> FloatArray:
    """Clip `values` to the `limits` of their columns. Gaps stay, and a limit of NaN is none."""
    floors, ceilings = limits.T
    return np.where(values < floors, floors, np.where(values > ceilings, ceilings, values))


def limits_kept(values: FloatArray, limits: FloatArray) -> FloatArray:
    """Return columns x (floor, ceiling, least value, greatest value) of the training `values`.

    A limit is kept only if it is its column's extreme, which after a transformation it is not.
    """
    extremes = np.c_[np.fmin.reduce(values), np.fmax.reduce(values)]
    return np.hstack([np.where(extremes == limits, limits, np.nan), extremes])


def onto_limits(values: FloatArray, own: FloatArray, kept: FloatArray) -> FloatArray:
    """Give new samples the limits that `limits_kept` found in training.

    `own` are the limits that the new samples' file had. What lay beyond one of them is put at the
    end of the training range, or further out.
    """
    if np.isnan(own).all() and np.isnan(kept[:, :2]).all():
        return values
    low, high = np.fmin(own[:, 0], kept[:, 2]), np.fmax(own[:, 1], kept[:, 3])
    moved = np.where(values == own[:, 0], low, np.where(values == own[:, 1], high, values))
    return within(moved, kept[:, :2])
