"""One run: DEAP's generate-and-update loop, stepped a generation at a time."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pluggy
from deap import algorithms, base

from ..contracts.context import Context, Finding, Population
from ..contracts.panels import Panels
from ..contracts.selection import Selection
from ..contracts.space import SearchSpace
from ..core.arrays import Genomes, IntArray, read_only
from ..core.errors import PluginError
from ..formats.checkpoint import Checkpoint
from . import breeding, records
from .blame import blaming
from .generation import Generation, hall_of_fame, oldest_first
from .plan import Plan
from .scoring import Evaluator
from .state import RunState

INTERRUPTED = "interrupted"


@dataclass
class Run:
    plan: Plan
    space: SearchSpace
    evaluator: Evaluator
    state: RunState
    starts: list[IntArray]
    hooks: pluggy.HookRelay
    checkpoint: Checkpoint | None = None

    def __post_init__(self) -> None:
        self._maximize = self.plan.fitness.maximize
        self._rng = np.random.default_rng(self.state.seed)
        if self.state.generator is not None:
            self._rng.bit_generator.state = self.state.generator
        self._hall = hall_of_fame(self.state.hall, self._maximize)
        self._clock_zero = time.perf_counter() - self.state.seconds

    def evolve(self) -> str:
        """Run until a rule fires or Ctrl-C comes, and return the reason. `state` is the result."""
        toolbox = base.Toolbox()
        toolbox.register("generate", self._generate)
        toolbox.register("evaluate", self.evaluator)
        toolbox.register("map", self._score)
        toolbox.register("update", self._update)

        self.hooks.evoprot_run_start(context=self._context())
        whole = self.state
        try:
            while not (reason := self._reason_to_stop()):
                algorithms.eaGenerateUpdate(toolbox, 1, halloffame=self._hall, verbose=False)
                if self.evaluator.interrupted:
                    raise KeyboardInterrupt
                whole = self.state
                if self.checkpoint:
                    self.checkpoint.write_if_due(whole.to_data)
                self.hooks.evoprot_generation_end(context=self._context())
        except KeyboardInterrupt:
            if not self.state.hall:
                raise
            reason = INTERRUPTED
        finally:
            # Part of a generation counts towards the result, but a run resumes from a whole one.
            if self.checkpoint and whole.hall:
                self.checkpoint.write_last(whole.to_data)
        self.hooks.evoprot_run_end(context=self._context(), reason=reason)
        return reason

    def add_smaller_panels(self) -> None:
        """Let the fitness fill in the best panel of each size. The search's result stays."""
        fitness, state = self.plan.fitness, self.state
        with blaming(fitness):
            offered = fitness.smaller_panels(
                state.hall[0].panel, self.evaluator.prepared, self.space
            )
            if not offered:
                return
            panels = self.space.repair(Panels.of(offered).columns, self._rng).sorted()
        generation = Generation(panels.columns, panels, state.generation, state.seconds)
        generation.take_scores(self.evaluator(panels), self._maximize)
        self.state = replace(state, by_size=records.best_by_size(state.by_size, generation))

    def final_finding(self) -> Finding:
        """The panel that the fitness wants reported."""
        fitness, state, best = self.plan.fitness, self.state, self.state.hall[0]
        with blaming(fitness):
            chosen = fitness.final_panel(best.panel, self.evaluator.prepared, self.space)
            if np.array_equal(chosen, best.panel):
                return best
            panels = self.space.repair(Panels.of([chosen]).columns, self._rng).sorted()
        generation = Generation(panels.columns, panels, state.generation, state.seconds)
        generation.take_scores(self.evaluator(panels), self._maximize)
        return generation.finding(0)

    def _context(self) -> Context:
        state = self.state
        best = replace(state.hall[0], panel=read_only(state.hall[0].panel)) if state.hall else None
        return Context(
            space=self.space,
            rng=self._rng,
            encoding=self.plan.encoding,
            maximize=self._maximize,
            generation=max(state.generation, 0),
            evaluations=state.evaluations,
            seconds=time.perf_counter() - self._clock_zero,
            history=state.history,
            best=best,
            population=state.population,
            genomes=None if state.genomes is None else read_only(state.genomes),
        )

    def _reason_to_stop(self) -> str | None:
        with blaming(self.plan.stop):
            return self.plan.stop.reason(self._context()) if self.state.hall else None

    def _generate(self) -> Generation:
        plan, context = self.plan, self._context()
        if self.state.genomes is None:
            genomes = breeding.first_genomes(plan, self.starts, context)
        else:
            genomes = breeding.offspring(plan, context)
        with blaming(plan.stop):
            count = int(min(max(plan.stop.evaluations_left(context), 1), len(genomes)))
        with blaming(plan.encoding):
            genomes, panels = plan.encoding.express_all(genomes[:count], context)
        return Generation(genomes, panels, self.state.generation + 1)

    def _score(self, evaluate: Evaluator, generation: Generation) -> list[tuple[float]]:
        with blaming(self.plan.stop):
            deadline = time.perf_counter() + self.plan.stop.seconds_left(self._context())
        generation.take_scores(evaluate(generation.panels, deadline), self._maximize)
        generation.seconds = time.perf_counter() - self._clock_zero
        return generation.offer_to(self._hall)

    def _update(self, generation: Generation) -> None:
        state = self.state
        if not self._hall:
            raise PluginError(
                f"The {self.plan.fitness.label} gave NaN or infinity for all "
                f"{len(generation.population)} panels of the first generation."
            )
        hall = oldest_first(self._hall)
        by_size = records.best_by_size(state.by_size, generation)
        population, genomes = self._survivors(generation)
        evaluations = state.evaluations + len(generation.population)
        row = records.history_row(generation, evaluations, hall[0])
        self.state = RunState(
            seed=state.seed,
            generator=self._rng.bit_generator.state,
            generation=generation.number,
            evaluations=evaluations,
            failed=state.failed + int(row["failed"]),
            seconds=generation.seconds,
            history=records.extended(state.history, row),
            hall=hall,
            by_size=by_size,
            population=population,
            genomes=genomes,
        )

    def _survivors(self, generation: Generation) -> tuple[Population, Genomes]:
        old, old_genomes, selection = self.state.population, self.state.genomes, self.plan.selection
        if old is None or old_genomes is None:
            return generation.population, generation.genomes
        if len(generation.population) == len(old) and not selection.overrides(Selection, "survive"):
            return generation.population, generation.genomes  # the default, without copying
        candidates = old + generation.population
        count = min(self.plan.population_size, len(candidates))
        with blaming(selection):
            chosen = selection.survive(candidates, count, self._context())
            rows = np.sort(breeding.checked_indices(chosen, count, len(candidates)))
        rows, genomes = breeding.gather(old_genomes, generation.genomes, rows)
        return candidates.take(rows), genomes
