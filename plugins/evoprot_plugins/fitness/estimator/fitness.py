"""A scikit-learn estimator's cross-validated score as a fitness.

The module that imports scikit-learn loads late, so that listing the plugins stays quick.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from evoprot import Fitness, InputError, Model, Outcome, PanelContext, TrainingData
from evoprot.cohort import Split, checked_splits, has_fixed_rows, reusable_cv
from evoprot.utils import FloatArray, IntArray, inside_outer_fold, seeded

from ..folds import ACCURACIES
from .model import EstimatorModel, QuantityModel

if TYPE_CHECKING:
    from .validation import CrossValidation

SCORINGS = {"number": "neg_mean_squared_error", "survival": None}


class Estimator(Fitness):
    """The mean score of any scikit-learn estimator over inner folds, maximised.

    Groups go to the splitter, and every `cv` inside the estimator is made to keep them whole. Every
    `random_state` left at None is set from the run's seed.

    Parameters
    ----------
    estimator : estimator or None
        It gets the panel's columns as they are, so put any scaling in a pipeline. A regressor
        serves for two classes. The default works on standardised markers: a class-balanced logistic
        regression for classes, a ridge for a number, and a Cox model for survival.
    scoring : str, callable or None
        A scorer, its name, or None for the estimator's own `score`. With "accuracy" or
        "balanced_accuracy", both are reported as metrics. Those two give way to the squared error
        for a number, and to the estimator's own `score` for survival.
    cv : int, splitter or iterable
        A number of stratified folds, which is lowered for a small class and splits no group; or a
        splitter; or (train, test) pairs of row numbers, which cannot serve inside outer folds.
    """

    estimator: Any = None
    scoring: Any = "balanced_accuracy"
    cv: Any = 5

    outcomes = ("classes", "number", "survival")

    def suited_to(self, outcome: type[Outcome]) -> Fitness:
        if outcome.kind in SCORINGS and self._is_accuracy:
            return self.replace(scoring=SCORINGS[outcome.kind])
        return self

    def __post_init__(self) -> None:
        super().__post_init__()
        self.cv = reusable_cv(self.cv)
        if self.estimator is not None and not _is_estimator(self.estimator):
            raise InputError(
                f"The {self.label} needs a scikit-learn estimator with fit and predict, such as "
                f"SVC(), not {self.estimator!r}."
            )
        if not (self.scoring is None or callable(self.scoring) or self._is_accuracy):
            from sklearn.metrics import get_scorer_names

            if self.scoring not in get_scorer_names():
                raise InputError(
                    f"The {self.label} cannot take scoring={self.scoring!r}. Give one scorer, or "
                    "one of sklearn.metrics.get_scorer_names()."
                )

    @property
    def _is_accuracy(self) -> bool:
        return self.scoring in ACCURACIES

    @property
    def metrics(self) -> tuple[str, ...]:  # type: ignore[override]
        return ACCURACIES if self._is_accuracy else ()

    @property
    def allows_missing(self) -> bool:  # type: ignore[override]
        from .validation import allows_missing

        return self.estimator is not None and allows_missing(self.estimator)

    def prepare(self, data: TrainingData) -> "CrossValidation":
        from .validation import CrossValidation, estimator_or_default

        estimator = estimator_or_default(self.estimator, data)
        return CrossValidation(estimator, self.scoring, _splits_of(self.cv, data), data)

    def score(self, X: FloatArray, y: IntArray, context: PanelContext) -> Any:
        validation: CrossValidation = context.prepared
        if self._is_accuracy:
            return validation.accuracy(X, y, context.panel)
        return validation.score(X, context.panel)

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> Model:
        from .validation import Learner, estimator_or_default

        learner = Learner(estimator_or_default(self.estimator, context.data), context.data)
        with learner.configured(checked=True):
            fitted = learner.fit(X, np.arange(len(y)))
        if context.data.coded_as is not None:
            return QuantityModel.of(fitted, X, context.data.outcome)
        return EstimatorModel(fitted, learner.labels, learner.regresses)


def _is_estimator(candidate: Any) -> bool:
    methods = ("fit", "predict", "get_params", "__sklearn_tags__")
    return not isinstance(candidate, type) and all(hasattr(candidate, name) for name in methods)


def _splits_of(cv: Any, data: TrainingData) -> list[Split]:
    """Make the folds that `cv` asks for of the training rows."""
    if isinstance(cv, int):
        return data.folds(cv)
    if has_fixed_rows(cv) and inside_outer_fold():
        raise InputError(
            "cv holds fixed row numbers, which would name the wrong samples inside outer folds. "
            "Give a number of folds or a splitter, such as GroupKFold()."
        )
    cv = seeded(cv, data.seed % 2**32) if hasattr(cv, "split") else cv
    return checked_splits(cv, data.X, data.outcome.strata, data.groups)
