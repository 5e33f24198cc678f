"""From the options of a run to its steps."""

from typing import Any, Literal

import numpy as np

from ..data.axis import is_profile
from ..model.step import Step
from ..utils.arrays import FloatArray
from ..utils.errors import InputError
from . import estimators
from .base import BaseSearch
from .fitness import Fitness
from .settings import component

FEWEST_POINTS = 500  # of a spectrum that the defaults suit


def preparation_steps(
    mz: FloatArray | None,
    recipe: str | BaseSearch = "flexible",
    *,
    mz_min: float | Literal["noise"] | None = None,
    mz_max: float | None = None,
    ppm: int | None = None,
    smooth: int | None = None,
    baseline: str | None = None,
    align: bool | None = None,
    normalise: str | None = None,
    peaks: bool | None = None,
) -> list[Step]:
    """Choose the preprocessing steps for spectra, as `evoprot run` does.

    An option left at None takes its default, and 0, False or "none" turns it off. The defaults,
    which predict best in tests/benchmarks/accuracy/preparation.py, are for whole spectra: not for
    tables of peaks, nor for a recipe or search whose fitness needs raw intensities. For spectra
    the first step is always an `MzRange`, which puts new spectra on the training axis.

    Parameters
    ----------
    mz
        The m/z value of each column, or None for data that are no spectra and get no steps.
    recipe
        The search that follows the steps, or the name of its recipe.
    mz_min, mz_max
        The range to keep. `mz_min="noise"` cuts off the matrix noise.
    ppm
        The width of the bins to sum into. By default there are none.
    smooth
        The half window of `Smooth`, in points.
    baseline, normalise
        The methods of `RemoveBaseline` and `Normalise`. By default nothing is normalised.
    align, peaks
        Whether to add `Align` and `DetectPeaks`.

    Returns
    -------
    list of Step
        The unfitted steps, in their order.

    Examples
    --------
    >>> preparation_steps(np.linspace(1000, 2000, 5000), "leader", mz_min=1500)
    [MzRange(low=1500)]
    """
    has_range = mz_min is not None or mz_max is not None
    if mz is None:
        if has_range or ppm or smooth or align or peaks or {baseline, normalise} - {None, "none"}:
            raise InputError("Preparation is for spectra, but these features are no m/z values.")
        return []
    mz = mz[~np.isnan(mz)]
    low, high = -np.inf if mz_min in (None, "noise") else mz_min, mz_max or np.inf
    inside = mz[(low <= mz) & (mz <= high)]
    are_spectra = len(mz) >= FEWEST_POINTS and is_profile(np.sort(mz))
    search = estimators.recipe(recipe) if isinstance(recipe, str) else recipe
    needs_raw = Fitness.resolve(search.fitness).needs_raw
    by_default = are_spectra and len(inside) >= FEWEST_POINTS and not needs_raw

    steps = [step("mz_range", low=mz_min, high=mz_max)] if has_range or are_spectra else []
    if smooth:
        steps.append(step("smooth", half_window=smooth))
    elif smooth is None and by_default:
        steps.append(step("smooth", only_wide=True))
    if baseline is not None and baseline != "none":
        steps.append(step("remove_baseline", method=baseline))
    elif baseline is None and by_default:
        steps.append(step("remove_baseline", only_wide=True))
    # Unsmoothed or binned spectra are asked for in order to search their points as they are.
    by_default &= ppm is None and smooth != 0
    if align or (align is None and by_default):
        steps.append(step("align", only_wide=not align))
    if ppm is not None:
        steps.append(step("ppm_bins", ppm=ppm))
    if normalise is not None and normalise != "none":
        steps.append(step("normalise", method=normalise))
    if peaks or (peaks is None and by_default):
        steps.append(step("detect_peaks", only_wide=not peaks))
    return steps


def step(name: str, /, **params: Any) -> Step:
    made: Step = component("step", name, **params)
    return made
