"""The fitness `linear`: a regularised linear discriminant on robust scores."""

from .fitness import Linear
from .model import LinearModel

__all__ = ["Linear", "LinearModel"]
