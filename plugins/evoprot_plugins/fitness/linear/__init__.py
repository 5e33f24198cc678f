"""The default fitness: a regularised linear discriminant on normal scores of ranks."""

from .fitness import Linear
from .model import LinearModel

__all__ = ["Linear", "LinearModel"]
