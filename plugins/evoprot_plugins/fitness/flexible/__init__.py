"""The default fitness: linear where subjects are few, with the shapes that the data bear out."""

from .fitness import Flexible
from .model import FlexibleModel

__all__ = ["Flexible", "FlexibleModel"]
