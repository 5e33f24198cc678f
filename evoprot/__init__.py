"""Evolutionary search for small biomarker panels, with honest estimates of how good they are.

The public names are those of `__init__.pyi`. They load on first use, so that `evoprot --help` and
a plugin's registration do not pay for numba or scikit-learn.
"""

import lazy_loader

__version__ = "0.3.0"

# Built-in plugins that are scikit-learn estimators, and so are used by their class.
_ESTIMATORS = {
    "step": ("Align", "DetectPeaks", "MzRange", "Normalise", "PpmBins", "RemoveBaseline", "Smooth"),
    "baseline": ("BestMarker", "Boosting", "Lasso", "PAM"),
}
_own, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += [name for names in _ESTIMATORS.values() for name in names]


def __getattr__(name: str) -> object:
    for kind, names in _ESTIMATORS.items():
        if name in names:
            from .plugin.registry import installed
            from .utils.wording import snake_case

            return installed().find(kind, snake_case(name)).cls
    return _own(name)


def _new(stored_name: str) -> object:
    """An empty instance of a stored class. Pickles call this, so it keeps its name and place."""
    from .plugin.stored import stored_class

    return object.__new__(stored_class(stored_name))


def __dir__() -> list[str]:
    return sorted(__all__)
