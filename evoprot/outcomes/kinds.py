"""Every kind of outcome, and which one a `y` is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.outcome_columns import are_many_numbers
from .base import Outcome
from .classes import Classes
from .numbers import Numbers
from .survival import Survival

OUTCOMES: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Classes, Numbers, Survival)}


def is_survival(y: Any) -> bool:
    """Whether `y` has named parts, as times and events are given."""
    names = y.keys() if isinstance(y, Mapping) else getattr(y, "columns", ())
    return bool(getattr(getattr(y, "dtype", None), "names", None)) or "time" in names


def kind_of(y: Any, X: Any = None, regresses: bool = False) -> type[Outcome]:
    """Return survival for two columns, a number for many distinct numbers, and otherwise classes.

    Without a `y`, that of the `Dataset` `X` is taken. If the estimator `regresses`, a grade is a
    number too.
    """
    y = X.y if y is None and isinstance(X, Dataset) else y
    if is_survival(y):
        return Survival
    values = np.asarray(y)
    is_graded = regresses and len(pd.unique(values.ravel())) > 2
    is_graded |= getattr(y, "attrs", {}).get("outcome") == Numbers.kind  # as the user told `read`
    return Numbers if is_graded or are_many_numbers(values.ravel()) else Classes
