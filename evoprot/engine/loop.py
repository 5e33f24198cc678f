"""One run: DEAP's generate-and-update loop, stepped a generation at a time."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pluggy
from deap import algorithms, base

from ..contracts.blame import blaming
from ..contracts.breeding import Offspring
from ..contracts.context import Context
from ..contracts.population import Scored
from ..contracts.strategy import Strategy
from ..core.errors import InputError, PluginError
from ..formats.checkpoint import Checkpoint
from .generation import Generation
from .offspring import as_genomes, expressed, tell_operators
from .run import Run
from .scoring import Evaluator
from .state import RunState, copied

INTERRUPTED, EXHAUSTED = "interrupted", "exhausted"
MOST_IDLE = 400  # generations without a genome, after which no budget would ever be spent
KINDS = ("strategy", "encoding", "selection", "crossover", "mutation", "stop")


@dataclass
class Loop:
    run: Run
    hooks: pluggy.HookRelay
    checkpoint: Checkpoint | None = None
    stats: Any = None

    def __post_init__(self) -> None:
        if self.stats is not None and not hasattr(self.stats, "compile"):
            raise InputError(f"stats is DEAP's Statistics or MultiStatistics, not {self.stats!r}.")
        self._context = self.run.context()  # as of the last whole generation

    def evolve(self) -> str:
        """Go on until a rule fires or Ctrl-C comes, and return the reason."""
        run, toolbox = self.run, base.Toolbox()
        toolbox.register("generate", self._generate)
        toolbox.register("evaluate", run.evaluator)
        toolbox.register("map", self._score)
        toolbox.register("update", self._update)

        self.hooks.evoprot_run_start(context=self._observed())
        whole = run.state
        try:
            while not (reason := self._reason_to_stop()):
                algorithms.eaGenerateUpdate(toolbox, 1, halloffame=run.hall, verbose=False)
                if run.evaluator.interrupted:
                    raise KeyboardInterrupt
                if self.checkpoint:
                    whole = self._resumable()
                    self.checkpoint.write_if_due(whole.to_data)
                if self.hooks.evoprot_generation_end.get_hookimpls():
                    self.hooks.evoprot_generation_end(context=self._observed())
        except KeyboardInterrupt:
            if not run.state.hall:
                raise
            reason = INTERRUPTED
        finally:
            # Part of a generation counts towards the result, but a run resumes from a whole one.
            if self.checkpoint and whole.hall:
                self.checkpoint.write_last(whole.to_data)
        self.hooks.evoprot_run_end(context=self._observed(), reason=reason)
        return reason

    def _observed(self) -> Context:
        return replace(self.run.context().given_to(self.run.plan.stop), state={})

    def _resumable(self) -> RunState:
        run, states = self.run, {}
        for kind in KINDS:
            with blaming(getattr(run.plan, kind)):
                states[kind] = copied(run.states[kind])
        return replace(run.state, generator=run.rng.bit_generator.state, states=states)

    def _reason_to_stop(self) -> str | None:
        stop, history = self.run.plan.stop, self.run.state.history
        if not history:
            return None
        with blaming(stop):
            reason = stop.reason(self._context.given_to(stop))
        if reason or len(history) <= MOST_IDLE:
            return reason
        is_idle = history[-1]["evaluations"] == history[-1 - MOST_IDLE]["evaluations"]
        return EXHAUSTED if is_idle else None

    def _generate(self) -> Generation:
        run, strategy, context = self.run, self.run.plan.strategy, self._context
        with blaming(strategy):
            made = strategy.generate(context)
            genomes = as_genomes(made, context)
            if not len(genomes) and not context.population:
                raise ValueError("its first generation is empty")
        if run.starts:
            raise InputError(
                f"The {strategy.label} does not start from all initial_panels: its first "
                "generation must take them from `context.sample`."
            )
        panels = context.population.panels.take(slice(0))
        if len(genomes):
            genomes, panels = expressed(genomes, context)
        offspring = made if isinstance(made, Offspring) and len(genomes) else None
        return Generation(genomes, panels, run.state.generation + 1, offspring)

    def _score(self, evaluate: Evaluator, generation: Generation) -> list[tuple[float]]:
        run, stop = self.run, self.run.plan.stop
        with blaming(stop):
            context = self._context.given_to(stop)
            room = slice(int(min(max(stop.evaluations_left(context), 1), len(generation.panels))))
            deadline = time.perf_counter() + stop.seconds_left(context)
        deadline -= run.seconds - context.seconds  # what generating took
        if room.stop:
            generation.scored = run.scored(
                generation.genomes, generation.panels.take(room), deadline
            )
        else:
            generation.scored = self._context.population.take(room)
        generation.seconds = run.seconds
        return generation.offer_to(run.hall)

    def _update(self, generation: Generation) -> None:
        run, strategy, context = self.run, self.run.plan.strategy, self._context
        if not run.hall:
            raise PluginError(
                f"The {run.plan.fitness.label} gave NaN or infinity for all "
                f"{len(generation.scored)} panels of the first generation."
            )
        scored, columns = run.with_objectives(generation.whole(), context), dict[str, Any]()
        with blaming(strategy):
            kept = strategy.update(scored, context)
            if kept is not None and not (isinstance(kept, Scored) and kept):
                raise ValueError(f"`update` must return None or some of a Scored, not {kept!r:.60}")
            population = kept or scored or context.population
            if strategy.overrides(Strategy, "log"):
                logged = strategy.log(replace(context, population=population))
                columns |= {name: float(value) for name, value in logged.items()}
        if generation.offspring:
            columns |= tell_operators(generation.offspring, scored, population, context)
        if self.stats is not None and generation.scored:
            columns["stats"] = _plain(self.stats.compile(generation.individuals()))
        run.state = run.after(generation, population, **columns)
        self._context = run.context()


def _plain(record: Any) -> Any:
    """Statistics as a checkpoint gives them back."""
    if isinstance(record, dict):
        return {name: _plain(one) for name, one in record.items()}
    return record.item() if isinstance(record, np.generic) else record
