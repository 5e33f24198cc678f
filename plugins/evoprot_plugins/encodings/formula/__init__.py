"""Genetic programming: the encoding `formula`, with its operators, fitness, proposal and model."""

from .encoding import Formula
from .fitness import FormulaFit, Nonlinear
from .model import FormulaModel
from .operators import SubtreeCrossover, TreeMutation

__all__ = ["Formula", "FormulaFit", "FormulaModel", "Nonlinear", "SubtreeCrossover", "TreeMutation"]
