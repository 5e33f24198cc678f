"""A run as a DEAP toolbox, for scripts that bring their own loop."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from deap import base

from ..contracts.individuals import Breeder
from ..contracts.panels import Panels
from ..contracts.population import Scored
from ..contracts.selection import Selection
from ..core.arrays import Genomes
from .generation import Generation
from .offspring import as_genomes, expressed
from .run import Run


def toolbox_of(run: Run) -> base.Toolbox:
    parts = _Parts(run)
    toolbox = parts.toolbox()
    for name in ("individual", "population", "evaluate", "map", "select", "panel"):
        toolbox.register(name, getattr(parts, name))
    return toolbox


class _Parts(Breeder):
    """Each batch that is scored counts as a generation, so that operators see a run's context."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.context())
        self.run = run

    def _reseed(self) -> None:
        """A DEAP script expects `random.seed` to fix all that follows."""
        seed = [self.run.state.seed, random.getrandbits(64)]
        self.run.rng.bit_generator.state = np.random.PCG64(seed).state

    def catch_up(self) -> None:
        if self.pairs or self.mutants:
            self._reseed()
            super().catch_up()

    def population(self, n: int | None = None) -> list[Any]:
        """`n` valid individuals; by default `population_size`. `initial_panels` come first."""
        self._reseed()
        if not (count := self.context.population_size if n is None else n):
            return []
        return self.individuals(expressed(self.context.sample(count), self.context)[0])

    def individual(self) -> Any:
        return self.population(1)[0]

    def panel(self, individual: Any) -> list[int]:
        """The columns of X that an individual stands for."""
        return list(self.run.space.columns_of(self._expressed([individual])[1][0]).tolist())

    def evaluate(self, individual: Any) -> tuple[float]:
        """The score, as DEAP's tuple. The individual is repaired in place."""
        return self._scores([individual])[0]

    def map(self, function: Callable[..., Any], *items: Iterable[Any]) -> list[Any]:
        """As `map`, but our own `evaluate` gets all individuals at once."""
        # A decorator copies the attributes of the partial that it wraps, but not its `func`.
        if getattr(function, "func", function) != self.evaluate:
            return list(map(function, *items))
        individuals = list(items[0])
        return self._scores(individuals) if individuals else []

    def select(self, individuals: Sequence[Any], k: int) -> list[Any]:
        """Parents; or survivors, if some must go and the selection picks those."""
        if not k:
            return []
        context, among = self.context, self._as_scored(individuals)
        picks_survivors = k < len(among) and context.selection.overrides(Selection, "survive")
        self._reseed()
        rows = context.survivors(among, k) if picks_survivors else context.select(k, among)
        return [individuals[row] for row in rows.tolist()]

    def _expressed(self, individuals: Sequence[Any]) -> tuple[Genomes, Panels]:
        genomes = as_genomes(self.genomes(individuals), self.context)
        return expressed(genomes, self.context)

    def _scores(self, individuals: list[Any]) -> list[tuple[float]]:
        run, (genomes, panels) = self.run, self._expressed(individuals)
        self.rewrite(individuals, genomes)
        generation = Generation(genomes, panels, run.state.generation + 1, seconds=run.seconds)
        generation.scored = scored = run.scored(genomes, panels)
        if run.evaluator.interrupted:
            run.evaluator.interrupted = False
            raise KeyboardInterrupt
        for one, values in zip(generation, generation.offer_to(run.hall), strict=True):
            one.fitness.values = values
        run.hall.update(generation)
        if run.hall:
            run.state = run.after(generation, scored)
            self.context = run.context()
        if self.context.selection.needs():
            for individual, finding in zip(individuals, scored, strict=True):
                individual.origin = finding
        # To DEAP, a NaN is better than everything.
        return [(value,) for value in (scored.merit if run.maximize else -scored.merit).tolist()]

    def _as_scored(self, individuals: Sequence[Any]) -> Scored:
        merit = np.array([(one.fitness.wvalues or [math.nan])[0] for one in individuals])
        scores = np.where(np.isfinite(merit), merit if self.run.maximize else -merit, np.nan)
        scored = Scored.of(*self._expressed(individuals), {"score": scores}, self.run.maximize)
        metrics = {
            name: np.array([one.origin.metrics[name] for one in individuals])
            for name in self.context.selection.needs()
        }
        return replace(scored, metrics=metrics)
