"""`validate`: a locked model on a new cohort. The model is not fitted again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort, table_of
from ..cohort.replicates import with_replicates
from ..data.dataset import Dataset
from ..model.predictor import Predictor
from ..model.profile import standardised_means
from ..outcomes.base import Outcome
from ..outcomes.classes import Classes
from ..outcomes.metrics import Estimate, HeldOut
from ..search.pipelines import predictor_in
from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError, listing, unknown
from ..utils.wording import counted
from .calling import cohort_warning, examine, shifts, unanchored_values
from .effects import effect_caveat, effect_table
from .estimates import NO_EVIDENCE, Estimates, prediction_table
from .folds import Fold
from .runner import FoldResult
from .subgroups import subgroup_table, subgroups_of

OPTIONS = ("positive", "specificity", "prevalence", "horizon")


@dataclass(eq=False, repr=False)
class Validation(Estimates):
    """How well one model predicts a new cohort. Print it.

    Attributes
    ----------
    summary, predictions, no_calls, by_subgroup, confusion, roc, calibration, decision_curve
        As in an `Assessment`.
    by_batch
        For each batch or site: its subjects, its share of no-calls and, if it has every class, the
        headline with its interval.
    markers
        Each one's `shift` against training, in spreads and as a `fold_shift`. Its effect
        in training and here, in standard deviations, and whether these have the `same_direction`.
        An effect is positive if the marker is higher in the stratum that `contrast` names first.
    effects
        Each marker's odds or hazard `ratio` from `low` to `high` (95%), `per` doubling or, if it is
        no amount, per so many units. For a number it is the `difference`. It comes from one
        regression on these samples, with all markers, covariates and batches. `alone` is without
        the other markers.
        Among more than two classes a marker has a row for each `contrast`.
    seen
        The ids of the samples that were in training. They and their subjects are left out.
    """

    heading = "External validation"

    predictor: Predictor
    by_batch: pd.DataFrame
    markers: pd.DataFrame
    effects: pd.DataFrame
    seen: list[Any]

    @property
    def answer(self) -> str:
        """How well the model predicts, in a few sentences."""
        doubt = "" if self.beats_chance else f" {NO_EVIDENCE}"
        return (
            f"On {counted(self.n_subjects, 'new subject')}, the model's "
            f"{self.question_name} was {self.in_words()}. {self.context}{doubt}"
        )

    def _extra_lines(self) -> list[tuple[str, str]]:
        lines = [line for line in self.predictor.rule() if line[0] != "Note"]
        for name, subjects, _, *estimate in self.by_batch.itertuples():
            found = "cannot be scored alone" if np.isnan(estimate[0]) else Estimate(*estimate)
            lines.append(("Batch", f"{name} ({counted(subjects, 'subject')}): {found}"))
        if len(self.markers):
            count = self.markers["same_direction"].sum()
            lines.append(
                (
                    "Markers",
                    f"{count} of {len(self.markers)} differ in the same direction as in training",
                )
            )
        if caveat := effect_caveat(self.effects, self.outcome):
            lines.append(("Effects", caveat))
        return lines


def validate(
    model: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    batches: Any = None,
    *,
    subgroups: Any = None,
    **options: Any,
) -> Validation:
    """Score a locked model on a new cohort, with confidence intervals by subject.

    Parameters
    ----------
    model
        A fitted or loaded search, or a Pipeline that ends in one.
    X, y, groups, batches
        The new samples, their outcomes, subjects and sites. `X` may be a `Dataset` with all four.
    subgroups
        What to give the result by, such as stage or sex, as for `assess`.
    **options
        Those of `assess` on the metrics: `positive`, `specificity`, `prevalence` and `horizon`.

    Returns
    -------
    Validation
        The estimates with 95% confidence intervals, overall, by batch and for each marker.

    Examples
    --------
    >>> import evoprot
    >>> data = evoprot.simulate(80, 200, effect=3)
    >>> model = evoprot.PanelSearch(population_size=50).fit(data.X[:40], data.y[:40])
    >>> result = validate(model, data.X[30:], data.y[30:])
    >>> result.beats_chance, result.n_subjects, len(result.seen)
    (True, 40, 10)
    """
    for key in options.keys() - OPTIONS:
        raise unknown("option of validate", key, OPTIONS)
    predictor = predictor_in(model)
    table = table_of(X, predictor.covariate_names)
    values, design, reasons, scores = examine(predictor, table)
    # The cohort gets only the columns that the model reads, since others may hold text.
    ids = table.index if isinstance(table, pd.DataFrame) else None
    rows = pd.DataFrame(np.where(np.isinf(values), np.nan, values), ids)
    cohort = Cohort.of(
        replace(X, X=rows) if isinstance(X, Dataset) else rows,
        y,
        groups,
        batches,
        kind=predictor.outcome,
    )
    cohort = with_replicates(cohort)
    outcome, divisions = cohort.outcome.with_options(**options), subgroups_of(subgroups, cohort, X)

    profile, notes = predictor.profile, []
    raw = values if predictor.anchors is None else unanchored_values(predictor, table)
    is_seen = profile.were_in_training(raw)
    is_known, is_lost = np.isin(cohort.subjects, cohort.subjects[is_seen]), np.isnan(scores[:, 0])
    for left_out, why in (
        (is_known, "of subjects who were in training"),
        (is_lost, "that the model cannot score"),
    ):
        if left_out.any():
            names = listing(cohort.ids[left_out], 3)
            notes.append(f"Left out {counted(left_out.sum(), 'sample')} {why}: {names}.")
    if lacking := outcome.lacking(tested := np.flatnonzero(~is_known & ~is_lost)):
        raise InputError(" ".join([f"There is {lacking} to validate on.", *notes]))

    strata = outcome.strata[tested]
    if warning := cohort_warning(predictor, values[tested], reasons[tested], strata):
        notes.insert(0, warning)
    if not len(profile.reference_columns):
        notes.append(
            "This model cannot tell whether these samples were in its training data. If any were, "
            "neither the estimates nor the markers' effects hold."
        )
    if predictor.anchors is not None:
        notes.append(
            f"This is not the locked model: it was recalibrated on {predictor.anchors.n_samples} "
            "reference samples. If those are among these, the estimates are optimistic."
        )

    cohort, predicted = replace(cohort, outcome=outcome), predictor.outcome.decide(scores[tested])
    reported = outcome.reported(scores[tested])
    held = HeldOut(tested, cohort.subjects[tested], 0 * tested, predicted, reported)
    if predictor.model.follows_class_sizes and isinstance(outcome, Classes):
        if (shares := outcome.assumed_shares) is None:
            shares = np.full(outcome.n_scores, np.nan)
            notes.append(
                "This model's file lacks the class sizes that its probabilities follow, so their "
                "calibration and net benefit cannot be judged. Fit it again to get these."
            )
        held = replace(held, assumed_shares=np.tile(shares, (len(tested), 1)))
    # The table shows what `call` gives, on the scale on which the cut-off is stated.
    shown = outcome.reported(predictor.outcome.in_use(scores[tested]))
    result = FoldResult(predicted, shown, reasons=reasons[tested])
    predictions = prediction_table(cohort, [Fold(0, 0, tested[:0], tested, 0)], [result])
    effects = effect_table(predictor, cohort.take(tested), design[tested])
    cutoff: Any = getattr(predictor.outcome, "cutoff", None)
    is_locked = cutoff and outcome.case_stratum == predictor.outcome.case_stratum
    return Validation(
        outcome,
        (cutoff.aim, cutoff.wanted) if is_locked else None,
        outcome.metrics(held),
        predictions.drop(columns=["repeat", "fold"]),
        notes,
        subgroup_table(divisions, outcome, held),
        predictor,
        _by_batch(cohort, held, reasons[tested] != ""),
        _markers(predictor, outcome, values[tested], strata),
        effects,
        cohort.ids[is_seen].tolist(),
    )


def _by_batch(cohort: Cohort, held: HeldOut, is_refused: BoolArray) -> pd.DataFrame:
    """Make the table `Validation.by_batch`."""
    rows, outcome = {}, cohort.outcome
    for number, name in enumerate(cohort.batch_names):
        if cohort.batches is not None and (own := cohort.batches[held.rows] == number).any():
            part = held.take(own)
            found = [np.nan] * 3 if outcome.lacking(part.rows) else outcome.metrics(part).headline()
            rows[name] = len(set(part.subjects)), is_refused[own].mean(), *found
    columns = ["subjects", "no_call", outcome.metric, "low", "high"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="batch"), columns)


def _markers(
    predictor: Predictor, outcome: Outcome, values: FloatArray, strata: IntArray
) -> pd.DataFrame:
    """Make the table `Validation.markers`, of those whose effect in training the model knows."""
    profile, size, names = predictor.profile, len(predictor.panel), outcome.stratum_names
    is_positive, moved = profile.is_positive[:size], shifts(profile, values, strata)[:size]
    means = standardised_means(values[:, :size], is_positive, strata, len(names))
    upper, lower = ends = _contrasts(profile.stratum_means, outcome.case_stratum)
    before, here = (
        np.subtract(*np.take_along_axis(table, ends, 0)) for table in (profile.stratum_means, means)
    )
    with np.errstate(all="ignore"):
        folds = np.where(is_positive, np.exp(moved * profile.spreads[-1, :size]), np.nan)
    columns = {
        "shift": moved,
        "fold_shift": folds,
        "effect_in_training": before,
        "effect_here": here,
        "same_direction": before * here > 0,
        "contrast": [f"{names[a]} - {names[b]}" for a, b in zip(upper, lower, strict=True)],
    }
    table = pd.DataFrame(columns, pd.Index(predictor.markers, name="marker"))
    return table[~np.isnan(profile.stratum_means).all(axis=0)]


def _contrasts(means: FloatArray, case: int | None) -> IntArray:
    """Choose the two strata that each marker's effect is between, and return 2 x markers.

    The `case` stratum is set against the one furthest from it. Without one, they are the two that
    lie furthest apart, with the later first, which for a number is the higher.
    """
    if case is None:
        lowest = np.nan_to_num(means, nan=np.inf).argmin(axis=0)
        return np.sort([lowest, np.nan_to_num(means, nan=-np.inf).argmax(axis=0)], axis=0)[::-1]
    distances = np.nan_to_num(np.abs(means - means[case]))
    distances[case] = -1
    return np.array([np.full(means.shape[1], case), distances.argmax(axis=0)])
