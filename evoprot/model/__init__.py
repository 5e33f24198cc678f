"""All that predicts for a new sample: preprocessing steps, the model, and quality control."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
