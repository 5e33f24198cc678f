"""A run as a DEAP toolbox, for scripts that bring their own loop."""

import math
import random
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from deap import base

from ..utils.arrays import Genomes
from .individuals import Breeder
from .loop import Run, as_genomes, express
from .operators import Selection
from .population import Population
from .records import Generation
from .scoring import evaluator
from .space import Panels
from .state import RunState


def toolbox_of(run: Run) -> base.Toolbox:
    """A toolbox whose functions use the encoding, fitness and operators of `run`."""
    functions = _Functions(run)
    toolbox = functions.toolbox()
    for name in ("individual", "population", "evaluate", "map", "select", "panel"):
        toolbox.register(name, getattr(functions, name))
    return toolbox


class _Functions(Breeder):
    """Each batch that is scored counts as a generation, so that operators see a run's context."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.context())
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        """The worker of a process pool gets a new run on the same problem."""
        run, scoring = self.run, self.run.evaluator
        return _in_a_worker, (run.plan, run.space, scoring.data, scoring.prepared, run.state.seed)

    def _reseed(self) -> None:
        """A DEAP script expects `random.seed` to fix all that follows."""
        seed = [self.run.state.seed, random.getrandbits(64)]
        self.run.rng.bit_generator.state = np.random.PCG64(seed).state

    def catch_up(self) -> None:
        with self.lock:
            if self.pairs or self.mutants:
                self._reseed()
                super().catch_up()

    def population(self, n: int | None = None) -> list[Any]:
        """`n` valid individuals; by default `population_size`. `initial_panels` come first."""
        with self.lock:
            self._reseed()
            if not (count := self.context.population_size if n is None else n):
                return []
            return self.individuals(express(self.context.sample(count), self.context)[0])

    def individual(self) -> Any:
        """One valid individual."""
        return self.population(1)[0]

    def panel(self, individual: Any) -> list[int]:
        """The columns of X that an individual stands for."""
        return list(self.run.space.columns_of(self._expressed_alone(individual)[1][0]).tolist())

    def evaluate(self, individual: Any) -> tuple[float]:
        """The individual's score, as DEAP's tuple. The individual is repaired in place."""
        return self._scores([individual], *self._expressed_alone(individual))[0]

    def map(self, function: Callable[..., Any], *items: Iterable[Any]) -> list[Any]:
        """As `map`, but our own `evaluate` gets all individuals at once."""
        # A decorator copies the attributes of the partial that it wraps, but not its `func`.
        if getattr(function, "func", function) != self.evaluate:
            return list(map(function, *items))
        if not (individuals := list(items[0])):
            return []
        with self.lock, self.run.evaluator:
            return self._scores(individuals, *self._expressed(individuals))

    def select(self, individuals: Sequence[Any], k: int) -> list[Any]:
        """`k` parents; or survivors, if some must go and the selection picks those."""
        if not k:
            return []
        with self.lock:
            context, among = self.context, self._as_population(individuals)
            picks_survivors = k < len(among) and context.selection.overrides(Selection, "survive")
            self._reseed()
            rows = context.survivors(among, k) if picks_survivors else context.select(k, among)
        return [individuals[row] for row in rows.tolist()]

    def _expressed(self, individuals: Sequence[Any]) -> tuple[Genomes, Panels]:
        return express(as_genomes(self.genomes(individuals), self.context), self.context)

    def _expressed_alone(self, individual: Any) -> tuple[Genomes, Panels]:
        """The genes seed their own repair, so it is the same in any thread, process or order.

        A process pool repairs and scores a copy. `panel` must find that copy's panel again.
        """
        with self.lock:
            genomes = as_genomes(self.genomes([individual]), self.context)
            rng = np.random.default_rng([self.run.state.seed, zlib.crc32(genomes.tobytes())])
            return express(genomes, replace(self.context, rng=rng))

    def _scores(
        self, individuals: list[Any], genomes: Genomes, panels: Panels
    ) -> list[tuple[float]]:
        run = self.run
        self.rewrite(individuals, genomes)
        scored = self._scored(genomes, panels)
        with self.lock:
            generation = Generation(genomes, panels, run.state.generation + 1, seconds=run.seconds)
            generation.scored = scored
            generation.offer_to(run.hall)
            run.hall.update(generation)
            if run.hall:
                run.state = run.after(generation, scored)
                self.context = run.context()
        # A failure is the worst infinity, since DEAP takes NaN to be better than everything.
        return [(value,) for value in (scored.merit if run.maximize else -scored.merit).tolist()]

    def _scored(self, genomes: Genomes, panels: Panels) -> Population:
        scored = self.run.scored(genomes, panels)
        if self.run.evaluator.interrupted:
            self.run.evaluator.interrupted = False
            raise KeyboardInterrupt
        return scored

    def _as_population(self, individuals: Sequence[Any]) -> Population:
        maximize, (genomes, panels) = self.run.maximize, self._expressed(individuals)
        merit = np.array([(member.fitness.wvalues or [math.nan])[0] for member in individuals])
        values = {"score": np.where(np.isfinite(merit), merit if maximize else -merit, np.nan)}
        if self.context.selection.needs():  # A pool's `map` brings back the scores alone.
            with self.run.evaluator:
                values |= self._scored(genomes, panels).metrics
        return Population.of(genomes, panels, values, maximize)


def _in_a_worker(plan: Any, space: Any, data: Any, prepared: Any, seed: int) -> _Functions:
    scoring = evaluator(plan.fitness, data, prepared, n_jobs=1)
    return _Functions(Run(plan, space, scoring, RunState(seed), []))
