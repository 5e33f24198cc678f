"""Means of neighbouring points as features."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evoprot import Count, FloatArray, InputError, IntArray, NonNegative, SearchSpace, TrainingData

from .mz_list import MzList


class MzWindows(MzList):
    """A list of windows, each the mean of a point and of `reach` neighbours on either side.

    Every point counts towards `max_features`. No window's ends lie further from its centre than
    the share `tolerance` of its m/z, so none spans a gap in the axis. Where columns have no m/z,
    their order tells the neighbours.
    """

    reach: Count = 1
    tolerance: NonNegative = 0.01

    def sources(self, space: SearchSpace, data: TrainingData) -> IntArray:
        axis, width = space.mz, 2 * self.reach + 1
        points = np.arange(space.n_features)
        if axis is not None:
            points = np.argsort(axis)[: np.isfinite(axis).sum()]
        if len(points) < width:
            raise InputError(f"A window has {width} points, but X has only {len(points)}.")
        windows = sliding_window_view(points, width)
        if axis is None:
            return windows
        centres = axis[windows[:, [self.reach]]]
        is_narrow = (abs(axis[windows] - centres) <= self.tolerance * centres).all(axis=1)
        if not is_narrow.any():
            raise InputError(
                f"No {width} neighbouring m/z values lie within tolerance={self.tolerance:g} of "
                "their centre. Windows are for profile spectra, not for picked peaks."
            )
        return np.asarray(windows[is_narrow])

    def derive(self, values: FloatArray) -> FloatArray:
        return np.asarray(values.mean(axis=2))

    @property
    def formula(self) -> str:
        return "their mean"

    def feature_name(self, sources: Sequence[str]) -> str:
        return f"{sources[0]} to {sources[-1]}"
