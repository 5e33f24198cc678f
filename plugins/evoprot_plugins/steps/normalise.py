"""Normalisation."""

import numpy as np
import pandas as pd

from evoprot import FloatArray, SampleError, Step, unknown

METHODS = ("mean", "median", "min-max")


class Normalise(Step):
    """Divide each spectrum by its "mean" or "median", or scale it to 0..1 with "min-max".

    The mean is of the absolute values, so it also serves spectra that scatter around zero.

    >>> spectra = pd.DataFrame([[1, 3], [10, 30]], columns=["1500.2", "1800.5"])
    >>> Normalise().fit_transform(spectra).to_numpy().tolist()
    [[0.5, 1.5], [0.5, 1.5]]
    """

    on_spectra = is_fixed = True
    learns_from = "mean"

    def __init__(self, method: str = "mean") -> None:
        self.method = method

    def check(self) -> None:
        if self.method not in METHODS:
            raise unknown("normalisation", self.method, METHODS)

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        has_gaps = np.isnan(values.sum())  # the functions that skip NaN are far slower
        if self.method == "min-max":
            values = values - np.nanmin(values, axis=1, keepdims=True)
            scale = np.nanmax(values, axis=1)
        elif self.method == "median":
            scale = (np.nanmedian if has_gaps else np.median)(values, axis=1)
        else:
            scale = (np.nanmean if has_gaps else np.mean)(np.abs(values), axis=1)
        if not (is_usable := scale > 0).all():
            measure = "range" if self.method == "min-max" else self.method
            raise SampleError(f"the {measure} is not above zero, as in a blank", ids, ~is_usable)
        return values / scale[:, None]  # type: ignore[no-any-return]

    def describe(self) -> str:
        return f"each spectrum was normalised by its {self.method}"
