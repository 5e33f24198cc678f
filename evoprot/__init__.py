"""Evolutionary search for small biomarker panels, with honest estimates of how good they are.

The public names are those of `__init__.pyi`. They load on first use, so that `evoprot --help` and
a plugin's registration do not pay for numba or scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
