"""The searches for classes, numbers and survival times, and making one from a recipe."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length

from ..cohort.cohort import Cohort
from ..cohort.folds import inner_folds
from ..data.inputs import encode_labels, refuse_other_order
from ..evolve.component import Recipe
from ..evolve.population import Finding
from ..model.covariates import design_of
from ..model.plain import PlainModel
from ..model.predictor import Predictor
from ..outcomes.base import Outcome
from ..outcomes.classes import Classes
from ..outcomes.cutoff import Cutoff, checked_aim
from ..outcomes.metrics import subject_weights
from ..outcomes.numbers import Numbers
from ..outcomes.survival import Survival
from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError, unknown
from ..utils.process_state import inside_outer_fold, outer_fold
from .base import BaseSearch

CUTOFF_FOLDS = 5  # Each costs one more search, and trains on four fifths of the subjects.


@dataclass(kw_only=True, eq=False, repr=False)
class PanelSearch(ClassifierMixin, BaseSearch):
    """An evolutionary search for a small panel of features: a classifier and a feature selector.

    Parameters
    ----------
    strategy, encoding, fitness, proposal, selection, crossover, mutation, stop
        Each a name, a component, `{"name": ..., **parameters}` or a plain function. `stop` also
        takes a list, of which any rule ends the run. Unless it is set, the strategy is
        "local_search" where the fitness scores neighbours at once, as the default does, and
        "genetic" where it does not or any operator or rate is set. Unset operators are
        "elitism" with tournaments of 16, "uniform" and "replace_gene". An unset proposal is
        "guided" for the default fitnesses, and "uniform" for others.
    crossover_rate, mutation_rate, variation
        With "sequential", the chance that a pair is crossed and then that a child is mutated.
        With "split", the shares of offspring that come from each; the rest are copies.
        Unless they are set, they are 1, 1 and "sequential".
    population_size, min_features, max_features
        The number of individuals, and the limits on a panel's size. `max_features=None` sets
        no upper limit.
    include, exclude, initial_panels
        Features that every panel has, that none has, and panels to start from. An int is a
        position, a string a name, and a float the nearest m/z within 0.1%.
    covariates
        Columns of X, such as age and sex, that the model has anyway and the panel is to add to.
    model
        "plain" gives the panel a logistic, linear or Cox model on the markers' logarithms, in
        place of the fitness's own. Ordered classes get it by default.
    param_distributions
        Hyperparameters of the fitness that evolve with the panel, as in `RandomizedSearchCV`:
        `{"fitness__estimator__C": loguniform(0.01, 100)}`. Each has a list or a SciPy distribution.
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
    formula_
        The model as one line of text, or None if it has no such form.
    predictor_
        All that a prediction needs, and what `evoprot.save` writes.
    search_score_, metrics_
        What the fitness said of the panel. They overstate its accuracy: use `evoprot.assess`.
    best_params_
        The winner's values from `param_distributions`, and any parameters that its genome gave.
    by_size_, pareto_front_
        The best `Finding` of each size, and those that beat every smaller one.
        With the strategy "pareto", the front is of its objectives, and has a `hypervolume_`.
    population_, alternatives_
        The last population as a `Scored`, and good findings that share few markers.
    logbook_, hall_of_fame_, timings_
        DEAP's own records, and the elapsed seconds at each row of the logbook.
    strategy_
        The name of the algorithm that ran.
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

    def _outcome_options(self) -> dict[str, Any]:
        return {"positive": self.positive, "prevalence": self.prevalence}

    def _complete_predictor(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        predictor, outcome = super()._complete_predictor(predictor, cohort, seed), cohort.outcome
        assert isinstance(outcome, Classes)
        sizes = np.bincount(outcome.y).astype(float)
        assumed = sizes if predictor.model.follows_class_sizes else np.ones_like(sizes)
        locked = outcome.take(slice(0)).assuming(assumed)
        # An additive model's intercept is known to suit the assumed sizes. Any other is measured.
        is_sum = isinstance(predictor.model, PlainModel) or predictor.model.terms() is not None
        measures_risk = not (self.prevalence is None or inside_outer_fold() or is_sum)
        if self.threshold is None and not measures_risk:
            return replace(predictor, outcome=locked)
        positive = outcome.require_positive("threshold")
        chances = self._held_out_scores(cohort, seed)[:, positive]
        is_case, is_scored = outcome.y == positive, ~np.isnan(chances)
        if measures_risk:
            locked = locked.calibrated(
                chances[is_scored], is_case[is_scored], cohort.subjects[is_scored]
            )
        if self.threshold is None:
            return replace(predictor, outcome=locked)
        aim, wanted = checked_aim(self.threshold)
        rows = (is_case == (aim == "sensitivity")) & is_scored
        cutoff = Cutoff.of(aim, wanted, chances[rows], cohort.subjects[rows])
        # An outer fold goes on, so that the assessment shows what such a cut-off does.
        if not inside_outer_fold():
            fault = cutoff.out_of_reach(_training_scores(predictor, cohort)[:, positive])
            # An additive model gets there only if it found no signal, which is a result to report.
            if fault and not is_sum:
                raise InputError(fault)
            for note in filter(None, (cutoff.caveat, fault)):
                warnings.warn(note, stacklevel=3)
        return replace(predictor, outcome=replace(locked, cutoff=cutoff))

    def _held_out_scores(self, cohort: Cohort, seed: int) -> FloatArray:
        """Predict each sample by a search without it. Training scores would bias a cut-off."""
        scores = np.full((len(cohort), cohort.outcome.n_scores), np.nan)
        inner = clone(self).set_params(threshold=None, random_state=seed)
        rng = np.random.default_rng([seed, 5])
        with outer_fold():
            for train, test in inner_folds(cohort.outcome, cohort.groups, CUTOFF_FOLDS, rng):
                inner.fit(cohort.take(train), None)
                scores[test] = inner.predictor_.scores(cohort.take(test).X)
        return scores

    def _set_predictor(self, predictor: Predictor, finding: Finding) -> None:
        super()._set_predictor(predictor, finding)
        self.classes_ = predictor.outcome.as_given(self._sorted_classes())

    def _sorted_classes(self) -> IntArray:
        """scikit-learn's metrics take `classes_` to be sorted, which ordered ones need not be."""
        outcome = self.predictor_.outcome
        numbers = np.arange(outcome.n_scores)
        return np.argsort(encode_labels(outcome.as_given(numbers), "y", len(numbers))[0])

    def predict_proba(self, X: Any) -> FloatArray:
        """Predict the probability of each class.

        It does not depend on `prevalence`. `evoprot.call` gives the risk at that prevalence.

        Parameters
        ----------
        X
            Samples x features, as for `predict`.

        Returns
        -------
        ndarray
            Samples x classes, in the order of `classes_`.
        """
        return self._predictor.scores(X)[:, self._sorted_classes()]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on some samples.

        Parameters
        ----------
        X, y
            The samples, and their true labels of any type.
        sample_weight
            A weight for each sample. By default all count alike.

        Returns
        -------
        float
            The share that is classified correctly.
        """
        refuse_other_order(X, y, "y")
        predicted, truth = self.predict(X), np.asarray(y, object).ravel()
        check_consistent_length(predicted, truth)
        return float(np.average(predicted.astype(object) == truth, weights=sample_weight))

    @available_if(lambda self: hasattr(self.model_, "unknown"))  # type: ignore[untyped-decorator]
    def predict_unknown(self, X: Any) -> BoolArray:
        """Tell which samples are unlike all that the model knows. Leader models offer this.

        Parameters
        ----------
        X
            Samples x features, as for `predict`.

        Returns
        -------
        ndarray of bool
            True for each such sample.
        """
        predictor = self._predictor
        return predictor.unknown(self.transform(X), predictor.survey(predictor.prepare(X)).design)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._fitness_declares("poor_score")
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class PanelRegressor(RegressorMixin, BaseSearch):
    """An evolutionary search for a small panel that predicts a number.

    It is a regressor and a feature selector. Its parameters and attributes are those of
    `PanelSearch`, except `positive`, `prevalence` and `threshold`.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 200))
    >>> PanelRegressor().fit(X, X[:, 3] - X[:, 7]).panel_.tolist()
    [3, 7]
    """

    outcome_type: ClassVar[type[Outcome]] = Numbers

    fitness: Any = Numbers.default_fitness

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure how well the predictions match some samples.

        Parameters
        ----------
        X, y
            The samples, and their true numbers.
        sample_weight
            A weight for each sample. By default all count alike.

        Returns
        -------
        float
            R², which is 0 for predicting their mean and at most 1.
        """
        refuse_other_order(X, y, "y")
        return float(super().score(X, y, sample_weight))


@dataclass(kw_only=True, eq=False, repr=False)
class PanelSurvival(BaseSearch):
    """An evolutionary search for a small panel that orders right-censored times to an event.

    `y` is a DataFrame or structured array with `event` and `time`. `predict` gives the risk as a
    log hazard ratio: the higher it is, the sooner the event. The attributes and the other
    parameters are those of `PanelSearch`, except `positive`, `prevalence` and `threshold`.

    Parameters
    ----------
    horizon
        The time by which `evoprot.call` gives the chance of the event. By default, two thirds of
        the training events have happened by then.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 200))
    >>> y = pd.DataFrame({"event": X[:, 0] < 1, "time": np.exp(-X[:, 3])})
    >>> PanelSurvival(max_features=1).fit(X, y).panel_.tolist()
    [3]
    """

    outcome_type: ClassVar[type[Outcome]] = Survival

    fitness: Any = Survival.default_fitness
    horizon: float | None = None

    def _outcome_options(self) -> dict[str, Any]:
        return {"horizon": self.horizon}

    def _complete_predictor(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        assert isinstance(cohort.outcome, Survival)
        risk = _training_scores(predictor, cohort)[:, 0]
        outcome = cohort.outcome.with_baseline(risk, subject_weights(cohort.subjects))
        return replace(
            super()._complete_predictor(predictor, cohort, seed), outcome=outcome.take(slice(0))
        )

    def predict_survival_function(self, X: Any, times: Any = None) -> pd.DataFrame:
        """Predict the chance to be free of the event at some times.

        Parameters
        ----------
        X
            Samples x features, as for `predict`.
        times
            By default, the times of the training events.

        Returns
        -------
        DataFrame
            Samples x times. It is NaN after the last time in the training data.
        """
        outcome = self._predictor.outcome
        assert isinstance(outcome, Survival)
        times = outcome.times if times is None else np.atleast_1d(times).astype(float)
        if not (times >= 0).all():
            raise InputError("times must be numbers from 0.")
        chances = outcome.survival(self.predict(X), times)
        return pd.DataFrame(chances, getattr(X, "axes", [None])[0], pd.Index(times, name="time"))

    def score(self, X: Any, y: Any) -> float:
        """Measure how well the predicted risks order some samples.

        Parameters
        ----------
        X, y
            The samples, and their events and times.

        Returns
        -------
        float
            Harrell's concordance index, which is 0.5 by chance and at most 1.
        """
        refuse_other_order(X, y, "y")
        risk = self.predict(X)
        outcome = self._predictor.outcome.of_new(y, len(risk))
        assert isinstance(outcome, Survival)
        return outcome.concordance(risk)


def _training_scores(predictor: Predictor, cohort: Cohort) -> FloatArray:
    terms = predictor.covariates.terms if predictor.covariates else ()
    design = design_of(terms, cohort.covariates)[0] if terms else None
    return predictor.apply(cohort.values[:, predictor.panel], design)


SEARCHES: dict[str, type[BaseSearch]] = {
    cls.outcome_type.kind: cls for cls in (PanelSearch, PanelRegressor, PanelSurvival)
}


def recipe(name: str, /, outcome: str = "classes", **changes: Any) -> BaseSearch:
    """Make a search with a named set of settings.

    Parameters
    ----------
    name
        A registered recipe, such as "linear" or "leader".
    outcome
        "classes", "number" or "survival".
    **changes
        Parameters to change, as for `set_params`.

    Returns
    -------
    PanelSearch, PanelRegressor or PanelSurvival
        An unfitted search for the outcome.

    Examples
    --------
    >>> recipe("leader", fitness__cluster_penalty=0.002).fitness.cluster_penalty
    0.002
    """
    return search_for(outcome).set_params(**Recipe.resolve(name).settings()).set_params(**changes)


def search_for(outcome: Any) -> BaseSearch:
    """Return the default search for a kind of outcome."""
    if outcome not in list(SEARCHES):
        raise unknown("outcome", outcome, SEARCHES)
    return SEARCHES[outcome]()
