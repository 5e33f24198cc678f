"""The search for a panel that tells classes apart."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length

from ..cohort.cohort import Cohort
from ..cohort.folds import inner_folds
from ..evolve.population import Finding
from ..model.predictor import Predictor
from ..outcomes.base import Outcome
from ..outcomes.classes import Classes, Cutoff, checked_aim
from ..utils.arrays import BoolArray, FloatArray
from ..utils.process_state import inside_outer_fold, outer_fold
from .base import BaseSearch

CUTOFF_FOLDS = 5


@dataclass(kw_only=True, eq=False, repr=False)
class PanelSearch(ClassifierMixin, BaseSearch):
    """An evolutionary search for a small panel of features: a classifier and a feature selector.

    Parameters
    ----------
    strategy, encoding, fitness, selection, crossover, mutation, stop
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
    covariates
        Columns of X, such as age and sex, that the model has anyway and the panel is to add to.
    positive, prevalence
        The class to be detected, and its share where the test will be used. `evoprot.call` then
        gives the risk at that prevalence.
    threshold
        `{"specificity": 0.95}` or `{"sensitivity": 0.9}` locks the cut-off of `predict`. It is set
        on held-out predictions, for which the search runs five more times.
    random_state, n_jobs
        One seed gives one result, for any `n_jobs`. None draws a seed, kept in `seed_`.

    Attributes
    ----------
    panel_, markers_, model_
        The chosen columns in ascending order, a table of them, and their model.
    predictor_
        All that a prediction needs, and what `evoprot.save` writes.
    search_score_, metrics_
        What the fitness said of the panel. They overstate its accuracy: use `evoprot.assess`.
    by_size_, pareto_front_
        The best `Finding` of each size, and those that beat every smaller one.
        With the strategy "pareto", the front is of its objectives, and has a `hypervolume_`.
    population_, alternatives_
        The last population as a `Scored`, and good findings that share few markers.
    logbook_, hall_of_fame_, timings_
        DEAP's own records, and the seconds at each row of the logbook.
    n_generations_, n_evaluations_, n_failed_, stop_reason_
        Generations after the first, panels scored, NaN scores, and the rule that fired.
    """

    outcome_type: ClassVar[type[Outcome]] = Classes

    positive: Any = None
    prevalence: float | None = None
    threshold: Any = None

    def settings(self) -> dict[str, Any]:
        if self.threshold is not None:
            checked_aim(self.threshold)
        return super().settings()

    def outcome_options(self) -> dict[str, Any]:
        return {"positive": self.positive, "prevalence": self.prevalence}

    def _completed(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        predictor, outcome = super()._completed(predictor, cohort, seed), cohort.outcome
        assert isinstance(outcome, Classes)
        sizes = np.bincount(outcome.y).astype(float)
        assumed = sizes if predictor.model.follows_class_sizes else np.ones_like(sizes)
        locked = outcome.take(slice(0)).at_prevalence(assumed)
        if self.threshold is None:
            return replace(predictor, outcome=locked)
        outcome.require_positive("threshold")
        aim, wanted = checked_aim(self.threshold)
        chances = self._held_out_scores(cohort, seed)[:, outcome.positive]
        rows = ((outcome.y == outcome.positive) == (aim == "sensitivity")) & ~np.isnan(chances)
        cutoff = Cutoff.of(aim, wanted, chances[rows], cohort.subjects[rows])
        if cutoff.caveat and not inside_outer_fold():
            warnings.warn(cutoff.caveat, stacklevel=3)
        return replace(predictor, outcome=replace(locked, cutoff=cutoff))

    def _held_out_scores(self, cohort: Cohort, seed: int) -> FloatArray:
        """A search's scores of its own training samples are too good to set a cut-off by."""
        scores = np.full((len(cohort), cohort.outcome.n_scores), np.nan)
        inner = clone(self).set_params(threshold=None, random_state=seed)
        rng = np.random.default_rng([seed, 5])
        with outer_fold():
            for train, test in inner_folds(cohort.outcome, cohort.groups, CUTOFF_FOLDS, rng):
                inner.fit(cohort.take(train), None)
                scores[test] = inner.predict_proba(cohort.take(test).X)
        return scores

    def keep_predictor(self, predictor: Predictor, finding: Finding) -> None:
        super().keep_predictor(predictor, finding)
        self.classes_ = predictor.outcome.as_given(np.arange(predictor.outcome.n_scores))

    def predict_proba(self, X: Any) -> FloatArray:
        """The model's probability of each of `classes_`, for each row of `X`.

        It does not depend on `prevalence`: `evoprot.call` gives the risk at that.
        """
        return self._predictor.scores(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on these rows, for labels of any type."""
        predicted, truth = self.predict(X), np.asarray(y, object).ravel()
        check_consistent_length(predicted, truth)
        return float(np.average(predicted.astype(object) == truth, weights=sample_weight))

    @available_if(lambda self: hasattr(self.model_, "unknown"))  # type: ignore[untyped-decorator]
    def predict_unknown(self, X: Any) -> BoolArray:
        """Whether each sample is unlike all that the model knows. Leader models can tell."""
        predictor = self._predictor
        return predictor.unknown(self.transform(X), predictor.survey(predictor.prepare(X)).design)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._declares("poor_score")
        return tags
