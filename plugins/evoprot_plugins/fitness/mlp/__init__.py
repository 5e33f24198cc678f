"""The fitness `mlp`: a compiled neural network."""

from .fitness import Mlp, MlpModel

__all__ = ["Mlp", "MlpModel"]
