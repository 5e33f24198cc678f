"""The peaks of one spectrum, as `scipy.signal` defines them. That takes too long to import."""

import numpy as np

from evoprot import FloatArray, IntArray, kernel


def peak_width(mean: FloatArray) -> float:
    """In points, by the twenty most prominent peaks. 0 for a spectrum with gaps."""
    if np.isnan(mean).any() or not len(peaks := _maxima(mean)):
        return 0
    prominences, widths = _shapes(mean, peaks, max(25, len(mean) // 20) // 2)
    return float(np.median(widths[np.argsort(prominences)[-20:]]))


def prominent_peaks(mean: FloatArray, prominence: float, apart: int) -> IntArray:
    """Of maxima that lie closer than `apart`, the taller stays."""
    peaks, is_taken, kept = _maxima(mean), bytearray(len(mean) + 2 * apart), []
    for peak in peaks[np.argsort(mean[peaks])[::-1]].tolist():
        if not is_taken[peak + apart]:
            is_taken[peak + 1 : peak + 2 * apart] = b"\1" * (2 * apart - 1)
            kept.append(peak)
    peaks = np.sort(np.array(kept, np.intp))
    return np.asarray(peaks[_shapes(mean, peaks, len(mean))[0] >= prominence])


def _maxima(mean: FloatArray) -> IntArray:
    """A plateau counts by its middle."""
    changes = np.flatnonzero(mean[1:] != mean[:-1])
    rises = mean[changes + 1] > mean[changes]
    tops = np.flatnonzero(rises[:-1] & ~rises[1:])
    return (changes[tops] + 1 + changes[tops + 1]) // 2


def _shapes(mean: FloatArray, peaks: IntArray, reach: int) -> FloatArray:
    """The peaks' prominences within `reach` points, and their widths at half of that."""
    shapes = np.zeros((2, len(peaks)))
    _measure(np.array(mean, float), peaks, reach, shapes)
    return shapes


@kernel()
def _measure(mean: FloatArray, peaks: IntArray, reach: int, shapes: FloatArray) -> None:
    for number in range(len(peaks)):
        peak, base = peaks[number], -np.inf
        for way in (-1, 1):
            lowest, point = mean[peak], peak
            for _ in range(min(reach, peak if way < 0 else len(mean) - 1 - peak)):
                point += way
                if mean[point] > mean[peak]:
                    break
                lowest = min(lowest, mean[point])
            base = max(base, lowest)
        shapes[0, number] = mean[peak] - base
        half = max(mean[peak] - shapes[0, number] / 2, base)
        for way in (-1, 1):
            point = peak
            while mean[point] > half:
                point += way
            shapes[1, number] += abs(point - peak)
            if mean[point] < half:
                shapes[1, number] -= (half - mean[point]) / (mean[point - way] - mean[point])
