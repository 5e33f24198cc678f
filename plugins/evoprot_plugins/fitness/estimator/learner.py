"""What is worked out once about a scikit-learn estimator, so that each fit is only the fit."""

import copy
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from evoprot import FloatArray, InputError, IntArray, TrainingData, request_groups, seeded

from ...baselines.quantities import Cox


class Learner:
    """Fits seeded copies of an estimator to the rows of one training set.

    A classifier sees the user's own labels, to which `class_weight` or `pos_label` may refer. A
    regressor, as in PLS-DA, sees 0 and 1.
    """

    def __init__(self, estimator: Any, data: TrainingData) -> None:
        self.template = seeded(estimator, data.seed % 2**32)
        self.regresses = bool(is_regressor(estimator))
        if data.coded_as is None:
            self.labels = self._labels(estimator, data)
        elif is_classifier(estimator) or self.regresses != (data.outcome.kind == "number"):
            raise InputError(f"{type(estimator).__name__} is no model for {data.outcome.noun}.")
        self.targets = self.labels[data.y] if data.coded_as is None else data.y
        self.groups = data.groups
        self.routed = data.groups is not None and request_groups(self.template)
        # Between the steps of a composite, finite data can turn into NaN.
        composite = any(hasattr(value, "fit") for value in estimator.get_params().values())
        self.stays_finite = not composite and not allows_missing(estimator)

    def _labels(self, estimator: Any, data: TrainingData) -> Any:
        if self.regresses and data.n_classes > 2:
            raise InputError(
                f"The regressor {type(estimator).__name__} can tell two classes apart, not "
                f"{data.n_classes}. Use a classifier."
            )
        named = data.classes and not self.regresses
        return np.array(data.classes) if named else np.arange(data.n_classes)

    def configured(self, checked: bool) -> AbstractContextManager[Any]:
        """The settings for `fit`. Unless `checked`, they skip checks that have passed before."""
        return config_context(  # type: ignore[no-any-return]
            enable_metadata_routing=self.routed,
            skip_parameter_validation=not checked,
            assume_finite=self.stays_finite and not checked,
        )

    def fit(self, X: FloatArray, rows: IntArray) -> Any:
        """A new estimator, fitted to `X`, which holds these rows of the training set."""
        extra = {"groups": self.groups[rows]} if self.groups is not None and self.routed else {}
        estimator = copy.deepcopy(self.template)  # several times quicker than `clone`
        estimator.fit(X, self.targets[rows], **extra)
        return estimator


def or_default(estimator: Any, data: TrainingData) -> Any:
    if estimator is not None:
        return estimator
    if data.outcome.kind == "survival":
        return Cox()
    logistic = LogisticRegression(class_weight="balanced")
    return make_pipeline(StandardScaler(), logistic if data.coded_as is None else Ridge())


def after_standard_scaler(estimator: Any) -> Any:
    """The rest of a pipeline that starts with a plain StandardScaler(), or else None."""
    first = estimator[0] if type(estimator) is Pipeline else None
    if type(first) is not StandardScaler or vars(first) != vars(StandardScaler()):
        return None
    return estimator[1] if len(estimator) == 2 else estimator[1:]


def allows_missing(estimator: Any) -> bool:
    """By the estimator's tags. Pipelines and searches do not pass on those of their parts."""
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return allows_missing(estimator.estimator)
    if not isinstance(estimator, Pipeline):
        return bool(get_tags(estimator).input_tags.allow_nan)
    for _, step in estimator.steps:
        if step in (None, "passthrough"):
            continue
        if not allows_missing(step):
            return False
        if hasattr(step, "missing_values"):  # an imputer, after which nothing is missing
            break
    return True
