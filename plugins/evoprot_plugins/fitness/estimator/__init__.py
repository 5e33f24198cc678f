"""The fitness `estimator`: any scikit-learn estimator, scorer and splitter."""

from .fitness import Estimator

__all__ = ["Estimator"]
