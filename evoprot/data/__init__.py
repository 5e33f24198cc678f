"""Tables of measurements: the `Dataset` that files give, its features, and checks on input."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
