"""All that a prediction needs, and nothing of how it was found."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import BoolArray, FloatArray, IntArray, medians
from .covariates import Covariates, design_of
from .dataset import as_table
from .errors import InputError, PluginError, SampleError
from .features import COUNTS, PER_MILLION, UNSCALED, Features
from .inputs import fitted_columns, require_width
from .model import Model
from .norms import Doubts, Norms
from .outcomes.base import Outcome
from .outer_fold import inside_outer_fold
from .profile import Profile
from .scales import measured, working

OWNER = "PanelSearch"


class Anchors(NamedTuple):
    """Lines that bring another laboratory's values onto the training scale."""

    offsets: FloatArray
    slopes: FloatArray
    is_logged: BoolArray  # whether the line is between the logarithms
    n_samples: int  # that they were learned from

    def apply(self, values: FloatArray) -> FloatArray:
        """For the first few, or all, of the profile's columns."""
        is_logged = self.is_logged[: (count := values.shape[1])]
        moved = self.offsets[:count] + self.slopes[:count] * working(values, is_logged)
        return measured(moved, values, is_logged)


class Survey(NamedTuple):
    """New samples, whatever they hold."""

    values: FloatArray  # samples x the profile's columns, of which the markers are the first
    present: BoolArray  # which of those columns the data have
    design: FloatArray  # samples x the covariates' terms
    faults: NDArray[Any]  # of each sample's covariates, or ""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Prepares new samples, takes the panel's columns, and applies the model.

    `features` are the columns after the preparation, which `panel` indexes. `outcome` has no rows.
    Models of format 1 have no `profile`.
    """

    features: Features
    panel: IntArray
    model: Model
    outcome: Outcome
    allows_missing: bool
    steps: tuple[Any, ...] = ()  # fitted transformers
    profile: Profile | None = None
    anchors: Anchors | None = None
    covariates: Covariates | None = None

    @property
    def markers(self) -> list[str]:
        return self.features.labels(self.panel)

    @property
    def covariate_names(self) -> list[str]:
        return [] if self.covariates is None else self.covariates.names

    @property
    def quantity(self) -> str | None:
        """What it was trained on, if known. Counts were not scaled for a model of format 1."""
        return self.profile.quantity if self.profile else UNSCALED

    def prepare(self, X: Any) -> Any:
        return transformed(self.steps, as_table(X))

    def measure(self, X: Any) -> FloatArray:
        """Samples x markers. The columns of a DataFrame are found by name or m/z."""
        values = fitted_columns(
            self.prepare(X), self.features, self.panel, self.allows_missing, OWNER
        )
        return values if self.anchors is None else self.anchors.apply(values)

    def survey(self, prepared: Any) -> Survey:
        columns = self.panel if self.profile is None else self.profile.columns
        if self.features.names is None or not isinstance(prepared, pd.DataFrame):
            table, found = np.asarray(prepared), columns
            require_width(table.shape[1] if table.ndim > 1 else 1, self.features.count, OWNER)
            values = table.reshape(len(table), -1)[:, found]
        else:
            given = Features.of(prepared)
            found = given.locate(self.features.take(columns), needed=len(self.panel))
            self._require_quantity(given.quantity)
            values = prepared.take(found, axis=1).to_numpy()
        if values.dtype.kind not in "biuf":
            numbers = pd.DataFrame(values).apply(pd.to_numeric, errors="coerce")
            values = numbers.to_numpy(float, na_value=np.nan)
        values = np.array(values, float, order="C")
        values[:, found < 0] = np.nan
        values = values if self.anchors is None else self.anchors.apply(values)
        terms = self.covariates.terms if self.covariates else ()
        return Survey(values, found >= 0, *design_of(terms, prepared if terms else values))

    def _require_quantity(self, given: str | None) -> None:
        known = self.quantity if self.profile or given == PER_MILLION else None
        if given and known and given != known and self.anchors is None:
            how = f" Read them with counts={COUNTS[known]!r}." if known in COUNTS else ""
            raise InputError(f"The model was trained on {known}, but these data are {given}.{how}")

    def levelled(self, values: FloatArray) -> FloatArray:
        """A `survey` at the training samples' level, if the level is nothing to the model."""
        if self.profile is None or not self.model.ignores_level:
            return values
        is_positive = self.profile.is_positive
        gaps = working(values, is_positive) - self.profile.centres[-1]
        gains = np.exp(np.nan_to_num(medians(np.where(is_positive, gaps, np.nan).T)))
        return np.asarray(values / gains[:, None])

    def doubts(self, survey: Survey) -> Doubts:
        """Why samples should get no answer."""
        values, present, _, faults = survey
        markers = values[:, : len(self.panel)]
        if self.profile is not None:
            reasons, unusable = self.profile.doubts(self.levelled(values), present)
        else:
            terms = self.model.terms()  # whose knots are training quantiles
            norms = Norms.of_quantiles(terms.knots.T if terms else None, len(self.panel))
            reasons, unusable = norms.doubts(markers).reasons, np.zeros(len(values), bool)
        is_unfit = (np.isinf(markers) if self.allows_missing else ~np.isfinite(markers)).any(axis=1)
        reasons[is_unfit & (reasons == "")] = "a marker is missing or infinite"
        return Doubts(np.where(reasons == "", faults, reasons), unusable | (faults != ""))

    def scores(self, X: Any) -> FloatArray:
        """Samples that are plainly unusable are an error. In outer folds they are only counted."""
        markers = replace(self, steps=()).measure(prepared := self.prepare(X))
        if inside_outer_fold() and self.covariates is None:
            return self.apply(markers)
        survey = self.survey(prepared)
        if not inside_outer_fold():
            reasons, unusable = self.doubts(survey)
            if unusable.any():
                rows = np.array([f"row {row}" for row in range(len(markers))])
                ids = X.index if isinstance(X, pd.DataFrame) else rows
                raise SampleError(reasons[unusable][0].rstrip("?"), ids, unusable)
        return self.apply(markers, survey.design)

    def apply(self, markers: FloatArray, design: FloatArray | None = None) -> FloatArray:
        """The scores of what `measure` gives. Without a `design`, covariates are at their mean."""
        if (covariates := self.covariates) is None:
            return self._panel_scores(markers)
        design = np.zeros((len(markers), len(covariates.terms))) if design is None else design
        scores = self._panel_scores(covariates.adjusted(markers, design))
        return self.outcome.combine(scores, covariates.sums(design))

    def _panel_scores(self, markers: FloatArray) -> FloatArray:
        scores = np.asarray(self.model.scores(markers))
        if (failed := np.isnan(scores).any(axis=1)).any():  # argmax would call it the first class
            raise PluginError(f"The model {self.model.name!r} gives NaN for row {failed.argmax()}.")
        return scores

    def predict(self, X: Any) -> Any:
        return self.outcome.as_given(self.outcome.decide(self.scores(X)))

    def reading_options(self) -> dict[str, Any]:
        """The arguments with which `evoprot.read` reads new data as the training data were."""
        if self.features.names is None:
            raise InputError(
                "This model was fitted without feature names, so no file can be matched to it. "
                "Fit it on a DataFrame."
            )
        needed = self.steps[0].needed_names() if self.steps else self.markers
        options: dict[str, Any] = {
            "features": [one for one in needed if one not in self.covariate_names]
        }
        options |= {"counts": COUNTS[self.quantity]} if self.quantity in COUNTS else {}
        for step in self.steps[::-1]:
            options |= step.reading_options()
        return options


def transformed(steps: Iterable[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X) if hasattr(step, "transform") else X  # a resampler acts in fit only
    return X
