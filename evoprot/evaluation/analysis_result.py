"""What `analyse` returns, with its answer in words for both the terminal and the report."""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import table_of
from ..data.dataset import Dataset
from ..data.features import Features
from ..model.plain import MOST_IN_A_FORMULA
from ..model.predictor import transformed
from ..reading.simulate import Simulation
from ..search.base import BaseSearch
from ..search.fitted import panel_table, unconfirmed
from ..search.pipelines import predictor_in, steps_of
from ..utils.arrays import FloatArray
from ..utils.errors import InputError, listing
from ..utils.wording import counted, series
from .assessment import Assessment
from .audit_result import Audit
from .estimates import NO_EVIDENCE
from .fold_details import COVARIATES_ALONE
from .stability import PEAK_WIDTH
from .subgroups import metric_name

FEWEST_QCS = 3  # Fewer pooled QC samples give no useful standard deviation.
NOTABLE = 0.05  # An annotation that lowers the headline by this much leads the answer.
# Another test's result goes with the outcome because that test works. No values can show this, so
# the name decides, but only where its figure stands in the answer. A score of quality is no result.
ANOTHER_TEST = re.compile(
    r"(?i)(?!.*(qual|ha?emoly|propens|(?<![a-z])(qc|rin)(?![a-z])))"
    r".*(score|result|predict|probabilit|(?<![a-z])risk(?!.?factor))"
)


def marker_annotations(search: BaseSearch, data: Dataset) -> pd.DataFrame:
    """Return what the input file says of each marker, such as its gene."""
    known = pd.DataFrame() if data.feature_annotations is None else data.feature_annotations
    own = known.reindex(search.markers_.index).fillna("")
    return own.loc[:, (own != "").any()]


def named_panel(search: BaseSearch, data: Dataset) -> pd.DataFrame:
    """Return the table of markers, with any genes, and shares beyond a limit of detection."""
    table, known = panel_table(search), marker_annotations(search, data)
    for name in known.filter(regex="(?i)gene|symbol").columns[:1]:
        table.insert(1, name, known[name].to_numpy())
    markers, limits = search.markers_.index, data.X.attrs.get("limits", {})
    if not markers.intersection(list(limits)).empty:
        table["beyond limits"] = [
            data.X[name].isin(pd.Series(limits[name]).dropna()).mean() if name in limits else 0.0
            for name in markers
        ]
    return table


@dataclass(eq=False)
class Analysis:
    """A model that was fitted on all of the data, and the assessment of the procedure behind it.

    Attributes
    ----------
    model
        The fitted search, or a Pipeline that ends in one. `search` is the search itself.
    data
        The `Dataset` that was analysed.
    assessment
        The held-out estimates for the whole procedure.
    audit
        The findings of `audit`.
    control
        The negative control: an assessment of the noise region, if the search left one out.
    notes
        Sentences that a reader of the result should see.
    estimate
        The options with which the assessment was made.
    unaided
        If the user gave markers to the search, a second assessment without them.
    groups
        Each sample's subject, as the model was fitted. By default, the data's.
    by_block
        For data of several tables: the answer from each alone and from all, on the same folds,
        with the mean number of `markers`, its `features`, and the samples `lacking` it.
    """

    model: Any
    data: Dataset
    assessment: Assessment
    audit: Audit
    control: Assessment | None = None
    notes: list[str] = field(default_factory=list)
    estimate: dict[str, Any] = field(default_factory=dict)
    unaided: Assessment | None = None
    groups: Any = None
    by_block: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        self.predictor = predictor_in(self.model)
        self.search: BaseSearch = steps_of(self.model)[-1]
        if (count := len(self.assessment.outcome.y)) != len(self.data.X):
            raise InputError(
                f"The assessment is of {count} samples, but the data have {len(self.data.X)}."
            )

    @property
    def source(self) -> str:
        """The name of the data, for a title."""
        if isinstance(self.data, Simulation):
            return "Simulated spectra"
        if blocks := self.data.X.attrs.get("blocks"):
            return series(blocks)
        return Path(self.data.origin.path or "").name

    @property
    def n_candidates(self) -> int:
        """How many features the panel was chosen among."""
        return self.predictor.features.count - len(self.predictor.covariate_names)

    @property
    def strata(self) -> pd.Series:
        """Each sample's class or, for a number or survival, the name of its stratum."""
        outcome = self.assessment.outcome
        return pd.Series(np.array(outcome.stratum_names, object)[outcome.strata])

    @cached_property
    def prepared(self) -> tuple[Any, pd.DataFrame]:
        """The prepared data before any picking of peaks, and the values of the markers."""
        covariates = self.predictor.covariate_names
        whole = X = table_of(self.data, covariates)
        for step in self.predictor.steps:
            X = step.transform(X)
            whole = X if getattr(step, "keeps_shape", True) else whole
        whole = whole.drop(columns=covariates) if covariates else whole
        return whole, pd.DataFrame(self.search.transform(X), columns=self.search.markers_.index)

    @cached_property
    def frequencies(self) -> list[float]:
        """For each marker, the share of the folds' panels that hold it, or a point of its peak."""
        panels = self.assessment.panels or [[]]
        own = self.predictor.features.take(self.search.panel_)
        chosen = np.array([np.isin(self.predictor.markers, panel) for panel in panels])
        for row, panel in enumerate(panels if own.mz is not None else ()):
            places = Features.named(panel).numbers[:, None]
            chosen[row] |= np.isclose(places, own.numbers, PEAK_WIDTH).any(axis=0)
        return list(chosen.mean(axis=0).tolist())

    @cached_property
    def qc_variation(self) -> FloatArray | None:
        """Each marker's standard deviation over its mean, among the pooled QC samples."""
        if (qc := self.data.qc) is None or len(qc) < FEWEST_QCS:
            return None
        qc = qc.reindex(columns=[*dict.fromkeys([*qc, *self.predictor.covariate_names])])
        values = pd.DataFrame(self.predictor.survey(self.predictor.prepare(qc)).values)
        values = values.iloc[:, : len(self.predictor.panel)]
        # Around zero, as on a log scale, the ratio means nothing.
        is_signed = (self.prepared[1] < 0).any().to_numpy()
        return np.where(is_signed, np.nan, values.std() / values.mean())

    @cached_property
    def panel(self) -> pd.DataFrame:
        """The markers for reading, the most often chosen first. The index is the panel's order."""
        table = named_panel(self.search, self.data).drop(columns="stand-ins", errors="ignore")
        if not {"direction", "high value predicts"} & set(table):
            medians = self.prepared[1].groupby(self.strata.to_numpy()).median()
            table["highest median in"] = medians.fillna(-np.inf).idxmax().to_numpy()
        if self.qc_variation is not None:
            table["CV in QCs"] = self.qc_variation
        table["in folds"] = self.frequencies
        return table.sort_values("in folds", ascending=False, kind="stable")

    @property
    def unconfirmed(self) -> str:
        """A sentence on the markers that the evidence does not confirm, if there are any."""
        return unconfirmed(self.search)

    @cached_property
    def formula(self) -> str | None:
        """The model's own formula, or else that of the plain model of a small panel."""
        search, data = self.search, self.data
        if search.formula_ or len(search.panel_) > MOST_IN_A_FORMULA:
            return search.formula_
        X = transformed(self.predictor.steps, table_of(data, self.predictor.covariate_names))
        groups = data.groups if self.groups is None else self.groups
        cohort = search._cohort(X, data.y, groups, search._fitness(), data.batches)
        twin = copy.copy(search).set_params(model="plain")
        twin.threshold = None  # which is no part of the formula, and would take five searches
        return twin.with_panel(search.panel_, cohort, None).formula_

    @property
    def plain_cost(self) -> str:
        """A sentence on what the plain model would cost, unless it is the model."""
        if (table := self.assessment.plain_cost).empty:
            return ""
        parts = [
            f"{metric_name(metric)} {plain:.3f} in place of {own:.3f}"
            for metric, own, plain, _ in table.itertuples()
        ]
        locked = ", without a cut-off," if self.assessment.aim else ""
        return f"On the same folds{locked} the plain model had {series(parts)}."

    @property
    def figure(self) -> tuple[float, str]:
        """The estimate that leads the report, and a caption that says how it was made."""
        result, lowered = self.assessment, _lowered(self.assessment)
        value = float((self.unaided or result).summary.loc[result.question, "estimate"])
        if self.unaided is not None:
            return value, "held out, without the given markers"
        for name, estimate, *_ in () if result.aim else lowered.itertuples():
            return estimate, f"held out, among samples alike in {name!r}"
        is_unadjusted = _inseparable(result) or len(lowered)
        return value, "held out, unadjusted" if is_unadjusted else "held out"

    @property
    def answer(self) -> str:
        """How well the procedure predicts, in a few sentences."""
        return " ".join(_conclusions(self.assessment, self.unaided))

    @property
    def against_baselines(self) -> str:
        """A sentence that sets the best baseline beside the headline, if there are baselines."""
        if (baselines := self.assessment.baselines).empty:
            return ""
        result, outcome = self.assessment, self.assessment.outcome
        # The baselines have no locked cut-off, so they are then compared by a metric that has none.
        metric = "auc" if result.aim and "auc" in baselines else outcome.metric
        best, (_, low, high) = baselines.loc[baselines[metric].idxmax()], result.summary.loc[metric]
        rival, size = best[metric], best["markers"]
        side = "below" if rival < low else "above" if rival > high else "within"
        markers = "" if np.isnan(size) else f" with {counted(round(size), 'marker')}"
        opening, shown = "", outcome.shown(rival)
        if metric != outcome.metric:
            opening, shown = f"The AUC was {result.in_words(metric)}. ", f"{rival:.2f}"
        return (
            f"{opening}On the same folds the best baseline ({best.name}) reached {shown}"
            f"{markers}, which lies {side} that interval."
        )

    @property
    def doubts(self) -> list[tuple[str, str]]:
        """The audit's findings and the negative control's, as (severity, sentences)."""
        found = [(str(finding.severity), finding.message) for finding in self.audit]
        is_failed = self.control is not None and self.control.beats_chance
        if not found and not is_failed:
            found = [("passed", f"The audit found nothing to doubt. {self.audit.scope}")]
        if self.control is None:
            return found
        outcome = self.control.outcome
        estimate, low, high = map(outcome.shown, self.control.headline)
        text = (
            f"A search of the region left out, as matrix noise, has a held-out "
            f"{outcome.metric_name} of {estimate} ({low} to {high})."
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


def _adjusted(result: Assessment, for_tests: bool = False) -> pd.DataFrame:
    """Return the rows of `adjusted` for possible confounders, or for the results of other tests."""
    table = result.adjusted
    return table.loc[[bool(ANOTHER_TEST.match(name)) == for_tests for name in table.index]]


def _lowered(result: Assessment, for_tests: bool = False) -> pd.DataFrame:
    """Return the row of `_adjusted` that lowers the headline most, if it does so notably."""
    adjusted = _adjusted(result, for_tests).sort_values("estimate")
    is_lower = adjusted["estimate"] < result.headline.estimate - NOTABLE
    return adjusted[is_lower].head(int(result.beats_chance))


def _inseparable(result: Assessment) -> list[str]:
    """Name the annotations that determine the outcome, so that no adjustment for them exists."""
    adjusted = _adjusted(result)["estimate"]
    return list(adjusted.index[adjusted.isna()]) if result.beats_chance else []


def _conclusions(result: Assessment, unaided: Assessment | None) -> Iterator[str]:
    """Yield the answer's sentences. `unaided` is the assessment without the user's own markers."""
    outcome, headline = result.outcome, result.headline

    def shown(estimate: Any) -> str:
        return "{} (95% interval {} to {})".format(*map(outcome.shown, estimate))

    inseparable, lowered = _inseparable(result), _lowered(result)
    if inseparable:
        yield (
            f"No test on these data can tell the outcome from {listing(inseparable)}. Unless that "
            "merely restates the outcome, what follows is no evidence of a marker."
        )
    adjusted, metric = [], result.question_name
    for name, *estimate in lowered.itertuples():
        left = (
            "" if estimate[1] > outcome.chance else ", so nothing shows that the panel adds to it"
        )
        adjusted.append(
            f"Among samples alike in {name!r}, which goes with the outcome, the "
            f"{outcome.metric_name} was {shown(estimate)}{left}."
        )
    # A screening run opens with what it was locked for. Any other opens with the adjusted result.
    yield from () if result.aim else adjusted

    if unaided is not None:
        yield (
            f"Without the markers that were given to it, on samples that it had never seen, the "
            f"search's {metric} was {unaided.in_words()}. With them it was "
            f"{result.in_words()}, but their choice was not tested."
        )
    else:
        opening = "Unadjusted, on" if inseparable or len(lowered) else "On"
        yield (
            f"{opening} samples that it had never seen, this procedure's {metric} was "
            f"{result.in_words()}."
        )
    yield (unaided or result).context
    if not (unaided or result).beats_chance:
        yield NO_EVIDENCE
    yield from adjusted if result.aim else ()
    for name, *estimate in _lowered(result, for_tests=True).itertuples():
        yield (
            f"Among samples alike in {name!r}, which sounds like another test's result, the "
            f"{outcome.metric_name} was {shown(estimate)}."
        )
    if len(table := result.added_value):
        is_locked = table["estimate"]["both"] != headline.estimate
        yield (
            f"{'Without the cut-off, the' if is_locked else 'The'} covariates alone reach "
            f"{outcome.shown(table['estimate'][COVARIATES_ALONE])}, and "
            f"the panel adds {shown(table.loc['added value'])}."
        )
    if result.within_subjects is not None:
        yield f"Within a subject, {result.within_subjects.estimate:.0%} of pairs were put in order."
