"""Steps that prepare spectra. They are fitted inside each fold, and saved with the model."""

from .bin import PpmBins
from .choose import preparation_steps
from .cut import MzRange
from .detect_peaks import DetectPeaks
from .normalise import Normalise
from .remove_baseline import RemoveBaseline
from .smooth import Smooth
from .step import Step

__all__ = ["STEPS", "Step", "preparation_steps"]

STEPS: dict[str, type[Step]] = {
    step.__name__: step
    for step in (MzRange, Smooth, RemoveBaseline, PpmBins, Normalise, DetectPeaks)
}
