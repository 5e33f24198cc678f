"""The default fitnesses for a number and for survival: a wide model, projected onto the panel."""

from .fitness import Cox, LeastSquares, SumModel

__all__ = ["Cox", "LeastSquares", "SumModel"]
