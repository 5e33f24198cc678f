"""Single spectra, and how they are stacked into a matrix on one m/z axis."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import pandas as pd

from ..data import axis as axes
from ..data.features import Features
from ..utils import limits
from ..utils.arrays import FloatArray, IntArray
from ..utils.errors import InputError, listing
from .options import Options, option

# The most points of a profile once its zeros are restored. FT-ICR has up to a third of this.
MAX_POINTS = 50_000_000


@dataclass
class Spectrum:
    """One sample's spectrum, as a reader returns it.

    Parameters
    ----------
    mz, intensity : ndarray of float
        The points, in any order. A spectrum without points counts as a failed sample.
    id : str, optional
        What tells it from the other spectra in the same file.
    is_profile : bool, optional
        True for a profile and False for centroids, if the file says which it is.
    polarity : str, optional
        "positive" or "negative", if the file says which.
    spot : str, optional
        Its position on the plate. The spectra of one spot are replicates.
    note : str, optional
        A remark for the summary of the data.
    lacks_zeros : bool, default=False
        Whether the profile was saved without its zeros. evoprot finds this out itself.
    """

    mz: FloatArray
    intensity: FloatArray
    id: str = ""
    _: KW_ONLY
    is_profile: bool | None = None
    polarity: str = ""
    spot: str = ""
    note: str = ""
    lacks_zeros: bool = False


def validate_spectrum(spectrum: Spectrum, name: str, fill: bool = True) -> Spectrum:
    """Validate a spectrum and sort it by m/z. With `fill`, a profile gets its zeros back."""
    mz, intensity = (np.asarray(part, float) for part in (spectrum.mz, spectrum.intensity))
    if len(mz) != len(intensity) or len(mz) == 1:
        raise InputError(f"{name} has {len(mz):,} m/z values and {len(intensity):,} intensities.")
    if not (np.isfinite(mz).all() and np.isfinite(intensity).all()):
        raise InputError(f"{name} has a point that is not a finite number.")
    if not (mz[1:] > mz[:-1]).all():
        _refuse_several(mz if mz[0] < mz[-1] else mz[::-1], name)
        mz, inverse, counts = np.unique(mz, return_inverse=True, return_counts=True)
        # Where rounding gave points the same m/z, those of a profile are averaged and peaks are
        # summed.
        divisor = 1 if spectrum.is_profile is False else counts
        intensity = np.bincount(inverse, intensity) / divisor
    gaps = np.diff(mz if spectrum.is_profile else mz[:0])
    # A profile's spacing changes smoothly, so sudden jumps show where zeros were left out.
    lacks_zeros = bool((gaps[1:] > 3.5 * gaps[:-1]).sum() > 1)
    if lacks_zeros and fill:
        mz, intensity = _with_zeros(mz, intensity, name)
    return replace(spectrum, mz=mz, intensity=intensity, lacks_zeros=lacks_zeros)


def _refuse_several(mz: FloatArray, name: str) -> None:
    """Refuse a file in which spectra follow each other, since sorting would interleave them."""
    ends = np.flatnonzero(mz[1:] < mz[:-1])
    first, last = np.r_[0, ends + 1], np.r_[ends, len(mz) - 1]
    is_whole = (last - first >= 20) & (mz[last] - mz[first] > 0.8 * np.ptp(mz))
    if is_whole.sum() > 1:
        raise InputError(
            f"{name}: the m/z values are out of order after {mz[last[is_whole][0]]:g}, where they "
            "start again. Is it more than one spectrum?"
        )


def _with_zeros(mz: FloatArray, intensity: FloatArray, name: str) -> tuple[FloatArray, FloatArray]:
    """Fill each hole in a profile with zeros, at the spacing of the points around it."""
    gaps = np.diff(mz)
    spacing = pd.Series(gaps).rolling(31, min_periods=1, center=True).quantile(0.25).to_numpy()
    places = np.r_[0, np.cumsum(np.maximum(1, np.round(gaps / spacing)))]
    if not places[-1] < MAX_POINTS:
        raise InputError(f"{name} has an m/z value so far from the others that it must be corrupt.")
    filled = np.zeros(int(places[-1]) + 1)
    filled[places.astype(np.intp)] = intensity
    return np.interp(np.arange(len(filled)), places, mz), filled


class SpectrumStack:
    """Collects spectra into one matrix.

    It holds each distinct axis once, and with `ppm` only bins.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        mz = Features.named(options.features).mz
        self.wanted = None if mz is None else mz[~np.isnan(mz)]
        self.names: list[str] = []
        self.rows: list[FloatArray] = []
        self.axis_of: list[int] = []
        self.axes: list[FloatArray] = []
        self.extents: list[tuple[float, float]] = []
        self.all_profiles = True
        self.empty: list[int] = []  # the positions of the spectra without points
        self.zero_outside = False  # whether a profile lacks its zeros, and so may end anywhere
        self._declared: dict[str, str] = {}  # a kind or polarity, and a file that has it
        self._by_ends: dict[tuple[int, float, float], list[int]] = {}
        self._n_values = 0

    def add(self, spectrum: Spectrum, name: str) -> None:
        """Add a spectrum from the file `name`, cut and binned as the options say."""
        mz, values = spectrum.mz, spectrum.intensity
        if not len(mz):
            self.empty.append(len(self.empty) + len(self.rows))
            return
        self._require_alike(spectrum, name)
        self.zero_outside |= spectrum.lacks_zeros
        if self.options.mz_range:
            low, high = self.options.mz_range
            inside = slice(np.searchsorted(mz, low), np.searchsorted(mz, high, side="right"))
            mz, values = mz[inside].copy(), values[inside].copy()
            if len(mz) < 2:
                raise InputError(f"{name} has no spectrum between m/z {low:g} and {high:g}.")
        measured = mz
        if self.wanted is not None:
            ppm, filler = self.options.ppm, 0 if spectrum.lacks_zeros else np.nan
            values, is_covered = axes.resample(self.wanted, mz, values, ppm, spectrum.is_profile)
            mz, values = self.wanted, np.where(is_covered, values, filler)
        elif self.options.ppm is not None:
            mz, values = axes.ppm_bins(mz, values, self.options.ppm)
        self._n_values += len(values)
        limits.check_values("The data set", self._n_values, f" Bin it with {option('ppm')}.")
        self.names.append(name)
        self.rows.append(values)
        self.extents.append((measured[0], measured[-1]))
        alike = self._by_ends.setdefault((len(mz), mz[0], mz[-1]), [])
        same = next((index for index in alike if np.array_equal(self.axes[index], mz)), None)
        if same is None:
            alike.append(same := len(self.axes))
            self.axes.append(mz)
            declared = spectrum.is_profile
            self.all_profiles &= axes.is_profile(measured) if declared is None else declared
        self.axis_of.append(same)

    def _require_alike(self, spectrum: Spectrum, name: str) -> None:
        """Refuse to mix positive with negative ions, or profiles with centroids."""
        seen, kind = self._declared, {True: "profile", False: "centroid", None: ""}
        seen.setdefault(spectrum.polarity, name)
        seen.setdefault(kind[spectrum.is_profile], name)
        if "positive" in seen and "negative" in seen:
            raise InputError(
                f"{seen['positive']} has spectra of positive ions, and {seen['negative']} of "
                f"negative ones. Say which are meant with {option('polarity')}."
            )
        if "profile" in seen and "centroid" in seen:
            raise InputError(
                f"{seen['profile']} is a profile, and {seen['centroid']} a list of centroids. A "
                "search would tell the kinds apart, and not the samples: convert them all alike."
            )

    def finish(self) -> tuple[FloatArray, FloatArray, str]:
        """Return the matrix, its m/z axis, and a note on how the axis was chosen."""
        if not self.rows:
            raise InputError("All the spectra are empty.")
        X, axis, how = self._on_common_axis() if self.wanted is None else self._on(self.wanted)
        if self.empty:
            X = np.insert(X, self.empty - np.arange(len(self.empty)), 0, axis=0)
        return X, axis, how

    def _on_common_axis(self) -> tuple[FloatArray, FloatArray, str]:
        axis, how = self._common_axis()
        limits.check_values("The data set", len(axis) * len(self.rows))
        X = np.zeros((len(self.rows), len(axis)))
        for row in reversed(range(len(X))):  # each spectrum is freed once it is copied
            mz, values = self.axes[self.axis_of[row]], self.rows.pop()
            if mz is axis:
                X[row] = values
            elif self.options.ppm:
                inside = (mz >= axis[0]) & (mz <= axis[-1])
                X[row, np.searchsorted(axis, mz[inside])] = values[inside]
            else:
                X[row] = np.interp(axis, mz, values, left=0, right=0)
        return X, axis, how

    def _on(self, wanted: FloatArray) -> tuple[FloatArray, FloatArray, str]:
        """Finish on the m/z values that a model asked for."""
        X = np.array(self.rows)
        is_lacking = np.isnan(X)
        # An m/z that no spectrum covers is left out here, and reported by the model that needs it.
        is_covered = ~is_lacking.all(axis=0)
        if not is_covered.any():
            raise InputError(f"The spectra do not cover m/z {listing(self.options.features)}.")
        if (is_odd := (is_lacking & is_covered).any(axis=1)).any():
            row = is_odd.argmax()
            lacking = listing(wanted[is_lacking[row] & is_covered].tolist())
            raise InputError(f"{self.names[row]} lacks m/z {lacking}, unlike the others.")
        return X[:, is_covered], wanted[is_covered], "the one asked for"

    def _common_axis(self) -> tuple[FloatArray, str]:
        ppm = self.options.ppm
        binned = f"sums in bins of {ppm} ppm"
        if len(self.axes) == 1:
            return self.axes[0], binned if ppm else "the same in all spectra"
        if not self.all_profiles or (ppm and self.zero_outside):
            if ppm:
                return np.unique(np.concatenate(self.axes)), binned
            raise InputError(
                "The spectra are lists of peaks at differing m/z, which cannot be interpolated. "
                f"Sum them into bins with {option('ppm')}."
            )
        usual = self.axes[Counter(self.axis_of).most_common(1)[0][0]]
        if self.zero_outside:
            first, last = min(self.axes, key=np.min), max(self.axes, key=np.max)
            axis = np.r_[first[first < usual[0]], usual, last[last > usual[-1]]]
            return axis, "profiles with the zeros that were left out put back, on one axis"
        self._refuse_short(usual)
        axis = np.unique(np.concatenate(self.axes)) if ppm else usual
        low, high = max(mz[0] for mz in self.axes), min(mz[-1] for mz in self.axes)
        if low >= high:
            raise InputError("The spectra have no range of m/z in common.")
        how = binned if ppm else f"{len(self.axes)} differing ones, interpolated onto the commonest"
        return axis[(axis >= low) & (axis <= high)], f"{how}, where all overlap"

    def _refuse_short(self, usual: FloatArray) -> None:
        """Refuse a spectrum that covers too little, since it would shorten all the others."""
        starts, ends = np.array(self.extents).T
        low, high = np.sort(starts)[(len(starts) - 1) // 2], np.sort(ends)[len(ends) // 2]
        is_short: IntArray = np.minimum(ends, high) - np.maximum(starts, low) < 0.9 * (high - low)
        is_cut = [
            len(mz) < len(usual) and np.array_equal(mz[:-1], usual[: len(mz) - 1])
            for mz in self.axes
        ]
        if (is_odd := is_short | np.array(is_cut)[self.axis_of]).any():
            row = is_odd.argmax()
            cause = ": is it cut short?" if is_cut[self.axis_of[row]] else "."
            raise InputError(
                f"{self.names[row]} covers m/z {starts[row]:g} to {ends[row]:g}, and the others "
                f"{low:g} to {high:g}{cause} Set it aside with {option('ignore')}, or "
                f"read what all cover with {option('mz_range')}."
            )
