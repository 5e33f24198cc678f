"""What the steps share that slide a window along a spectrum."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from evoprot import FloatArray, InputError, SampleError, Step

from .peaks import peak_width

FEWEST_POINTS = 5  # across a peak, at half its height


class WindowStep(Step):
    """With `only_wide`, it leaves narrow peaks alone: a window would mix distinct signals."""

    on_spectra = True
    learns_from: ClassVar[Any] = "mean"
    half_window: Any
    only_wide: bool

    def learn(self, values: FloatArray) -> None:
        self.is_applied_ = not self.only_wide or peak_width(values.mean(axis=0)) >= FEWEST_POINTS

    def require_window(self, least: int, most: int) -> None:
        if not isinstance(self.half_window, Integral) or not least <= int(self.half_window) <= most:
            raise InputError(
                f"{type(self).__name__} needs a whole half_window from {least} to {most:,} for "
                f"these spectra, not {self.half_window!r}."
            )

    def require_complete(self, values: FloatArray, ids: pd.Index | None = None) -> None:
        with np.errstate(all="ignore"):
            has_gaps = ~np.isfinite(values @ np.ones(values.shape[1], values.dtype))
        if has_gaps.any():
            ids = pd.Index([f"row {row}" for row in range(len(values))]) if ids is None else ids
            raise SampleError(
                f"{type(self).__name__} needs whole spectra, but values are missing", ids, has_gaps
            )
