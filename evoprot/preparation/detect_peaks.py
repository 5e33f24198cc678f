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

    def __init__(self, snr: float = 5.0, half_window: int = 3) -> None:
        self.snr = snr
        self.half_window = half_window

    def _learn(self, X: pd.DataFrame) -> None:
        from scipy.signal import find_peaks

        self._require_count("half_window", 0, len(self.mz_))
        values = self._aligned(X)
        self._require_complete(values, X.index)
        mean = values.mean(axis=0)
        # The median step between neighbours, as the standard deviation of normal noise.
        noise = np.median(np.abs(np.diff(mean))) / (0.6745 * np.sqrt(2))
        self.peaks_, _ = find_peaks(
            mean, prominence=self.snr * noise, distance=2 * self.half_window + 1
        )
        if not len(self.peaks_):
            raise InputError(f"No peak stands {self.snr:g} times above the noise. Lower snr.")

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        around = self.peaks_[:, None] + np.arange(-self.half_window, self.half_window + 1)
        return values[:, around.clip(0, values.shape[1] - 1)].max(axis=2)  # type: ignore[no-any-return]

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return super().get_feature_names_out()[self.peaks_]  # type: ignore[no-any-return]
