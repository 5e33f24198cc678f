"""Cross-validation of one scikit-learn estimator on many panels, with the set-up done once."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from evoprot import InputError, TrainingData
from evoprot.cohort import Split, request_groups
from evoprot.utils import FloatArray, IntArray, seeded

from ...baselines.quantities import Cox
from ..folds import accuracies, held_out_counts
from .model import EstimatorModel

# With `param_distributions`, each setting of the estimator is prepared on the same data and folds.
_scalers: WeakKeyDictionary[TrainingData, dict[bytes, StandardScaler]] = WeakKeyDictionary()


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
        estimator = copy.deepcopy(self.template)  # This is several times quicker than `clone`.
        estimator.fit(X, self.targets[rows], **extra)
        return estimator


class CrossValidation:
    """Scores as `cross_val_score(...).mean()` does, without repeating its checks and set-up."""

    def __init__(
        self, estimator: Any, scoring: Any, splits: list[Split], data: TrainingData
    ) -> None:
        # A leading StandardScaler treats each column alone, so one fit a fold serves every panel.
        # A scorer of the user's own may look into the pipeline, and gets it whole.
        rest = None if callable(scoring) else _after_standard_scaler(estimator)
        self.scalers = [] if rest is None else [_scaler(data, train) for train, _ in splits]
        self.learner = Learner(estimator if rest is None else rest, data)
        self.splits, self.scoring, self.has_passed_checks = splits, scoring, False
        counted = splits if data.coded_as is None else []
        self.n_tested = [held_out_counts(data.y, [split]) for split in counted]
        try:
            self.scorer = check_scoring(self.learner.template, scoring)
        except TypeError as error:
            raise InputError(str(error)) from error
        if scoring == "roc_auc" and counted and data.n_classes == 2 and not self.learner.regresses:
            self.scorer = _area_under_roc

    def accuracy(self, X: FloatArray, y: IntArray, panel: IntArray) -> dict[str, float]:
        """The score and both accuracies, counted here since a scorer takes longer than a fit."""
        labels, regresses = self.learner.labels, self.learner.regresses
        hits: list[Any] = []
        with self._configured():
            for fitted, held_out, test in self._fits(X, panel):
                predicted = EstimatorModel(fitted, labels, regresses).predict(held_out)
                hits.append(np.bincount(y[test], predicted == y[test], len(labels)))
        scores = [accuracies(*fold)[self.scoring] for fold in zip(hits, self.n_tested, strict=True)]
        pooled = accuracies(np.sum(hits, axis=0), np.sum(self.n_tested, axis=0))
        return {"score": float(np.mean(scores))} | {key: float(pooled[key]) for key in pooled}

    def score(self, X: FloatArray, panel: IntArray) -> float:
        """The mean over the folds, for a scorer other than the two accuracies."""
        with self._configured():
            scores = [
                self.scorer(fitted, held_out, self.learner.targets[test])
                for fitted, held_out, test in self._fits(X, panel)
            ]
        return float(np.mean(scores))

    def _fits(self, X: FloatArray, panel: IntArray) -> Iterator[tuple[Any, FloatArray, IntArray]]:
        """For each fold: the fitted estimator, the held-out values and their rows."""
        for fold, (train, test) in enumerate(self.splits):
            values = X
            if self.scalers:
                scaler = self.scalers[fold]
                values = ((X - scaler.mean_[panel]) / scaler.scale_[panel]).astype(X.dtype)
            yield self.learner.fit(values[train], train), values[test], test

    @contextmanager
    def _configured(self) -> Iterator[None]:
        """Leaves all of scikit-learn's checks on until one panel has passed them."""
        with self.learner.configured(checked=not self.has_passed_checks):
            yield
        self.has_passed_checks = True


def _scaler(data: TrainingData, rows: IntArray) -> StandardScaler:
    known = _scalers.setdefault(data, {})
    if (key := rows.tobytes()) not in known:
        known[key] = StandardScaler().fit(data.X[rows])
    return known[key]


def _area_under_roc(estimator: Any, X: FloatArray, y: NDArray[Any]) -> float:
    """The scorer "roc_auc" for two classes, by counting pairs in the right order."""
    if hasattr(estimator, "decision_function"):
        evidence = np.ravel(estimator.decision_function(X))
    else:
        evidence = estimator.predict_proba(X)[:, -1]
    positive = y == estimator.classes_[-1]
    cases, controls = evidence[positive], np.sort(evidence[~positive])
    if not len(cases) or not len(controls) or np.isnan(evidence).any():
        return np.nan
    twice_below = controls.searchsorted(cases, "left") + controls.searchsorted(cases, "right")
    return float(twice_below.mean() / (2 * len(controls)))


def estimator_or_default(estimator: Any, data: TrainingData) -> Any:
    """The user's estimator, or if that is None, a linear one that suits the outcome."""
    if estimator is not None:
        return estimator
    if data.outcome.kind == "survival":
        return Cox()
    logistic = LogisticRegression(class_weight="balanced")
    return make_pipeline(StandardScaler(), logistic if data.coded_as is None else Ridge())


def _after_standard_scaler(estimator: Any) -> Any:
    """The rest of a pipeline that starts with a plain StandardScaler(), or else None."""
    first = estimator[0] if type(estimator) is Pipeline else None
    if type(first) is not StandardScaler or vars(first) != vars(StandardScaler()):
        return None
    return estimator[1] if len(estimator) == 2 else estimator[1:]


def allows_missing(estimator: Any) -> bool:
    """Whether an estimator takes NaN. The tags of a pipeline or a tuner do not tell."""
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return allows_missing(estimator.estimator)
    if not isinstance(estimator, Pipeline):
        return bool(get_tags(estimator).input_tags.allow_nan)
    for _, step in estimator.steps:
        if step in (None, "passthrough"):
            continue
        if not allows_missing(step):
            return False
        if hasattr(step, "missing_values"):  # After an imputer, nothing is missing.
            break
    return True
