"""Checks on X, y and groups, with errors that name the cause."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from ..arrays import FloatArray, IntArray, read_only
from ..columns import as_names
from ..contracts.fitness import TrainingData
from ..errors import InputError, listing


def names_of(X: Any) -> list[str] | None:
    return as_names(X.columns) if hasattr(X, "columns") else None


def numbers_of(X: Any, allow_missing: bool, names: Sequence[str] | None) -> FloatArray:
    """X as floats, without a copy where it is floats already."""
    values = _frame_values(X) if isinstance(X, pd.DataFrame) else X
    if isinstance(values, np.ma.MaskedArray):  # scikit-learn would read what lies under the mask
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    values = check_array(values, dtype=[np.float64, np.float32], ensure_all_finite=False)
    with np.errstate(all="ignore"):
        suspect = not np.isfinite(values.sum())
    if suspect and (wrong := np.isinf(values) if allow_missing else ~np.isfinite(values)).any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        what = "a missing value (NaN)" if np.isnan(values[row, column]) else "an infinite value"
        hint = " This fitness takes no missing values; 'linear' does." if "NaN" in what else ""
        label = column if names is None else repr(names[column])
        raise InputError(f"X has {what} in row {row}, column {label}.{hint}")
    return np.asarray(values)


def _frame_values(X: pd.DataFrame) -> Any:
    if (values := X.to_numpy()).dtype.kind in "biuf":
        return values
    others = X.select_dtypes(exclude=["number", "bool"])
    if wrong := [name for name, column in others.items() if not _holds_numbers(column)]:
        raise InputError(f"These columns of X do not hold numbers: {listing(wrong)}.")
    return X.to_numpy(float, na_value=np.nan)


def _holds_numbers(column: Any) -> bool:
    try:
        column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        return False
    return bool(column.dtype.kind != "M")  # dates would pass as numbers, and become markers


def _numbered(values: Any, what: str, rows: int) -> tuple[IntArray, Any]:
    """Each value's number among the sorted distinct ones, and those."""
    if isinstance(values, list | tuple) and len(set(map(type, values))) > 1:
        values = pd.Series(values).to_numpy()  # NumPy would turn 1 and NaN beside text into text
    array = np.asarray(values)
    array = array if array.ndim == 1 else column_or_1d(array, warn=True)
    if len(array) != rows:
        raise InputError(f"X has {rows} samples, but {what} has {len(array)}: the lengths differ.")
    try:
        codes, distinct = pd.factorize(array, sort=True)
    except TypeError:  # labels without an order
        codes, distinct = pd.factorize(array)
    if (codes < 0).any():
        raise InputError(f"{what} has a missing value (NaN) in row {codes.argmin()}.")
    return read_only(codes.astype(np.intp)), np.asarray(distinct, array.dtype)


def classes_of(y: Any, rows: int) -> tuple[IntArray, Any]:
    """The class numbers of the samples, and the classes."""
    if y is None:
        raise InputError("A search requires y to be passed, but the target y is None.")
    codes, classes = _numbered(y, "y", rows)
    if classes.dtype.kind in "fc":
        if not np.isfinite(classes).all():
            raise InputError("y has an infinite value.")
        if len(classes) > max(rows // 2, 2) and (classes != classes.round()).any():
            raise InputError("y looks continuous, but a search needs classes.")
    if len(classes) < 2:
        raise InputError(f"y has only one class, {listing(classes)}. A search needs two or more.")
    return codes, classes


def training_data(X: Any, y: Any, groups: Any, allow_missing: bool) -> tuple[TrainingData, Any]:
    """The checked data, and the classes as an array of y's type."""
    names = names_of(X)
    values = numbers_of(X, allow_missing, names)
    codes, classes = classes_of(y, len(values))
    subjects = None if groups is None else _numbered(groups, "groups", len(values))[0]
    for what, labels in (("y", y), ("groups", groups)):
        _refuse_other_order(X, labels, what)
    return TrainingData(
        read_only(values), codes, subjects, classes=tuple(classes), names=names
    ), classes


def _refuse_other_order(X: Any, labels: Any, what: str) -> None:
    if not isinstance(X, pd.DataFrame) or not isinstance(labels, pd.Series):
        return
    by_name = not pd.api.types.is_numeric_dtype(X.index)
    if by_name and not X.index.equals(labels.index) and set(X.index) == set(labels.index):
        raise InputError(
            f"X and {what} list the same samples in different orders. Use {what}.loc[X.index]."
        )
