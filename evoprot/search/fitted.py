"""The fitted half of PanelSearch: predicting from a panel, and describing it."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ..arrays import BoolArray, FloatArray, IntArray
from ..columns import match
from ..contracts.model import Model
from ..errors import InputError
from .inputs import names_of, numbers_of


class PanelPredictor(ClassifierMixin, SelectorMixin, BaseEstimator):
    """Columns of a DataFrame are found by name or m/z, and only the panel's are needed."""

    panel_: IntArray
    model_: Model
    classes_: Any
    n_features_in_: int
    feature_names_in_: Any
    mz_: FloatArray | None
    allows_missing_: bool
    stand_ins_: list[list[tuple[int, float]]]

    def predict(self, X: Any) -> Any:
        """The likeliest class of each sample."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> FloatArray:
        """The probability of each of `classes_`, for each sample."""
        values = self._panel_values(X)
        return np.asarray(self.model_.predict_proba(values))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on these rows, for labels of any type."""
        predicted, truth = self.predict(X), np.asarray(y, object).ravel()
        check_consistent_length(predicted, truth)
        return float(np.average(predicted.astype(object) == truth, weights=sample_weight))

    @available_if(lambda self: hasattr(self.model_, "unknown"))  # type: ignore[untyped-decorator]
    def predict_unknown(self, X: Any) -> BoolArray:
        """Whether each sample is unlike all that the model knows. Leader models can tell."""
        return np.asarray(self.model_.unknown(self._panel_values(X)))  # type: ignore[attr-defined]

    def transform(self, X: Any) -> FloatArray:
        """The panel's columns of X."""
        return self._panel_values(X)

    def _get_support_mask(self) -> BoolArray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.panel_)

    def _panel_values(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        names, has_names = names_of(X), hasattr(self, "feature_names_in_")
        if has_names and names is not None:
            wanted = self.names_of(self.panel_)
            columns = match(wanted, names)
            part = X.iloc[:, columns] if hasattr(X, "iloc") else np.asarray(X)[:, columns]
            return numbers_of(part, self.allows_missing_, wanted)
        values = numbers_of(X, self.allows_missing_, names)
        if values.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if has_names:
            warnings.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names. Its columns are taken to be in the order of the fit.",
                stacklevel=3,
            )
        return values[:, self.panel_]

    def names_of(self, columns: Any) -> list[str]:
        """The names of some columns; x0, x1 and so on where the training data had none."""
        names = getattr(self, "feature_names_in_", None)
        return [f"x{column}" if names is None else names[column] for column in columns]

    @property
    def markers_(self) -> pd.DataFrame:
        """A row for each marker: its column, m/z, what the model says of it, and its stand-ins."""
        check_is_fitted(self)
        table: dict[str, Any] = {"column": self.panel_}
        if self.mz_ is not None:
            table["mz"] = self.mz_[self.panel_]
        table |= self.model_.describe_markers([str(label) for label in self.classes_])
        if any(self.stand_ins_):
            table["stand_ins"] = [self.names_of(c for c, _ in found) for found in self.stand_ins_]
        return pd.DataFrame(table, index=pd.Index(self.names_of(self.panel_), name="marker"))

    @property
    def model_table_(self) -> pd.DataFrame:
        """The model's own parts, such as a leader model's clusters. Empty if it has none."""
        check_is_fitted(self)
        return pd.DataFrame(self.model_.describe([str(label) for label in self.classes_]))
