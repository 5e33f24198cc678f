"""The built-in steps that prepare spectra."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_step() -> list[type[evoprot.Step]]:
    from .align import Align
    from .axis import MzRange, PpmBins
    from .intensities import Normalise, RemoveBaseline, Smooth
    from .peaks import DetectPeaks

    return [MzRange, Smooth, RemoveBaseline, Align, PpmBins, Normalise, DetectPeaks]
