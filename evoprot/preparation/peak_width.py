"""Whether spectra sample their peaks finely enough for neighbouring points to be one signal."""

import numpy as np

from ..arrays import FloatArray

FEWEST_POINTS = 5  # across a peak, at half its height


def has_wide_peaks(mean: FloatArray) -> bool:
    """Judged by the twenty most prominent peaks. False for a spectrum with gaps."""
    from scipy.signal import find_peaks

    if np.isnan(mean).any():
        return False
    _, peaks = find_peaks(mean, prominence=0, width=0, wlen=max(25, len(mean) // 20))
    widths = peaks["widths"][np.argsort(peaks["prominences"])[-20:]]
    return len(widths) > 0 and bool(np.median(widths) >= FEWEST_POINTS)
