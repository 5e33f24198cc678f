"""The search for a panel that predicts the time to an event."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..model.covariates import design_of
from ..model.predictor import Predictor
from ..outcomes.base import Outcome
from ..outcomes.metrics import subject_weights
from ..outcomes.survival import Survival
from ..utils.errors import InputError
from .base import BaseSearch


@dataclass(kw_only=True, eq=False, repr=False)
class PanelSurvival(BaseSearch):
    """An evolutionary search for a small panel that orders right-censored times to an event.

    `y` is a DataFrame or structured array with `event` and `time`. `predict` gives the risk, a log
    hazard ratio: the higher, the sooner. `horizon` is the time by which `evoprot.call` gives the
    chance of the event; by default two thirds of the training events have happened by then. The
    other parameters and the attributes are those of `PanelSearch`, but for the ones about classes.

    >>> X = np.random.default_rng(0).normal(size=(60, 200))
    >>> y = pd.DataFrame({"event": X[:, 0] < 1, "time": np.exp(-X[:, 3])})
    >>> PanelSurvival(max_features=1).fit(X, y).panel_.tolist()
    [3]
    """

    outcome_type: ClassVar[type[Outcome]] = Survival

    fitness: Any = Survival.default_fitness
    horizon: float | None = None

    def outcome_options(self) -> dict[str, Any]:
        return {"horizon": self.horizon}

    def _completed(self, predictor: Predictor, cohort: Cohort, seed: int) -> Predictor:
        assert isinstance(cohort.outcome, Survival)
        terms = predictor.covariates.terms if predictor.covariates else ()
        design = design_of(terms, cohort.covariates)[0] if terms else None
        risk = predictor.apply(cohort.values[:, predictor.panel], design)[:, 0]
        outcome = cohort.outcome.with_baseline(risk, subject_weights(cohort.subjects))
        return replace(super()._completed(predictor, cohort, seed), outcome=outcome.take(slice(0)))

    def predict_survival_function(self, X: Any, times: Any = None) -> pd.DataFrame:
        """Samples x times: the chance to be free of the event.

        By default the times are those of the training events. After the last training sample's
        time, nothing is known, and the chance is NaN.
        """
        outcome = self._predictor.outcome
        assert isinstance(outcome, Survival)
        times = outcome.times if times is None else np.atleast_1d(times).astype(float)
        if not (times >= 0).all():
            raise InputError("times must be numbers from 0.")
        chances = outcome.survival(self.predict(X), times)
        return pd.DataFrame(chances, getattr(X, "axes", [None])[0], pd.Index(times, name="time"))

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance on these rows."""
        risk = self.predict(X)
        outcome = self._predictor.outcome.of_new(y, len(risk))
        assert isinstance(outcome, Survival)
        return outcome.concordance(risk)
