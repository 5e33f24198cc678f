"""What a run can do between generations: give a context, score panels, and keep its records."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import __version__
from ..contracts.blame import blaming
from ..contracts.breeding import StrategyContext
from ..contracts.fitness import Climb
from ..contracts.panels import Panels
from ..contracts.population import Finding, Scored
from ..contracts.space import SearchSpace
from ..contracts.strategy import Strategy
from ..core.arrays import Genomes, IntArray, read_only
from . import records
from .generation import Generation, hall_of_fame, oldest_first
from .offspring import expressed
from .plan import Plan
from .scoring import Evaluator
from .state import RunState, copied

BREEDING = (
    "encoding",
    "selection",
    "crossover",
    "mutation",
    "crossover_rate",
    "mutation_rate",
    "variation",
    "population_size",
)


@dataclass
class Run:
    plan: Plan
    space: SearchSpace
    evaluator: Evaluator
    state: RunState
    starts: list[IntArray]

    def __post_init__(self) -> None:
        self.maximize = self.plan.fitness.maximize
        self.rng = np.random.default_rng(self.state.seed)
        self.states: dict[str, dict[Any, Any]] = defaultdict(dict, copied(self.state.states))
        self.starts = [] if self.state.hall else list(self.starts)
        self._settings = {key: getattr(self.plan, key) for key in BREEDING}
        self._clock_zero = time.perf_counter() - self.state.seconds
        none = Panels.of([])
        self._nobody = Scored.of(none.columns, none, {"score": np.empty(0)}, self.maximize)
        self._climber: Climb | None = None
        self._climbed = 0  # evaluations since the last generation
        with blaming(self.plan.stop):
            is_free = (
                self.plan.stop.evaluations_left(self.context().given_to(self.plan.stop)) == math.inf
            )
        if is_free:
            with blaming(self.plan.fitness):
                self._climber = self.plan.fitness.climber(self.evaluator.prepared, self.space)
        if self.state.evoprot != __version__:
            self._score_again()
        if self.state.generator is not None:
            self.rng.bit_generator.state = self.state.generator
        self.hall = hall_of_fame(self.state.hall, self.maximize)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._clock_zero

    def context(self) -> StrategyContext:
        state = self.state
        best = replace(state.hall[0], panel=read_only(state.hall[0].panel)) if state.hall else None
        return StrategyContext(
            space=self.space,
            rng=self.rng,
            maximize=self.maximize,
            generation=max(state.generation, 0),
            evaluations=state.evaluations,
            seconds=self.seconds,
            history=state.history,
            best=best,
            population=state.population or self._nobody,
            genomes=read_only(state.population.genomes) if state.population else None,
            state=self.states["strategy"],
            states=self.states,
            starts=self.starts,
            climb=self._climb if self._climber else None,
            **self._settings,
        )

    def _climb(self, columns: IntArray) -> IntArray:
        assert self._climber is not None
        starts = self.space.repair(columns, self.rng).columns
        with blaming(self.plan.fitness):
            panels, count = self._climber(starts)
        self._climbed += int(count)
        return panels

    def scored(self, genomes: Genomes, panels: Panels, deadline: float = math.inf) -> Scored:
        """At least the first genome, and all unless the deadline or Ctrl-C comes first."""
        values = self.evaluator(panels, deadline)
        done = slice(len(values["score"]))
        return Scored.of(genomes[done], panels.take(done), values, self.maximize)

    def with_objectives(self, scored: Scored, context: StrategyContext) -> Scored:
        strategy = self.plan.strategy
        if not scored or not strategy.overrides(Strategy, "objectives_of"):
            return scored
        with blaming(strategy):
            objectives = np.asarray(strategy.objectives_of(scored, context), float)
            if objectives.ndim != 2 or len(objectives) != len(scored):
                raise ValueError(f"objectives are a row for each genome, not {objectives.shape}")
        return replace(scored, objectives=objectives)

    def after(self, generation: Generation, population: Scored, **columns: Any) -> RunState:
        """The state after a generation that `hall` has seen. `columns` go to its history."""
        state, hall = self.state, oldest_first(self.hall)
        evaluations, self._climbed = state.evaluations + len(generation.scored) + self._climbed, 0
        row = records.history_row(generation, evaluations, hall[0])
        row["diversity"] = records.diversity(population.panels, self.space.n_features)
        return RunState(
            seed=state.seed,
            generation=generation.number,
            evaluations=evaluations,
            failed=state.failed + int(row["failed"]),
            seconds=generation.seconds,
            history=records.extended(state.history, row | columns),
            hall=hall,
            by_size=records.best_by_size(state.by_size, generation),
            population=population,
        )

    def conclude(self) -> Finding:
        """Complete the records, and return the panel that the fitness wants reported."""
        state, fitness, strategy = self.state, self.plan.fitness, self.plan.strategy
        best, prepared, context = state.hall[0], self.evaluator.prepared, self.context()
        with blaming(strategy):
            others, front = strategy.alternatives(context), strategy.front(context)
        if others is None:
            alternatives = records.alternatives(best, context.population, self.space.n_features)
        else:
            alternatives = tuple(others)
        with blaming(fitness):
            smaller = fitness.smaller_panels(best.panel, prepared, self.space)
            by_size = state.by_size
            if smaller:
                by_size = records.best_by_size(by_size, self._aside(smaller))
            chosen = fitness.final_panel(best.panel, prepared, self.space)
            if not np.array_equal(chosen, best.panel):
                best = self._aside([chosen]).finding(0)
        self.state = replace(
            state, by_size=by_size, alternatives=alternatives, front=tuple(front or ())
        )
        return best

    def _aside(self, panels: list[IntArray]) -> Generation:
        """Panels that describe the result, and are no part of the search."""
        valid = self.space.repair(Panels.of(panels).columns, self.rng).sorted()
        generation = Generation(valid.columns, valid, self.state.generation)
        generation.scored = self.scored(valid.columns, valid)
        generation.seconds = self.state.seconds
        return generation

    def _score_again(self) -> None:
        """Another release's fitness may have scored on another scale."""
        state, context = self.state, self.context()

        def found_again(findings: list[Finding]) -> list[Finding]:
            fresh = self._aside([one.panel for one in findings]).scored
            pairs = zip(findings, fresh, strict=True)
            again = [replace(old, score=new.score, metrics=new.metrics) for old, new in pairs]
            return [one for one in again if not math.isnan(one.score)]

        def scored_again(old: Scored) -> Scored:
            if not old:
                return self._nobody
            return self.with_objectives(self.scored(*expressed(old.genomes, context)), context)

        hall = found_again(list(state.hall))
        hall.sort(key=lambda one: one.score, reverse=self.maximize)
        for kind, own in copied(state.states, scored_again).items():
            self.states[kind].update(own)
        self.state = replace(
            state,
            hall=tuple(hall),
            by_size={len(one.panel): one for one in found_again(list(state.by_size.values()))},
            population=scored_again(context.population),
            states=copied(self.states),
            evoprot=__version__,
        )
