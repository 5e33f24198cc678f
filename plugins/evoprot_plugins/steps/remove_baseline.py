"""Baseline removal."""

import numpy as np
import pandas as pd

from evoprot import FloatArray, unknown

from .windows import WindowStep

METHODS = ("tophat", "snip", "mor", "rolling_ball")


class RemoveBaseline(WindowStep):
    """Subtract each spectrum's baseline, as one of pybaselines' `METHODS` finds it.

    `half_window`, in points, should exceed the half width of the widest peak. It defaults to a
    hundredth of the spectrum.
    """

    is_fixed = True

    def __init__(
        self, method: str = "tophat", half_window: int | None = None, only_wide: bool = False
    ) -> None:
        self.method = method
        self.half_window = half_window
        self.only_wide = only_wide

    def check(self) -> None:
        if self.method not in METHODS:
            raise unknown("baseline method", self.method, METHODS)
        if self.half_window is not None:
            self.require_window(1, (len(self.mz_) - 1) // 2)

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        from pybaselines import Baseline

        self.require_complete(values, ids)
        baseline_of = getattr(Baseline(check_finite=False, assume_sorted=True), self.method)
        half_window = self.half_window or max(1, len(self.mz_) // 100)
        corrected = np.array(values, order="C")
        for spectrum in corrected:
            spectrum -= baseline_of(spectrum, half_window)[0]
        return corrected

    def describe(self) -> str:
        return f"the baseline was subtracted ({self.method})"
