"""Configuring and fitting a search, whatever it predicts."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from ..contracts.blame import blaming
from ..contracts.fitness import Fitness, PanelContext, TrainingData
from ..contracts.parameters import split_nested
from ..contracts.population import Finding
from ..core.arrays import IntArray
from ..core.cohort import Cohort
from ..core.errors import EvoprotError, InputError, InterruptedWarning, unknown
from ..core.files import PathLike
from ..core.model import Model
from ..core.outcomes.base import Outcome
from ..core.outer_fold import inside_outer_fold
from ..core.predictor import Predictor
from ..core.process_state import seeded_globals, single_threaded
from ..core.profile import Profile
from ..core.seeding import seed_of
from ..engine.loop import INTERRUPTED, Loop
from ..engine.run import Run
from ..engine.scoring import evaluator
from ..engine.state import RunState
from ..formats.checkpoint import Checkpoint
from ..plugin.registry import installed
from . import settings, summary
from .fitted import FittedSearch
from .limits import search_space, starting_panels


@dataclass(kw_only=True, eq=False, repr=False)
class BaseSearch(FittedSearch):
    """The search for any kind of outcome. `PanelSearch` explains its parameters."""

    outcome_type: ClassVar[type[Outcome]]
    # Under metadata routing, groups arrive without being asked for.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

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
    random_state: Any = 0
    n_jobs: int | None = 1

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        checkpoint: PathLike | None = None,
        observers: Iterable[object] = (),
        stats: Any = None,
    ) -> Self:
        """Search these rows for a panel, and fit its model. Ctrl-C keeps the best so far.

        Samples with one value in `groups` stay together in inner folds. The run is kept in the
        file `checkpoint`, and resumed from it if it exists. `observers` are objects with methods
        for the hooks that observe a run. `stats` is DEAP's `Statistics` or `MultiStatistics`: it
        sees every scored panel of each generation, and its results go to `logbook_`.
        """
        params = self.settings()
        plan, n_jobs = settings.plan_of(params), params.pop("n_jobs")
        fitness = plan.fitness
        cohort = self._cohort(X, y, groups, fitness)
        limits = (params[key] for key in ("min_features", "max_features", "include", "exclude"))
        space = search_space(cohort.features, *limits)
        starts = starting_panels(cohort.features, self.initial_panels, space)
        plan.check_room(space, starts)

        store = state = None
        if checkpoint is not None:
            store = Checkpoint(checkpoint, _rows(cohort) | params, type(self)().settings())
            resumed = partial(RunState.resumed, encoding=plan.encoding, n_features=space.n_features)
            state = store.read(resumed, room=plan.memory(space))
        state = state or RunState(seed_of(self.random_state))
        data = self.training_data(cohort, state.seed)

        with single_threaded():
            with blaming(fitness):
                prepared = fitness.prepare(data)
                space = replace(space, proposal=fitness.proposal(prepared))
            with evaluator(fitness, data, prepared, effective_n_jobs(n_jobs)) as evaluate:
                run = Run(plan, space, evaluate, state, starts)
                reason = Loop(run, installed().observers(observers), store, stats).evolve()
                if reason == INTERRUPTED and inside_outer_fold():
                    raise KeyboardInterrupt
                best = run.conclude()
            with blaming(fitness):
                stand_ins = fitness.stand_ins(best.panel, prepared, space)
                evidence = dict(fitness.evidence(best.panel, prepared, space))
            (predictor,) = predictors_of(fitness, [best.panel], cohort, data, prepared)
        self.keep_predictor(self._completed(predictor, cohort, state.seed), best)
        self.stand_ins_, self.evidence_ = stand_ins, evidence
        self.keep_run(run.state, reason, fitness.maximize)
        if reason == INTERRUPTED:
            message = "The search was interrupted, and keeps its best panel so far."
            warnings.warn(message, InterruptedWarning, stacklevel=2)
        return self

    def with_panel(self, panel: Any, X: Any, y: Any, groups: Any = None) -> Self:
        """A copy of this fitted search that predicts from another panel, such as a smaller one.

        Give the rows of the fit again: a search keeps none.
        """
        check_is_fitted(self)
        fitness = Fitness.resolve(self.fitness)
        cohort = self._cohort(X, y, groups, fitness)
        if not (columns := cohort.features.find(panel, "panel")):
            raise InputError("The panel is empty.")

        twin, chosen = copy.copy(self), np.array(columns, np.int32)
        finding = self.by_size_.get(len(chosen))
        if finding is None or not np.array_equal(finding.panel, chosen):
            finding = Finding(chosen, np.nan)
        with single_threaded():
            (predictor,) = predictors_of(
                fitness, [chosen], cohort, self.training_data(cohort, self.seed_)
            )
        twin.keep_predictor(twin._completed(predictor, cohort, self.seed_), finding)
        twin.stand_ins_, twin.evidence_ = [[] for _ in chosen], {}
        return twin

    def _cohort(self, X: Any, y: Any, groups: Any, fitness: Fitness) -> Cohort:
        cohort = Cohort.of(
            X, y, groups, kind=self.outcome_type, allow_missing=fitness.allows_missing
        )
        return replace(cohort, outcome=cohort.outcome.judged(**self.outcome_options()))

    def training_data(self, cohort: Cohort, seed: int) -> TrainingData:
        included = cohort.features.find(self.include, "include")
        return replace(TrainingData.of(cohort, seed), include=included)

    def outcome_options(self) -> dict[str, Any]:
        """The parameters that belong to the outcome, and so to any assessment of this search."""
        return {}

    def _completed(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        """With all that a predictor needs beyond its model."""
        return replace(predictor, profile=Profile.of(cohort, predictor.panel))

    def settings(self) -> dict[str, Any]:
        """The parameters, checked, with each component as an object."""
        return settings.checked(self.get_params(deep=False))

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
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = self._declares("allows_missing")
        return tags

    def _declares(self, trait: str) -> bool:
        try:
            return bool(getattr(Fitness.resolve(self.fitness), trait))
        except EvoprotError:  # `fit` will say what is wrong
            return False


def predictors_of(
    fitness: Fitness,
    panels: Iterable[IntArray],
    cohort: Cohort,
    data: TrainingData,
    prepared: Any = None,
) -> list[Predictor]:
    outcome, predictors = cohort.outcome.take(np.empty(0, np.intp)), []
    with blaming(fitness):
        if not fitness.model_needs_prepared:
            prepared = None
        elif prepared is None:
            prepared = fitness.prepare(data)
        for panel in panels:
            context = PanelContext(panel, data, prepared)
            with seeded_globals(context.seed):
                model = fitness.model(data.X[:, panel], data.y, context)
            if not isinstance(model, Model):
                raise TypeError(
                    f"`model` must return an evoprot.Model, not a {type(model).__name__}"
                )
            columns = panel.astype(np.intp)
            predictors.append(
                Predictor(cohort.features, columns, model, outcome, fitness.allows_missing)
            )
    return predictors


def _rows(cohort: Cohort) -> dict[str, Any]:
    """What tells one training set from another, for a checkpoint."""
    return {
        "X": [cohort.values, cohort.features.names],
        "y": cohort.outcome.identity(),
        "groups": cohort.groups,
    }
