"""Summing into bins of constant relative width."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..columns import as_names
from ..data.axis import bins_of, centres, summed
from ..errors import InputError
from .step import Step


class PpmBins(Step):
    """Sum the points into bins `ppm` parts per million wide, named by their centres.

    The bins' edges do not depend on the data. Bins without a point are left out.

    >>> spectra = pd.DataFrame([[1, 2, 4]], columns=["1000.1", "1000.2", "1003.0"])
    >>> PpmBins(ppm=1000).fit_transform(spectra).to_numpy().tolist()
    [[3.0, 4.0]]
    """

    def __init__(self, ppm: int = 400) -> None:
        self.ppm = ppm

    def _learn(self, X: pd.DataFrame) -> None:
        if self.mz_[-1] <= 0:
            raise InputError("PpmBins needs m/z values above zero.")
        self._use_only(self.mz_ > 0)
        self.centres_ = centres(np.unique(bins_of(self.mz_, self.ppm)), self.ppm)

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        return summed(self.mz_, values, self.ppm)[1]

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.array(as_names(self.centres_), object)
