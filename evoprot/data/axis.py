"""Bringing spectra onto another m/z axis: by interpolation, or by summing into bins."""

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError

MAX_PPM = 10_000  # The widest bin is 1% of its m/z. `ppm_of` tries every width up to this.
# Calibration moves the ends of a spectrum by up to this share of their m/z.
END_TOLERANCE = 7e-3


def is_profile(mz: FloatArray) -> bool:
    """Whether ascending m/z values sample a curve evenly, as those of a list of peaks do not."""
    gaps = np.diff(mz)
    uneven = (gaps[1:] > 2.5 * gaps[:-1]) | (gaps[:-1] > 2.5 * gaps[1:])
    return len(gaps) > 1 and bool(uneven.mean() < 0.05)


def bins_of(mz: FloatArray, ppm: int) -> IntArray:
    """Each m/z's bin. Bin k starts at (1 + ppm / 10^6)^k, whatever the data."""
    if ppm not in range(1, MAX_PPM + 1):
        raise InputError(f"ppm must be a whole number from 1 to {MAX_PPM:,}, not {ppm!r}.")
    return np.asarray(np.floor(np.log(mz) / np.log1p(ppm * 1e-6)), np.int64)


def bin_centres(bins: IntArray, ppm: int) -> FloatArray:
    """The bins' m/z values, to ten digits."""
    exact = np.exp((bins + 0.5) * np.log1p(ppm * 1e-6))
    scale = 10.0 ** (9 - np.floor(np.log10(exact)))
    return np.round(exact * scale) / scale  # type: ignore[no-any-return]


def ppm_of(mz: FloatArray) -> int | None:
    """Return the width of the bins in ppm if these m/z values are centres of bins, or else None.

    Column names thus tell binned from raw spectra, so that no model gets the wrong kind.

    >>> ppm_of(bin_centres(np.array([17000, 19876]), 400)), ppm_of(np.array([2760.67, 3497.55]))
    (400, None)
    """
    if len(mz) < 2 or mz.min() <= 0:
        return None
    widths = np.log1p(np.arange(1, MAX_PPM + 1) * 1e-6)
    fitting = np.arange(MAX_PPM)
    for position in np.log(mz[:: len(mz) // 8 + 1]):
        fitting = fitting[np.abs(position % widths[fitting] - widths[fitting] / 2) < 6e-10]
    return int(fitting[0]) + 1 if len(fitting) else None


def sum_into_bins(mz: FloatArray, values: FloatArray, ppm: int) -> tuple[IntArray, FloatArray]:
    """The bins that hold a point of the ascending `mz`, and the sums along the last axis."""
    positive = np.searchsorted(mz, 0, side="right")
    bins = bins_of(mz[positive:], ppm)
    starts = np.flatnonzero(np.diff(bins, prepend=bins[:1] - 1))
    return bins[starts], np.add.reduceat(values[..., positive:], starts, axis=-1)


def ppm_bins(mz: FloatArray, values: FloatArray, ppm: int) -> tuple[FloatArray, FloatArray]:
    """Sum spectra into bins whose width is a fixed share of their m/z.

    Parameters
    ----------
    mz
        The m/z of each point, in ascending order.
    values
        The intensities, with the points along the last axis.
    ppm
        The width of a bin, in parts per million.

    Returns
    -------
    centres
        The m/z of each bin that holds a point.
    sums
        The summed intensities, with the bins along the last axis.
    """
    bins, sums = sum_into_bins(mz, values, ppm)
    return bin_centres(bins, ppm), sums


def resample(
    axis: FloatArray,
    mz: FloatArray,
    values: FloatArray,
    ppm: int | None = None,
    profile: bool | None = None,
) -> tuple[FloatArray, BoolArray]:
    """Bring spectra from the ascending `mz` onto `axis`, and mark the points that can be known.

    `profile` is False for lists of peaks, and None to judge that by `mz`.
    """
    profile = is_profile(mz) if profile is None else profile
    ppm = ppm or ppm_of(axis)
    if ppm_of(mz) not in (None, ppm):  # sums cannot be taken apart again
        return np.zeros((*values.shape[:-1], len(axis))), np.zeros(len(axis), bool)
    margin = END_TOLERANCE * np.abs(axis)
    covered = (axis >= mz[0] - margin) & (axis <= mz[-1] + margin)
    if ppm:
        bins, sums = sum_into_bins(mz, values, ppm)
        wanted = bins_of(axis, ppm)
        found = np.searchsorted(bins, wanted).clip(max=len(bins) - 1)
        covered |= bins[found] == wanted  # a wide bin's centre may lie beyond the last point
        # A list of peaks says nothing of its range: where it has no peak, there was none.
        return sums[..., found] * (bins[found] == wanted), covered | (not profile)
    right = np.searchsorted(mz, axis).clip(1, len(mz) - 1)
    gaps = np.diff(mz, prepend=np.nan, append=np.nan)
    weight = ((axis - mz[right - 1]) / gaps[right]).clip(0, 1)
    distances = np.minimum(np.abs(axis - mz[right - 1]), np.abs(axis - mz[right]))
    is_point = distances <= 1e-6 * np.abs(axis)
    in_hole = gaps[right] > 5 * np.fmin(gaps[right - 1], gaps[right + 1])
    known = is_point | (covered & ~in_hole & profile)
    return values[..., right - 1] * (1 - weight) + values[..., right] * weight, known
