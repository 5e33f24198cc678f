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
    checked before the run and named in the report. `defaults` names those that it gets unless the
    search sets them.
    """

    kind = "strategy"
    genomes: ClassVar[tuple[str, ...] | None] = None
    uses: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[Mapping[str, str]] = {}

    def generate(self, context: StrategyContext) -> Any:
        """Propose the genomes of the next generation. Each costs an evaluation.

        Parameters
        ----------
        context
            The `StrategyContext` of the run. Its `population` is empty in the first call.

        Returns
        -------
        array-like or Offspring
            Any number of genomes, one a row. With an encoding of lists, masks also serve.
        """
        raise NotImplementedError("implement generate(self, context)")

    def update(self, scored: Scored, context: StrategyContext) -> Scored | None:
        """Optional: learn from the scores, and choose the next population.

        Parameters
        ----------
        scored
            All that `generate` proposed, in its order. If the budget ends within the generation,
            the genomes that were not scored come back as failed.
        context
            The `StrategyContext` of the run.

        Returns
        -------
        Population or None
            The next population. None stands for `scored` itself.
        """
        return None

    def objectives_of(self, scored: Scored, context: StrategyContext) -> FloatArray:
        """Optional: compute the objectives of a multi-objective search.

        Parameters
        ----------
        scored
            A newly scored generation.
        context
            The `StrategyContext` of the run.

        Returns
        -------
        ndarray
            Individuals x objectives, with higher better. It becomes `scored.objectives`.
        """
        return scored.objectives

    def objective_directions(self, maximize: bool) -> list[tuple[str, bool]]:
        """Optional: name the columns of `objectives_of`, so that a study measures fronts by them.

        The study then calls `objectives_of` on the panels of its other variants too, with a
        plain `Context`. So name only objectives that depend on nothing but the scored panel.

        Parameters
        ----------
        maximize
            Whether a higher score is better.

        Returns
        -------
        list of (str, bool)
            Each objective's name, and False if it is a cost, which `objectives_of` negates.
        """
        return []

    def log(self, context: StrategyContext) -> Mapping[str, float]:
        """Optional: add to this generation's row of the logbook.

        Parameters
        ----------
        context
            The `StrategyContext` of the run.

        Returns
        -------
        dict
            A number for each further column.
        """
        return {}

    def finalists(self, context: StrategyContext) -> Scored | None:
        """Optional: name the winner so far, after each generation. A noisy fitness needs this.

        Parameters
        ----------
        context
            The `StrategyContext` of the run, with the population that `update` returned.

        Returns
        -------
        Population or None
            Scored individuals, with the scores that the strategy believes. They become the hall of
            fame, and the best is the winner. With None, the best score that was ever made wins.
        """
        return None

    def alternatives(self, context: StrategyContext) -> Scored | None:
        """Optional: choose the search's `alternatives_` when the run ends.

        Parameters
        ----------
        context
            The `StrategyContext` of the run.

        Returns
        -------
        Population or None
            Good panels that differ. With None they come from the last population.
        """
        return None

    def front(self, context: StrategyContext) -> Scored | None:
        """Optional: choose the search's `pareto_front_` when the run ends.

        Parameters
        ----------
        context
            The `StrategyContext` of the run.

        Returns
        -------
        Population or None
            The front. With None it trades the score against the size.
        """
        return None

    def needs(self) -> set[str]:
        """The metrics that the fitness must report."""
        return set()

    def suits(self, encoding: Encoding) -> bool:
        """Tell whether this strategy can work on an encoding's genomes.

        Parameters
        ----------
        encoding
            The search's `Encoding`.

        Returns
        -------
        bool
            If False, the search is refused before it runs.
        """
        return self.genomes is None or encoding.genome in self.genomes
