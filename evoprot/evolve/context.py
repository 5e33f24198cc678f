"""What a component may know about the run that it serves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np

from ..utils.arrays import Genomes
from .population import Finding, Population
from .space import SearchSpace


class GenomeEncoding(Protocol):
    """What operators may ask of the run's `Encoding`."""

    genome: ClassVar[str]

    def sample_all(self, count: int, context: Context) -> Genomes: ...
    def stack(self, genomes: Sequence[Any]) -> Genomes: ...
    def unstack(self, genomes: Genomes) -> list[Genomes]: ...


@dataclass(frozen=True, eq=False)
class Context:
    """What a component knows of its run. Draw every random number from `rng`.

    `generation` is the last one scored, the first being 0. `history` has a row for each, with
    `gen`, `evaluations`, `best` (so far), `top`, `mean`, `mean_size`, `failed`, `diversity` and
    `seconds`; in long runs old rows are thinned out. `population` and `genomes` are the current
    survivors. They and `best` are None until generation 0 is scored.

    All is read-only but `state`, the component's own dict for this run. Checkpoints keep it, so
    it holds numbers, text, arrays, `Scored`, and lists and dicts of those. A key that starts with
    an underscore may hold anything, and is gone after a resume.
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
    state: dict[Any, Any] = field(default_factory=dict)

    def within(self, name: str) -> Context:
        """The context for a component that this one holds: it has a `state` of its own."""
        return replace(self, state=self.state.setdefault(name, {}))
