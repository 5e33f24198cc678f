"""From the options of a run to its steps."""

import numpy as np

from ..arrays import FloatArray
from ..data.axis import is_profile
from ..errors import InputError
from .bin import PpmBins
from .cut import MzRange
from .detect_peaks import DetectPeaks
from .normalise import Normalise
from .remove_baseline import RemoveBaseline
from .smooth import Smooth
from .step import Step

FEWEST_POINTS = 500  # of a spectrum that the defaults suit


def preparation_steps(
    mz: FloatArray | None,
    recipe: str = "linear",
    *,
    mz_min: float | None = None,
    mz_max: float | None = None,
    ppm: int | None = None,
    smooth: int | None = None,
    baseline: str | None = None,
    normalise: str | None = None,
    peaks: bool | None = None,
) -> list[Step]:
    """The steps for data with the axis `mz`, unfitted and in their order.

    An option left at None takes its default, and 0, False or "none" turns it off. The defaults,
    which predict best in tests/benchmarks/preparation.py, are for whole spectra: not for tables of
    peaks, nor for the recipe "leader", which needs raw intensities. For spectra the first step is
    always an `MzRange`, which puts new spectra on the training axis.

    >>> preparation_steps(np.linspace(1000, 2000, 5000), "leader", mz_min=1500)
    [MzRange(low=1500)]
    """
    has_range = mz_min is not None or mz_max is not None
    if mz is None:
        if has_range or ppm or smooth or peaks or {baseline, normalise} - {None, "none"}:
            raise InputError("Preparation is for spectra, but these features are no m/z values.")
        return []
    inside = mz[(mz >= (-np.inf if mz_min is None else mz_min)) & (mz <= (mz_max or np.inf))]
    are_spectra = len(mz) >= FEWEST_POINTS and is_profile(np.sort(mz))
    by_default = are_spectra and len(inside) >= FEWEST_POINTS and recipe != "leader"
    steps: list[Step] = [MzRange(mz_min, mz_max)] if has_range or are_spectra else []
    if smooth:
        steps.append(Smooth(smooth))
    elif smooth is None and by_default:
        steps.append(Smooth(only_wide=True))
    if baseline is not None and baseline != "none":
        steps.append(RemoveBaseline(baseline))
    elif baseline is None and by_default:
        steps.append(RemoveBaseline(only_wide=True))
    if ppm is not None:
        steps.append(PpmBins(ppm))
    if normalise is not None and normalise != "none":
        steps.append(Normalise(normalise))
    # Unsmoothed or binned spectra are asked for in order to search their points.
    if peaks:
        steps.append(DetectPeaks())
    elif peaks is None and by_default and ppm is None and smooth != 0:
        steps.append(DetectPeaks(only_wide=True))
    return steps
