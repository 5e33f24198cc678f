"""Peak detection."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..errors import InputError
from .step import Step


class DetectPeaks(Step):
    """Keep the peaks of the mean training spectrum. Labels play no part.

    A peak must stand `snr` times the noise above its surroundings. A sample's value is its
    highest within `half_window` points, which forgives a small shift.
    """

    def __init__(self, snr: float = 5.0, half_window: int = 3, only_wide: bool = False) -> None:
        self.snr = snr
        self.half_window = half_window
        self.only_wide = only_wide

    def _learn(self, X: pd.DataFrame) -> None:
        from scipy.signal import find_peaks

        self._require_count("half_window", 0, len(self.mz_))
        mean = self._mean_spectrum(X)
        self._decide(X, self.only_wide)
        if not self.is_applied_:
            return
        if np.isnan(mean).any():
            self._require_complete(self._aligned(X), X.index)
        # The median step between neighbours, as the standard deviation of normal noise.
        noise = np.median(np.abs(np.diff(mean))) / (0.6745 * np.sqrt(2))
        apart = 2 * self.half_window + 1
        self.peaks_, _ = find_peaks(mean, prominence=self.snr * noise, distance=apart)
        if not len(self.peaks_):
            raise InputError(f"No peak stands {self.snr:g} times above the noise. Lower snr.")

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        around = self.peaks_[:, None] + np.arange(-self.half_window, self.half_window + 1)
        return np.asarray(values[:, around.clip(0, values.shape[1] - 1)].max(axis=2))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        names = super().get_feature_names_out()
        return names[self.peaks_] if self.is_applied_ else names
