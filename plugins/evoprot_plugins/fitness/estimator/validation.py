"""Cross-validation of one estimator on many panels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from evoprot import FloatArray, InputError, IntArray

from ..folds import Split, accuracies, held_out_counts
from .learner import Learner
from .model import EstimatorModel


class CrossValidation:
    """Scores as `cross_val_score(...).mean()` does, without repeating its checks and set-up."""

    def __init__(self, learner: Learner, splits: list[Split], y: IntArray, scoring: Any) -> None:
        self.learner, self.splits, self.scoring = learner, splits, scoring
        self.n_tested = [held_out_counts(y, [split]) for split in splits]
        try:
            self.scorer = check_scoring(learner.template, scoring)
        except TypeError as error:
            raise InputError(str(error)) from error
        self.passed = False

    def count(self, X: FloatArray, y: IntArray) -> dict[str, float]:
        """For the two accuracies: scikit-learn's scorers would take longer than many a fit."""
        learner, scores = self.learner, []
        all_hits = np.zeros(len(learner.labels))
        with self._configured():
            for (train, test), n_tested in zip(self.splits, self.n_tested, strict=True):
                model = EstimatorModel(learner.fit(X, y, train), learner.labels, learner.regresses)
                hits = np.bincount(y[test], model.predict(X[test]) == y[test], len(all_hits))
                scores.append(accuracies(hits, n_tested)[self.scoring])
                all_hits += hits
        pooled = accuracies(all_hits, np.sum(self.n_tested, axis=0))
        return {"score": float(np.mean(scores))} | {key: float(pooled[key]) for key in pooled}

    def score(self, X: FloatArray, y: IntArray) -> float:
        """For any other scorer."""
        learner = self.learner
        with self._configured():
            scores = [
                self.scorer(learner.fit(X, y, train), X[test], learner.labels[y[test]])
                for train, test in self.splits
            ]
        return float(np.mean(scores))

    @contextmanager
    def _configured(self) -> Iterator[None]:
        """Leaves all of scikit-learn's checks on until one panel has passed them."""
        with self.learner.configured(checked=not self.passed):
            yield
        self.passed = True
