"""The settings of one run, checked against each other before it starts."""

import math
import os
from dataclasses import dataclass
from typing import Literal

from ..plugin.registry import installed
from ..utils.arrays import IntArray
from ..utils.errors import InputError, listing
from .encoding import Encoding
from .fitness import BaseFitness
from .operators import Crossover, Mutation, Operator, Selection
from .proposal import Proposal
from .space import SearchSpace
from .stopping import StopRule
from .strategy import Strategy
from .tuning import Tuning

POPULATIONS_IN_MEMORY = 4  # They are the parents, their copies, the children and an operator's own.
BYTES_OF_BOOKKEEPING = 100  # Each individual also has a score, a key, a size and its descent.

# To ignore these methods of a fitness would change its results without a word.
REPLACED_METHODS = {
    "final_panel": "`choose_panel(panels, prepared, space)`, which picks one of the scored panels",
    "proposal": "the search's parameter `proposal`, which takes a function or an evoprot.Proposal",
}


@dataclass(frozen=True)
class Plan:
    """The components and numbers of a search. Making one checks that they suit each other."""

    strategy: Strategy
    encoding: Encoding
    fitness: BaseFitness
    proposal: Proposal
    selection: Selection
    crossover: Crossover
    mutation: Mutation
    stop: StopRule
    crossover_rate: float
    mutation_rate: float
    variation: Literal["sequential", "split"]
    population_size: int
    tuning: Tuning

    def __post_init__(self) -> None:
        for method, successor in REPLACED_METHODS.items():
            if callable(getattr(self.fitness, method, None)):
                raise InputError(
                    f"The {self.fitness.label} has a method `{method}`, which no search calls. "
                    f"Replace it by {successor}."
                )
        self.encoding.check_fitness(self.fitness)
        used = [getattr(self, kind) for kind in self.strategy.uses]
        for part in (self.strategy, *used):
            if not isinstance(part, Selection) and not part.suits(self.encoding):
                raise InputError(
                    f"The {part.label} does not suit the {self.encoding.label}{_kinds(part)}. "
                    f"These do: {listing(self._suitable(part), most=20)}."
                )
        reported = set(self.fitness.metrics)
        for part in (self.stop, self.strategy, *used):
            if hasattr(part, "needs") and (lacking := sorted(part.needs() - reported)):
                kind = "stopping rule" if part is self.stop else part.kind
                raise InputError(
                    f"The {kind} {part!r} needs the metric {listing(lacking)}, but the "
                    f"{self.fitness.label} reports {listing(self.fitness.metrics) or 'none'}."
                )

    def _suitable(self, like: Operator | Strategy) -> list[str]:
        return [
            entry.name
            for entry in installed().entries(like.kind)
            if entry.cls.genomes is None or self.encoding.genome in entry.cls.genomes
        ]

    def memory(self, space: SearchSpace) -> int:
        """The bytes that a run over `space` needs for its populations."""
        each = self.encoding.bytes_per_individual(space) + BYTES_OF_BOOKKEEPING
        return POPULATIONS_IN_MEMORY * self.population_size * each

    def check_room(self, space: SearchSpace, starts: list[IntArray]) -> None:
        """Refuse a population that the memory cannot hold, or that cannot hold the given panels."""
        if (needed := self.memory(space)) > (total := _machine_memory()):
            raise InputError(
                f"A population of {self.population_size:,} over {space.n_features:,} features "
                f"needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
                f"{total / 1e9:,.1f} GB. Lower population_size or max_features."
            )
        if len(starts) > self.population_size:
            raise InputError(
                f"{len(starts)} initial_panels exceed population_size={self.population_size}."
            )


def _kinds(component: Operator | Strategy) -> str:
    kinds = getattr(component, "suited", None) or component.genomes
    return f", since it is for genomes of the kind {' or '.join(map(repr, kinds))}" if kinds else ""


def _machine_memory() -> float:
    if not hasattr(os, "sysconf"):  # Windows refuses by itself what it cannot hold.
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
