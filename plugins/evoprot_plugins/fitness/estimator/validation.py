"""Cross-validation of one estimator on many panels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring
from sklearn.preprocessing import StandardScaler

from evoprot import FloatArray, InputError, IntArray, Split, TrainingData

from ..folds import accuracies, held_out_counts
from .learner import Learner, after_standard_scaler
from .model import EstimatorModel


class CrossValidation:
    """Scores as `cross_val_score(...).mean()` does, without repeating its checks and set-up."""

    def __init__(
        self, estimator: Any, scoring: Any, splits: list[Split], data: TrainingData
    ) -> None:
        # A leading StandardScaler treats each column alone, so one fit a fold serves every panel.
        # A scorer of the user's own may look into the pipeline, and gets it whole.
        rest = None if callable(scoring) else after_standard_scaler(estimator)
        self.scalers = [] if rest is None else [StandardScaler().fit(data.X[t]) for t, _ in splits]
        self.learner = Learner(estimator if rest is None else rest, data)
        self.splits, self.scoring, self.passed = splits, scoring, False
        counted = splits if data.coded_as is None else []
        self.n_tested = [held_out_counts(data.y, [split]) for split in counted]
        try:
            self.scorer = check_scoring(self.learner.template, scoring)
        except TypeError as error:
            raise InputError(str(error)) from error
        if scoring == "roc_auc" and counted and data.n_classes == 2 and not self.learner.regresses:
            self.scorer = _area_under_roc

    def accuracy(self, X: FloatArray, y: IntArray, panel: IntArray) -> dict[str, float]:
        """For the two accuracies: scikit-learn's scorers would take longer than many a fit."""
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
        """For any other scorer."""
        with self._configured():
            scores = [
                self.scorer(fitted, held_out, self.learner.targets[test])
                for fitted, held_out, test in self._fits(X, panel)
            ]
        return float(np.mean(scores))

    def _fits(self, X: FloatArray, panel: IntArray) -> Iterator[tuple[Any, FloatArray, IntArray]]:
        """For each fold: the fitted estimator, the held-out values and their rows."""
        for fold, (train, test) in enumerate(self.splits):
            seen = X
            if self.scalers:
                scaler = self.scalers[fold]
                seen = ((X - scaler.mean_[panel]) / scaler.scale_[panel]).astype(X.dtype)
            yield self.learner.fit(seen[train], train), seen[test], test

    @contextmanager
    def _configured(self) -> Iterator[None]:
        """Leaves all of scikit-learn's checks on until one panel has passed them."""
        with self.learner.configured(checked=not self.passed):
            yield
        self.passed = True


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
