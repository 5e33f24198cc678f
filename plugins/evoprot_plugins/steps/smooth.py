"""Smoothing."""

import numpy as np
import pandas as pd

from evoprot import FloatArray

from .windows import WindowStep


class Smooth(WindowStep):
    """A quadratic Savitzky-Golay filter over `half_window` points on either side.

    It keeps the height of peaks that are wider than the window.
    """

    is_fixed = is_linear = True

    def __init__(self, half_window: int = 10, only_wide: bool = False) -> None:
        self.half_window = half_window
        self.only_wide = only_wide

    def check(self) -> None:
        self.require_window(2, (len(self.mz_) - 1) // 2)

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        from scipy.signal import savgol_filter

        self.require_complete(values, ids)
        window = 2 * self.half_window + 1
        return np.asarray(savgol_filter(values, window, 2, axis=1, mode="nearest"))

    def describe(self) -> str:
        return f"a Savitzky-Golay filter of {2 * self.half_window + 1} points was applied"
