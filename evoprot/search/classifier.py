"""The search for a panel that tells classes apart."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length

from ..contracts.population import Finding
from ..core.arrays import BoolArray, FloatArray
from ..core.outcomes.classes import Classes
from ..core.predictor import Predictor
from .base import BaseSearch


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

    outcome_type = Classes

    def keep_predictor(self, predictor: Predictor, finding: Finding) -> None:
        super().keep_predictor(predictor, finding)
        self.classes_ = predictor.outcome.as_given(np.arange(predictor.outcome.n_scores))

    def predict_proba(self, X: Any) -> FloatArray:
        """The probability of each of `classes_`, for each sample."""
        return self._predictor.scores(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on these rows, for labels of any type."""
        predicted, truth = self.predict(X), np.asarray(y, object).ravel()
        check_consistent_length(predicted, truth)
        return float(np.average(predicted.astype(object) == truth, weights=sample_weight))

    @available_if(lambda self: hasattr(self.model_, "unknown"))  # type: ignore[untyped-decorator]
    def predict_unknown(self, X: Any) -> BoolArray:
        """Whether each sample is unlike all that the model knows. Leader models can tell."""
        return np.asarray(self.model_.unknown(self.transform(X)))  # type: ignore[attr-defined]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._declares("poor_score")
        return tags


SEARCHES: dict[str, type[BaseSearch]] = {one.outcome_type.kind: one for one in [PanelSearch]}
