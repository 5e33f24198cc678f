"""Summing into bins of constant relative width."""

from typing import Any

import numpy as np
import pandas as pd

from evoprot import BoolArray, Features, FloatArray, InputError, Step, ppm_bins


class PpmBins(Step):
    """Sum the points into bins `ppm` parts per million wide, named by their centres.

    The bins' edges do not depend on the data. Bins without a point are left out.

    >>> spectra = pd.DataFrame([[1, 2, 4]], columns=["1000.1", "1000.2", "1003.0"])
    >>> PpmBins(ppm=1000).fit_transform(spectra).to_numpy().tolist()
    [[3.0, 4.0]]
    """

    on_spectra = is_fixed = is_linear = True
    learns_from = "mean"

    def __init__(self, ppm: int = 400) -> None:
        self.ppm = ppm

    def keep(self, mz: FloatArray, values: FloatArray) -> BoolArray:
        if mz[-1] <= 0:
            raise InputError("PpmBins needs m/z values above zero.")
        return mz > 0

    def check(self) -> None:
        self.centres_ = ppm_bins(self.mz_, self.mz_, self.ppm)[0]

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        return ppm_bins(self.mz_, values, self.ppm)[1]

    def output(self, given: Features) -> Features:
        return Features.named(self.centres_)

    def reading_options(self) -> dict[str, Any]:
        # Bins that merge nothing show that the training spectra were binned as they were read.
        return {"ppm": self.ppm} if np.array_equal(self.centres_, self.mz_) else {}

    def describe(self) -> str:
        return f"points were summed into bins of {self.ppm:,} ppm"
