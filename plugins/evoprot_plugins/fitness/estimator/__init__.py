"""The fitness `estimator`: any scikit-learn estimator, scorer and splitter."""

from .fitness import Estimator
from .model import EstimatorModel, QuantityModel

__all__ = ["Estimator", "EstimatorModel", "QuantityModel"]
