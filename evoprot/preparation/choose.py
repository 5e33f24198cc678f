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

# What predicted best in tests/benchmarks/preparation.py.
DEFAULTS = {"smooth": 0, "baseline": "none", "normalise": "mean"}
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
    peaks: bool = False,
) -> list[Step]:
    """The steps for data with the axis `mz`, unfitted and in their order.

    An option left at None takes its default, and 0 or "none" turns it off. The defaults apply to
    whole spectra only: not to tables of peaks, nor to the recipe "leader", which needs raw
    intensities. For spectra the first step is always an `MzRange`, which puts new spectra on the
    training axis.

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
    if are_spectra and len(inside) >= FEWEST_POINTS and recipe != "leader":
        smooth = int(DEFAULTS["smooth"]) if smooth is None else smooth
        baseline = baseline or str(DEFAULTS["baseline"])
        normalise = normalise or str(DEFAULTS["normalise"])
    steps: list[Step] = [MzRange(mz_min, mz_max)] if has_range or are_spectra else []
    if smooth:
        steps.append(Smooth(smooth))
    if baseline not in (None, "none"):
        steps.append(RemoveBaseline(str(baseline)))
    if ppm is not None:
        steps.append(PpmBins(ppm))
    if normalise not in (None, "none"):
        steps.append(Normalise(str(normalise)))
    if peaks:
        steps.append(DetectPeaks())
    return steps
