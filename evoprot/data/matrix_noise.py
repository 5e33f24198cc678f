"""Where the matrix drowns the light end of a protein profile."""

import numpy as np
import pandas as pd

from ..utils.arrays import BoolArray, FloatArray, IntArray, medians
from .axis import is_profile
from .features import Features

PROFILES_REACH = 5000  # on a shorter axis, as in metabolomics, light ions are the analytes
USUAL_EDGE = 1500  # for a table of peaks, in which the noise cannot be seen
MATRIX_IONS = 500  # below this, the matrix itself is what is measured
QUIET_FROM = 2000  # the m/z from which on a profile shows its own ripple
WINDOW, CELL = 250, 25  # in m/z
CROWDED = 6  # times the ripple of the heavier masses


def noise_edge(mz: FloatArray, values: FloatArray) -> float:
    """The m/z below which the mean spectrum is matrix noise, or minus infinity. `mz` ascends.

    Peptides stand alone on a quiet floor. Matrix clusters leave no cell of a window quiet.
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
    """Shares x runs, of the runs of `values` that begin at `starts`. Gaps are skipped."""
    runs = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(values)))
    ordered, seen = values[np.lexsort((values, runs))], np.add.reduceat(~np.isnan(values), starts)
    places = starts + np.outer(shares, np.maximum(seen - 1, 0))
    return np.interp(places, np.arange(len(values)), ordered)


def noise_columns(features: Features, values: FloatArray) -> BoolArray:
    if features.mz is None:
        return np.zeros(features.count, bool)
    light = features.points[: np.searchsorted(features.mz[features.points], PROFILES_REACH) + 2]
    return np.asarray(features.mz < noise_edge(features.mz[light], values[:, light]))
