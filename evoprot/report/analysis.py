"""All that a run found, and its answer in words: the terminal and the report say the same."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..assessment.auditing.finding import AuditFinding
from ..assessment.noise import NOISE_BELOW
from ..assessment.panels import steps_of
from ..assessment.result import Assessment
from ..assessment.stability import PEAK_WIDTH
from ..data.dataset import Dataset
from ..data.simulate import Simulation
from ..errors import InputError
from ..preparation.detect_peaks import DetectPeaks
from ..search.estimator import PanelSearch
from ..search.summary import panel_table
from ..wording import counted, series


def annotations(search: PanelSearch, data: Dataset) -> pd.DataFrame:
    """What the file says of each marker."""
    known = pd.DataFrame() if data.feature_annotations is None else data.feature_annotations
    own = known.reindex(search.markers_.index).fillna("")
    return own.loc[:, (own != "").any()]


def named_panel(search: PanelSearch, data: Dataset) -> pd.DataFrame:
    """The table of markers, with their genes where the file names them."""
    table, known = panel_table(search), annotations(search, data)
    for name in known.filter(regex="(?i)gene|symbol").columns[:1]:
        table.insert(1, name, known[name].to_numpy())
    return table


@dataclass(eq=False)
class Analysis:
    """A model fitted on all of `data`, and the assessment of the procedure that made it."""

    model: Any  # a PanelSearch, or a Pipeline that ends in one
    data: Dataset
    assessment: Assessment
    audit: list[AuditFinding]
    control: Assessment | None = None  # of the noise region that the search left out
    source: str = ""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        *self.preparation, self.search = steps_of(self.model)
        if not isinstance(self.search, PanelSearch) or not hasattr(self.search, "panel_"):
            raise InputError("A report needs a fitted PanelSearch, or a Pipeline that ends in one.")
        if self.assessment.n_samples != len(self.data.X):
            raise InputError(
                f"The assessment is of {self.assessment.n_samples} samples, but the data have "
                f"{len(self.data.X)}."
            )

    @cached_property
    def prepared(self) -> tuple[Any, pd.DataFrame]:
        """The prepared data before any picking of peaks, and the values of the markers."""
        whole = X = self.data.X
        for step in self.preparation:
            X = step.transform(X)
            whole = whole if isinstance(step, DetectPeaks) else X
        return whole, pd.DataFrame(self.search.transform(X), columns=self.search.markers_.index)

    @cached_property
    def frequencies(self) -> list[float]:
        """For each marker, the share of the folds' panels that hold it, or a point of its peak."""
        panels, markers = self.assessment.panels or [[]], self.search.markers_.index
        if self.search.mz_ is None:
            sets = list(map(set, panels))
            return [sum(marker in one for one in sets) / len(sets) for marker in markers]
        places = [np.array(panel, float) for panel in panels]
        return [
            sum(bool(np.isclose(one, float(mz), PEAK_WIDTH).any()) for one in places) / len(places)
            for mz in markers
        ]

    @cached_property
    def panel(self) -> pd.DataFrame:
        """The markers for reading, the most often chosen first. The index is the panel's order."""
        table = named_panel(self.search, self.data).drop(columns="stand-ins", errors="ignore")
        if "direction" not in table:
            medians = self.prepared[1].groupby(self.data.require_labels().to_numpy()).median()
            table["highest median in"] = medians.fillna(-np.inf).idxmax().to_numpy()
        table["in folds"] = self.frequencies
        return table.sort_values("in folds", ascending=False, kind="stable")

    @property
    def answer(self) -> str:
        estimate, low, high = self.assessment.summary.loc["balanced_accuracy"]
        chance = 1 / len(self.assessment.classes)
        verdict = (
            ""
            if self.assessment.beats_chance
            else " There is no clear evidence that the panel does better."
        )
        return (
            f"On samples that it had never seen, this procedure's balanced accuracy was "
            f"{estimate:.1%} (95% interval {low:.1%} to {high:.1%}). Guessing gives "
            f"{chance:.0%}.{verdict}"
        )

    @property
    def against_baselines(self) -> str:
        if (baselines := self.assessment.baselines).empty:
            return ""
        best = baselines.loc[baselines["balanced_accuracy"].idxmax()]
        _, low, high = self.assessment.summary.loc["balanced_accuracy"]
        rival, size = best["balanced_accuracy"], best["markers"]
        side = "below" if rival < low else "above" if rival > high else "within"
        markers = "" if np.isnan(size) else f" with {counted(round(size), 'marker')}"
        return (
            f"On the same folds the best baseline ({best.name}) reached {rival:.1%}{markers}, "
            f"which lies {side} that interval."
        )

    @property
    def doubts(self) -> list[tuple[str, str]]:
        """The audit's findings and the negative control's, as (severity, sentences)."""
        found = [(str(finding.severity), finding.message) for finding in self.audit]
        is_failed = self.control is not None and self.control.beats_chance
        if not found and not is_failed:
            found = [("passed", "The audit of the data found nothing to doubt.")]
        if self.control is None:
            return found
        estimate, low, high = self.control.summary.loc["balanced_accuracy"]
        text = (
            f"A search of the region left out, below m/z {NOISE_BELOW:,}, has a held-out balanced "
            f"accuracy of {estimate:.1%} ({low:.1%} to {high:.1%})."
        )
        if not is_failed:
            return [*found, ("passed", f"The negative control shows no clear signal. {text}")]
        failed = f"The negative control fails. {text} The panel may rest on the same artefact."
        return [("serious", failed), *found]

    @property
    def planted(self) -> str:
        """For simulated data, how many of the true markers the panel holds."""
        if not isinstance(self.data, Simulation) or not len(self.data.planted):
            return ""
        found = self.data.found(self.search.markers_["mz"])
        where = f" (m/z {series([f'{mz:.0f}' for mz in found])})" if len(found) else ""
        return (
            f"These data are simulated. The search found {len(found)} of "
            f"{counted(len(self.data.planted), 'planted marker')}{where}."
        )
