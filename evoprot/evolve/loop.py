"""One run: DEAP's generate-and-update loop, stepped a generation at a time.

`Loop` does the steps. `Run` is what they work on, and also serves a toolbox, which has no loop.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pluggy
from deap import algorithms, base

from .. import __version__
from ..utils.arrays import Genomes, IntArray, read_only
from ..utils.errors import InputError, PluginError
from . import records
from .breeding import Offspring, StrategyContext, check_columns
from .component import blaming
from .context import Budget, Context
from .neighbours import Explorer
from .operators import Fate, Operator
from .parameter_table import plain, table_of
from .plan import Plan
from .population import Finding, Population
from .records import Generation, hall_of_fame, oldest_first
from .scoring import Evaluator
from .space import Panels, SearchSpace, masks_of
from .state import RunState, copied
from .stopping import budget_left
from .strategy import Strategy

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
INTERRUPTED, EXHAUSTED = "interrupted", "exhausted"
# A strategy that proposes nothing for so many generations would never spend its budget.
MOST_IDLE = 400
KINDS = ("strategy", "encoding", "selection", "crossover", "mutation", "stop")


@dataclass
class Run:
    """The state of a search, with the means to score panels and to keep its records.

    `starts` are the user's initial panels. A `state` that has a hall of fame is resumed.
    """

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
        self._empty_population = Population.of(
            none.columns, none, {"score": np.empty(0)}, self.maximize
        )
        self.explorer = Explorer(self.evaluator, self.plan.encoding, self.space)
        if self.state.evoprot != __version__:
            self._score_again()
        if self.state.generator is not None:
            self.rng.bit_generator.state = self.state.generator
        self.hall = hall_of_fame(self.state.hall, self.maximize)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._clock_zero

    def context(self) -> StrategyContext:
        """What the strategy sees of the run now."""
        state = self.state
        best = replace(state.hall[0], panel=read_only(state.hall[0].panel)) if state.hall else None
        return StrategyContext(
            space=self.space,
            data=self.evaluator.data,
            budget=Budget(),  # The loop asks the stopping rule as each generation begins.
            rng=self.rng,
            maximize=self.maximize,
            generation=max(state.generation, 0),
            evaluations=state.evaluations,
            seconds=self.seconds,
            history=state.history,
            best=best,
            population=state.population or self._empty_population,
            genomes=read_only(state.population.genomes) if state.population else None,
            state=self.states["strategy"],
            states=self.states,
            starts=self.starts,
            explorer=self.explorer,
            **self._settings,
        )

    def scored(self, genomes: Genomes, panels: Panels, deadline: float = math.inf) -> Population:
        """Score at least the first genome, and all unless the deadline or Ctrl-C comes first."""
        values = self.evaluator(panels, deadline)
        done = slice(len(values["score"]))
        return Population.of(genomes[done], panels.take(done), values, self.maximize)

    def with_objectives(self, scored: Population, context: StrategyContext) -> Population:
        """`scored` with the strategy's own objectives, if it has any."""
        strategy = self.plan.strategy
        if not scored or not strategy.overrides(Strategy, "objectives_of"):
            return scored
        with blaming(strategy):
            objectives = np.asarray(strategy.objectives_of(scored, context), float)
            if objectives.ndim != 2 or len(objectives) != len(scored):
                raise ValueError(f"objectives are a row for each genome, not {objectives.shape}")
        return replace(scored, objectives=objectives)

    def after(
        self,
        generation: Generation,
        population: Population,
        finalists: Population | None = None,
        **columns: Any,
    ) -> RunState:
        """The state after a generation that `hall` has seen. `columns` go to its history."""
        state, hall = self.state, oldest_first(self.hall)
        by_size = records.best_by_size(state.by_size, generation)
        if finalists:
            hall, by_size = records.of_finalists(finalists, generation, state.hall, by_size)
            self.hall = hall_of_fame(hall, self.maximize)
        evaluations = state.evaluations + len(generation.scored) + self.explorer.spent
        self.explorer.spent = 0
        row = records.history_row(generation, evaluations, hall[0])
        row["diversity"] = records.diversity(population.panels, self.space.n_features)
        return RunState(
            seed=state.seed,
            generation=generation.number,
            evaluations=evaluations,
            failed=state.failed + int(row["failed"]),
            seconds=generation.seconds,
            history=records.with_row(state.history, row | columns),
            hall=hall,
            by_size=by_size,
            population=population,
        )

    def conclude(self) -> Finding:
        """Complete the records, and return the scored panel whose size the fitness chooses."""
        state, fitness, strategy = self.state, self.plan.fitness, self.plan.strategy
        best, prepared, context = state.hall[0], self.evaluator.prepared, self.context()
        with blaming(strategy):
            others, front = strategy.alternatives(context), strategy.front(context)
        if others is None:
            alternatives = records.alternatives(best, context.population, self.space.n_features)
        else:
            alternatives = tuple(others)
        smaller = [found for size, found in state.by_size.items() if size < len(best.panel)]
        offered = {tuple(found.panel.tolist()): found for found in (*smaller, best)}
        with blaming(fitness):
            panels = [read_only(found.panel) for found in offered.values()]
            chosen = tuple(np.sort(fitness.choose_panel(panels, prepared, self.space)).tolist())
            if chosen not in offered:
                raise ValueError("`choose_panel` must return one of the panels that it is given")
        self.state = replace(state, alternatives=alternatives, front=tuple(front or ()))
        return offered[chosen]

    def _scored_uncounted(self, findings: list[Finding]) -> Generation:
        """Score panels that were counted when an earlier release scored them."""
        valid = self.space.repair(Panels.of([old.panel for old in findings]).columns, self.rng)
        valid = replace(valid.sorted(), parameters=table_of([old.parameters for old in findings]))
        generation = Generation(valid.columns, valid, self.state.generation)
        generation.scored = self.scored(valid.columns, valid)
        generation.seconds = self.state.seconds
        return generation

    def _score_again(self) -> None:
        """Another release's fitness may have scored on another scale."""
        state, context = self.state, self.context()

        def found_again(findings: list[Finding]) -> list[Finding]:
            fresh = self._scored_uncounted(findings).scored
            pairs = zip(findings, fresh, strict=True)
            again = [replace(old, score=new.score, metrics=new.metrics) for old, new in pairs]
            return [finding for finding in again if not math.isnan(finding.score)]

        def scored_again(old: Population) -> Population:
            if not old:
                return self._empty_population
            genomes, panels = express(old.genomes, context)
            panels = replace(panels, parameters={**old.panels.parameters, **panels.parameters})
            return self.with_objectives(self.scored(genomes, panels), context)

        hall = found_again(list(state.hall))
        hall.sort(key=lambda finding: finding.score, reverse=self.maximize)
        for kind, own in copied(state.states, scored_again).items():
            self.states[kind].update(own)
        self.state = replace(
            state,
            hall=tuple(hall),
            by_size={len(new.panel): new for new in found_again(list(state.by_size.values()))},
            population=scored_again(context.population),
            states=copied(self.states),
            evoprot=__version__,
        )


class Checkpoint(Protocol):
    """Where the loop keeps its state, so that a run can be resumed."""

    def write_if_due(self, state: Callable[[], dict[str, Any]]) -> None: ...
    def write_last(self, state: Callable[[], dict[str, Any]]) -> None: ...


@dataclass
class Loop:
    """Steps a run, and between generations checks its rules, saves it and tells its observers."""

    run: Run
    hooks: pluggy.HookRelay
    checkpoint: Checkpoint | None = None
    stats: Any = None

    def __post_init__(self) -> None:
        check_stats(self.stats)
        self._context = self.run.context()

    def evolve(self) -> str:
        """Go on until a rule fires or Ctrl-C comes, and return the reason."""
        run, toolbox = self.run, base.Toolbox()
        toolbox.register("generate", self._generate)
        toolbox.register("evaluate", run.evaluator)
        toolbox.register("map", self._score)
        toolbox.register("update", self._update)

        self.hooks.evoprot_run_start(context=self._observed())
        resumable = run.state
        try:
            while not (reason := self._reason_to_stop()):
                algorithms.eaGenerateUpdate(toolbox, 1, halloffame=run.hall, verbose=False)
                if run.evaluator.interrupted:
                    raise KeyboardInterrupt
                if self.checkpoint:
                    resumable = self._resumable()
                    self.checkpoint.write_if_due(resumable.to_data)
                if self.hooks.evoprot_generation_end.get_hookimpls():
                    self.hooks.evoprot_generation_end(context=self._observed(), scored=self._scored)
                del self._scored  # Its genomes would take up memory while the next are bred.
        except KeyboardInterrupt:
            if not run.state.hall:
                raise
            reason = INTERRUPTED
        finally:
            # Part of a generation counts towards the result, but a run resumes from a whole one.
            if self.checkpoint and resumable.hall:
                self.checkpoint.write_last(resumable.to_data)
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
        run, strategy, stop = self.run, self.run.plan.strategy, self.run.plan.stop
        with blaming(stop):
            budget = budget_left(stop, self._context.given_to(stop))
        number = run.state.generation + 1
        context = self._context = replace(self._context, generation=number, budget=budget)
        run.explorer._allow(budget.evaluations, budget.seconds)
        run.explorer._best, run.explorer._tried = context.best, {}
        with blaming(strategy):
            made = strategy.generate(context)
            run.explorer._allow(0, 0)
            genomes = as_genomes(made, context)
            if not len(genomes) and not context.population:
                raise ValueError("its first generation is empty")
        if run.starts:
            raise InputError(
                f"The {strategy.label} does not start from all initial_panels: its first "
                "generation must take them from `context.sample`."
            )
        panels = context.population.panels.take(slice(0))
        offspring = made if isinstance(made, Offspring) and len(genomes) else None
        if len(genomes):
            genomes, panels = express(genomes, context)
            if run.plan.tuning:
                parents, tried = offspring.parents if offspring else None, run.explorer._tried
                panels = run.plan.tuning.given_to(panels, context, parents, tried)
        return Generation(genomes, panels, number, offspring)

    def _score(self, evaluate: Evaluator, generation: Generation) -> list[tuple[float, ...]]:
        run, context = self.run, self._context
        left = context.budget.evaluations - run.explorer.spent
        room = slice(int(min(max(left, 1), len(generation.panels))))
        deadline = time.perf_counter() + context.budget.seconds
        deadline -= run.seconds - context.seconds  # Generating has used some of the time.
        if room.stop:
            generation.scored = run.scored(
                generation.genomes, generation.panels.take(room), deadline
            )
        else:
            generation.scored = context.population.take(room)
        generation.seconds = run.seconds
        return generation.offer_to(run.hall)

    def _update(self, generation: Generation) -> None:
        run, strategy, context = self.run, self.run.plan.strategy, self._context
        if not run.hall:
            raise PluginError(
                f"The {run.plan.fitness.label} gave NaN or infinity for all "
                f"{len(generation.scored)} panels of the first generation."
            )
        scored, columns = run.with_objectives(generation.with_unscored(), context), dict[str, Any]()
        with blaming(strategy):
            kept = strategy.update(scored, context)
            if kept is not None and not (isinstance(kept, Population) and kept):
                raise ValueError(f"`update` must return None or some of a Scored, not {kept!r:.60}")
            population = kept or scored or context.population
            if strategy.overrides(Strategy, "log"):
                logged = strategy.log(replace(context, population=population))
                columns |= {name: float(value) for name, value in logged.items()}
            finalists = _finalists(strategy, context, population)
        if generation.offspring:
            columns |= tell_operators(generation.offspring, scored, population, context)
        if self.stats is not None and generation.scored:
            columns["stats"] = _plain_stats(self.stats.compile(generation.individuals()))
        run.state = run.after(generation, population, finalists, **columns)
        self._scored = generation.scored
        self._context = run.context()


def check_stats(stats: Any) -> None:
    if stats is not None and not hasattr(stats, "compile"):
        raise InputError(f"stats is DEAP's Statistics or MultiStatistics, not {stats!r}.")


def _finalists(strategy: Strategy, context: StrategyContext, population: Population) -> Any:
    if not strategy.overrides(Strategy, "finalists"):
        return None
    named = strategy.finalists(replace(context, population=population))
    if not isinstance(named, Population | None):
        raise ValueError(f"`finalists` must return None or some of a Scored, not {named!r:.60}")
    return named and named.best(len(named))


def _plain_stats(record: Any) -> Any:
    """Statistics as a checkpoint gives them back."""
    if isinstance(record, dict):
        return {name: _plain_stats(value) for name, value in record.items()}
    return plain(record)


def as_genomes(made: Any, context: StrategyContext) -> Genomes:
    """What `generate` returned, as an array that may be repaired in place."""
    encoding, width = context.encoding, context.space.n_features
    if isinstance(made, Offspring):
        made = made.genomes
    elif made is None:
        raise ValueError("`generate` must return genomes, one a row, not None")
    elif isinstance(made, np.ndarray):
        made = made.copy()  # It may be the strategy's own state.
    elif len(made := list(made)):
        made = np.array(made) if np.asarray(made[0]).dtype == bool else encoding.stack(made)
    if not len(made):
        return context.population.genomes[:0]
    if made.ndim != 2:
        raise ValueError(f"`generate` must return genomes, one a row, not the shape {made.shape}")
    if encoding.genome == "mask" or (encoding.genome == "indices" and made.dtype == bool):
        if made.shape[1] != width or (made.dtype != bool and not np.isin(made, (0, 1)).all()):
            raise ValueError(f"a mask is a 0 or 1 for each of the {width} columns")
        return np.asarray(made, bool)
    if encoding.genome == "indices":
        check_columns(made, width)
    return np.asarray(made)


def express(genomes: Genomes, context: StrategyContext) -> tuple[Genomes, Panels]:
    """The repaired genomes, and their valid panels."""
    encoding, space = context.encoding, context.space
    with blaming(encoding):
        if encoding.genome == "indices" and genomes.dtype == bool:
            lists = space.repair(Panels.of_masks(genomes).columns, context.rng, ordered=False)
            kept, panels = encoding.express_all(lists.columns, context.given_to(encoding))
            genomes = masks_of(kept, space.n_features)
        else:
            genomes, panels = encoding.express_all(genomes, context.given_to(encoding))
            kept = genomes
        table = encoding.parameters_all(kept)
        if any(len(values) != len(panels) for values in table.values()):
            raise ValueError("`parameters_all` must give a row for each genome")
    return genomes, replace(panels, parameters=table) if table else panels


def tell_operators(
    offspring: Offspring, scored: Population, survivors: Population, context: StrategyContext
) -> dict[str, float]:
    """Let each operator learn, and return the share of its children that beat their parents."""
    merit, parents = context.population.merit, offspring.parents
    parent_merit = np.maximum(merit[parents[:, 0]], merit[parents[:, 1]])
    improved, rates = scored.merit[: len(parents)] > parent_merit, {}
    made = (context.crossover, offspring.crossed), (context.mutation, offspring.mutated)
    for operator, rows in made:
        if len(kept := rows[rows >= 0]):
            rates[f"{operator.kind}_success"] = np.count_nonzero(improved[kept]) / len(kept)
        if len(rows) and operator.overrides(Operator, "learn"):
            was_scored = (rows >= 0) & (scored.merit[rows] > -np.inf)
            fate = Fate(
                parents=np.where(rows[:, None] >= 0, parents[rows], -1),
                parent_merit=np.where(rows >= 0, parent_merit[rows], np.inf),
                merit=np.where(was_scored, scored.merit[rows], -np.inf),
                survived=was_scored & np.isin(scored.keys[rows], survivors.keys),
            )
            with blaming(operator):
                operator.learn(fate, context.given_to(operator))
    return {name: float(rate) for name, rate in rates.items()}
