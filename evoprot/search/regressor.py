"""The search for a panel that predicts a number."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from ..outcomes.base import Outcome
from ..outcomes.numbers import Numbers
from .base import BaseSearch


@dataclass(kw_only=True, eq=False, repr=False)
class PanelRegressor(RegressorMixin, BaseSearch):
    """An evolutionary search for a small panel that predicts a number: a regressor and a selector.

    The parameters and attributes are those of `PanelSearch`, but for the ones about classes.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 200))
    >>> PanelRegressor().fit(X, X[:, 3] - X[:, 7]).panel_.tolist()
    [3, 7]
    """

    outcome_type: ClassVar[type[Outcome]] = Numbers

    fitness: Any = Numbers.default_fitness
