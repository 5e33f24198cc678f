"""Configuring and fitting a search, whatever it predicts."""

import copy
import time
import warnings
from collections import UserDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.validation import check_is_fitted

from ..cohort.cohort import Cohort
from ..cohort.design import paired_subjects
from ..cohort.replicates import with_clear_replicates
from ..data.features import as_list
from ..evolve.encoding import Encoding
from ..evolve.loop import INTERRUPTED, Loop, Run
from ..evolve.parameters import split_nested
from ..evolve.population import Finding
from ..evolve.proposal import weighted
from ..evolve.scoring import evaluator
from ..evolve.state import RunState
from ..evolve.toolbox import toolbox_of
from ..evolve.tuning import Tuning
from ..formats.checkpoint import Checkpoint
from ..model.covariates import covariate_matrix, without_covariates
from ..model.predictor import Predictor
from ..model.profile import Profile
from ..outcomes.base import Outcome
from ..plugin.registry import installed
from ..utils.errors import EvoprotError, InputError, InterruptedWarning, unknown
from ..utils.files import PathLike
from ..utils.process_state import inside_outer_fold, single_threaded
from ..utils.seeding import seed_of
from . import settings
from .fitness import Fitness, TrainingData
from .fitted import FittedSearch
from .predictors import adjusts_markers, fit_predictors
from .problem import Problem
from .spaces import search_space, starting_panels


class _SearchResult(NamedTuple):
    best: Finding
    state: RunState
    reason: str
    stand_ins: list[list[tuple[int, float]]]
    evidence: Mapping[str, Any]


class _LazyTable(UserDict[str, Any]):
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
    # With scikit-learn's metadata routing, these arrive without `set_fit_request`.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True, "batches": True}

    strategy: Any = None
    encoding: Any = "mz_list"
    fitness: Any = "flexible"
    proposal: Any = None
    selection: Any = None
    crossover: Any = None
    mutation: Any = None
    stop: Any = "generations"
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    variation: str | None = None
    population_size: int = 200
    min_features: int = 1
    max_features: int | None = 10
    include: Any = ()
    exclude: Any = ()
    initial_panels: Any = ()
    covariates: Any = ()
    model: str | None = None
    param_distributions: Any = None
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
        """Search the training samples for a panel, and fit its model.

        Ctrl-C ends the search early, and keeps the best panel so far.

        Parameters
        ----------
        X
            Samples x features, as a DataFrame or an array.
        y
            The outcome of each sample.
        groups
            The subject of each sample. A subject's samples count once, and stay together in inner
            folds. Without `groups`, replicates are looked for, as `assess` does.
        batches
            The batch of each sample. Samples are compared within their batch.
        checkpoint
            A file that the run is kept in. If it exists, the run resumes from it.
        observers
            Callbacks: objects with methods for the hooks that observe a run.
        stats
            DEAP's `Statistics` or `MultiStatistics`. It sees every scored panel of each generation,
            and its results go to `logbook_`.

        Returns
        -------
        self
            The fitted search.
        """
        params = self.settings()
        cohort = self._cohort(X, y, groups, params["fitness"], batches)
        with single_threaded():
            problem, found = self._search(cohort, params, checkpoint, observers, stats)
            finding, seed = problem.finding_in_columns(found.best), found.state.seed
            if problem.space.sources is not None or adjusts_markers(problem.fitness, cohort):
                problem = self._problem_for_models(cohort, seed)  # This frees what was prepared.
            (predictor,) = fit_predictors(problem, cohort, self.model, [finding])
        if inside_outer_fold():  # Anywhere else, a fitted search keeps no data.
            self.models_of_ = partial(fit_predictors, problem, cohort, self.model)
        self._set_predictor(self._complete_predictor(predictor, cohort, seed), finding)
        self.stand_ins_, self.evidence_ = found.stand_ins, found.evidence
        state = replace(found.state, strategy=params["strategy"].name)
        self._set_run(state, found.reason, problem.fitness.maximize)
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
    ) -> tuple[Problem, _SearchResult]:
        """Run the evolutionary loop, from the checkpoint if there is one."""
        plan, n_jobs = settings.plan_of(params), effective_n_jobs(params.pop("n_jobs"))
        problem_for = cache(lambda seed: self._problem(cohort, seed).with_derived_features())
        store, state = None, None

        def resumed(stored: dict[str, Any]) -> RunState:
            return RunState.resumed(
                stored, plan.encoding, problem_for(stored["seed"]).space.n_features
            )

        if checkpoint is not None:
            store = self._checkpoint(checkpoint, _training_set(cohort) | params)
            state = store.read(resumed, plan.memory(self._problem(cohort, 0).space))
        state = state or RunState(seed_of(self.random_state))
        problem = problem_for(state.seed)
        plan.check_room(problem.space, problem.starts)
        if not inside_outer_fold():
            # This comes first, so that its memory is free for the search.
            _ = problem.tested.q_values
        searched = problem.adjusted_for_design()
        space = weighted(searched.space, plan.proposal, searched.data, searched.prepared)
        with evaluator(
            plan.fitness, searched.data, searched.prepared, n_jobs, plan.tuning
        ) as evaluate:
            run = Run(plan, space, evaluate, state, problem.starts)
            if inside_outer_fold():  # A study relates `timings_` to its own clock by this.
                self._started_at = time.perf_counter() - run.seconds
            reason = Loop(run, installed().observers(observers), store, stats).evolve()
            if reason == INTERRUPTED and inside_outer_fold():
                raise KeyboardInterrupt
            best = run.conclude()
        state = problem.state_in_columns(run.state)
        stand_ins, from_fitness = searched.tuned(best.parameters).describe_panel(best.panel, space)
        evidence: Mapping[str, Any]
        if inside_outer_fold():  # The copy lacks what was prepared, so that can be freed.
            evidence = _LazyTable(partial(replace(problem).evidence, best.panel, from_fitness))
        else:
            evidence = problem.evidence(best.panel, from_fitness)
        return problem, _SearchResult(best, state, reason, stand_ins, evidence)

    def _checkpoint(self, path: PathLike, identity: dict[str, Any]) -> Checkpoint:
        """Make the checkpoint of a run with these data and settings.

        Earlier releases had other defaults and knew no proposal, so a run may go on from their
        files with today's defaults, and with any proposal.
        """
        defaults = type(self)().settings() | {"proposal": identity["proposal"], "design": None}
        formerly = {
            kind: settings.component(kind, name)
            for kind, name in settings.CLASSIC_DEFAULTS.items()
            if getattr(self, kind) is None
        }
        if self.fitness == "flexible":
            formerly["fitness"] = Fitness.resolve("linear")
        identity = identity | {"model": None}  # It is fitted after the run.
        return Checkpoint(path, identity, defaults, formerly)

    def toolbox(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Make a DEAP `Toolbox` with this search's encoding, fitness and operators.

        Parameters
        ----------
        X, y, groups
            The training data, as for `fit`.

        Returns
        -------
        deap.base.Toolbox
            It has `individual`, `population`, `evaluate`, `select`, `mate`, `mutate` and `clone`.
            Its `map` scores a generation at once, and `panel` gives an individual's columns.
        """
        params = self.settings()
        cohort = self._cohort(X, y, groups, params["fitness"])
        plan, seed = settings.plan_of(params), seed_of(self.random_state)
        if plan.tuning:
            raise InputError(
                "A toolbox's individuals have no place for param_distributions. Use fit, or an "
                "encoding with `parameters`."
            )
        with single_threaded():
            problem = self._problem(cohort, seed).with_derived_features().adjusted_for_design()
            prepared = problem.prepared
            space = weighted(problem.space, plan.proposal, problem.data, prepared)
        n_jobs = effective_n_jobs(params["n_jobs"])
        evaluate = evaluator(plan.fitness, problem.data, prepared, n_jobs)
        return toolbox_of(Run(plan, space, evaluate, RunState(seed), problem.starts))

    def _problem(self, cohort: Cohort, seed: int) -> Problem:
        """Combine the training data with this search's limits on a panel."""
        min_size = settings.number("min_features", self.min_features)
        max_size = settings.number("max_features", self.max_features)
        if set(cohort.covariate_columns) & set(cohort.features.find(self.include, "include")):
            raise InputError("A covariate is in the model anyway, so it cannot be in include too.")
        exclude = [*as_list(self.exclude), *cohort.covariate_columns]
        encoding, tuning = Encoding.resolve(self.encoding), Tuning(self.param_distributions)
        features, in_columns = cohort.features, not encoding.counts_features
        space = search_space(features, min_size, max_size, self.include, exclude, in_columns)
        starts = starting_panels(features, self.initial_panels, space, in_columns)
        fitness = self._fitness()
        data = replace(TrainingData.of(cohort, seed), include=space.include)
        return Problem(cohort, encoding, fitness, data, space, starts, tuning)

    def _problem_for_models(self, cohort: Cohort, seed: int) -> Problem:
        """Return the problem that models are fitted to, whose values may be covariate-adjusted."""
        is_adjusted = adjusts_markers(self._fitness(), cohort)
        return self._problem(without_covariates(cohort) if is_adjusted else cohort, seed)

    def with_panel(self, panel: Any, X: Any, y: Any, groups: Any = None) -> Self:
        """Copy this fitted search, with a model of another panel, such as a smaller one.

        Parameters
        ----------
        panel
            The features, each a position, a name or an m/z value.
        X, y, groups
            The training data again, since a search does not keep them.

        Returns
        -------
        PanelSearch, PanelRegressor or PanelSurvival
            A fitted search that predicts from `panel`.
        """
        check_is_fitted(self)
        fitness = self._fitness()
        cohort = self._cohort(X, y, groups, fitness)
        if not (columns := cohort.features.find(panel, "panel")):
            raise InputError("The panel is empty.")

        twin, chosen = copy.copy(self), np.array(columns, np.int32)
        found = [*self.by_size_.values(), *self.pareto_front_, *self.alternatives_]
        found += [individual.finding for individual in self.hall_of_fame_]
        finding = next((known for known in found if np.array_equal(known.panel, chosen)), None)
        with single_threaded():
            finding = finding or self._problem(cohort, self.seed_).unscored_finding(
                chosen, self.parameters_
            )
            problem = self._problem_for_models(cohort, self.seed_)
            (predictor,) = fit_predictors(problem, cohort, self.model, [finding])
        twin._set_predictor(twin._complete_predictor(predictor, cohort, self.seed_), finding)
        twin.stand_ins_, twin.evidence_ = [[] for _ in predictor.panel], {}
        return twin

    def _fitness(self) -> Fitness:
        return self._given_fitness().suited_to(self.outcome_type)

    def _given_fitness(self) -> Fitness:
        return Fitness.resolve(
            settings.fitness_for(self.encoding, self.fitness, type(self).fitness)
        )

    def _cohort(self, X: Any, y: Any, groups: Any, fitness: Fitness, batches: Any = None) -> Cohort:
        options: Any = {"kind": self.outcome_type, "allow_missing": fitness.allows_missing}
        cohort = Cohort.of(X, y, groups, batches, covariates=self.covariates, **options)
        if not inside_outer_fold():  # There, the whole cohort was searched for them already.
            cohort = with_clear_replicates(cohort)
        return replace(cohort, outcome=cohort.outcome.with_options(**self._outcome_options()))

    def _outcome_options(self) -> dict[str, Any]:
        """Return the parameters that belong to the outcome. An assessment uses them too."""
        return {}

    def _complete_predictor(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        """Add what a predictor needs beyond its model, such as limits for quality control."""
        profile = Profile.of(cohort, predictor.panel, predictor.model.ignores_level)
        return replace(predictor, profile=profile)

    def settings(self) -> dict[str, Any]:
        """Check the parameters, and return them with each component as an object.

        Returns
        -------
        dict
            The value of each parameter, by its name.
        """
        return settings.checked(self.get_params(deep=False) | {"fitness": self._fitness()})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, as in scikit-learn.

        Parameters
        ----------
        deep
            Whether to add those of components that are given as objects, as `kind__parameter`.

        Returns
        -------
        dict
            The value of each parameter, by its name.
        """
        params: dict[str, Any] = super().get_params(deep=False)
        return params | settings.nested_params(params) if deep else params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, as in scikit-learn.

        Parameters
        ----------
        **params
            The new values. A key such as `fitness__cluster_penalty` reaches into a component, even
            one that was given by its name.

        Returns
        -------
        self
            The changed search.
        """
        direct, nested = split_nested(params)
        current = self.get_params(deep=False)
        for key in (direct.keys() | nested.keys()) - current.keys():
            raise unknown("parameter", key, current)
        for key, inner in nested.items():
            spec = (now := current | direct)[key]
            if key == "fitness":
                spec = settings.fitness_for(now["encoding"], spec, type(self).fitness)
            direct[key] = settings.with_params(key, spec, inner)
        self.__dict__.update(direct)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = self._fitness_declares("allows_missing")
        return tags

    def _fitness_declares(self, trait: str) -> bool:
        try:
            return bool(getattr(self._given_fitness(), trait))
        except EvoprotError:  # `fit` will say what is wrong.
            return False


def _training_set(cohort: Cohort) -> dict[str, Any]:
    """Return what tells one training set from another, for a checkpoint."""
    if "groups" not in cohort.grouped_by:  # Replicates that were found follow from X.
        cohort = replace(cohort, subjects=np.arange(len(cohort)), grouped_by=())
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
