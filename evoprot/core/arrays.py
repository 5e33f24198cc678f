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
