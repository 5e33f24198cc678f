"""Baseline removal."""

import numpy as np
import pandas as pd

from ..arrays import FloatArray
from ..errors import unknown
from .step import Step

METHODS = ("tophat", "snip", "mor", "rolling_ball")


class RemoveBaseline(Step):
    """Subtract each spectrum's baseline, as one of pybaselines' `METHODS` finds it.

    `half_window`, in points, should exceed the half width of the widest peak. It defaults to a
    hundredth of the spectrum.
    """

    def __init__(
        self, method: str = "tophat", half_window: int | None = None, only_wide: bool = False
    ) -> None:
        self.method = method
        self.half_window = half_window
        self.only_wide = only_wide

    def _learn(self, X: pd.DataFrame) -> None:
        if self.method not in METHODS:
            raise unknown("baseline method", self.method, METHODS)
        if self.half_window is not None:
            self._require_count("half_window", 1, (len(self.mz_) - 1) // 2)
        self.half_window_ = self.half_window or max(1, len(self.mz_) // 100)
        self._decide(X, self.only_wide)

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        from pybaselines import Baseline

        self._require_complete(values, ids)
        baseline_of = getattr(Baseline(check_finite=False, assume_sorted=True), self.method)
        corrected = np.array(values, order="C")
        for spectrum in corrected:
            spectrum -= baseline_of(spectrum, self.half_window_)[0]
        return corrected
