"""The contract of a preparation step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..data.axis import resample
from ..data.detection import limits_kept, onto_limits
from ..data.features import SAME_MZ, Features
from ..plugin.stored import STATE_KEY, PicklesVersionedState
from ..utils.arrays import BoolArray, FloatArray, IntArray, read_only
from ..utils.errors import InputError, listing
from ..utils.wording import counted, snake_case

PICKLE_VERSION = 1
# `restore` makes these attributes again, so a pickle leaves them out.
DERIVED_ATTRIBUTES = {"input", "_output", "_passed", "feature_names_in_", "n_features_in_", "mz_"}

RANKING_COLUMNS = 256  # So many columns tell the rows apart, and cost far less than all of them.


class Step(PicklesVersionedState, TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from one DataFrame to another. Implement `apply`.

    Keep what `learn` finds in attributes that end in "_", as arrays, numbers or text: these and the
    parameters are what `evoprot.save` writes. Columns are found by name.

    A step with `on_spectra` gets the points alone, by ascending m/z, and any other column passes
    through unchanged. New spectra that lie on another axis are interpolated onto the one of `fit`.

    Attributes
    ----------
    feature_names_in_
        Every column that was seen in `fit`.
    used_, mz_
        The positions of the columns that the step gets, and their m/z.
    is_applied_
        If `learn` sets this to False, the step changes nothing.
    """

    kind: ClassVar[str] = "step"
    name: ClassVar[str]
    on_spectra: ClassVar[bool] = False
    # Whether all folds are likely to fit it alike, so that `assess` may apply it once for them.
    is_fixed: ClassVar[bool] = False
    # What `keep` and `learn` need of the training rows. Asking for less than "all" spares each fold
    # a copy. "mean" gives one row, "halves" the means of two random halves, and a number at most
    # that many rows. If values are missing, the rows themselves come in place of their means.
    learns_from: ClassVar[Literal["all", "mean", "halves"] | int] = "all"
    is_linear: ClassVar[bool] = False  # whether the mean of its outputs is its output for the mean
    keeps_shape: ClassVar[bool] = True  # whether its output is still spectra that can be drawn

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = vars(cls).get("name", snake_case(cls.__name__))

    def keep(self, mz: FloatArray, values: FloatArray) -> BoolArray:
        """Return a mask of the points that the step needs. The others are dropped.

        Parameters
        ----------
        mz, values
            The m/z of each point, and the training samples x points.
        """
        return np.ones(len(mz), bool)

    def check(self) -> None:
        """Refuse parameters that do not suit `mz_`. It runs before `learn`, and on loading."""

    def learn(self, values: FloatArray) -> None:
        """Learn from the training samples, and keep the result in attributes.

        Parameters
        ----------
        values
            Samples x the columns that were kept, or what `learns_from` asks for in their place.
        """

    def apply(self, values: FloatArray, ids: pd.Index) -> FloatArray:
        """Return the prepared values. Each row must depend on that sample alone.

        Parameters
        ----------
        values
            Samples x the columns that were kept. The array is read-only.
        ids
            The samples' ids, with which to raise an `evoprot.SampleError`.
        """
        raise NotImplementedError("implement apply(self, values, ids)")

    def output(self, given: Features) -> Features:
        """Return the columns that `apply` makes of the `given` ones, by default the same."""
        return given

    def describe(self) -> str:
        """What it did, for the methods of a report."""
        return " ".join(repr(self).split())

    def reading_options(self) -> dict[str, Any]:
        """Arguments of `evoprot.read` that new data need."""
        return {}

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Learn from the training DataFrame `X`, and return the step. `y` is not used."""
        return self.fit_rows(X, None)

    def fit_rows(self, X: pd.DataFrame, rows: IntArray | None) -> Self:
        """Learn from some of the samples without copying the table, and return the step.

        Parameters
        ----------
        X, rows
            A DataFrame, and the positions of the training rows in it, or None for all.
        """
        features = self._features_of(X)
        used = features.points if self.on_spectra else np.arange(features.count)
        if 2 * len(used) <= features.count:
            others = features.labels(np.flatnonzero(np.isnan(features.numbers)))
            raise InputError(
                f"{type(self).__name__} is for spectra, but these columns are no m/z values: "
                f"{listing(others)}."
            )
        values = read_only(self._to_learn_from(_columns(X, used), rows))
        kept = np.flatnonzero(self.keep(features.numbers[used], values))
        self._set_input(features, used[kept])
        self.__dict__.pop("limits_", None)
        if features.limits:
            seen = _columns(X, self.used_)[slice(None) if rows is None else rows]
            self.limits_ = limits_kept(seen, features.limits_of(self.used_))
        self.is_applied_ = True
        self.learn(read_only(values[:, _as_slice(kept)]))
        self._set_output_features()
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Prepare the samples in the DataFrame `X`, and return a new one with the same index."""
        return self.transform_table(X, copy=True)

    def transform_table(self, X: pd.DataFrame, copy: bool) -> pd.DataFrame:
        """Return the prepared samples as `transform` does, but perhaps without a copy.

        Parameters
        ----------
        X
            A DataFrame of samples x features.
        copy
            If False, the result may be a read-only view of `X`.
        """
        check_is_fitted(self)
        given = self._features_of(X)
        if given.names == self.input.names:
            values = _columns(X, self.used_)
        elif self.on_spectra and len(given.points) > 2:
            values = self._on_training_axis(X, given)
        else:
            values = _columns(X, given.locate(self.input.take(self.used_)))
        if hasattr(self, "limits_"):
            own = replace(self.input, limits=given.limits).limits_of(self.used_)
            values = onto_limits(values, own, self.limits_)
        if self.is_applied_:
            values = self.apply(values, X.index)
        if copy and values.base is not None:
            values = np.array(values)
        if len(self._passed):  # These columns may be text.
            passed = X.iloc[:, given.locate(self.input.take(self._passed))]
            table = pd.concat([pd.DataFrame(values, X.index, copy=False), passed], axis=1)
            return self._output.label(table)
        made = replace(self._output, quantity=given.quantity) if given.quantity else self._output
        return made.frame(values, X.index)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return the names of the columns that `transform` makes. `input_features` is not used."""
        check_is_fitted(self)
        return np.array(self._output.names, object)

    def needed_names(self) -> list[str]:
        """The names of the columns that `transform` must be given."""
        return self.input.labels([*self.used_, *self._passed])

    def needs(self) -> str:
        """What `transform` must be given, in words."""
        if not self.on_spectra:
            return counted(len(self.used_), "feature")
        return f"spectra that cover m/z {self.mz_[0]:,.6g} to {self.mz_[-1]:,.6g}"

    def state(self) -> dict[str, Any]:
        """Return the fitted attributes that are saved, which leave out the input's names."""
        fitted = {key: value for key, value in vars(self).items() if _is_fitted(key)}
        state = {key: value for key, value in fitted.items() if key not in DERIVED_ATTRIBUTES}
        return state | {"used_": np.diff(self.used_, prepend=0)}  # Mostly ones pack well.

    def restore(self, state: Mapping[str, Any], features: Features) -> Features:
        """Make the step fitted again, and return the columns of its output.

        Parameters
        ----------
        state, features
            What `state` returned, and the columns that the step was fitted on.
        """
        self.__dict__.update({key: value for key, value in state.items() if _is_fitted(key)})
        used = np.cumsum(state["used_"])
        if used.min() < 0 or type(state["is_applied_"]) is not bool:
            raise ValueError(f"the step {self.name!r} was not fitted so")
        self._set_input(features, used)
        self._set_output_features()
        return self._output

    def __getstate__(self) -> dict[str, Any]:
        if "_output" not in vars(self):  # It is not fitted.
            return dict(vars(self))
        state = {key: value for key, value in vars(self).items() if key not in DERIVED_ATTRIBUTES}
        given = {"names": self.input.names, "quantity": self.input.quantity}
        return state | {STATE_KEY: {"version": PICKLE_VERSION, **given}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if stored := self.__dict__.pop(STATE_KEY, None):
            if stored["version"] > PICKLE_VERSION:
                raise InputError("This step was pickled by a later evoprot. Upgrade evoprot.")
            names = stored["names"]
            self._set_input(Features(len(names), names, stored["quantity"]), self.used_)
            self._set_output_features()

    def _features_of(self, X: pd.DataFrame) -> Features:
        if not isinstance(X, pd.DataFrame):
            columns = "m/z values as columns" if self.on_spectra else "named columns"
            raise InputError(f"{type(self).__name__} needs a DataFrame with {columns}.")
        return Features.of(X)

    def _to_learn_from(self, values: FloatArray, rows: IntArray | None) -> FloatArray:
        if self.learns_from == "mean":
            return mean_or_rows(values, rows)
        if self.learns_from == "all":
            return values if rows is None else values[rows]
        rows = _ranked(values, np.arange(len(values)) if rows is None else rows)
        if self.learns_from == "halves":
            return _means_of_halves(values, rows)
        return values[rows[:: len(rows) // self.learns_from + 1]]

    def _set_input(self, features: Features, used: IntArray) -> None:
        self.input, self.used_, self.mz_ = features, used, features.numbers[used]
        self._passed = np.flatnonzero(np.isnan(features.numbers) & self.on_spectra)
        self.feature_names_in_ = features.index.to_numpy(copy=True)
        self.n_features_in_ = features.count
        self.check()

    def _set_output_features(self) -> None:
        columns = np.r_[self.used_, self._passed]
        is_all = np.array_equal(columns, np.arange(self.input.count))
        if not self.is_applied_ or type(self).output is Step.output:
            self._output = self.input if is_all else self.input.take(columns)
            return
        is_all &= not len(self._passed)
        made = self.output(self.input if is_all else self.input.take(self.used_))
        passed = self.input.labels(self._passed)
        self._output = Features.named([*(made.names or ()), *passed]) if passed else made

    def _on_training_axis(self, X: pd.DataFrame, given: Features) -> FloatArray:
        closest, mz = given.nearest(self.mz_), given.numbers[given.points]
        is_there = np.isclose(given.numbers[closest], self.mz_, rtol=SAME_MZ, atol=0)
        if is_there.all():
            return _columns(X, closest)
        values, known = resample(self.mz_, mz, _columns(X, given.points))
        within = (mz >= self.mz_[0]) & (mz <= self.mz_[-1])
        if is_there.sum() > 0.9 * within.sum():  # On the same axis, a gap is a lost column.
            known &= is_there | (self.mz_ < mz[0]) | (self.mz_ > mz[-1])
        if not known.all():
            missing = self.input.labels(self.used_[~known])
            raise InputError(f"The model needs {self.needs()}, but these lack {listing(missing)}.")
        return values


def mean_or_rows(values: FloatArray, rows: IntArray | None) -> FloatArray:
    """The mean of some rows, or of all, as one row. With gaps, those rows themselves."""
    counts = np.ones(len(values)) if rows is None else np.bincount(rows, minlength=len(values))
    with np.errstate(all="ignore"):
        sums = counts.astype(values.dtype) @ values
    if np.isfinite(sums).all():
        return np.asarray(sums[None].astype(float) / counts.sum())
    return values if rows is None else values[rows]


def _ranked(values: FloatArray, rows: IntArray) -> IntArray:
    """`rows` by their sum over some columns, so that the order they came in changes nothing."""
    some_columns = values[:, :: values.shape[1] // RANKING_COLUMNS + 1]
    return rows[np.argsort(np.nansum(some_columns[rows], axis=1, dtype=float))]


def _means_of_halves(values: FloatArray, rows: IntArray) -> FloatArray:
    """The mean of each of two random halves of `rows`. With gaps, or just one row, those rows."""
    if len(rows) < 2:
        return values[rows]
    drawn = np.random.default_rng(0).permutation(rows)
    halves = (mean_or_rows(values, drawn[start::2]) for start in (0, 1))
    means = np.array([half.mean(axis=0, dtype=float) for half in halves])
    return means if np.isfinite(means).all() else values[rows]


def _is_fitted(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


def _as_slice(positions: IntArray) -> Any:
    """Neighbouring positions as a slice, which copies nothing."""
    return slice(positions[0], positions[-1] + 1) if (np.diff(positions) == 1).all() else positions


def _columns(X: pd.DataFrame, positions: IntArray) -> FloatArray:
    part = (
        X if np.array_equal(positions, np.arange(X.shape[1])) else X.iloc[:, _as_slice(positions)]
    )
    values = part.to_numpy()
    return read_only(values if values.dtype in (np.float32, float) else part.to_numpy(float))
