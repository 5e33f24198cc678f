"""Smoothing."""

import numpy as np
import pandas as pd
from scipy.ndimage import correlate1d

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
        self.require_complete(values, ids)
        offsets = np.linspace(-1, 1, 2 * self.half_window + 1)
        # The value of the fitted parabola at the middle, as weights on the window.
        weights = np.mean(offsets**4) - np.mean(offsets**2) * offsets**2
        return np.asarray(correlate1d(values, weights / weights.sum(), axis=1, mode="nearest"))

    def describe(self) -> str:
        return f"a Savitzky-Golay filter of {2 * self.half_window + 1} points was applied"
