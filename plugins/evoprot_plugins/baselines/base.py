"""What the baselines share: their checks, and the filling of gaps."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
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
        fitted = self._features
        every: Any = np.arange(fitted.count)
        if hasattr(X, "columns") and Features.of(X).names == fitted.names:
            fitted, every = Features(fitted.count), slice(None)  # by position, without a copy
        values = fitted_columns(X, fitted, every, True, type(self).__name__)
        markers = _filled(values[:, self.markers_], self.typical_[self.markers_])
        if self.normalises_:
            means = _filled(values, self.typical_).mean(axis=1, keepdims=True)
            markers = markers / np.where(means > 0, means, 1)
        return markers.astype(float)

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
        values, self.typical_, self.normalises_ = data.X, data.X.mean(axis=0), False
        if (gaps := np.isnan(self.typical_)).any():
            self.typical_[gaps] = np.nan_to_num(medians(values[:, gaps]))
            values = _filled(values, self.typical_)
        # A mean near zero, as after centring, says nothing of the amount of sample.
        if self.normalise and (means := values.mean(axis=1, keepdims=True)).min() > 0:
            values = np.divide(values, means, out=None if values is data.X else values)
            self.normalises_ = True
        self.markers_ = self._train(values, data)
        return self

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


def _filled(values: FloatArray, typical: FloatArray) -> FloatArray:
    gaps = np.isnan(values)
    return np.where(gaps, typical, values) if gaps.any() else values
