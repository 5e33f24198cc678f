"""The estimator that users configure and fit."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.validation import check_is_fitted

from ..arrays import IntArray
from ..columns import mz_of
from ..contracts.context import Finding
from ..contracts.fitness import Fitness, PanelContext, TrainingData
from ..contracts.model import Model
from ..contracts.parameters import split_nested
from ..engine import records
from ..engine.blame import blaming
from ..engine.brood import hall_of_fame
from ..engine.checkpoint import Checkpoint
from ..engine.evaluation import evaluator
from ..engine.loop import INTERRUPTED, Run
from ..engine.process_state import seeded_globals, single_threaded
from ..engine.state import RunState
from ..errors import EvoprotError, InputError, unknown
from ..files import PathLike
from ..outer_fold import inside_outer_fold
from ..registry import installed
from . import settings, summary
from .fitted import PanelPredictor
from .inputs import training_data
from .limits import Features, search_space, starting_panels


class PanelSearch(PanelPredictor):
    """An evolutionary search for a small panel of features: a classifier and a feature selector.

    Parameters
    ----------
    encoding, fitness, selection, crossover, mutation, stop
        Each a name, a component, `{"name": ..., **parameters}` or a plain function. `stop` also
        takes a list, of which any rule ends the run.
    crossover_rate, mutation_rate, variation
        With "sequential", the chance that a pair is crossed and then that a child is mutated.
        With "split", the shares of offspring that come from each; the rest are copies.
    population_size, min_features, max_features
        `max_features=None` sets no cap.
    include, exclude, initial_panels
        Features that every panel has, that none has, and panels to start from. An int is a
        position, a string a name, and a float the nearest m/z within 0.1%.
    random_state, n_jobs
        One seed gives one result, for any `n_jobs`. None draws a seed, kept in `seed_`.

    Attributes
    ----------
    panel_, markers_, model_
        The chosen columns in ascending order, a table of them, and their predictor.
    search_score_, metrics_
        What the fitness said of the panel. They overstate its accuracy: use `evoprot.assess`.
    by_size_, pareto_front_
        The best `Finding` of each size, and those that beat every smaller one.
    logbook_, hall_of_fame_, timings_
        DEAP's own records, and the seconds at each row of the logbook.
    n_generations_, n_evaluations_, n_failed_, stop_reason_
        Generations after the first, panels scored, NaN scores, and the rule that fired.
    """

    # Under metadata routing, groups arrive without being asked for.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    def __init__(
        self,
        *,
        encoding: Any = "mz_list",
        fitness: Any = "linear",
        selection: Any = "elitism",
        crossover: Any = "uniform",
        mutation: Any = "replace_gene",
        stop: Any = "generations",
        crossover_rate: float = 1.0,
        mutation_rate: float = 1.0,
        variation: str = "sequential",
        population_size: int = 200,
        min_features: int = 1,
        max_features: int | None = 10,
        include: Any = (),
        exclude: Any = (),
        initial_panels: Any = (),
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.encoding = encoding
        self.fitness = fitness
        self.selection = selection
        self.crossover = crossover
        self.mutation = mutation
        self.stop = stop
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.variation = variation
        self.population_size = population_size
        self.min_features = min_features
        self.max_features = max_features
        self.include = include
        self.exclude = exclude
        self.initial_panels = initial_panels
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        checkpoint: PathLike | None = None,
        observers: Iterable[object] = (),
    ) -> Self:
        """Search these rows for a panel, and fit its model. Ctrl-C keeps the best so far.

        Samples with one value in `groups` stay together in inner folds. The run is kept in the
        file `checkpoint`, and resumed from it if it exists. `observers` are objects with methods
        for the hooks that observe a run.
        """
        params = self.settings()
        plan, n_jobs = settings.plan_of(params), params.pop("n_jobs")
        fitness = plan.fitness
        data, classes = training_data(X, y, groups, fitness.allows_missing)
        features = Features(data.X.shape[1], data.names)
        limits = (params[key] for key in ("min_features", "max_features", "include", "exclude"))
        space = search_space(features, *limits)
        starts = starting_panels(features, self.initial_panels, space)
        plan.check_room(space, starts)

        rows = {"X": [data.X, data.names], "y": [data.y, classes], "groups": data.groups}
        store = None if checkpoint is None else Checkpoint(checkpoint, rows | params)
        state = (store and store.read()) or RunState(settings.seed_of(self.random_state))
        data = replace(data, seed=state.seed)

        with single_threaded():
            with blaming(fitness):
                prepared = fitness.prepare(data)
                space = replace(space, proposal=fitness.proposal(prepared))
            with evaluator(fitness, data, prepared, effective_n_jobs(n_jobs)) as evaluate:
                run = Run(
                    plan, space, evaluate, state, starts, installed().observers(observers), store
                )
                reason = run.evolve()
                if reason == INTERRUPTED and inside_outer_fold():
                    raise KeyboardInterrupt
                run.add_smaller_panels()
            best = run.state.hall[0]
            with blaming(fitness):
                stand_ins = fitness.stand_ins(best.panel, prepared, space)
            model = model_of(fitness, best.panel, data)

        self.model_, self.stand_ins_ = model, stand_ins
        self.allows_missing_ = fitness.allows_missing
        self._keep_columns(data.names, data.X.shape[1], classes)
        self._keep_run(run.state, reason, fitness.maximize)
        if reason == INTERRUPTED:
            warnings.warn(
                "The search was interrupted, and keeps its best panel so far.", stacklevel=2
            )
        return self

    def with_panel(self, panel: Any, X: Any, y: Any, groups: Any = None) -> Self:
        """A copy of this fitted search that predicts from another panel, such as a smaller one.

        Give the rows of the fit again: a search keeps none.
        """
        check_is_fitted(self)
        fitness = Fitness.resolve(self.fitness)
        data, classes = training_data(X, y, groups, fitness.allows_missing)
        if not (columns := Features(data.X.shape[1], data.names).find_all(panel, "panel")):
            raise InputError("The panel is empty.")
        twin, chosen = copy.copy(self), np.array(columns, np.int32)
        with single_threaded():
            twin.model_ = model_of(fitness, chosen, replace(data, seed=self.seed_))
        known = self.by_size_.get(len(chosen))
        is_known = known is not None and np.array_equal(known.panel, chosen)
        twin._keep_finding(known if known and is_known else Finding(chosen, np.nan))
        twin._keep_columns(data.names, data.X.shape[1], classes)
        twin.stand_ins_ = [[] for _ in chosen]
        return twin

    def settings(self) -> dict[str, Any]:
        """The parameters, checked, with each component as an object."""
        return settings.checked(self.get_params(deep=False))

    def _keep_columns(self, names: Any, count: int, classes: Any) -> None:
        self.classes_, self.n_features_in_, self.mz_ = classes, count, None
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_, self.mz_ = np.array(names, object), mz_of(names)

    def _keep_finding(self, finding: Finding) -> None:
        self.panel_, self.search_score_ = finding.panel.astype(np.intp), finding.score
        self.metrics_ = dict(finding.metrics)

    def _keep_run(self, state: RunState, reason: str, maximize: bool) -> None:
        self.record_ = replace(state, generator=None, population=None, genomes=None)
        self._keep_finding(state.hall[0])
        self.seed_, self.stop_reason_, self.maximize_ = state.seed, reason, maximize
        self.n_generations_, self.n_evaluations_ = state.generation, state.evaluations
        self.n_failed_ = state.failed
        self.logbook_ = records.logbook(state.history)
        self.timings_ = np.array([row["seconds"] for row in state.history])
        # Reversed, so that the result leads its ties.
        self.hall_of_fame_ = hall_of_fame(state.hall[::-1], maximize)
        self.by_size_ = dict(state.by_size)
        self.pareto_front_ = records.pareto_front(state.by_size, maximize)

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
        if hasattr(self, "panel_"):
            return {"text/plain": str(self), "text/html": summary.as_html(self)}
        return dict(super()._repr_mimebundle_(**options))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        try:
            fitness = Fitness.resolve(self.fitness)
        except EvoprotError:  # `fit` will say what is wrong
            return tags
        tags.input_tags.allow_nan = fitness.allows_missing
        tags.classifier_tags.poor_score = fitness.poor_score
        return tags


def model_of(fitness: Fitness, panel: IntArray, data: TrainingData) -> Model:
    context = PanelContext(panel, data)
    with blaming(fitness), seeded_globals(context.seed):
        model = fitness.model(data.X[:, panel], data.y, context)
        if not isinstance(model, Model):
            raise TypeError(f"`model` must return an evoprot.Model, not a {type(model).__name__}")
        return model
