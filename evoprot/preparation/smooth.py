"""Smoothing."""

import numpy as np
import pandas as pd

from ..arrays import FloatArray
from .peak_width import has_wide_peaks
from .step import Step


class Smooth(Step):
    """A quadratic Savitzky-Golay filter over `half_window` points on either side.

    It keeps the height of peaks that are wider than the window. With `only_wide`, spectra whose
    peaks are under five points wide are left as they are, and `is_applied_` is False.
    """

    def __init__(self, half_window: int = 10, only_wide: bool = False) -> None:
        self.half_window = half_window
        self.only_wide = only_wide

    def _learn(self, X: pd.DataFrame) -> None:
        self._require_count("half_window", 2, (len(self.mz_) - 1) // 2)
        self.is_applied_ = not self.only_wide or has_wide_peaks(self._mean_spectrum(X))

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        from scipy.signal import savgol_filter

        if not self.is_applied_:
            return values
        self._require_complete(values, ids)
        window = 2 * self.half_window + 1
        return np.asarray(savgol_filter(values, window, 2, axis=1, mode="nearest"))
