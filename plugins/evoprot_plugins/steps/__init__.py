"""The built-in steps that prepare spectra."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_step() -> list[type[evoprot.Step]]:
    from .align import Align
    from .bin import PpmBins
    from .cut import MzRange
    from .detect_peaks import DetectPeaks
    from .normalise import Normalise
    from .remove_baseline import RemoveBaseline
    from .smooth import Smooth

    return [MzRange, Smooth, RemoveBaseline, Align, PpmBins, Normalise, DetectPeaks]
