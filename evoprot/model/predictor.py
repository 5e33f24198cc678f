"""All that a prediction needs, and nothing of how it was found."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.dataset import as_table
from ..data.detection import onto_limits
from ..data.features import COUNTS, Features
from ..data.inputs import fitted_columns, require_width
from ..outcomes.base import Outcome
from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError, PluginError, SampleError, listing
from ..utils.process_state import inside_outer_fold
from .covariates import Covariates, design_of
from .model import Model
from .norms import Failures
from .profile import Profile

OWNER = "PanelSearch"


class Anchors(NamedTuple):
    """For each column of a profile, a line that brings new values onto the training scale."""

    offsets: FloatArray
    slopes: FloatArray
    is_logged: BoolArray  # whether the line is between the logarithms
    n_samples: int  # that they were learned from
    floors: FloatArray  # 2 x columns: the floor here and that in training, or NaN

    def apply(self, values: FloatArray) -> FloatArray:
        """Move `values`, which are the first few or all of the columns, onto the training scale."""
        offsets, slopes, is_logged = (part[: values.shape[1]] for part in self[:3])
        # As a factor, so that a line of offset 0 and slope 1 does not even round a value.
        with np.errstate(all="ignore"):
            factors = np.where(values > 0, np.exp(offsets + (slopes - 1) * np.log(values)), 1)
            moved = np.where(is_logged, factors * values, offsets + slopes * values)
        # What was not detected here was not detected there, whatever the line makes of it.
        here, there = self.floors[:, : values.shape[1]]
        return np.where(values == here, there, moved)


class Survey(NamedTuple):
    """What a predictor reads of new samples, before any of them is checked."""

    values: FloatArray  # samples x the profile's columns, of which the markers are the first
    present: BoolArray  # which of those columns the data have
    design: FloatArray  # samples x the covariates' terms
    faults: NDArray[Any]  # of each sample's covariates, or ""


@dataclass(frozen=True, eq=False)
class Predictor:
    """Prepares new samples, takes the panel's columns, and applies the model.

    Attributes
    ----------
    steps
        The fitted transformers that prepare the samples.
    features, panel
        The columns after the preparation, and the positions of the markers among them.
    model, allows_missing
        The model of the markers, and whether it takes missing values.
    outcome
        What is predicted, with any cut-off. It has no rows.
    profile
        What quality control knows of the training data. A search adds it to the predictor that it
        keeps. Its other candidates have none, and serve only to `apply`.
    anchors
        After a recalibration, the lines that bring new values onto the training scale.
    covariates
        The part of the model that uses covariates, if there are any.
    """

    features: Features
    panel: IntArray
    model: Model
    outcome: Outcome
    allows_missing: bool
    steps: tuple[Any, ...] = ()
    profile: Profile = None  # type: ignore[assignment]
    anchors: Anchors | None = None
    covariates: Covariates | None = None

    @property
    def markers(self) -> list[str]:
        """The names of the panel's columns."""
        return self.features.labels(self.panel)

    @property
    def covariate_names(self) -> list[str]:
        """The columns that the model needs beside its markers, such as age."""
        return [] if self.covariates is None else self.covariates.names

    def prepare(self, X: Any) -> Any:
        """Return the table after the preparation steps.

        Parameters
        ----------
        X
            New samples, as the first step takes them. A table's columns are found by name or m/z.
        """
        table, first = as_table(X), self.steps[0] if self.steps else None
        # Our steps find their columns by name, but those of scikit-learn want them in order.
        wants_order = hasattr(first, "feature_names_in_") and not hasattr(first, "needed_names")
        if wants_order and isinstance(table, pd.DataFrame):
            wanted = Features.named(self.steps[0].feature_names_in_)
            table = table.take(Features.of(table).locate(wanted), axis=1)
        return transformed(self.steps, table)

    def measure(self, X: Any) -> FloatArray:
        """Return samples x markers, prepared and on the training scale.

        Parameters
        ----------
        X
            New samples, as the first step takes them. A table's columns are found by name or m/z.
        """
        prepared = self.prepare(X)
        values = fitted_columns(prepared, self.features, self.panel, self.allows_missing, OWNER)
        return self._on_training_scale(values, prepared, self.panel)

    def _on_training_scale(self, values: FloatArray, table: Any, columns: IntArray) -> FloatArray:
        """Apply any recalibration and the limits of detection to these `columns` of a `table`."""
        own = replace(self.features, limits=getattr(table, "attrs", {}).get("limits"))
        limits = own.limits_of(columns)
        if self.anchors is not None:
            values, limits = self.anchors.apply(values), self.anchors.apply(limits.T).T
        if self.profile is None or self.profile.limits is None:
            return values
        return onto_limits(values, limits, self.profile.limits[: len(columns)])

    def survey(self, prepared: Any) -> Survey:
        """Return the markers, background columns and covariates that quality control looks at.

        Parameters
        ----------
        prepared
            What `prepare` returned. Its values are not checked here.
        """
        columns = self.profile.columns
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
        values = self._on_training_scale(values, prepared, columns)
        terms = self.covariates.terms if self.covariates else ()
        return Survey(values, found >= 0, *design_of(terms, prepared if terms else values))

    def _require_quantity(self, given: str | None) -> None:
        if given is None or self.anchors is not None:
            return
        known, counts = self.profile.quantity, self.profile.counts
        is_scaled_otherwise = counts and COUNTS.get(given, counts) != counts
        if (known and given != known) or is_scaled_otherwise:
            known = known or next(name for name in COUNTS if COUNTS[name] == counts)
            how = f" Read them with counts={counts!r}." if counts else ""
            raise InputError(f"The model was trained on {known}, but these data are {given}.{how}")

    def can_score(self, markers: FloatArray) -> BoolArray:
        """Return for each sample whether the model can score it.

        Parameters
        ----------
        markers
            Samples x markers, which may be missing or infinite.
        """
        is_wrong = np.isinf(markers) if self.allows_missing else ~np.isfinite(markers)
        return np.asarray(~is_wrong.any(axis=1))

    def qc_failures(self, survey: Survey) -> Failures:
        """Return why each sample should get no call (or ""), and whether it is unusable.

        Parameters
        ----------
        survey
            What `survey` returned.
        """
        values, present, _, faults = survey
        failures = self.profile.qc_failures(values, present, self.markers, self.model.ignores_level)
        failures.is_unusable[:] &= bool(self.profile.is_enforced)
        is_unscorable = ~self.can_score(values[:, : len(self.panel)])
        failures.reasons[is_unscorable & (failures.reasons == "")] = (
            "a marker is missing or infinite"
        )
        return failures.followed_by(Failures(faults, faults != ""))

    def scores(self, X: Any) -> FloatArray:
        """Return samples x scores, such as the probabilities of the classes.

        An unusable sample is an error, and any other that `call` would refuse gives a warning. In
        outer folds there is neither, since the assessment counts them.

        Parameters
        ----------
        X
            New samples, as the first step takes them. A table's columns are found by name or m/z.
        """
        markers = replace(self, steps=()).measure(prepared := self.prepare(X))
        if inside_outer_fold() and self.covariates is None:
            return self.apply(markers)
        survey = self.survey(prepared)
        reasons, is_unusable = self.qc_failures(survey)
        if not inside_outer_fold() and (is_refused := reasons != "").any():
            rows = np.array([f"row {row}" for row in range(len(markers))])
            ids = X.index if isinstance(X, pd.DataFrame) else rows
            if is_unusable.any():
                raise SampleError(reasons[is_unusable][0].rstrip("?"), ids, is_unusable)
            warnings.warn(
                f"Do not rely on the prediction for {listing(ids[is_refused])}: "
                f"{reasons[is_refused][0].rstrip('?')}. evoprot.call gives such samples no call.",
                stacklevel=3,
            )
        return self.apply(markers, survey.design)

    def unknown(self, markers: FloatArray, design: FloatArray) -> BoolArray:
        """Return whether each sample is unlike all that the model knows, by its method `unknown`.

        Parameters
        ----------
        markers, design
            As for `apply`, so that the model sees what it was fitted on.
        """
        if self.covariates is not None:
            markers = self.covariates.adjusted(markers, design)
        return np.asarray(self.model.unknown(markers))  # type: ignore[attr-defined]

    def apply(self, markers: FloatArray, design: FloatArray | None = None) -> FloatArray:
        """Return samples x scores, without any quality control.

        Parameters
        ----------
        markers
            What `measure` returned.
        design
            Samples x the covariates' terms, from `survey`. By default they are at their means.
        """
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
        """Return each sample's prediction, in the form of the training outcomes.

        Parameters
        ----------
        X
            New samples, as the first step takes them. A table's columns are found by name or m/z.
        """
        return self.outcome.as_given(self.outcome.decide(self.scores(X)))

    def rule(self) -> list[tuple[str, str]]:
        """How its scores become a call, as (heading, text) lines."""
        if self.anchors is None:
            return self.outcome.rule()
        recalibrated = (
            f"on {self.anchors.n_samples:,} reference samples. Any cut-off was set in training, so "
            "its specificity and sensitivity here are approximate until they are validated"
        )
        return [*self.outcome.rule(), ("Recalibrated", recalibrated)]

    def reading_options(self) -> dict[str, Any]:
        """The arguments with which `evoprot.read` reads new data as the training data were."""
        needed: Any = self.features.names and self.markers
        if self.steps:  # A step of scikit-learn's needs every column that it was fitted on.
            first = self.steps[0]
            seen = getattr(first, "feature_names_in_", None)
            needed = first.needed_names() if hasattr(first, "needed_names") else seen
        if needed is None:
            raise InputError(
                "This model was fitted without feature names, so no file can be matched to it. "
                "Fit it on a DataFrame."
            )
        options: dict[str, Any] = {
            "features": [name for name in needed if name not in self.covariate_names]
        }
        options |= {"counts": self.profile.counts} if self.profile.counts else {}
        for step in self.steps[::-1]:
            options |= getattr(step, "reading_options", dict)()
        return options


def transformed(steps: Iterable[Any], X: Any) -> Any:
    """The table `X` after each of some fitted `steps` in turn."""
    for step in steps:
        X = step.transform(X) if hasattr(step, "transform") else X  # a resampler acts in fit only
    return X
