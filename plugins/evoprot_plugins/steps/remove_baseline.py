"""Baseline removal."""

from collections.abc import Callable
from typing import Any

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
