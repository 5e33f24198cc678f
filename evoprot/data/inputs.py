"""Checks on X, y and groups, with errors that name the cause."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from ..utils.arrays import BoolArray, FloatArray, IntArray, read_only, slices
from ..utils.errors import InputError, listing, require_length
from .dataset import as_table
from .features import Features

FLOATS = [np.float64, np.float32]
LARGEST = 1e150  # The squares of larger values would overflow when they are summed.


def values_of(X: Any, allow_missing: bool, limit: float = np.inf) -> tuple[FloatArray, Features]:
    """Return X as floats, copied only if it has another type, and its features."""
    values = _floats(X := as_table(X))
    features = Features.of(X if hasattr(X, "columns") else values)
    _require_finite(values, allow_missing, features, range(features.count), limit)
    return values, features


def _floats(X: Any) -> FloatArray:
    values = _frame_values(X) if isinstance(X, pd.DataFrame) else X
    if isinstance(values, np.ma.MaskedArray):  # scikit-learn would read what lies under the mask
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    if type(values) is np.ndarray and values.dtype in FLOATS and values.ndim == 2 and values.size:
        return values
    return np.asarray(check_array(values, dtype=FLOATS, ensure_all_finite=False))


def _require_finite(
    values: FloatArray, allow_missing: bool, features: Features, columns: Any, limit: float = np.inf
) -> None:
    """Refuse `values`, which are these `columns`, that reach the `limit` or may not be missing."""
    limit = limit if values.dtype == np.float64 else np.inf

    def are_wrong(part: FloatArray) -> BoolArray:
        return np.asarray(abs(part) >= limit if allow_missing else ~(abs(part) < limit))

    lines = values.T if values.flags.f_contiguous else values
    if not any(are_wrong(lines[part]).any() for part in slices(*lines.shape)):
        return
    row, column = np.unravel_index(are_wrong(values).argmax(), values.shape)
    name = repr(features.names[columns[column]]) if features.names else columns[column]
    if np.isinf(values[row, column]):
        raise InputError(f"X has an infinite value in row {row}, column {name}.")
    if not np.isnan(values[row, column]):
        raise InputError(
            f"X has the value {values[row, column]:.3g} in row {row}, column {name}, which is too "
            "large to compute with. If it stands for a missing value, make it NaN."
        )
    raise InputError(
        f"X has a missing value (NaN) in row {row}, column {name}. This fitness takes no missing "
        "values; the default one does."
    )


def fitted_columns(
    X: Any, fitted: Features, columns: Any, allow_missing: bool, owner: str
) -> FloatArray:
    """Take from new data some of the columns that an estimator was fitted on.

    Parameters
    ----------
    X
        The new samples. A table's columns are found by name or m/z, and an array's by position.
    fitted
        The features of the training data.
    columns
        The positions among those of the columns to take.
    allow_missing
        Whether NaN is allowed. An infinite value never is.
    owner
        The estimator's name, for messages.

    Returns
    -------
    numpy.ndarray
        Samples x `columns`, as floats.
    """
    X = as_table(X)
    if fitted.names is not None and hasattr(X, "columns"):
        given = Features.of(X)
        found = columns if given.names == fitted.names else given.locate(fitted.take(columns))
        values = _floats(X.take(found, axis=1) if hasattr(X, "iloc") else np.asarray(X)[:, found])
        _require_finite(values, allow_missing, given, found)
        return values
    values, given = values_of(X, allow_missing)
    require_width(given.count, fitted.count, owner)
    if fitted.names is not None:
        warnings.warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names. Its "
            "columns are taken to be in the order of the fit.",
            stacklevel=4,
        )
    return values[:, columns]


def require_width(given: int, fitted: int, owner: str) -> None:
    """Refuse an array whose number of columns is not that of the training data."""
    if given != fitted:
        raise InputError(
            f"X has {given} features, but {owner} is expecting {fitted} features as input."
        )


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


def encode_labels(values: Any, what: str, rows: int) -> tuple[IntArray, Any]:
    """Return each label's position among the sorted distinct labels, and those labels."""
    if isinstance(values, list | tuple) and len(set(map(type, values))) > 1:
        values = pd.Series(values).to_numpy()  # NumPy would turn 1 and NaN beside text into text
    array = np.asarray(values)
    array = array if array.ndim == 1 else column_or_1d(array, warn=True)
    require_length(array, what, rows)
    try:
        codes, distinct = pd.factorize(array, sort=True)
    except TypeError:  # labels without an order
        codes, distinct = pd.factorize(array)
    if (codes < 0).any():
        raise InputError(f"{what} has a missing value (NaN) in row {codes.argmin()}.")
    return read_only(codes.astype(np.intp)), np.asarray(distinct, array.dtype)


def refuse_other_order(X: Any, labels: Any, what: str) -> None:
    """Refuse labels whose index puts the samples of X in other rows."""
    if not isinstance(X, pd.DataFrame) or not isinstance(labels, pd.Series | pd.DataFrame):
        return
    if is_in_other_order(labels.index, X.index, what):
        raise InputError(
            f"X and {what} list the same samples in different orders. Use {what}.loc[X.index], "
            f"or {what}.to_numpy() to pair the rows as they stand."
        )


def in_order_of(table: Any, ids: pd.Index, what: str) -> Any:
    """Return a Series or DataFrame in the order of the samples' `ids`, if it names them."""
    require_length(table, what, len(ids))
    has_ids = not table.index.equals(pd.RangeIndex(len(ids)))  # It may have come as an array.
    if not (has_ids and is_in_other_order(table.index, ids, what)):
        return table
    if not ids.is_unique:
        raise InputError(f"X and {what} list the samples in different orders, and ids repeat.")
    return table.loc[ids]


def is_in_other_order(index: pd.Index, ids: pd.Index, what: str) -> bool:
    """Tell whether an index has the samples' `ids` in another order. Refuse one that has only some.

    Numbers are ids too, except 0, 1, 2 and so on, which pandas gives to any table that has none.
    """
    if len(index) != len(ids) or index.equals(ids):
        return False
    given, wanted = index.tolist(), ids.tolist()
    if (known := set(given)) != set(wanted):
        # Numbers that only overlap may be the row numbers of two parts of a larger table.
        is_moved = any(a in known and a != b for a, b in zip(wanted, given, strict=True))
        if is_moved and not pd.api.types.is_numeric_dtype(ids):
            stray = listing(sorted(known ^ set(wanted), key=str))
            raise InputError(f"X and {what} list different samples. Only one of them has {stray}.")
        return False
    if list(range(len(ids))) not in (given, wanted):
        return True
    warnings.warn(
        f"X and {what} number their rows in different orders, and the rows are paired as they "
        f"stand. If only one of them was sorted or shuffled, use {what}.loc[X.index].",
        stacklevel=2,
    )
    return False
