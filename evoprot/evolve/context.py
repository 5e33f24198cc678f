"""What a component may know about the run that it serves."""

from __future__ import annotations

import math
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


@dataclass(frozen=True)
class Budget:
    """What the stopping rules leave to spend, as a generation begins.

    Attributes
    ----------
    evaluations, generations, seconds
        What is left of each, this generation included. It is infinite where no rule limits it.
    spent
        The share that is used of whichever is nearest its end, from 0 to 1. Annealing can cool by
        it under any kind of limit. It stays 0 if none of the three is limited.
    """

    evaluations: float = math.inf
    generations: float = math.inf
    seconds: float = math.inf
    spent: float = 0.0


@dataclass(frozen=True, eq=False)
class Context:
    """What a component knows of its run. All of it is read-only, except `state`.

    Attributes
    ----------
    space, encoding
        The limits on a panel, and the meaning of a genome.
    rng
        The generator to draw every random number from, so that a seed repeats the run.
    maximize
        Whether a higher score is better.
    generation
        The number of the generation at hand, counted from 0. For a strategy and its operators it is
        the one being made, and for stopping rules and observers the one just scored.
    evaluations, seconds
        The effort so far.
    history
        A row for each generation, with `gen`, `evaluations`, `best` (so far), `top`, `mean`,
        `mean_size`, `failed`, `diversity` and `seconds`. In long runs, old rows are thinned out.
    best, population, genomes
        The best finding so far, the current survivors, and their genomes. Each is None until
        generation 0 is scored.
    state
        The component's own dict for this run. Checkpoints keep it, so it may hold only numbers,
        text, arrays, `Population`, and lists and dicts of those. A key that starts with an
        underscore may hold anything, and is gone after a resume.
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
        """Make the context for a component that is nested in this one.

        Parameters
        ----------
        name
            A key that tells it from any other nested component.

        Returns
        -------
        Context
            The same context, with a `state` of its own.
        """
        return replace(self, state=self.state.setdefault(name, {}))
