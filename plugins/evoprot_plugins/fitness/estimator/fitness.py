"""A scikit-learn estimator's cross-validated score as a fitness.

The modules that import scikit-learn load late, so that listing the plugins stays quick.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from evoprot import (
    Fitness,
    FloatArray,
    InputError,
    IntArray,
    Model,
    Outcome,
    PanelContext,
    TrainingData,
)

from ..folds import ACCURACIES
from .splits import splits_of, storable

if TYPE_CHECKING:
    from .validation import CrossValidation

SCORINGS = {"number": "neg_mean_squared_error", "survival": None}


class Estimator(Fitness):
    """The mean score of any scikit-learn estimator over inner folds, maximised.

    `estimator` gets the panel's columns as they are, so put any scaling in a pipeline. The default
    is a class-balanced logistic regression on standardised markers. A regressor serves for two
    classes. `scoring` is a scorer, its name, or None for the estimator's own `score`. With
    "accuracy" or "balanced_accuracy", both are reported as metrics. For a number those two give way
    to the squared error, and the default is a ridge. For survival they give way to the estimator's
    own `score`, and the default is a Cox model.

    `cv` is a number of stratified folds, which is lowered for a small class and splits no group;
    or a splitter; or (train, test) pairs of row numbers, which cannot serve inside outer folds.
    Groups go to the splitter, and every `cv` inside the estimator is made to keep them whole. Every
    `random_state` left at None is set from the run's seed.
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
        self.cv = storable(self.cv)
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
        from .learner import allows_missing

        return self.estimator is not None and allows_missing(self.estimator)

    def prepare(self, data: TrainingData) -> "CrossValidation":
        from .learner import or_default
        from .validation import CrossValidation

        splits = splits_of(self.cv, data)
        return CrossValidation(or_default(self.estimator, data), self.scoring, splits, data)

    def score(self, X: FloatArray, y: IntArray, context: PanelContext) -> Any:
        validation: CrossValidation = context.prepared
        if self._is_accuracy:
            return validation.accuracy(X, y, context.panel)
        return validation.score(X, context.panel)

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> Model:
        from .learner import Learner, or_default
        from .model import EstimatorModel, QuantityModel

        learner = Learner(or_default(self.estimator, context.data), context.data)
        with learner.configured(checked=True):
            fitted = learner.fit(X, np.arange(len(y)))
        if context.data.coded_as is not None:
            return QuantityModel.of(fitted, X, context.data.outcome)
        return EstimatorModel(fitted, learner.labels, learner.regresses)


def _is_estimator(candidate: Any) -> bool:
    methods = ("fit", "predict", "get_params", "__sklearn_tags__")
    return not isinstance(candidate, type) and all(hasattr(candidate, one) for one in methods)
