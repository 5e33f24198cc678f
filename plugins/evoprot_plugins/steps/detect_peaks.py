"""Peak detection."""

import numpy as np
import pandas as pd

from evoprot import Features, FloatArray, InputError

from .peaks import prominent_peaks
from .windows import WindowStep


class DetectPeaks(WindowStep):
    """Keep the peaks of the mean training spectrum. Labels play no part.

    A peak must stand `snr` times the noise above its surroundings. A sample's value is its
    highest within `half_window` points, which forgives a small shift.
    """

    keeps_shape = False

    def __init__(self, snr: float = 5.0, half_window: int = 3, only_wide: bool = False) -> None:
        self.snr = snr
        self.half_window = half_window
        self.only_wide = only_wide

    def check(self) -> None:
        self.require_window(0, len(self.mz_))

    def learn(self, values: FloatArray) -> None:
        super().learn(values)
        if not self.is_applied_:
            return
        self.require_complete(values)
        mean = values.mean(axis=0)
        # The median step between neighbours, as the standard deviation of normal noise.
        noise = np.median(np.abs(np.diff(mean))) / (0.6745 * np.sqrt(2))
        self.peaks_ = prominent_peaks(mean, self.snr * noise, 2 * self.half_window + 1)
        if not len(self.peaks_):
            raise InputError(f"No peak stands {self.snr:g} times above the noise. Lower snr.")

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        around = self.peaks_ + np.arange(-self.half_window, self.half_window + 1)[:, None]
        return np.asarray(values[:, around.clip(0, values.shape[1] - 1)].max(axis=1))

    def output(self, given: Features) -> Features:
        return given.take(self.peaks_)

    def describe(self) -> str:
        return f"peaks {self.snr:g} times above the mean spectrum's noise were kept"
