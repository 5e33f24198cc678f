"""What a component may know about the run that it serves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from ..core.arrays import FloatArray, Genomes, IntArray, read_only
from .space import SearchSpace


class GenomeEncoding(Protocol):
    """What operators may ask of the run's `Encoding`."""

    genome: ClassVar[str]

    def sample_all(self, count: int, context: Context) -> Genomes: ...
    def stack(self, genomes: Sequence[Any]) -> Genomes: ...
    def unstack(self, genomes: Genomes) -> list[Genomes]: ...


@dataclass(frozen=True, eq=False)
class Population:
    """How each individual stands: its score as the fitness gave it, and its panel's size.

    Individuals with equal `keys` have the same panel.
    """

    scores: FloatArray
    sizes: IntArray
    keys: IntArray
    maximize: bool = True

    @cached_property
    def merit(self) -> FloatArray:
        """The scores turned so that higher is better, with NaN as minus infinity."""
        return read_only(np.fmax(self.scores if self.maximize else -self.scores, -np.inf))

    @cached_property
    def shares(self) -> FloatArray:
        """Shares in proportion to a score, or to the reciprocal of a cost. Failures get none.

        Values that are not all positive are first shifted to lie one range above zero.
        """
        valid = ~np.isnan(self.scores)
        values, weights = self.scores[valid], np.zeros(len(self))
        if not len(values) or values.min() == values.max():
            weights[valid if len(values) else slice(None)] = 1
        else:
            values = values / np.abs(values).max()
            if values.min() <= 0:
                values = values - values.min() + np.ptp(values)
            weights[valid] = values if self.maximize else values.min() / values
        return read_only(weights / weights.sum())

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: IntArray) -> Population:
        return Population(self.scores[rows], self.sizes[rows], self.keys[rows], self.maximize)

    def __add__(self, other: Population) -> Population:
        return Population(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.keys, other.keys]),
            self.maximize,
        )


@dataclass(frozen=True, eq=False)
class Finding:
    """A scored panel, and when in the run it was found. The score is no estimate of accuracy."""

    panel: IntArray
    score: float
    metrics: Mapping[str, float] = field(default_factory=dict)
    generation: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Context:
    """The read-only state of a run. Draw every random number from `rng`.

    `generation` is the last one scored, the first being 0. `history` has a row for each, with
    `gen`, `evaluations`, `best` (so far), `top`, `mean`, `mean_size`, `failed` and `seconds`;
    in long runs old rows are thinned out. `population` and `genomes` are the current survivors.
    They and `best` are None until generation 0 is scored.
    """

    space: SearchSpace
    rng: np.random.Generator
    encoding: GenomeEncoding
    maximize: bool = True
    generation: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    history: Sequence[Mapping[str, float]] = ()
    best: Finding | None = None
    population: Population | None = None
    genomes: Genomes | None = None
