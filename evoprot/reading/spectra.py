"""One spectrum, as a reader gives it and as it is put in order."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import pandas as pd

from ..core.arrays import FloatArray
from ..core.errors import InputError

MOST_POINTS = 50_000_000  # of a profile with its zeros; FT-ICR has up to a third of that


@dataclass
class Spectrum:
    """One sample's intensities. `id` tells it from others in the same file.

    The rest is what the file declares, if it does. A spectrum without points has failed.
    """

    mz: FloatArray
    intensity: FloatArray
    id: str = ""
    _: KW_ONLY
    is_profile: bool | None = None  # False for centroids
    polarity: str = ""  # "positive" or "negative"
    spot: str = ""  # spectra of one spot are replicates
    note: str = ""  # for the summary
    lacks_zeros: bool = False  # found out while reading


def checked(spectrum: Spectrum, name: str, fill: bool = True) -> Spectrum:
    """The spectrum on strictly ascending m/z. With `fill`, a profile gets its zeros back."""
    mz, intensity = (np.asarray(part, float) for part in (spectrum.mz, spectrum.intensity))
    if len(mz) != len(intensity) or len(mz) == 1:
        raise InputError(f"{name} has {len(mz):,} m/z values and {len(intensity):,} intensities.")
    if not (np.isfinite(mz).all() and np.isfinite(intensity).all()):
        raise InputError(f"{name} has a point that is not a finite number.")
    if not (mz[1:] > mz[:-1]).all():
        _refuse_several(mz if mz[0] < mz[-1] else mz[::-1], name)
        mz, each, counts = np.unique(mz, return_inverse=True, return_counts=True)
        # Points of a curve to which rounding gave one m/z are averaged, and peaks are summed.
        intensity = np.bincount(each, intensity) / (1 if spectrum.is_profile is False else counts)
    gaps = np.diff(mz if spectrum.is_profile else mz[:0])
    lacks_zeros = bool((gaps[1:] > 3.5 * gaps[:-1]).sum() > 1)
    if lacks_zeros and fill:
        mz, intensity = _with_zeros(mz, intensity, name)
    return replace(spectrum, mz=mz, intensity=intensity, lacks_zeros=lacks_zeros)


def _refuse_several(mz: FloatArray, name: str) -> None:
    """Sorting would interleave spectra that stand one below the other."""
    ends = np.flatnonzero(mz[1:] < mz[:-1])
    first, last = np.r_[0, ends + 1], np.r_[ends, len(mz) - 1]
    is_whole = (last - first >= 20) & (mz[last] - mz[first] > 0.8 * np.ptp(mz))
    if is_whole.sum() > 1:
        raise InputError(
            f"{name}: the m/z values are out of order after {mz[last[is_whole][0]]:g}, where they "
            "start again. Is it more than one spectrum?"
        )


def _with_zeros(mz: FloatArray, intensity: FloatArray, name: str) -> tuple[FloatArray, FloatArray]:
    """Each hole filled at the spacing around it."""
    gaps = np.diff(mz)
    spacing = pd.Series(gaps).rolling(31, min_periods=1, center=True).quantile(0.25).to_numpy()
    places = np.r_[0, np.cumsum(np.maximum(1, np.round(gaps / spacing)))]
    if not places[-1] < MOST_POINTS:
        raise InputError(f"{name} has an m/z value so far from the others that it must be corrupt.")
    filled = np.zeros(int(places[-1]) + 1)
    filled[places.astype(np.intp)] = intensity
    return np.interp(np.arange(len(filled)), places, mz), filled
