"""Steps that change the m/z axis: keeping a range of it, and binning it."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from evoprot import Features, InputError, Step
from evoprot.data import noise_edge, ppm_bins
from evoprot.utils import BoolArray, FloatArray


class MzRange(Step):
    """Keep the points from `low` to `high`, both included.

    Parameters
    ----------
    low : float or "noise", optional
        The lowest m/z. "noise" cuts off the matrix noise, where the training spectra show any.
    high : float, optional
        The highest m/z.

    Examples
    --------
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


class PpmBins(Step):
    """Sum the points into bins of constant relative width, named by their centres.

    The bins' edges do not depend on the data. Bins without a point are left out.

    Parameters
    ----------
    ppm : int
        The width of a bin, in parts per million of its m/z.

    Examples
    --------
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
