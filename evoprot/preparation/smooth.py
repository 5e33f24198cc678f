"""Smoothing."""

import numpy as np
import pandas as pd

from ..arrays import FloatArray
from .step import Step


class Smooth(Step):
    """A quadratic Savitzky-Golay filter over `half_window` points on either side.

    It keeps the height of peaks that are wider than the window.
    """

    def __init__(self, half_window: int = 10, only_wide: bool = False) -> None:
        self.half_window = half_window
        self.only_wide = only_wide

    def _learn(self, X: pd.DataFrame) -> None:
        self._require_count("half_window", 2, (len(self.mz_) - 1) // 2)
        self._decide(X, self.only_wide)

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        from scipy.signal import savgol_filter

        self._require_complete(values, ids)
        window = 2 * self.half_window + 1
        return np.asarray(savgol_filter(values, window, 2, axis=1, mode="nearest"))
