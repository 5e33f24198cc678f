"""Names for the types of arrays, and quick forms of some NumPy functions."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
Genomes = NDArray[Any]  # one genome, or one genome a row

CACHED_VALUES = 2**16  # So many doubles take 512 KiB, which fits a core's own cache.


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view through which a plugin cannot change `array`."""
    view = array.view()
    view.flags.writeable = False
    return view


def medians(values: FloatArray, axis: int = 0) -> FloatArray:
    """Take the median along an axis, ignoring NaN. `np.nanmedian` is far slower, and warns.

    Parameters
    ----------
    values
        The array, which may have missing values.
    axis
        0 gives the median of each column, and 1 that of each row.

    Returns
    -------
    numpy.ndarray
        The medians, with NaN where every value is missing.
    """
    ordered = np.sort(values, axis)
    count, before = ordered.shape[axis], cast(Any, (slice(None),) * (axis % values.ndim))
    if np.isnan(ordered[*before, -1]).any():  # gaps are sorted last
        seen = (~np.isnan(values)).sum(axis, keepdims=True)
        low, high = (np.take_along_axis(ordered, at, axis) for at in ((seen - 1) // 2, seen // 2))
        return np.asarray((low / 2 + high / 2).squeeze(axis))
    return np.asarray(ordered[*before, (count - 1) // 2] / 2 + ordered[*before, count // 2] / 2)


def column_means(values: FloatArray) -> FloatArray:
    """Return each column's mean, ignoring NaN. `np.nanmean` would warn of an empty column."""
    if len(values) and not np.isnan(sums := values.sum(axis=0)).any():
        return np.asarray(sums / len(values))
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(is_known, values, 0).sum(axis=0) / is_known.sum(axis=0))


def quantiles(values: FloatArray, shares: list[float]) -> FloatArray:
    """Do what `np.nanquantile` does for one row, ten times faster on a few values."""
    if not len(known := np.sort(values[~np.isnan(values)])):
        return np.full(len(shares), np.nan)
    return np.interp(np.multiply(shares, len(known) - 1), np.arange(len(known)), known)


def slices(count: int, size: int, least: int = 1) -> list[slice]:
    """Cut rows or columns into blocks that are small enough to stay in a core's cache.

    Parameters
    ----------
    count
        How many rows or columns there are.
    size
        How many values each of them has.
    least
        The fewest that a block should hold, however long they are.

    Returns
    -------
    list of slice
        Consecutive slices that cover all `count`.
    """
    step = max(CACHED_VALUES // max(size, 1), least)
    return [slice(start, start + step) for start in range(0, count, step)]


def rows_of(values: FloatArray, rows: IntArray) -> FloatArray:
    """Copy some rows and keep the memory layout, since changing it takes several times as long."""
    return values.T.take(rows, axis=1).T if values.flags.f_contiguous else values[rows]
