"""What the baselines share: their checks, the filling of gaps, and the screening of features."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import fdtri, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from evoprot import (
    Baseline,
    BoolArray,
    Classes,
    Cohort,
    Features,
    FloatArray,
    IntArray,
    Outcome,
    TrainingData,
    fitted_columns,
    medians,
)

LEVEL = 0.05
FEWEST_SCREENED = 50


class Learner(Baseline):
    """A subclass learns from complete rows in `_train`, and predicts from `_markers`."""

    outcome_type: ClassVar[type[Outcome]] = Classes
    normalise = False
    markers_: IntArray

    @classmethod
    def beside(cls, features: Features, max_features: int | None) -> Self:
        """Held to the search's cap, and with spectra normalised as is usual."""
        baseline, known = cls(), cls().get_params()
        wanted = {"normalise": features.mz is not None, "max_features": max_features}
        return baseline.set_params(**{k: v for k, v in wanted.items() if v and k in known})  # type: ignore[no-any-return]

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, None)

    def _markers(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        every = np.arange(self.n_features_in_)
        values = fitted_columns(X, self._features, every, True, type(self).__name__)
        return self._normalised(self._filled(values))[:, self.markers_].astype(float)

    def get_support(self) -> BoolArray:
        """Which features the model uses."""
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.markers_)

    def _train(self, X: FloatArray, data: TrainingData) -> IntArray:
        """Fit, and return the columns that a prediction needs."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, groups: Any) -> Self:
        cohort = Cohort.of(X, y, groups, kind=self.outcome_type)
        data, self._features = TrainingData.of(cohort), cohort.features
        self.n_features_in_ = data.X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if data.names is not None:
            self.feature_names_in_ = np.array(data.names, object)
        self.typical_ = data.X.mean(axis=0)
        if (gaps := np.isnan(self.typical_)).any():
            self.typical_[gaps] = np.nan_to_num(medians(data.X[:, gaps]))
        values = self._filled(data.X)
        # A mean near zero, as after centring, says nothing of the amount of sample.
        self.normalises_ = self.normalise and bool(values.mean(axis=1).min() > 0)
        self.markers_ = self._train(self._normalised(values), data)
        return self

    def _filled(self, values: FloatArray) -> FloatArray:
        gaps = np.isnan(values)
        return np.where(gaps, self.typical_, values) if gaps.any() else values

    def _normalised(self, values: FloatArray) -> FloatArray:
        if not self.normalises_:
            return values
        means = values.mean(axis=1, keepdims=True)
        return np.asarray(values / np.where(means > 0, means, 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Learner):
    """A subclass learns from classes in `_learn`, and gives log odds in `_evidence`."""

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> FloatArray:
        return np.asarray(softmax(self._evidence(self._markers(X)), axis=1))

    def _train(self, X: FloatArray, data: TrainingData) -> IntArray:
        self.classes_ = data.outcome.as_given(np.arange(data.n_classes))
        return self._learn(X, data.y, data.groups)

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        raise NotImplementedError

    def _evidence(self, markers: FloatArray) -> FloatArray:
        raise NotImplementedError


def class_moments(X: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Classes x features of means, and each feature's pooled variance within the classes."""
    means, squares = np.empty((y.max() + 1, X.shape[1])), np.zeros(X.shape[1])
    for label in range(len(means)):
        rows = X[y == label].astype(float, copy=False)
        means[label] = rows.mean(axis=0)
        rows -= means[label]
        squares += np.einsum("ij,ij->j", rows, rows)
    return means, squares / max(len(y) - len(means), 1)


def f_statistics(X: FloatArray, y: IntArray) -> FloatArray:
    """One-way analysis of variance for each column; for two classes, the square of Student's t."""
    (means, within), counts = class_moments(X, y), np.bincount(y)
    centre = counts @ means / len(y)
    between = counts @ (means - centre) ** 2 / (len(counts) - 1)
    # The floor keeps the rounding errors of a constant column from looking like an effect.
    return np.asarray(between / (within + (1e-10 * centre) ** 2 + 1e-300))


def screened(X: FloatArray, y: IntArray) -> IntArray:
    """The columns that differ between classes after Bonferroni's correction, or the best 50."""
    strength, n_classes = f_statistics(X, y), y.max() + 1
    needed = fdtri(n_classes - 1, len(y) - n_classes, 1 - LEVEL / X.shape[1])
    count = max(int((strength > needed).sum()), FEWEST_SCREENED)
    return np.argsort(-strength, kind="stable")[:count]
