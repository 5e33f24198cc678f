"""Configuring and fitting a search, whatever it predicts."""

import copy
import warnings
from collections import UserDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from ..cohort.cohort import Cohort
from ..cohort.design import paired_subjects
from ..data.features import as_list
from ..evolve.encoding import Encoding
from ..evolve.loop import INTERRUPTED, Loop, Run
from ..evolve.parameters import split_nested
from ..evolve.population import Finding
from ..evolve.scoring import evaluator
from ..evolve.state import RunState
from ..evolve.toolbox import toolbox_of
from ..formats.checkpoint import Checkpoint
from ..model.covariates import Covariates, covariate_matrix, without_covariates
from ..model.predictor import Predictor
from ..model.profile import Profile
from ..outcomes.base import Outcome
from ..plugin.registry import installed
from ..utils.errors import EvoprotError, InputError, InterruptedWarning, unknown
from ..utils.files import PathLike
from ..utils.process_state import inside_outer_fold, single_threaded
from ..utils.seeding import seed_of
from . import settings, summary
from .fitness import Fitness, TrainingData
from .fitted import FittedSearch
from .limits import search_space, starting_panels
from .problem import Problem


class _Found(NamedTuple):
    best: Finding
    state: RunState
    reason: str
    stand_ins: list[list[tuple[int, float]]]
    evidence: Mapping[str, Any]


class _Deferred(UserDict[str, Any]):
    """A table that is made when it is first read. Outer folds seldom read their evidence."""

    def __init__(self, make: Callable[[], dict[str, Any]]) -> None:
        self._make = make

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        return self._make()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.data,)


@dataclass(kw_only=True, eq=False, repr=False)
class BaseSearch(FittedSearch):
    """The search for any kind of outcome. `PanelSearch` explains its parameters."""

    outcome_type: ClassVar[type[Outcome]]
    # Under metadata routing, these arrive without being asked for.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True, "batches": True}

    strategy: Any = "genetic"
    encoding: Any = "mz_list"
    fitness: Any = "linear"
    selection: Any = "elitism"
    crossover: Any = "uniform"
    mutation: Any = "replace_gene"
    stop: Any = "generations"
    crossover_rate: float = 1.0
    mutation_rate: float = 1.0
    variation: str = "sequential"
    population_size: int = 200
    min_features: int = 1
    max_features: int | None = 10
    include: Any = ()
    exclude: Any = ()
    initial_panels: Any = ()
    covariates: Any = ()
    random_state: Any = 0
    n_jobs: int | None = 1

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        batches: Any = None,
        checkpoint: PathLike | None = None,
        observers: Iterable[object] = (),
        stats: Any = None,
    ) -> Self:
        """Search these rows for a panel, and fit its model. Ctrl-C keeps the best so far.

        Samples with one value in `groups` stay together in inner folds. Samples are compared
        within their `batches`. The run is kept in the file `checkpoint`, and resumed from it if
        it exists. `observers` are objects with methods for the hooks that observe a run. `stats` is
        DEAP's `Statistics` or `MultiStatistics`: it sees every scored panel of each generation,
        and its results go to `logbook_`.
        """
        params = self.settings()
        cohort = self._cohort(X, y, groups, params["fitness"], batches)
        with single_threaded():
            problem, found = self._search(cohort, params, checkpoint, observers, stats)
            finding, seed = problem.measured(found.best), found.state.seed
            if problem.space.sources is not None or _adjusts_markers(problem.fitness, cohort):
                problem = self._problem_of_models(cohort, seed)  # This frees what was prepared.
            (predictor,) = predictors(problem, cohort, [finding])
        if inside_outer_fold():  # otherwise a search keeps no data
            self.models_of_ = partial(predictors, problem, cohort)
        self.keep_predictor(self._completed(predictor, cohort, seed), finding)
        self.stand_ins_, self.evidence_ = found.stand_ins, found.evidence
        self.keep_run(found.state, found.reason, problem.fitness.maximize)
        if found.reason == INTERRUPTED:
            message = "The search was interrupted, and keeps its best panel so far."
            warnings.warn(message, InterruptedWarning, stacklevel=2)
        return self

    def _search(
        self,
        cohort: Cohort,
        params: dict[str, Any],
        checkpoint: PathLike | None,
        observers: Iterable[object],
        stats: Any,
    ) -> tuple[Problem, _Found]:
        plan, n_jobs = settings.plan_of(params), effective_n_jobs(params.pop("n_jobs"))
        posed, store, state = cache(lambda seed: self.problem(cohort, seed).posed()), None, None

        def resumed(stored: dict[str, Any]) -> RunState:
            return RunState.resumed(stored, plan.encoding, posed(stored["seed"]).space.n_features)

        if checkpoint is not None:
            store = Checkpoint(
                checkpoint, _rows(cohort) | params, type(self)().settings() | {"design": None}
            )
            state = store.read(resumed, plan.memory(self.problem(cohort, 0).space))
        state = state or RunState(seed_of(self.random_state))
        problem = posed(state.seed)
        plan.check_room(problem.space, problem.starts)
        if not inside_outer_fold():
            _ = problem.q_values  # This comes first, so that its memory is free for the search.
        searched = problem.as_searched()
        space = searched.guided()
        with evaluator(plan.fitness, searched.data, searched.prepared, n_jobs) as evaluate:
            run = Run(plan, space, evaluate, state, problem.starts)
            reason = Loop(run, installed().observers(observers), store, stats).evolve()
            if reason == INTERRUPTED and inside_outer_fold():
                raise KeyboardInterrupt
            best = run.conclude()
        state = problem.measured_state(run.state)
        stand_ins, remarks = searched.remarks(best.panel, space)
        table = partial(problem.evidence, best.panel, remarks)
        evidence = _Deferred(table) if inside_outer_fold() else table()
        return problem, _Found(best, state, reason, stand_ins, evidence)

    def toolbox(self, X: Any, y: Any, groups: Any = None) -> Any:
        """A DEAP `Toolbox` on these rows, with this search's encoding, fitness and operators.

        It has `individual`, `population`, `evaluate`, `map`, `select`, `mate`, `mutate`, `clone`,
        and `panel`, which gives an individual's columns. `map` scores a generation at once.
        """
        params = self.settings()
        plan, seed = settings.plan_of(params), seed_of(self.random_state)
        with single_threaded():
            cohort = self._cohort(X, y, groups, params["fitness"])
            problem = self.problem(cohort, seed).posed().as_searched()
            space, prepared = problem.guided(), problem.prepared
        n_jobs = effective_n_jobs(params["n_jobs"])
        evaluate = evaluator(plan.fitness, problem.data, prepared, n_jobs)
        return toolbox_of(Run(plan, space, evaluate, RunState(seed), problem.starts))

    def problem(self, cohort: Cohort, seed: int) -> Problem:
        """What this search is run on."""
        sizes = (
            settings.number(key, getattr(self, key)) for key in ("min_features", "max_features")
        )
        if set(cohort.covariate_columns) & set(cohort.features.find(self.include, "include")):
            raise InputError("A covariate is in the model anyway, so it cannot be in include too.")
        exclude = [*as_list(self.exclude), *cohort.covariate_columns]
        space = search_space(cohort.features, next(sizes), next(sizes), self.include, exclude)
        starts = starting_panels(cohort.features, self.initial_panels, space)
        parts = Encoding.resolve(self.encoding), self._fitness()
        return Problem(cohort, *parts, self.training_data(cohort, seed), space, starts)

    def _problem_of_models(self, cohort: Cohort, seed: int) -> Problem:
        is_adjusted = _adjusts_markers(self._fitness(), cohort)
        return self.problem(without_covariates(cohort) if is_adjusted else cohort, seed)

    def with_panel(self, panel: Any, X: Any, y: Any, groups: Any = None) -> Self:
        """A copy of this fitted search that predicts from another panel, such as a smaller one.

        Give the rows of the fit again: a search keeps none.
        """
        check_is_fitted(self)
        fitness = self._fitness()
        cohort = self._cohort(X, y, groups, fitness)
        if not (columns := cohort.features.find(panel, "panel")):
            raise InputError("The panel is empty.")

        twin, chosen = copy.copy(self), np.array(columns, np.int32)
        found = [*self.by_size_.values(), *self.pareto_front_, *self.alternatives_]
        found += [individual.finding for individual in self.hall_of_fame_]
        finding = next((one for one in found if np.array_equal(one.panel, chosen)), None)
        with single_threaded():
            finding = finding or self.problem(cohort, self.seed_).unscored(chosen)
            problem = self._problem_of_models(cohort, self.seed_)
            (predictor,) = predictors(problem, cohort, [finding])
        twin.keep_predictor(twin._completed(predictor, cohort, self.seed_), finding)
        twin.stand_ins_, twin.evidence_ = [[] for _ in predictor.panel], {}
        return twin

    def _fitness(self) -> Fitness:
        return Fitness.resolve(self.fitness).suited_to(self.outcome_type)

    def _cohort(self, X: Any, y: Any, groups: Any, fitness: Fitness, batches: Any = None) -> Cohort:
        options: Any = {"kind": self.outcome_type, "allow_missing": fitness.allows_missing}
        cohort = Cohort.of(X, y, groups, batches, covariates=self.covariates, **options)
        return replace(cohort, outcome=cohort.outcome.with_options(**self.outcome_options()))

    def training_data(self, cohort: Cohort, seed: int) -> TrainingData:
        included = cohort.features.find(self.include, "include")
        return replace(TrainingData.of(cohort, seed), include=included)

    def outcome_options(self) -> dict[str, Any]:
        """The parameters that belong to the outcome, and so to any assessment of this search."""
        return {}

    def _completed(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        """With all that a predictor needs beyond its model."""
        profile = Profile.of(cohort, predictor.panel, predictor.model.ignores_level)
        return replace(predictor, profile=profile)

    def settings(self) -> dict[str, Any]:
        """The parameters, checked, with each component as an object."""
        return settings.checked(self.get_params(deep=False) | {"fitness": self._fitness()})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        return params | settings.nested_params(params) if deep else params

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. A name is resolved first, so `fitness__cluster_penalty` works."""
        direct, nested = split_nested(params)
        current = self.get_params(deep=False)
        for key in (direct.keys() | nested.keys()) - current.keys():
            raise unknown("parameter", key, current)
        for key, inner in nested.items():
            direct[key] = settings.with_params(key, direct.get(key, current[key]), inner)
        self.__dict__.update(direct)
        return self

    def __str__(self) -> str:
        return summary.as_text(self) if hasattr(self, "panel_") else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        html = summary.as_html(self) if hasattr(self, "panel_") else estimator_html_repr(self)
        return {"text/plain": str(self), "text/html": html}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._declares("allows_missing")
        return tags

    def _declares(self, trait: str) -> bool:
        try:
            return bool(getattr(Fitness.resolve(self.fitness), trait))
        except EvoprotError:  # `fit` will say what is wrong
            return False


def predictors(problem: Problem, cohort: Cohort, findings: Sequence[Finding]) -> list[Predictor]:
    """A new sample comes with its covariates, but without its pair or a known batch."""
    found = problem.predictors_for(findings)
    if cohort.covariates is None:
        return found
    for number, predictor in enumerate(found):
        if _adjusts_markers(problem.fitness, cohort):
            covariates = Covariates.adjusting(cohort, predictor.panel)
        else:
            scores = predictor.apply(cohort.values[:, predictor.panel])
            covariates = Covariates.beside(cohort, predictor.panel, scores)
        outcome = cohort.outcome.take(slice(0))
        found[number] = replace(predictor, outcome=outcome, covariates=covariates)
    return found


def _adjusts_markers(fitness: Fitness, cohort: Cohort) -> bool:
    """Whether there are covariates, and the fitness has a model that knows nothing of them."""
    is_unaware = fitness.overrides(Fitness, "model") and not fitness.uses_design
    return is_unaware and cohort.covariates is not None


def _rows(cohort: Cohort) -> dict[str, Any]:
    """What tells one training set from another, for a checkpoint."""
    covariates = None if cohort.covariates is None else covariate_matrix(cohort)
    return {
        "X": [cohort.values, cohort.features.names],
        "y": cohort.outcome.identity(),
        "groups": cohort.groups,
        "design": [cohort.batches, covariates] if _has_design(cohort) else None,
    }


def _has_design(cohort: Cohort) -> bool:
    parts = cohort.batches, cohort.covariates, paired_subjects(cohort)
    return any(part is not None for part in parts)
