"""Finding and undoing the shift of a spectrum against a reference."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from evoprot import FloatArray, kernel

from .peaks import peak_width

PARTS = 4  # of a spectrum, each of which votes for a shift
MOST_LAGS = 60  # either way
POINTS_A_PEAK = 4  # across its width, that the matching needs
BLOCK = 2048  # points that are matched at once
GAIN_POINTS = 4000
RUN = 64  # points that are stretched at once
STIFFNESS = 0.005  # holds the line of shifts level where the peaks all lie at one end


def aligned(
    values: FloatArray, mz: FloatArray, reference: FloatArray, max_shift: float
) -> tuple[FloatArray, FloatArray]:
    """The spectra without their shifts, and their gains."""
    mz = np.array(mz)  # writable, or each np.interp would copy it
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
    says = np.abs(pattern * peaks) + 1e-300

    # With the pattern at every lag, matching is a product of matrices. The reference comes last.
    matches, centres = np.zeros((len(values) + 1, PARTS, len(lags))), np.empty(PARTS)
    for number, (start, stop) in enumerate(pairwise(np.linspace(0, len(mz), PARTS + 1, dtype=int))):
        centres[number] = np.average(place[start:stop:stride], weights=says[start:stop:stride])
        for first in range(start, stop, BLOCK * stride):
            block = slice(first, min(first + BLOCK * stride, stop), stride)
            patterns = np.interp(mz[block] / (1 + lags[:, None]), mz, pattern)
            matches[:-1, number] += np.ascontiguousarray(values[:, block], float) @ patterns.T
            matches[-1, number] += patterns @ reference[block]
    shifts = _shifts(matches, lags, centres)
    return stretched(values, mz, shifts[:-1] - shifts[-1])  # lopsided peaks match best off zero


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
    given = np.broadcast_to(np.ascontiguousarray(values), values.shape)  # read-only: compiled once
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
