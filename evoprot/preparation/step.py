"""What all steps share: spectra come in by m/z, and go out with m/z names."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..arrays import FloatArray
from ..columns import SAME_MZ, as_names, match, nearest
from ..data.axis import onto
from ..errors import InputError, listing
from .peak_width import has_wide_peaks


class Step(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from spectra to spectra, as DataFrames labelled by m/z.

    New spectra may have their columns in any order, or lie on another axis: they are then
    interpolated onto the one seen in `fit`.

    Attributes
    ----------
    feature_names_in_ : every column seen in `fit`
    used_ : the positions of those that the step needs, by ascending m/z
    mz_ : their m/z values
    is_applied_ : False if the step has `only_wide` set and the training spectra's peaks are under
        five points wide. It then changes nothing, since a window would mix distinct signals.
    """

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        names = self._names(X)
        mz = self._mz(names)
        self.feature_names_in_ = np.array(names, object)
        self.n_features_in_ = len(names)
        self.used_ = np.argsort(mz, kind="stable")
        self.mz_ = mz[self.used_]
        self.is_applied_ = True
        self._learn(X)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        values = self._aligned(X)
        if self.is_applied_:
            values = self._apply(values, X.index)
        return pd.DataFrame(values, X.index, self.get_feature_names_out())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(self.feature_names_in_, object)[self.used_]

    def needs(self) -> str:
        """What `transform` must be given, in words."""
        return f"spectra that cover m/z {self.mz_[0]:,.6g} to {self.mz_[-1]:,.6g}"

    def state(self, incoming: list[str]) -> dict[str, Any]:
        """What was fitted. An axis is long, so one that is just the `incoming` one is left out."""
        state = {key: one for key, one in vars(self).items() if key.endswith("_") and key != "mz_"}
        if state["feature_names_in_"].tolist() == incoming:
            del state["feature_names_in_"]
        return state | {"used_": np.diff(self.used_, prepend=0)}  # mostly ones, which pack well

    def restore(self, state: dict[str, Any], incoming: list[str]) -> Self:
        """The inverse of `state`."""
        self.feature_names_in_ = np.array(incoming, object)
        self.__dict__.update(state, used_=np.cumsum(state["used_"]))
        self.mz_ = self._mz(self.feature_names_in_[self.used_].tolist())
        return self

    def _learn(self, X: pd.DataFrame) -> None:
        """Check the parameters, and set any further attributes."""

    def _apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        return values

    def _use_only(self, wanted: Any) -> None:
        self.used_, self.mz_ = self.used_[wanted], self.mz_[wanted]

    def _names(self, X: pd.DataFrame) -> list[str]:
        if not isinstance(X, pd.DataFrame):
            raise InputError(f"{type(self).__name__} needs a DataFrame with m/z values as columns.")
        return as_names(X.columns)

    def _mz(self, names: list[str]) -> FloatArray:
        mz = _floats(names)
        if not len(mz) or not np.isfinite(mz).all():
            others = [name for name in names if not np.isfinite(_floats([name])).all()]
            raise InputError(
                f"{type(self).__name__} is for spectra, but these columns are no m/z values: "
                f"{listing(others)}."
            )
        return mz

    def _aligned(self, X: pd.DataFrame) -> FloatArray:
        """The spectra at `mz_`."""
        names = self._names(X)
        fitted = np.asarray(self.feature_names_in_, object)
        if names == fitted.tolist():
            return _columns(X, self.used_)
        wanted = fitted[self.used_].tolist()
        mz = _floats(names)
        order = np.argsort(mz)[: np.isfinite(mz).sum()]  # other columns are of no concern
        if len(order) < 3:
            return _columns(X, match(wanted, names))
        mz = mz[order]
        closest = nearest(mz, self.mz_)
        is_there = np.isclose(mz[closest], self.mz_, rtol=SAME_MZ, atol=0)
        if is_there.all():
            return _columns(X, order[closest])
        values, known = onto(self.mz_, mz, _columns(X, order))
        within = (mz >= self.mz_[0]) & (mz <= self.mz_[-1])
        if is_there.sum() > 0.9 * within.sum():  # the same axis, so a gap is a lost column
            known &= is_there | (self.mz_ < mz[0]) | (self.mz_ > mz[-1])
        if not known.all():
            missing = [name for name, is_known in zip(wanted, known, strict=True) if not is_known]
            raise InputError(f"The model needs {self.needs()}, but these lack {listing(missing)}.")
        return values

    def _mean_spectrum(self, X: pd.DataFrame) -> FloatArray:
        return np.asarray(_columns(X, self.used_).mean(axis=0))

    def _decide(self, X: pd.DataFrame, only_wide: bool) -> None:
        self.is_applied_ = not only_wide or has_wide_peaks(self._mean_spectrum(X))

    def _require_complete(self, values: FloatArray, ids: pd.Index) -> None:
        if (has_gaps := ~np.isfinite(values.sum(axis=1))).any():
            raise InputError(
                f"{type(self).__name__} needs whole spectra, but values are missing in "
                f"{listing(ids[has_gaps])}."
            )

    def _require_count(self, name: str, least: int, most: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(
                f"{type(self).__name__} needs a whole {name} from {least} to {most:,} for these "
                f"spectra, not {value!r}."
            )


def _floats(names: list[str]) -> FloatArray:
    """NaN for a name that is no number."""
    try:
        return np.array(names, float)
    except ValueError:
        return np.asarray(pd.to_numeric(names, errors="coerce"), float)


def _columns(X: pd.DataFrame, positions: Any) -> FloatArray:
    if (np.diff(positions) == 1).all():
        positions = slice(positions[0], positions[-1] + 1)
    return X.iloc[:, positions].to_numpy(float)  # type: ignore[no-any-return]
