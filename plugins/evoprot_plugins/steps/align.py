"""Undoing the drift of an instrument: of its mass calibration, and of its gain."""

from numbers import Real

import numpy as np
import pandas as pd

from evoprot import FloatArray, InputError

from .matching import aligned, stretched
from .windows import WindowStep

MOST_GAIN = 4.0  # more than this is another unit or a failed spot, and is left to be noticed


class Align(WindowStep):
    """Match each spectrum, on its own, to a reference that is learned from the training spectra.

    Its m/z axis is stretched by up to `max_shift`, a share that may differ between its two ends.
    Its gain is the squared mean of its values' roots. With `gain`, one that lies well
    beyond the middle half of the training gains is brought to the nearer end of that half.
    """

    learns_from = 64

    def __init__(
        self, max_shift: float = 0.007, gain: bool = True, only_wide: bool = False
    ) -> None:
        self.max_shift = max_shift
        self.gain = gain
        self.only_wide = only_wide

    def check(self) -> None:
        if not isinstance(self.max_shift, Real) or not 0 < self.max_shift <= 0.05:
            raise InputError(f"max_shift is a share of m/z up to 0.05, not {self.max_shift!r}.")
        if np.shape(getattr(self, "reference_", self.mz_)) != self.mz_.shape:
            raise InputError("The reference of Align is not on its axis.")

    def learn(self, values: FloatArray) -> None:
        self.reference_ = values.mean(axis=0, dtype=float)
        super().learn(self.reference_[None])
        if self.is_applied_:
            self.require_complete(values)
            # The mean of the aligned spectra has sharper peaks.
            self.reference_ = self._aligned(values)[0].mean(axis=0, dtype=float)
            gains = stretched(values, self.mz_, np.zeros((len(values), 2)))[1]
            self.usual_gains_ = np.quantile(gains, [0.25, 0.75])

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        self.require_complete(values, ids)
        values, gains = self._aligned(values)
        if self.gain and self.usual_gains_[0] > 0:
            low, high = self.usual_gains_
            excess = np.maximum(gains / gains.clip(low, high), 1e-300)
            # A lesser difference may be the sample's own.
            times = np.maximum(excess, 1 / excess)
            for row in np.flatnonzero((times > high / low) & (times < MOST_GAIN)):
                values[row] /= excess[row]
        return values

    def describe(self) -> str:
        gain = ", and an unusual gain was undone" if self.gain else ""
        return f"each spectrum was aligned to the mean one by up to {self.max_shift:.1%}{gain}"

    def _aligned(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        return aligned(values, self.mz_, self.reference_, self.max_shift)
