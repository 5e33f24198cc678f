"""Keeping a range of m/z."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .step import Step


class MzRange(Step):
    """Keep the points from `low` to `high`, both included.

    >>> spectra = pd.DataFrame([[1, 2, 3]], columns=["2.79", "1500.2", "1800.5"])
    >>> MzRange(low=1500).fit_transform(spectra).columns.tolist()
    ['1500.2', '1800.5']
    """

    def __init__(self, low: float | None = None, high: float | None = None) -> None:
        self.low = low
        self.high = high

    def _learn(self, X: pd.DataFrame) -> None:
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        if not (inside := (self.mz_ >= low) & (self.mz_ <= high)).any():
            raise InputError(
                f"No m/z lies between {low:g} and {high:g}: the spectra run from "
                f"{self.mz_[0]:g} to {self.mz_[-1]:g}."
            )
        self._use_only(inside)
