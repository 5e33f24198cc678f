"""What the baselines share: their base classes, and the univariate screening of features."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import fdtri, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from evoprot import Baseline, Cohort, Features, Outcome, TrainingData, kernel
from evoprot.data import doublings, fitted_columns, floors_if_skewed
from evoprot.outcomes import Classes
from evoprot.utils import BoolArray, FloatArray, IntArray, medians

ALPHA = 0.05  # the conventional family-wise error rate
# A small study may have no significant feature, and the baselines still need some to work with.
MIN_SCREENED = 50


class Learner(Baseline):
    """Base of the baselines. It checks the data, imputes missing values and sets their scale.

    A subclass implements `_train` on complete rows, and predicts from what `_markers` returns.
    """

    outcome_type: ClassVar[type[Outcome]] = Classes
    normalise = log_skewed = False
    floors_: FloatArray | None = None
    markers_: IntArray

    @classmethod
    def beside(cls, features: Features, max_features: int | None) -> Self:
        """Return the baseline with the search's `max_features`, and the data's usual preparation.

        Spectra are normalised. Of other `features`, it takes the logarithms of skewed ones.
        """
        baseline = cls()
        is_mz = features.mz is not None
        wanted = {"normalise": is_mz, "log_skewed": not is_mz, "max_features": max_features}
        settings = {key: wanted[key] for key in baseline.get_params() if wanted.get(key)}
        baseline.set_params(**settings)
        return baseline

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            The measurements. Missing values are replaced by the feature's median.
        y : array-like of shape (n_samples,)
            The outcome.

        Returns
        -------
        self
            The fitted model.
        """
        return self._fit(X, y, None)

    def _markers(self, X: Any) -> FloatArray:
        """Return the model's columns of X, imputed and on the same scale as in training."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        fitted = Features(self.n_features_in_, None if names is None else names.tolist())
        columns: Any = np.arange(fitted.count)
        if hasattr(X, "columns") and Features.of(X).names == fitted.names:
            fitted, columns = Features(fitted.count), slice(None)  # by position, without a copy
        values = fitted_columns(X, fitted, columns, True, type(self).__name__)
        markers = _filled(values[:, self.markers_], self.typical_[self.markers_])
        if self.normalises_:
            means = _filled(values, self.typical_).mean(axis=1, keepdims=True)
            markers = markers / np.where(means > 0, means, 1)
        markers = markers.astype(float)
        return markers if self.floors_ is None else doublings(markers, self.floors_[self.markers_])

    def get_support(self) -> BoolArray:
        """Return a boolean mask of the features that the model uses."""
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.markers_)

    def _train(self, X: FloatArray, data: TrainingData) -> IntArray:
        """Fit, and return the columns that a prediction needs."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, groups: Any) -> Self:
        cohort = Cohort.of(X, y, groups, kind=self.outcome_type)
        data = TrainingData.of(cohort)
        self.n_features_in_ = data.X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if data.names is not None:
            self.feature_names_in_ = np.array(data.names, object)
        values, self.typical_, self.normalises_ = data.X, data.X.mean(axis=0), False
        if (gaps := np.isnan(self.typical_)).any():
            self.typical_[gaps] = np.nan_to_num(medians(values[:, gaps]))
            values = _filled(values, self.typical_)
        # Data whose means are not all positive were centred, and no longer show the amount of
        # sample.
        if self.normalise and (means := values.mean(axis=1, keepdims=True)).min() > 0:
            values = np.divide(values, means, out=None if values is data.X else values)
            self.normalises_ = True
        self.floors_ = None
        if self.log_skewed and (floors := floors_if_skewed(values)).any():
            values, self.floors_ = doublings(values, floors), floors
        self.markers_ = self._train(values, data)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Learner):
    """Base of the baselines for classes. A subclass implements `_learn`."""

    follows_class_sizes = False  # Its probabilities take the classes to be equally likely.

    def predict(self, X: Any) -> Any:
        """Return the most probable class for each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> FloatArray:
        """Return the probabilities for each row of `X`, with a column for each of `classes_`."""
        return np.asarray(softmax(self._log_odds(self._markers(X)), axis=1))

    def _train(self, X: FloatArray, data: TrainingData) -> IntArray:
        self.classes_ = data.outcome.as_given(np.arange(data.n_classes))
        return self._learn(X, data.y, data.groups)

    def _learn(self, X: FloatArray, y: IntArray, groups: IntArray | None) -> IntArray:
        """Fit on class codes, and return the columns that a prediction needs."""
        raise NotImplementedError

    def _log_odds(self, markers: FloatArray) -> FloatArray:
        """Return each class's log odds. By default they are linear in the markers."""
        return np.asarray(markers @ self.weights_.T + self.intercepts_)


def _filled(values: FloatArray, typical: FloatArray) -> FloatArray:
    gaps = np.isnan(values)
    return np.where(gaps, typical, values) if gaps.any() else values


def class_moments(X: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the means as classes x features, and each feature's pooled within-class variance."""
    _, firsts, counts = np.unique(y, return_index=True, return_counts=True)
    # Measuring from a member of the class keeps a large mean from costing precision.
    origins = np.ascontiguousarray(X[firsts], float)
    sums, squares = np.zeros(origins.shape), np.zeros(X.shape[1])
    by_column = bool(X.strides[0] < X.strides[1])
    lines = np.ascontiguousarray(X.T if by_column else X)
    lines = np.broadcast_to(lines, lines.shape)  # always read-only, to compile only once
    _add_up(lines, by_column, y.astype(np.intp), origins, sums, squares)
    offsets = sums / counts[:, None]
    squares -= np.einsum("ij,ij->j", sums, offsets)
    return origins + offsets, np.maximum(squares, 0) / max(len(y) - len(counts), 1)


@kernel()
def _add_up(
    lines: FloatArray,
    by_column: bool,
    y: IntArray,
    origins: FloatArray,
    sums: FloatArray,
    squares: FloatArray,
) -> None:
    """Accumulate sums and squares in one pass, in the order in which the matrix lies in memory."""

    def add(value: float, label: int, column: int) -> None:
        offset = value - origins[label, column]
        sums[label, column] += offset
        squares[column] += offset * offset

    for line in range(len(lines)):
        if by_column:
            for row in range(len(y)):
                add(lines[line, row], y[row], line)
        else:
            label = y[line]
            for column in range(len(squares)):
                add(lines[line, column], label, column)


def f_statistics(X: FloatArray, y: IntArray) -> FloatArray:
    """Return each column's one-way ANOVA F. For two classes it is the square of Student's t."""
    (means, within), counts = class_moments(X, y), np.bincount(y)
    centre = counts @ means / len(y)
    between = counts @ (means - centre) ** 2 / (len(counts) - 1)
    # The floor keeps the rounding errors of a constant column from looking like an effect.
    return np.asarray(between / (within + (1e-10 * centre) ** 2 + 1e-300))


def strongest(strength: FloatArray, count: int) -> IntArray:
    """Return the positions of the `count` largest values, from the top. The earlier wins a tie."""
    place = max(len(strength) - count, 0)
    enough = np.flatnonzero(strength >= np.partition(strength, place)[place])
    return enough[np.argsort(-strength[enough], kind="stable")[:count]]


def screened(X: FloatArray, y: IntArray) -> IntArray:
    """Return the columns that are significant after Bonferroni's correction, or the best 50."""
    strength, n_classes = f_statistics(X, y), y.max() + 1
    needed = fdtri(n_classes - 1, len(y) - n_classes, 1 - ALPHA / X.shape[1])
    return strongest(strength, max(int((strength > needed).sum()), MIN_SCREENED))
