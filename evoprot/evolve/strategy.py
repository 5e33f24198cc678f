"""The contract of a search algorithm."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ..utils.arrays import FloatArray
from .breeding import StrategyContext
from .component import Component
from .encoding import Encoding
from .population import Scored


class Strategy(Component):
    """How genomes are proposed and kept: DEAP's `generate` and `update`. Implement `generate`.

    `genomes` lists the kinds of genome that it suits (see `Encoding`), and None stands for all.
    `uses` names those of "selection", "crossover" and "mutation" that it calls, so that they are
    checked before the run and named in the report.
    """

    kind = "strategy"
    genomes: ClassVar[tuple[str, ...] | None] = None
    uses: ClassVar[tuple[str, ...]] = ()

    def generate(self, context: StrategyContext) -> Any:
        """Any number of genomes, one a row, or an `Offspring`. Each costs an evaluation.

        Masks of bools also serve with an encoding of lists.
        """
        raise NotImplementedError("implement generate(self, context)")

    def update(self, scored: Scored, context: StrategyContext) -> Scored | None:
        """Learn from all that was generated, in its order, and return the next population.

        None stands for `scored` itself. Where the budget ends within a generation, the genomes
        that it had no room for come back as failed.
        """
        return None

    def objectives_of(self, scored: Scored, context: StrategyContext) -> FloatArray:
        """Optional: what `scored.objectives` is to hold, with higher better in each column."""
        return scored.objectives

    def log(self, context: StrategyContext) -> Mapping[str, float]:
        """Optional: more columns for this generation's row of the logbook."""
        return {}

    def alternatives(self, context: StrategyContext) -> Scored | None:
        """Optional: `alternatives_`. By default they come from the last population."""
        return None

    def front(self, context: StrategyContext) -> Scored | None:
        """Optional: `pareto_front_`. By default it trades the score against the size."""
        return None

    def needs(self) -> set[str]:
        """The metrics that the fitness must report."""
        return set()

    def suits(self, encoding: Encoding) -> bool:
        return self.genomes is None or encoding.genome in self.genomes
