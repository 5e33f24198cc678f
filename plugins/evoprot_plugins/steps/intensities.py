"""Steps that change the intensities: smoothing, baseline removal and normalisation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from evoprot import SampleError, Step
from evoprot.utils import FloatArray, unknown

from .peaks import WindowStep

BASELINES = ("tophat", "snip", "mor", "rolling_ball")
NORMALISATIONS = ("mean", "median", "min-max")


class Smooth(WindowStep):
    """A quadratic Savitzky-Golay filter. Peaks that are wider than its window keep their height.

    Parameters
    ----------
    half_window : int
        The number of points that it looks at on either side.
    only_wide : bool
        Whether to change nothing if the training spectra's peaks are under five points wide.
    """

    is_fixed = is_linear = True

    def __init__(self, half_window: int = 10, only_wide: bool = False) -> None:
        self.half_window = half_window
        self.only_wide = only_wide

    def check(self) -> None:
        self.require_window(2, (len(self.mz_) - 1) // 2)

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        self.require_complete(values, ids)
        window = 2 * self.half_window + 1
        return np.asarray(savgol_filter(values, window, polyorder=2, axis=1, mode="nearest"))

    def describe(self) -> str:
        return f"a Savitzky-Golay filter of {2 * self.half_window + 1} points was applied"


class RemoveBaseline(WindowStep):
    """Subtract each spectrum's baseline, as pybaselines defines it.

    Parameters
    ----------
    method : {"tophat", "snip", "mor", "rolling_ball"}
        How the baseline is found.
    half_window : int, optional
        In points. It should exceed the half width of the widest peak, and defaults to a hundredth
        of the spectrum.
    only_wide : bool
        Whether to change nothing if the training spectra's peaks are under five points wide.
    """

    is_fixed = True

    def __init__(
        self, method: str = "tophat", half_window: int | None = None, only_wide: bool = False
    ) -> None:
        self.method = method
        self.half_window = half_window
        self.only_wide = only_wide

    def check(self) -> None:
        if self.method not in BASELINES:
            raise unknown("baseline method", self.method, BASELINES)
        if self.half_window is not None:
            self.require_window(1, (len(self.mz_) - 1) // 2)

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        self.require_complete(values, ids)
        baseline_of = _opening if self.method == "tophat" else _of_pybaselines(self.method)
        half_window = self.half_window or max(1, len(self.mz_) // 100)
        corrected = np.array(values, order="C")
        for spectrum in corrected:
            spectrum -= baseline_of(spectrum, half_window)
        return corrected

    def describe(self) -> str:
        return f"the baseline was subtracted ({self.method})"


def _of_pybaselines(method: str) -> Callable[[FloatArray, int], Any]:
    from pybaselines import Baseline

    fit = getattr(Baseline(check_finite=False, assume_sorted=True), method)
    return lambda spectrum, half_window: fit(spectrum, half_window)[0]


def _opening(spectrum: FloatArray, half_window: int) -> FloatArray:
    """The running maximum of the running minimum: pybaselines' tophat, but vectorised.

    Each pass doubles the window that a point has seen.
    """
    for extreme in (np.minimum, np.maximum):
        ends = spectrum[:1].repeat(half_window), spectrum[-1:].repeat(half_window)
        spectrum, seen = np.concatenate([ends[0], spectrum, ends[1]]), 1
        while more := min(seen, 2 * half_window + 1 - seen):
            spectrum, seen = extreme(spectrum[:-more], spectrum[more:]), seen + more
    return spectrum


class Normalise(Step):
    """Bring each spectrum to a common scale.

    Parameters
    ----------
    method : {"mean", "median", "min-max"}
        What to divide by, or "min-max" for a range from 0 to 1. The mean is of the absolute
        values, so it also serves spectra that scatter around zero.

    Examples
    --------
    >>> spectra = pd.DataFrame([[1, 3], [10, 30]], columns=["1500.2", "1800.5"])
    >>> Normalise().fit_transform(spectra).to_numpy().tolist()
    [[0.5, 1.5], [0.5, 1.5]]
    """

    on_spectra = is_fixed = True
    learns_from = "mean"

    def __init__(self, method: str = "mean") -> None:
        self.method = method

    def check(self) -> None:
        if self.method not in NORMALISATIONS:
            raise unknown("normalisation", self.method, NORMALISATIONS)

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        has_gaps = np.isnan(values.sum())  # The functions that skip NaN are far slower.
        if self.method == "min-max":
            values = values - np.nanmin(values, axis=1, keepdims=True)
            scale = np.nanmax(values, axis=1)
        elif self.method == "median":
            scale = (np.nanmedian if has_gaps else np.median)(values, axis=1)
        else:
            scale = (np.nanmean if has_gaps else np.mean)(np.abs(values), axis=1)
        if not (is_usable := scale > 0).all():
            measure = "range" if self.method == "min-max" else self.method
            raise SampleError(f"the {measure} is not above zero, as in a blank", ids, ~is_usable)
        return values / scale[:, None]  # type: ignore[no-any-return]

    def describe(self) -> str:
        return f"each spectrum was normalised by its {self.method}"
