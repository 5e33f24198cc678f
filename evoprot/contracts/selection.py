"""The contract of a selection scheme."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, IntArray
from .component import Component, FunctionComponent
from .context import Context
from .population import Population


class Selection(Component):
    """Picks parents, and if it wishes survivors, by index. Implement `select`."""

    kind = "selection"

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        """The indices of `count` parents; neighbours in this list are paired.

        Higher `merit` is better whatever the fitness's direction, and minus infinity marks a
        failed score. `context.population` has the scores themselves and the panels' sizes.
        """
        raise NotImplementedError("implement select(self, merit, count, context)")

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        """The indices of `count` survivors among the old population followed by its offspring.

        They make up the next population in this order. By default the offspring replace their
        parents.
        """
        return np.arange(len(candidates) - count, len(candidates))

    def needs(self) -> set[str]:
        """The metrics that the fitness must report: by default, for the schemes that this holds."""
        parameters = self.get_params(deep=False).values()
        return set().union(*(one.needs() for one in parameters if isinstance(one, Selection)))

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Selection":
        return FunctionSelection(function)


class FunctionSelection(FunctionComponent, Selection):
    called_with = ("merit", "count", "context")

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return self.function(merit, count, context)
