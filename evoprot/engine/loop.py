"""One run: DEAP's generate-and-update loop, stepped a generation at a time."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pluggy
from deap import algorithms, base

from ..arrays import Genomes, IntArray, read_only
from ..contracts.context import Context, Population
from ..contracts.panels import Panels
from ..contracts.selection import Selection
from ..contracts.space import SearchSpace
from ..errors import PluginError
from . import breeding, records
from .blame import blaming
from .brood import Brood, hall_of_fame, oldest_first
from .checkpoint import Checkpoint
from .evaluation import Evaluator
from .plan import Plan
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
                    self.checkpoint.write_if_due(whole)
                self.hooks.evoprot_generation_end(context=self._context())
        except KeyboardInterrupt:
            if not self.state.hall:
                raise
            reason = INTERRUPTED
        finally:
            # Part of a generation counts towards the result, but a run resumes from a whole one.
            if self.checkpoint and whole.hall:
                self.checkpoint.write(whole)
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
        brood = Brood(panels.columns, panels, state.generation, state.seconds)
        brood.take_scores(self.evaluator(panels), self._maximize)
        self.state = replace(state, by_size=records.best_by_size(state.by_size, brood))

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

    def _generate(self) -> Brood:
        plan, context = self.plan, self._context()
        if self.state.genomes is None:
            genomes = breeding.first_genomes(plan, self.starts, context)
        else:
            genomes = breeding.offspring(plan, context)
        with blaming(plan.stop):
            count = int(min(max(plan.stop.evaluations_left(context), 1), len(genomes)))
        with blaming(plan.encoding):
            genomes, panels = plan.encoding.express_all(genomes[:count], context)
        return Brood(genomes, panels, self.state.generation + 1)

    def _score(self, evaluate: Evaluator, brood: Brood) -> list[tuple[float]]:
        with blaming(self.plan.stop):
            deadline = time.perf_counter() + self.plan.stop.seconds_left(self._context())
        brood.take_scores(evaluate(brood.panels, deadline), self._maximize)
        brood.seconds = time.perf_counter() - self._clock_zero
        return brood.nominate(self._hall)

    def _update(self, brood: Brood) -> None:
        state = self.state
        if not self._hall:
            raise PluginError(
                f"The {self.plan.fitness.label} gave NaN or infinity for all "
                f"{len(brood.population)} panels of the first generation."
            )
        hall = oldest_first(self._hall)
        by_size = records.best_by_size(state.by_size, brood)
        population, genomes = self._survivors(brood)
        evaluations = state.evaluations + len(brood.population)
        row = records.history_row(brood, evaluations, hall[0])
        self.state = RunState(
            seed=state.seed,
            generator=self._rng.bit_generator.state,
            generation=brood.generation,
            evaluations=evaluations,
            failed=state.failed + int(row["failed"]),
            seconds=brood.seconds,
            history=records.extended(state.history, row),
            hall=hall,
            by_size=by_size,
            population=population,
            genomes=genomes,
        )

    def _survivors(self, brood: Brood) -> tuple[Population, Genomes]:
        old, old_genomes, selection = self.state.population, self.state.genomes, self.plan.selection
        if old is None or old_genomes is None:
            return brood.population, brood.genomes
        if len(brood.population) == len(old) and not selection.overrides(Selection, "survive"):
            return brood.population, brood.genomes  # the default, without copying
        candidates = old + brood.population
        count = min(self.plan.population_size, len(candidates))
        with blaming(selection):
            chosen = selection.survive(candidates, count, self._context())
            rows = np.sort(breeding.checked_indices(chosen, count, len(candidates)))
        rows, genomes = breeding.gather(old_genomes, brood.genomes, rows)
        return candidates.take(rows), genomes
