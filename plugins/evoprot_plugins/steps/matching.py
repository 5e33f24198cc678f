"""Finding and undoing the shift of a spectrum against a reference."""

from itertools import pairwise
from typing import Any

import numpy as np

from evoprot import FloatArray, kernel

from .windows import peak_width

PARTS = 4  # of a spectrum, each of which votes for a shift
MOST_LAGS = 60  # either way
POINTS_A_PEAK = 4  # across its width, that the matching needs
MOST_DOUBLES = 2**22  # in the patterns, beyond which they are kept in float32
GAIN_POINTS = 4000
RUN = 64  # points that are stretched at once
STIFFNESS = 0.005  # holds the line of shifts level where the peaks all lie at one end


class Matcher:
    """Holds the reference at every lag, so that matching all spectra is a product of matrices."""

    def __init__(self, mz: FloatArray, reference: FloatArray, max_shift: float) -> None:
        from scipy.ndimage import minimum_filter1d, uniform_filter1d

        stride = max(int(peak_width(reference) / POINTS_A_PEAK), 1)
        spacing = np.median(np.diff(mz) / np.maximum(mz[1:], 1e-9))
        count = int(np.clip(max_shift / (stride * spacing), 4, MOST_LAGS))
        max_shift = min(max_shift, 2 * MOST_LAGS * stride * spacing)  # or a lag would skip a peak
        self.mz, self.lags = mz, np.linspace(-max_shift, max_shift, 2 * count + 1)

        # The root keeps the tallest peak from deciding alone. Without its local mean, the pattern
        # is blind to a spectrum's baseline. It fades at the ends, where a shift brings in nothing.
        window, place = max(int(4 * max_shift / spacing), 9), np.linspace(0, 1, len(mz))
        self.peaks = reference - minimum_filter1d(reference, window)
        pattern = np.sqrt(self.peaks) - uniform_filter1d(np.sqrt(self.peaks), window)
        pattern *= np.minimum(np.minimum(place, 1 - place) * len(mz) / window, 1)
        ends = pairwise(np.linspace(0, len(mz), PARTS + 1, dtype=int))
        self.parts = [slice(start, stop, stride) for start, stop in ends]
        kind = np.float32 if len(self.lags) * len(mz) > MOST_DOUBLES * stride else float
        self.patterns = [np.empty((len(self.lags), len(mz[part])), kind) for part in self.parts]
        for start in range(0, len(self.lags), block := MOST_DOUBLES // len(mz) + 1):
            backward = 1 / (1 + self.lags[start : start + block, None].repeat(2, axis=1)) - 1
            moved = stretched(np.tile(pattern, (len(backward), 1)), mz, backward)[0]
            for part, one in zip(self.parts, self.patterns, strict=True):
                one[start : start + block] = moved[:, part]

        says = np.abs(pattern * self.peaks) + 1e-300
        self.centres = np.array(
            [np.average(place[part], weights=says[part]) for part in self.parts]
        )
        own = self._matches(reference[None])
        self.strengths = np.sqrt(np.maximum(own[0, :, count], 1e-300))
        self.own_shift = self._shifts(own)  # lopsided peaks do not match best at zero

    def aligned(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The spectra without their shifts, and their gains."""
        return stretched(values, self.mz, self._shifts(self._matches(values)) - self.own_shift)

    def _matches(self, values: FloatArray) -> FloatArray:
        """Spectra x parts x lags."""
        matches = np.empty((len(values), PARTS, len(self.lags)))
        for number, (part, patterns) in enumerate(zip(self.parts, self.patterns, strict=True)):
            matches[:, number] = np.ascontiguousarray(values[:, part], patterns.dtype) @ patterns.T
        return matches

    def _shifts(self, matches: FloatArray) -> FloatArray:
        """Each spectrum's shift at its first and last point: a line through the parts' votes."""
        matches, count = matches / self.strengths[:, None], len(self.lags)
        whole = matches.sum(axis=1).argmax(axis=1)
        is_near = np.abs(np.arange(count) - whole[:, None]) <= count // 6
        best = np.where(is_near[:, None], matches, -np.inf).argmax(axis=2).clip(1, count - 2)
        before, at, after = np.moveaxis(
            np.take_along_axis(matches, best[..., None] + [-1, 0, 1], 2), 2, 0
        )
        vertex = (after - before) / np.maximum(
            2 * (2 * at - before - after), np.abs(after - before) + 1e-300
        )
        votes = self.lags[best] + vertex * (self.lags[1] - self.lags[0])

        weights = self.strengths / self.strengths.sum()
        offsets = self.centres - (middle := weights @ self.centres)
        slopes = votes @ (weights * offsets) / (weights @ offsets**2 + STIFFNESS)
        return np.asarray(
            (votes @ weights)[:, None] + slopes[:, None] * (np.array([0, 1]) - middle)
        )


def stretched(values: FloatArray, mz: FloatArray, shifts: FloatArray) -> tuple[FloatArray, Any]:
    """Each row on an axis that is shifted by a share at either end, and its gain then."""
    given = np.ascontiguousarray(values).view()
    given.flags.writeable = False  # or the kernel would be compiled for both kinds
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
    density, some = np.empty(count - 1), np.empty((count - 1) // stride + 1)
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
                    for ahead in range(RUN):  # unsigned, since a negative index would wrap around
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
        for place in range(len(some)):
            some[place] = made[np.uint64(place * stride)]
        roots = 0.0
        for place in range(len(some)):
            roots += np.sqrt(max(some[place], 0.0))
        gains[row] = (roots / len(some)) ** 2
