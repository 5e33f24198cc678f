"""Finding the low masses of a MALDI or SELDI spectrum, where matrix ions drown the signal."""

import numpy as np
import pandas as pd

from ..utils.arrays import BoolArray, FloatArray, IntArray, medians
from .axis import is_profile
from .features import Features

# A protein profile reaches beyond this m/z. On a shorter axis, light ions are the analytes.
PROFILES_REACH = 5000
USUAL_EDGE = 1500  # This edge serves for a table of peaks, in which the noise cannot be seen.
MATRIX_IONS = 500  # Below this m/z, the matrix itself is what is measured.
QUIET_FROM = 2000  # Above this m/z, a spectrum's ripple is its own and not that of the matrix.
# The ripple is measured in cells of 25 m/z. A window has ten, so that a few peaks do not sway it.
WINDOW, CELL = 250, 25
CROWDED = 6  # A window is noise if its ripple is this many times that of the heavier masses.


def noise_edge(mz: FloatArray, values: FloatArray) -> float:
    """Find the m/z below which the mean spectrum is matrix noise.

    Peptide peaks stand alone on a quiet floor, whereas matrix clusters leave no quiet stretch.

    Parameters
    ----------
    mz
        The m/z of each point, in ascending order.
    values
        The intensities, as samples x points.

    Returns
    -------
    float
        The edge, or minus infinity if there is no such noise.
    """
    if mz[-1] <= PROFILES_REACH or mz[0] >= USUAL_EDGE:
        return -np.inf
    light = np.searchsorted(mz, PROFILES_REACH)
    cells, starts, sizes = np.unique(mz[:light] // CELL, return_index=True, return_counts=True)
    if not is_profile(mz) or np.median(sizes) < 3 or cells[-1] * CELL < QUIET_FROM:
        return USUAL_EDGE
    mean = pd.DataFrame(values[:, :light], copy=False).mean().to_numpy()
    ripples = np.subtract(*_quantiles(mean, starts, [0.9, 0.1]))
    windows, starts = np.unique(cells * CELL // WINDOW * WINDOW, return_index=True)
    ripples = _quantiles(ripples, starts, [0.5])[0]
    crowded = windows[ripples > CROWDED * medians(ripples[windows >= QUIET_FROM])]
    if len(crowded := crowded[crowded < USUAL_EDGE]):
        return float(crowded.max() + 2 * WINDOW)  # it fades through the next window
    return MATRIX_IONS if mz[0] < MATRIX_IONS else -np.inf


def _quantiles(values: FloatArray, starts: IntArray, shares: list[float]) -> FloatArray:
    """Return shares x runs of quantiles, for runs that begin at `starts`. NaN is ignored."""
    runs = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))
    ordered, seen = values[np.lexsort((values, runs))], np.add.reduceat(~np.isnan(values), starts)
    places = starts + np.outer(shares, np.maximum(seen - 1, 0))
    return np.interp(places, np.arange(len(values)), ordered)


def noise_columns(features: Features, values: FloatArray) -> BoolArray:
    """Mark the columns that lie below the `noise_edge`."""
    if features.mz is None:
        return np.zeros(features.count, bool)
    light = features.points[: np.searchsorted(features.mz[features.points], PROFILES_REACH) + 2]
    return np.asarray(features.mz < noise_edge(features.mz[light], values[:, light]))
