"""Every kind of outcome, and which one a `y` is."""

from typing import Any

import numpy as np

from .base import Outcome
from .classes import Classes, are_many_numbers
from .numbers import Numbers
from .survival import Survival

OUTCOMES: dict[str, type[Outcome]] = {one.kind: one for one in (Classes, Numbers, Survival)}


def kind_of(y: Any) -> type[Outcome]:
    """Two columns are survival, many distinct numbers a number, and all else is classes."""
    values = np.asarray(y)
    if values.dtype.names or "time" in getattr(y, "columns", ()):
        return Survival
    return Numbers if are_many_numbers(values.ravel()) else Classes
