"""Peaks: how wide they are, which steps need to know, and where they are."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import ndimage, signal, stats

from evoprot import Features, InputError, SampleError, Step
from evoprot.utils import FloatArray, IntArray

FEWEST_POINTS = 5  # A peak is wide if it has so many points at half its height.
MEASURED_PEAKS = 20  # The width is that of so many of the most prominent peaks.
ROUNDING = 1e-6  # A change below this share of the largest is an error of rounding.
# The next four are in peak widths, which makes detection the same at any density of points.
SMOOTHING = 0.05  # More flattens shoulders: with 0.125 the ovarian error is a quarter higher.
RISE = 0.5  # The noise is that of a rise over this distance. With 0.25, smoothed noise made peaks.
REACH = 5  # A peak's valleys are sought this far. Further off, pure noise has deep ones too.
NOISE_WINDOW = 200  # Over this stretch, the noise is measured to within about a sixth.
# Among crowded peaks, only the smaller rises are noise. The others are the samples' differences.
NOISE_QUANTILE = 0.1


class WindowStep(Step):
    """A step with a sliding window. With `only_wide` it spares narrow peaks, which it would mix."""

    on_spectra = True
    learns_from: ClassVar[Any] = "mean"
    half_window: Any
    only_wide: bool

    def learn(self, values: FloatArray) -> None:
        self.is_applied_ = not self.only_wide or peak_width(values.mean(axis=0)) >= FEWEST_POINTS

    def require_window(self, least: int, most: int) -> None:
        """Raise an InputError unless `half_window` is a whole number from `least` to `most`."""
        if not isinstance(self.half_window, Integral) or not least <= int(self.half_window) <= most:
            raise InputError(
                f"{type(self).__name__} needs a whole half_window from {least} to {most:,} for "
                f"these spectra, not {self.half_window!r}."
            )

    def require_complete(self, values: FloatArray, ids: pd.Index | None = None) -> None:
        """Raise a SampleError if any row of `values` has a gap. It names them by their `ids`."""
        with np.errstate(all="ignore"):
            has_gaps = ~np.isfinite(values @ np.ones(values.shape[1], values.dtype))
        if has_gaps.any():
            ids = pd.Index([f"row {row}" for row in range(len(values))]) if ids is None else ids
            raise SampleError(
                f"{type(self).__name__} needs whole spectra, but values are missing", ids, has_gaps
            )


class DetectPeaks(WindowStep):
    """Keep the peaks of the mean training spectrum. Labels play no part.

    The mean is smoothed on the scale of its peaks. Its noise is measured on that scale too, all
    along the axis, from the difference between two halves of the training spectra. So the same
    peaks are found however densely the spectra were sampled, and whether or not they were smoothed.

    Parameters
    ----------
    snr : float
        How many standard deviations of the noise a peak must rise above its valleys.
    half_window : int
        A sample's value is its highest within so many points, which forgives a small shift.
    only_wide : bool
        Whether to change nothing if the training spectra's peaks are under five points wide.
    """

    learns_from = "halves"
    keeps_shape = False

    def __init__(self, snr: float = 5.0, half_window: int = 3, only_wide: bool = False) -> None:
        self.snr = snr
        self.half_window = half_window
        self.only_wide = only_wide

    def check(self) -> None:
        self.require_window(0, len(self.mz_))

    def learn(self, values: FloatArray) -> None:
        super().learn(values)
        if not self.is_applied_:
            return
        self.require_complete(values)
        self.peaks_ = _find_peaks(values, self.snr, 2 * self.half_window + 1)
        if not len(self.peaks_):
            raise InputError(f"No peak stands {self.snr:g} times above the noise. Lower snr.")

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        around = self.peaks_ + np.arange(-self.half_window, self.half_window + 1)[:, None]
        return np.asarray(values[:, around.clip(0, values.shape[1] - 1)].max(axis=1))

    def output(self, given: Features) -> Features:
        return given.take(self.peaks_)

    def describe(self) -> str:
        return f"peaks {self.snr:g} times above the mean spectrum's noise were kept"


def peak_width(spectrum: FloatArray) -> float:
    """The median width of the most prominent peaks, in points. It is 0 if there are gaps."""
    widths = _prominent_peaks(spectrum)[1]
    return float(np.median(widths)) if len(widths) else 0.0


def _maxima(spectrum: FloatArray, window: int, **conditions: Any) -> Any:
    """SciPy's peaks, with valleys sought within `window`. A plateau that fills it is no peak."""
    return signal.find_peaks(spectrum, wlen=window, plateau_size=(None, window - 2), **conditions)


def _prominent_peaks(spectrum: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The prominences of the most prominent peaks, and their widths at half of that."""
    if np.isnan(spectrum).any():
        return np.empty(0), np.empty(0)
    peaks, found = _maxima(spectrum, max(25, len(spectrum) // 20), prominence=0)
    top = np.argsort(found["prominences"])[-MEASURED_PEAKS:]
    shapes = tuple(found[key][top] for key in ("prominences", "left_bases", "right_bases"))
    return shapes[0], signal.peak_widths(spectrum, peaks[top], prominence_data=shapes)[0]


def _find_peaks(halves: FloatArray, snr: float, distance: int) -> IntArray:
    """The peaks of the mean of `halves`, at least `distance` points apart."""
    mean = halves.mean(axis=0)
    # The peaks cancel in the difference, and its noise is that of the mean. A lone spectrum must
    # show its own noise, which crowded peaks then make seem larger.
    difference = (halves[0] - halves[1]) / 2 if len(halves) == 2 else mean
    width = _detection_width(mean)
    noise = _local_noise(_smoothed(difference, SMOOTHING * width), width)
    peaks, _ = _maxima(
        _smoothed(mean, SMOOTHING * width),
        window=int(2 * REACH * max(width, distance)),
        prominence=np.maximum(snr * noise, ROUNDING * np.ptp(mean)),
        distance=distance,
    )
    return np.asarray(peaks)


def _detection_width(mean: FloatArray) -> float:
    """The peaks' width. Noise cuts it short, so it is measured again after each smoothing."""
    width = 1.0
    while True:
        prominences, widths = _prominent_peaks(_smoothed(mean, width / 4))
        if not prominences.any():
            return width
        # The weights keep noise from outvoting a few true peaks.
        measured = np.quantile(widths, 0.5, weights=prominences**2, method="inverted_cdf")
        if measured < 1.5 * width:
            return max(float(measured), 1.0)
        width = float(measured)


def _smoothed(spectrum: FloatArray, points: float) -> FloatArray:
    """Two running means over `points` are nearly a Gaussian filter, and quick at any length."""
    size = 2 * int(points / 2) + 1
    return np.asarray(ndimage.uniform_filter1d(ndimage.uniform_filter1d(spectrum, size), size))


def _local_noise(spectrum: FloatArray, width: float) -> FloatArray:
    """At each point, the standard deviation of the rise that noise makes in half a peak's width."""
    lag = max(round(RISE * width), 1)
    starts = np.arange(0, len(spectrum) - lag, max(lag // 2, 1))
    rises = np.abs(spectrum[starts + lag] - spectrum[starts])
    # Level stretches, as of clipped values or rare counts, would make the noise seem to be none.
    if not (moves := rises > ROUNDING * rises.max(initial=0)).any():
        return np.zeros(len(spectrum))
    starts, rises = starts[moves], rises[moves]
    size = min(int(NOISE_WINDOW * width / max(lag // 2, 1)), len(rises))
    local = ndimage.percentile_filter(rises, 100 * NOISE_QUANTILE, size)
    # An estimate that is too low by chance would let noise through, so the overall one is a floor.
    overall = np.median(rises) / stats.halfnorm.median()
    deviations = np.maximum(local / stats.halfnorm.ppf(NOISE_QUANTILE), overall)
    return np.asarray(np.interp(np.arange(len(spectrum)), starts + lag / 2, deviations))
