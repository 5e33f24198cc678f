"""All that a prediction needs, and nothing of how it was found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .arrays import FloatArray, IntArray
from .errors import InputError, PluginError
from .features import Features
from .inputs import fitted_columns
from .model import Model
from .outcomes.base import Outcome


@dataclass(frozen=True, eq=False)
class Predictor:
    """Prepares new samples, takes the panel's columns, and applies the model.

    `features` are the columns after the preparation, which `panel` indexes. `outcome` has no rows.
    """

    features: Features
    panel: IntArray
    model: Model
    outcome: Outcome
    allows_missing: bool
    steps: tuple[Any, ...] = ()  # fitted transformers

    @property
    def markers(self) -> list[str]:
        return self.features.labels(self.panel)

    def prepare(self, X: Any) -> Any:
        return transformed(self.steps, X)

    def measure(self, X: Any) -> FloatArray:
        """Samples x markers. The columns of a DataFrame are found by name or m/z."""
        return fitted_columns(
            self.prepare(X), self.features, self.panel, self.allows_missing, "PanelSearch"
        )

    def scores(self, X: Any) -> FloatArray:
        return self.apply(self.measure(X))

    def apply(self, markers: FloatArray) -> FloatArray:
        """The scores of what `measure` gives."""
        scores = np.asarray(self.model.predict_proba(markers))
        if (failed := np.isnan(scores).any(axis=1)).any():  # argmax would call it the first class
            raise PluginError(f"The model {self.model.name!r} gives NaN for row {failed.argmax()}.")
        return scores

    def predict(self, X: Any) -> Any:
        return self.outcome.as_given(self.outcome.decide(self.scores(X)))

    def table(self, X: pd.DataFrame) -> pd.DataFrame:
        """A row for each sample: the prediction, and the scores behind it."""
        scores = self.apply(markers := self.measure(X))
        table = {"sample": X.index, "predicted": self.outcome.as_given(self.outcome.decide(scores))}
        if hasattr(self.model, "unknown"):
            table["unknown"] = np.where(self.model.unknown(markers), "yes", "no")
        return pd.DataFrame(table | self.outcome.score_columns(scores, "p({})"))

    def reading_options(self) -> dict[str, Any]:
        """The arguments with which `evoprot.read` reads new data as the training data were."""
        if self.features.names is None:
            raise InputError(
                "This model was fitted without feature names, so no file can be matched to it. "
                "Fit it on a DataFrame."
            )
        options = {"features": self.steps[0].needed_names() if self.steps else self.markers}
        for step in self.steps[::-1]:
            options |= step.reading_options()
        return options


def transformed(steps: Iterable[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X) if hasattr(step, "transform") else X  # a resampler acts in fit only
    return X
