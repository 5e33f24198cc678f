"""Keeping a range of m/z."""

from typing import Literal

import numpy as np
import pandas as pd

from evoprot import BoolArray, FloatArray, InputError, Step, noise_edge


class MzRange(Step):
    """Keep the points from `low` to `high`, both included.

    `low="noise"` cuts off the matrix noise, where the training spectra show any.

    >>> spectra = pd.DataFrame([[1, 2, 3]], columns=["2.79", "1500.2", "1800.5"])
    >>> MzRange(low=1500).fit_transform(spectra).columns.tolist()
    ['1500.2', '1800.5']
    """

    on_spectra = is_fixed = is_linear = True
    learns_from = "mean"

    def __init__(
        self, low: float | Literal["noise"] | None = None, high: float | None = None
    ) -> None:
        self.low = low
        self.high = high

    def keep(self, mz: FloatArray, values: FloatArray) -> BoolArray:
        low = -np.inf if self.low is None else self.low
        low = noise_edge(mz, values) if low == "noise" else low
        high = np.inf if self.high is None else self.high
        if not (inside := (mz >= low) & (mz <= high)).any():
            raise InputError(
                f"No m/z lies between {low:g} and {high:g}: the spectra run from {mz[0]:g} to "
                f"{mz[-1]:g}."
            )
        return inside

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        return values

    def describe(self) -> str:
        return f"m/z {self.mz_[0]:,.6g} to {self.mz_[-1]:,.6g} was kept"
