"""Where the arrays meet DEAP's objects."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap import tools

from ..contracts.breeding import Offspring
from ..contracts.individuals import Individual
from ..contracts.panels import Panels
from ..contracts.population import Finding, Scored
from ..core.arrays import Genomes, IntArray

HALL_OF_FAME_SIZE = 10


def hall_of_fame(findings: tuple[Finding, ...], maximize: bool) -> tools.HallOfFame:
    hall = tools.HallOfFame(HALL_OF_FAME_SIZE)
    for finding in findings:
        hall.insert(Individual.of(finding, maximize))
    return hall


def oldest_first(hall: tools.HallOfFame) -> tuple[Finding, ...]:
    """The findings, best first. DEAP ranks a newcomer above its equals, but a tie is no gain."""
    worst_first = hall[::-1]
    ranked = sorted(worst_first, key=lambda one: one.fitness.wvalues, reverse=True)
    return tuple(individual.finding for individual in ranked)


@dataclass
class Generation(list[Individual]):
    """A new generation, as arrays.

    As the list that DEAP walks, it holds just the individuals that may enter the hall of fame:
    an object for every one would be a large part of a generation's time.
    """

    genomes: Genomes
    panels: Panels
    number: int
    offspring: Offspring | None = None
    seconds: float = 0.0
    scored: Scored = field(init=False)  # those that the budget had room for

    def finding(self, row: int) -> Finding:
        return self.scored.finding(row, self.number, self.seconds)

    def individuals(self) -> list[Individual]:
        """Every scored panel, for DEAP's statistics."""
        return [
            Individual.of(self.finding(row), self.scored.maximize)
            for row in range(len(self.scored))
        ]

    def whole(self) -> Scored:
        """All that were generated. Those that the budget had no room for count as failed."""
        scored, lacking = self.scored, len(self.panels) - len(self.scored)
        if not lacking:
            return scored
        values = {
            name: np.concatenate([one, np.full((lacking, *one.shape[1:]), np.nan)])
            for name, one in {"score": scored.scores, **scored.metrics}.items()
        }
        return Scored.of(self.genomes, self.panels, values, scored.maximize)

    def best_first(self, beating: Any, one_per: IntArray) -> list[int]:
        """The rows with a merit above `beating`, less all but the best of each `one_per`."""
        merit = self.scored.merit
        rows = np.flatnonzero(merit > beating)
        if len(rows) > 1:
            rows = rows[np.argsort(-merit[rows], kind="stable")]
            rows = rows[np.sort(np.unique(one_per[rows], return_index=True)[1])]
        return list(rows.tolist())

    def offer_to(self, hall: tools.HallOfFame) -> list[tuple[float]]:
        """Fill the list with the contenders for `hall`, and return their fitness values."""
        bar = hall[-1].fitness.wvalues[0] if len(hall) == hall.maxsize else -np.inf
        rows = self.best_first(bar, self.scored.keys)[: hall.maxsize]
        self.extend(Individual.of(self.finding(row), self.scored.maximize) for row in rows)
        return [(individual.finding.score,) for individual in self]
