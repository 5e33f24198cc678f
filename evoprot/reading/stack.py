"""From single spectra to one matrix."""

from collections import Counter

import numpy as np

from ..core import axis as axes
from ..core import limits
from ..core.arrays import FloatArray, IntArray
from ..core.errors import InputError, listing
from ..core.features import Features
from .options import Options, option
from .spectra import Spectrum


class Stack:
    """Collects spectra. Each distinct axis is held once, and with `ppm` only the bins are."""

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
        self.empty: list[int] = []  # places among all the spectra, of those without a point
        self.zero_outside = False  # a profile that was saved without its zeros ends anywhere
        self._declared: dict[str, str] = {}  # a kind or polarity, and a file that has it
        self._by_ends: dict[tuple[int, float, float], list[int]] = {}
        self._n_values = 0

    def add(self, spectrum: Spectrum, name: str) -> None:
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
            values, known = axes.onto(
                self.wanted, mz, values, self.options.ppm, spectrum.is_profile
            )
            mz, values = self.wanted, np.where(known, values, 0 if spectrum.lacks_zeros else np.nan)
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
        """The matrix, its axis, and how that came about."""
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
        for row in reversed(range(len(X))):  # each is let go as soon as it is copied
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
        X = np.array(self.rows)
        is_lacking = np.isnan(X)
        known = ~is_lacking.all(axis=0)  # whoever needs the others will name them
        if not known.any():
            raise InputError(f"The spectra do not cover m/z {listing(self.options.features)}.")
        if (is_odd := (is_lacking & known).any(axis=1)).any():
            row = is_odd.argmax()
            lacking = listing(wanted[is_lacking[row] & known].tolist())
            raise InputError(f"{self.names[row]} lacks m/z {lacking}, unlike the others.")
        return X[:, known], wanted[known], "the one asked for"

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
        """One truncated file would otherwise shorten all the spectra."""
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
