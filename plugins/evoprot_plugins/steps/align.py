"""Undoing the drift of an instrument: of its mass calibration, and of its gain."""

from itertools import pairwise
from numbers import Real

import numpy as np
import pandas as pd
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from evoprot import InputError, kernel
from evoprot.utils import FloatArray

from .peaks import WindowStep, peak_width

MOST_GAIN = 4.0  # More than this is another unit or a failed spot, and is left to be noticed.
PARTS = 4  # Each of so many parts of a spectrum votes for a shift.
MOST_LAGS = 60  # At most so many shifts are tried in either direction.
POINTS_A_PEAK = 4  # The matching needs so many points across a peak, and skips any more.
BLOCK = 2048  # So many points are matched at once, which bounds the memory.
GAIN_POINTS = 4000  # A gain is measured on at most so many points, evenly spread.
RUN = 64  # So many points are stretched at once, in a loop that vectorises.
STIFFNESS = 0.005  # This holds the line of shifts level where the peaks all lie at one end.


class Align(WindowStep):
    """Match each spectrum, on its own, to a reference that is learned from the training spectra.

    Parameters
    ----------
    max_shift : float
        The share of m/z by which the axis may be stretched. It may differ between the two ends.
    gain : bool
        Whether to undo an unusual gain, which is the squared mean of a spectrum's roots. One that
        lies well beyond the middle half of the training gains is brought to its nearer end.
    only_wide : bool
        Whether to change nothing if the training spectra's peaks are under five points wide.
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
            self.reference_ = _aligned(values, self.mz_, self.reference_, self.max_shift)[0].mean(
                axis=0, dtype=float
            )
            gains = stretched(values, self.mz_, np.zeros((len(values), 2)))[1]
            self.usual_gains_ = np.quantile(gains, [0.25, 0.75])

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        self.require_complete(values, ids)
        values, gains = _aligned(values, self.mz_, self.reference_, self.max_shift)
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


def _aligned(
    values: FloatArray, mz: FloatArray, reference: FloatArray, max_shift: float
) -> tuple[FloatArray, FloatArray]:
    """The spectra without their shifts, and their gains."""
    mz = np.array(mz)  # It must be writable, or each np.interp would copy it.
    stride = max(int(peak_width(reference) / POINTS_A_PEAK), 1)
    spacing = np.median(np.diff(mz) / np.maximum(mz[1:], 1e-9))
    count = int(np.clip(max_shift / (stride * spacing), 4, MOST_LAGS))
    max_shift = min(max_shift, 2 * MOST_LAGS * stride * spacing)  # or a lag would skip a peak
    lags = np.linspace(-max_shift, max_shift, 2 * count + 1)

    # The root keeps the tallest peak from deciding alone. Without its local mean, the pattern is
    # blind to a spectrum's baseline. It fades at the ends, where a shift brings in nothing.
    window, place = max(int(4 * max_shift / spacing), 9), np.linspace(0, 1, len(mz))
    peaks = reference - minimum_filter1d(reference, window)
    pattern = np.sqrt(peaks) - uniform_filter1d(np.sqrt(peaks), window)
    pattern *= np.minimum(np.minimum(place, 1 - place) * len(mz) / window, 1)
    importance = np.abs(pattern * peaks) + 1e-300

    # With the pattern at every lag, matching is a product of matrices. The reference comes last.
    matches, centres = np.zeros((len(values) + 1, PARTS, len(lags))), np.empty(PARTS)
    for number, (start, stop) in enumerate(pairwise(np.linspace(0, len(mz), PARTS + 1, dtype=int))):
        centres[number] = np.average(
            place[start:stop:stride], weights=importance[start:stop:stride]
        )
        for first in range(start, stop, BLOCK * stride):
            block = slice(first, min(first + BLOCK * stride, stop), stride)
            patterns = np.interp(mz[block] / (1 + lags[:, None]), mz, pattern)
            matches[:-1, number] += np.ascontiguousarray(values[:, block], float) @ patterns.T
            matches[-1, number] += patterns @ reference[block]
    shifts = _shifts(matches, lags, centres)
    # Lopsided peaks match best off zero, so the reference's own shift is subtracted.
    return stretched(values, mz, shifts[:-1] - shifts[-1])


def _shifts(matches: FloatArray, lags: FloatArray, centres: FloatArray) -> FloatArray:
    """Each spectrum's shift at its first and last point: a line through the parts' votes.

    `matches` are spectra x parts x lags. A part weighs by how well the reference matches itself.
    """
    strengths, count = np.sqrt(np.maximum(matches[-1, :, len(lags) // 2], 1e-300)), len(lags)
    matches = matches / strengths[:, None]
    whole = matches.sum(axis=1).argmax(axis=1)
    is_near = np.abs(np.arange(count) - whole[:, None]) <= count // 6
    best = np.where(is_near[:, None], matches, -np.inf).argmax(axis=2).clip(1, count - 2)
    around = np.take_along_axis(matches, best[..., None] + [-1, 0, 1], 2)
    before, at, after = np.moveaxis(around, 2, 0)
    bend = np.maximum(2 * (2 * at - before - after), np.abs(after - before) + 1e-300)
    votes = lags[best] + (after - before) / bend * (lags[1] - lags[0])

    weights = strengths / strengths.sum()
    offsets = centres - (middle := weights @ centres)
    slopes = votes @ (weights * offsets) / (weights @ offsets**2 + STIFFNESS)
    return np.asarray((votes @ weights)[:, None] + slopes[:, None] * (np.array([0, 1]) - middle))


def stretched(
    values: FloatArray, mz: FloatArray, shifts: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each row on an axis that is shifted by a share at either end, and its gain then."""
    # The view is always read-only, so the kernel is not compiled again for writable arrays.
    given = np.broadcast_to(np.ascontiguousarray(values), values.shape)
    # NumPy allocates with huge pages, and numba does not.
    out, gains = np.empty(values.shape, values.dtype), np.empty(len(values))
    _stretch(given, np.array(mz), shifts, out, gains)
    return out, gains


@kernel(fastmath={"contract", "reassoc"})
def _stretch(
    values: FloatArray, mz: FloatArray, shifts: FloatArray, out: FloatArray, gains: FloatArray
) -> None:
    """Mostly a whole run of points moves by the same number of places, and that vectorises."""
    count, stride = len(mz), len(mz) // GAIN_POINTS + 1
    density, sampled = np.empty(count - 1), np.empty((count - 1) // stride + 1)
    for point in range(count - 1):
        density[point] = 1 / (mz[point + 1] - mz[point])
    for row in range(len(values)):
        given, made = values[row], out[row]
        left, first, slope = 0, 1 + shifts[row, 0], (shifts[row, 1] - shifts[row, 0]) / (count - 1)
        for start in range(0, count, RUN):
            for point in range(start, min(start + RUN, count)):
                at = mz[point] * (first + slope * point)
                while left + 2 < count and mz[left + 1] <= at:
                    left += 1
                if point == start and max(left, point) + RUN < count:
                    strays = 0
                    # Unsigned indices spare the check for negative ones, which would wrap around.
                    for ahead in range(RUN):
                        to, of = np.uint64(point + ahead), np.uint64(left + ahead)
                        share = (mz[to] * (first + slope * (point + ahead)) - mz[of]) * density[of]
                        made[to] = given[of] * (1 - share) + given[of + np.uint64(1)] * share
                        strays += (share < 0) | (share > 1)
                    if not strays:
                        left += RUN - 1
                        break
                share = min(max((at - mz[left]) * density[left], 0.0), 1.0)
                made[point] = given[left] * (1 - share) + given[left + 1] * share
        # The root keeps a few tall peaks, which may be markers, from deciding.
        for place in range(len(sampled)):
            sampled[place] = made[np.uint64(place * stride)]
        roots = 0.0
        for place in range(len(sampled)):
            roots += np.sqrt(max(sampled[place], 0.0))
        gains[row] = np.square(roots / len(sampled))
