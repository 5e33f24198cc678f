"""Every kind of outcome, and which one a `y` is."""

from typing import Any

import numpy as np

from ..dataset import Dataset
from .base import Outcome
from .classes import Classes, are_many_numbers
from .numbers import Numbers
from .survival import Survival

OUTCOMES: dict[str, type[Outcome]] = {one.kind: one for one in (Classes, Numbers, Survival)}


def kind_of(y: Any, X: Any = None) -> type[Outcome]:
    """Two columns are survival, many distinct numbers a number, and all else is classes.

    Without a `y`, a `Dataset` as `X` has one.
    """
    y = X.y if y is None and isinstance(X, Dataset) else y
    values = np.asarray(y)
    if values.dtype.names or "time" in getattr(y, "columns", ()):
        return Survival
    return Numbers if are_many_numbers(values.ravel()) else Classes
