"""Simulated mass spectra whose true markers are known."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.dataset import Dataset
from ..data.features import as_names
from ..utils.arrays import FloatArray
from ..utils.errors import InputError

# The range is typical of linear MALDI-TOF spectra of serum.
MZ_RANGE = (1500.5, 20_000.0)
# The values below are standard deviations. They give a plausible picture, and model no instrument.
PEAK_WIDTH = 0.003  # of a peak's shape, relative to its m/z
PEAK_VARIATION = 0.25  # of a peak's log height between subjects
DRIFT = 0.0003  # of a spectrum's mass calibration, which is a tenth of a peak's width
NOISE = 0.15  # of each point, where a typical peak has a height of 6


@dataclass(eq=False, repr=False)
class Simulation(Dataset):
    """The `Dataset` that `simulate` returns, which also knows its true markers.

    Attributes
    ----------
    planted : ndarray of float
        The m/z values of the peaks that differ between the classes.
    """

    planted: FloatArray = field(default_factory=lambda: np.empty(0))

    def found(self, mz: ArrayLike) -> FloatArray:
        """Tell which of the planted markers a panel has found.

        Parameters
        ----------
        mz : array-like of float
            The m/z values of the panel.

        Returns
        -------
        ndarray of float
            The planted markers on whose peak one of these values lies.
        """
        offsets = np.abs(np.asarray(mz, float)[:, None] / self.planted - 1)
        return np.asarray(self.planted[(offsets <= 2.5 * PEAK_WIDTH).any(axis=0)])


def simulate(
    n_samples: int = 120,
    n_points: int = 4000,
    *,
    n_markers: int = 4,
    n_peaks: int = 80,
    n_classes: int = 2,
    effect: float = 1.8,
    random_state: int | None = 0,
) -> Simulation:
    """Simulate time-of-flight spectra: peaks on a falling baseline, with noise and mass drift.

    Parameters
    ----------
    n_samples : int, default=120
        The number of spectra. The classes take turns, so any run of rows is balanced.
    n_points : int, default=4000
        The number of m/z values.
    n_markers : int, default=4
        How many peaks are higher or lower in one class of cases.
    n_peaks : int, default=80
        The number of peaks, including the markers.
    n_classes : int, default=2
        The number of classes, including the controls.
    effect : float, default=1.8
        How far a marker differs, in standard deviations of its log height.
    random_state : int or None, default=0
        The seed.

    Returns
    -------
    Simulation
        The spectra, their classes, and the m/z values of the markers.

    Examples
    --------
    >>> data = simulate(n_samples=6, n_points=1000)
    >>> data.X.shape, len(data.planted), sorted(set(data.y))
    ((6, 1000), 4, ['case', 'control'])
    """
    if not (2 <= n_classes <= n_samples and 0 <= n_markers <= n_peaks and n_points >= 2):
        raise InputError(
            "simulate needs 2 <= n_classes <= n_samples, n_markers <= n_peaks and n_points >= 2."
        )
    rng = np.random.default_rng(random_state)
    mz = np.geomspace(*MZ_RANGE, n_points).round(4)
    slots = (np.arange(n_peaks) + rng.uniform(0.3, 0.7, n_peaks)) / n_peaks
    centres = mz[(slots * n_points).astype(int)]
    typical = rng.lognormal(1.8, 0.5, n_peaks)
    markers = rng.choice(n_peaks, n_markers, replace=False)

    classes = np.arange(n_samples) % n_classes
    levels = rng.normal(size=(n_samples, n_peaks))
    for number, peak in enumerate(markers):
        turn, case = divmod(number, n_classes - 1)
        levels[classes == case + 1, peak] += effect * (-1) ** turn

    X = _spectra(mz, centres, typical * np.exp(PEAK_VARIATION * levels), rng)
    cases = ["case"] if n_classes == 2 else [f"case {number}" for number in range(1, n_classes)]
    ids = pd.Index([f"simulated {number + 1}" for number in range(n_samples)])
    return Simulation(
        X=pd.DataFrame(X, ids, as_names(mz), copy=False),
        y=pd.Series(np.array(["control", *cases])[classes], ids),
        mz=mz,
        notes={"Source": f"simulated spectra with {n_markers} planted markers"},
        planted=np.sort(centres[markers]),
    )


def _spectra(
    mz: FloatArray, centres: FloatArray, heights: FloatArray, rng: np.random.Generator
) -> FloatArray:
    count, axis = len(heights), np.log(mz)
    X = rng.normal(0, NOISE, (count, len(mz)))
    X += rng.lognormal(1.5, 0.1, (count, 1)) * np.exp(-(mz - mz[0]) / 4000) + 1
    drift = rng.normal(0, DRIFT, (count, 1))
    for centre, height in zip(np.log(centres), heights.T, strict=True):
        near = slice(*np.searchsorted(axis, [centre - 6 * PEAK_WIDTH, centre + 6 * PEAK_WIDTH]))
        X[:, near] += height[:, None] * np.exp(
            -(((axis[near] - centre - drift) / PEAK_WIDTH) ** 2) / 2
        )
    X *= rng.lognormal(0, 0.08, (count, 1))  # the amount of sample on the plate
    return X
