"""The baselines of a run, on the features that its search gets."""

import uuid
from collections import deque
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..assessment.baselines import default_baselines
from ..assessment.cohort import Cohort
from ..preparation import Step
from ..search.estimator import PanelSearch
from ..search.limits import Features

# The latest folds of this process: (run, training ids), fitted steps, and results by their ids.
_recent: deque[tuple[Any, Pipeline, dict[Any, pd.DataFrame]]] = deque(maxlen=2)


def baselines_for(fitted: PanelSearch, steps: list[Step], cohort: Cohort) -> dict[str, Any]:
    """On raw data they could use what the search may not, such as the noise region."""
    rivals, before = default_baselines(fitted, cohort), list(steps)
    features = Features(fitted.n_features_in_, fitted.feature_names_in_.tolist())
    if excluded := fitted.names_of(features.find_all(fitted.exclude, "exclude")):
        before.append(FunctionTransformer(pd.DataFrame.drop, kw_args={"columns": excluded}))
    if not before:
        return rivals
    shared = OncePerFold(make_pipeline(*before), uuid.uuid4().hex)
    return {name: make_pipeline(shared, rival) for name, rival in rivals.items()}


class OncePerFold(TransformerMixin, BaseEstimator):
    """Preparation whose clones reuse each other's work, which costs more than a baseline's own.

    The steps learn without labels, and within one `run` the samples' ids tell their values.
    """

    def __init__(self, preparation: Pipeline, run: str) -> None:
        self.preparation = preparation
        self.run = run

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        ids = tuple(X.index)
        known = next((one for one in list(_recent) if one[0] == (self.run, ids)), None)
        if known is None:
            fitted = clone(self.preparation)
            _recent.append(known := ((self.run, ids), fitted, {ids: fitted.fit_transform(X)}))
        _, self.fitted_, self.results_ = known
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if (ids := tuple(X.index)) not in self.results_:
            self.results_[ids] = self.fitted_.transform(X)
        return self.results_[ids]
