"""Names for the array types that the contracts use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
Genomes = NDArray[Any]  # one genome, or one genome a row


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view through which a plugin cannot change `array`."""
    view = array.view()
    view.flags.writeable = False
    return view


def medians(values: FloatArray, axis: int = 0) -> FloatArray:
    """Of what each column or row has, or NaN. `np.nanmedian` is far slower, and warns."""
    ordered, seen = np.sort(values, axis), (~np.isnan(values)).sum(axis, keepdims=True)
    middle = (np.take_along_axis(ordered, one, axis) for one in ((seen - 1) // 2, seen // 2))
    return np.asarray((next(middle) / 2 + next(middle) / 2).squeeze(axis))
